#include "healing/checkpoint_files.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <fstream>

#include "healing/recovery_plan.hpp"
#include "model/error.hpp"
#include "os/io/descriptor.hpp"
#include "os/io/stream.hpp"
#include "os/process/limits.hpp"
#include "os/text.hpp"

namespace troupe::healing {
namespace {

constexpr std::array<char, 8> file_magic{'T', 'R', 'O', 'U', 'P', 'E', 'C', 'P'};
constexpr std::uint64_t format_version = 2;
constexpr std::string_view draft_suffix = ".new";
/// The older one is for when a file of the newer is damaged.
constexpr std::size_t checkpoints_kept = 2;

struct file_header {
  std::array<char, 8> magic;
  std::uint64_t version;
  std::int32_t rank, ranks;
  checkpoint_files::checkpoint_id which;
  std::uint64_t size;
  std::uint64_t checksum;
};
static_assert(sizeof(file_header) == 56 && std::has_unique_object_representations_v<file_header>);

/// From format 2 on, it follows the file's header, and is followed by the text of the command line.
struct owner_header {
  std::uint64_t digest, text_size;
};

template <class Value>
std::string_view as_text(std::span<Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::string record_of(const command_line& owner) {
  const owner_header header{owner.digest, owner.text.size()};
  return std::string(as_text(std::span(&header, 1))) + owner.text;
}

/// Nothing unless the record has exactly `size` bytes.
std::optional<command_line> read_owner(std::istream& file, std::uint64_t size) {
  owner_header header{};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (size < sizeof header || header.text_size != size - sizeof header) return std::nullopt;
  command_line owner{header.digest, std::string(header.text_size, '\0')};
  file.read(owner.text.data(), std::ssize(owner.text));
  return owner;
}

std::uint64_t checksum_of(const file_header& header, std::string_view owner, const checkpoint_part& part) {
  const auto before =
      std::string(as_text(std::span(&header, 1)).substr(0, offsetof(file_header, checksum))).append(owner);
  return XXH3_64bits_withSeed(part.bytes().data(), part.bytes().size(),
                              XXH3_64bits(before.data(), before.size()));
}

/// A write beyond the limit would raise SIGXFSZ, and the handling of signals is the program's.
bool exceeds_file_size_limit(std::span<const std::string_view> pieces) {
  rlim_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur;
}

/// Gives 0, or the errno of the failure.
int write_durably(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces) {
  if (exceeds_file_size_limit(pieces)) return EFBIG;
  std::error_code failure;
  std::filesystem::create_directories(path.parent_path(), failure);
  if (failure) return failure.value();
  const os::descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return errno;
  for (const std::string_view piece : pieces) {
    if (const int problem = os::write_all(file.get(), piece)) return problem;
  }
  if (::fsync(file.get()) != 0) return errno;
  const os::descriptor folder(::open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  return folder && ::fsync(folder.get()) == 0 ? 0 : errno;
}

std::string refusal_of(const std::filesystem::path& path, std::string_view reason) {
  return fmt::format("the checkpoint {} is refused: {}", os::printable(path.string()), reason);
}

std::string name_of(const checkpoint_files::entry& file) {
  return fmt::format("checkpoint-{}.rank-{}-of-{}{}", file.number, file.rank, file.ranks,
                     file.is_draft ? draft_suffix : "");
}

std::optional<checkpoint_files::entry> parse_name(const std::string& name) {
  checkpoint_files::entry file{.is_draft = name.ends_with(draft_suffix)};
  const int fields = std::sscanf(name.c_str(), "checkpoint-%" SCNu64 ".rank-%d-of-%d", &file.number,
                                 &file.rank, &file.ranks);
  // Numbers with blanks, signs or leading zeros are somebody else's.
  if (fields != 3 || name_of(file) != name || file.rank < 0 || file.rank >= file.ranks) return std::nullopt;
  return file;
}

checkpoint_files::entry as_draft(checkpoint_files::entry file, bool is_draft) {
  file.is_draft = is_draft;
  return file;
}

}  // namespace

std::filesystem::path checkpoint_files::path_of(entry file) const { return directory_ / name_of(file); }

void checkpoint_files::write(checkpoint_id which, const command_line& owner,
                             const checkpoint_part& part) const {
  file_header header{file_magic, format_version, rank_, ranks_, which, part.bytes().size()};
  const std::string record = record_of(owner);
  header.checksum = checksum_of(header, record, part);
  const int problem = write_durably(path_of(own(which.number, true)),
                                    {as_text(std::span(&header, 1)), record, as_text(part.bytes())});
  if (problem == 0) return;
  discard(which.number);
  fail(problem == ENOSPC ? error_class::no_space : error_class::io, "cannot write the checkpoint {}: {}",
       os::printable(path_of(own(which.number)).string()), os::describe_error(problem));
}

// A draft is read like any other file, so the new name need not be durable.
void checkpoint_files::commit(std::uint64_t number) {
  ::rename(path_of(own(number, true)).c_str(), path_of(own(number)).c_str());
  committed_[number] = {own(number)};
  remove_old_checkpoints();
}

void checkpoint_files::remove_old_checkpoints() {
  for (; committed_.size() > checkpoints_kept; committed_.erase(committed_.begin())) {
    for (const entry file : committed_.begin()->second) remove(file);
  }
}

void checkpoint_files::clean_up(std::uint64_t newest_whole, int its_ranks) {
  committed_.clear();
  if (newest_whole > 0) committed_[newest_whole] = {};
  const std::vector<entry> files = list().files;
  for (const entry file : files) {
    const entry final_name = as_draft(file, false);
    const bool is_newest = file.number == newest_whole && (its_ranks == 0 || file.ranks == its_ranks);
    // Format 1 may have left a draft beside the file of the same number.
    if (is_newest && file.is_draft && !std::ranges::binary_search(files, final_name)) {
      ::rename(path_of(file).c_str(), path_of(final_name).c_str());
      committed_[file.number].push_back(final_name);
    } else if (!file.is_draft && (is_newest || file.number < newest_whole)) {
      committed_[file.number].push_back(file);
    } else if (file.is_draft || newest_whole > 0) {
      remove(file);
    }
  }
  remove_old_checkpoints();
}

void checkpoint_files::uncommit_all() const {
  for (const entry file : list().files) {
    if (!file.is_draft) ::rename(path_of(file).c_str(), path_of(as_draft(file, true)).c_str());
  }
}

void checkpoint_files::remove_all() const {
  for (const entry file : list().files) remove(file);
}

void checkpoint_files::remove(entry file) const { ::unlink(path_of(file).c_str()); }

checkpoint_files::origin checkpoint_files::read(entry file, checkpoint_part& part) const {
  const auto path = path_of(file);
  const auto refuse = [&](std::string_view reason) {
    throw error(error_class::io, refusal_of(path, reason));
  };
  std::ifstream input(path, std::ios::binary | std::ios::ate);
  if (!input) refuse(os::describe_error(errno));
  const auto file_size = static_cast<std::uint64_t>(input.tellg());
  file_header header{};
  input.seekg(0).read(reinterpret_cast<char*>(&header), sizeof header);
  if (!input || header.magic != file_magic) refuse("it does not start as a checkpoint does");
  if (header.version == 0 || header.version > format_version)
    refuse(fmt::format("its format has the version {}, and this Troupe reads up to {}", header.version,
                       format_version));
  const std::uint64_t rest = file_size - sizeof header;
  const bool has_owner = header.version > 1;
  const auto owner = has_owner && header.size < rest ? read_owner(input, rest - header.size) : std::nullopt;
  if (has_owner ? !owner : header.size != rest) refuse("it has not the length that it was written with");
  part.resize(header.size);
  input.read(reinterpret_cast<char*>(part.bytes().data()), static_cast<std::streamsize>(header.size));
  if (!input || header.checksum != checksum_of(header, owner ? record_of(*owner) : "", part))
    refuse("it is damaged");
  if (header.rank != file.rank || header.ranks != file.ranks || header.which.number != file.number)
    refuse(fmt::format("it holds checkpoint {} of rank {} of {}", header.which.number, header.rank,
                       header.ranks));
  return {header.which, owner};
}

checkpoint_files::listing checkpoint_files::list() const {
  listing result;
  std::error_code problem;
  for (std::filesystem::directory_iterator next(directory_, problem), end; next != end;
       next.increment(problem)) {
    const auto file = parse_name(next->path().filename());
    if (file && heir_of(file->rank, ranks_) == rank_) result.files.push_back(*file);
  }
  if (problem && problem != std::errc::no_such_file_or_directory)
    result.refusal = fmt::format("the checkpoint directory {} cannot be read: {}",
                                 os::printable(directory_.string()), os::describe_error(problem.value()));
  std::ranges::sort(result.files);
  return result;
}

}  // namespace troupe::healing
