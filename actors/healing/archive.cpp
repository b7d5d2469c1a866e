#include "actors/healing/archive.hpp"

#include <fcntl.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <fstream>

#include "model/error.hpp"
#include "os/descriptor.hpp"
#include "os/limits.hpp"
#include "os/stream.hpp"
#include "os/text.hpp"

namespace troupe::healing {
namespace {

constexpr std::array<char, 8> file_magic{'T', 'R', 'O', 'U', 'P', 'E', 'C', 'P'};
constexpr std::uint64_t format_version = 1;
constexpr std::string_view unfinished_suffix = ".new";

struct file_heading {
  std::array<char, 8> magic;
  std::uint64_t version;
  std::int32_t rank, ranks;
  archive::label which;
  std::uint64_t size;
  std::uint64_t checksum;
};
static_assert(sizeof(file_heading) == 56 && std::has_unique_object_representations_v<file_heading>);

std::uint64_t checksum_of(const file_heading& heading, const snapshot& part) {
  const std::uint64_t seed = XXH3_64bits(&heading, offsetof(file_heading, checksum));
  return XXH3_64bits_withSeed(part.bytes().data(), part.bytes().size(), seed);
}

/// Gives 0, or the errno of the failure.
int write_durably(const std::filesystem::path& path, const file_heading& heading, const snapshot& part) {
  const os::descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return errno;
  for (const auto bytes : {std::span<const std::byte>(std::as_bytes(std::span(&heading, 1))),
                           std::span<const std::byte>(part.bytes())}) {
    if (const int problem =
            os::write_all(file.get(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()}))
      return problem;
  }
  return ::fsync(file.get()) == 0 ? 0 : errno;
}

int rename_durably(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) return errno;
  const os::descriptor folder(::open(to.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  return ::fsync(folder.get()) == 0 ? 0 : errno;
}

std::string refusal_of(const std::filesystem::path& path, std::string_view reason) {
  return fmt::format("the checkpoint {} is refused: {}", os::printable(path.string()), reason);
}

struct file_name {
  std::uint64_t number;
  int rank, ranks;
  std::string suffix;

  [[nodiscard]] std::string text() const {
    return fmt::format("checkpoint-{}.rank-{}-of-{}{}", number, rank, ranks, suffix);
  }
};

std::vector<std::pair<std::filesystem::path, file_name>> files_in(const std::filesystem::path& directory) {
  std::vector<std::pair<std::filesystem::path, file_name>> found;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(directory, absent)) {
    const std::string name = entry.path().filename();
    file_name parsed{};
    int length = 0;
    if (std::sscanf(name.c_str(), "checkpoint-%" SCNu64 ".rank-%d-of-%d%n", &parsed.number, &parsed.rank,
                    &parsed.ranks, &length) != 3)
      continue;
    parsed.suffix = name.substr(length);
    // Numbers with blanks, signs or leading zeros are somebody else's.
    if (parsed.text() == name) found.emplace_back(entry.path(), parsed);
  }
  return found;
}

}  // namespace

std::filesystem::path archive::path_of(std::uint64_t number) const {
  return directory_ / file_name{number, rank_, ranks_}.text();
}

void archive::store(label which, const snapshot& part) const {
  file_heading heading{file_magic, format_version, rank_, ranks_, which, part.bytes().size()};
  heading.checksum = checksum_of(heading, part);
  const auto path = path_of(which.number), draft = path_of(which.number) += unfinished_suffix;
  std::error_code ignored;
  std::filesystem::create_directories(directory_, ignored);
  int problem = write_durably(draft, heading, part);
  if (problem == 0) problem = rename_durably(draft, path);
  if (problem == 0) return;
  std::filesystem::remove(draft, ignored);
  fail(problem == ENOSPC ? error_class::no_space : error_class::io, "cannot write the checkpoint {}: {}",
       os::printable(path.string()), os::describe_error(problem));
}

archive::label archive::load(std::uint64_t number, snapshot& part) const {
  const auto path = path_of(number);
  const auto refuse = [&](std::string_view reason) {
    throw error(error_class::io, refusal_of(path, reason));
  };
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) refuse(os::describe_error(errno));
  const auto file_size = static_cast<std::uint64_t>(file.tellg());
  file_heading heading{};
  file.seekg(0).read(reinterpret_cast<char*>(&heading), sizeof heading);
  if (!file || heading.magic != file_magic) refuse("it does not start as a checkpoint does");
  if (heading.version != format_version)
    refuse(fmt::format("its format has the version {}, and this Troupe reads {}", heading.version,
                       format_version));
  if (heading.size != file_size - sizeof heading) refuse("it has not the length that it was written with");
  part.resize(heading.size);
  file.read(reinterpret_cast<char*>(part.bytes().data()), static_cast<std::streamsize>(heading.size));
  if (!file || heading.checksum != checksum_of(heading, part)) refuse("it is damaged");
  if (heading.rank != rank_ || heading.ranks != ranks_ || heading.which.number != number)
    refuse(fmt::format("it holds checkpoint {} of rank {} of {}", heading.which.number, heading.rank,
                       heading.ranks));
  return heading.which;
}

void archive::remove(std::uint64_t number) const { ::unlink(path_of(number).c_str()); }

void archive::remove_all() const {
  for (const auto& [path, name] : files_in(directory_)) {
    const bool is_ours = name.suffix.empty() || name.suffix == unfinished_suffix;
    if (is_ours && name.rank == rank_ && name.ranks == ranks_) ::unlink(path.c_str());
  }
}

archive::listing archive::list() const {
  listing result;
  for (const auto& [path, name] : files_in(directory_)) {
    if (name.rank != rank_ || !name.suffix.empty()) continue;
    if (name.ranks == ranks_) {
      result.numbers.push_back(name.number);
    } else {
      result.refusals.push_back(refusal_of(
          path, fmt::format("it is from a job of {} ranks, and this one has {}", name.ranks, ranks_)));
    }
  }
  std::ranges::sort(result.numbers);
  return result;
}

}  // namespace troupe::healing
