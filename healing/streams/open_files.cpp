#include "healing/streams/open_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "healing/gather.hpp"
#include "io/file.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::healing {
namespace {

struct file_position {
  std::string path;
  bool is_open;
  std::uint64_t size, offset;
};

struct mpi_file_position {
  std::string path;
  io::file::pointers pointers;
};

struct all_positions {
  std::vector<file_position> files;
  std::vector<mpi_file_position> mpi_files;
};

/// As the file's server has it. Zeros if the descriptor is closed.
struct statx status_of(int descriptor) {
  struct statx facts {};
  ::statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &facts);
  return facts;
}

/// Other hosts must see its size, and this one may be lost with its cache.
void write_through(int descriptor, const std::string& path) {
  if (os::file_system_of(descriptor) != os::file_system_kind::local && ::fdatasync(descriptor) != 0 &&
      errno != EINVAL)
    fail(error_class::io, "cannot write {}: {}", os::printable(path), os::describe_error(errno));
}

void cut_back(int descriptor, const std::string& path, std::uint64_t size) {
  if (status_of(descriptor).stx_size > size && ::ftruncate(descriptor, static_cast<off_t>(size)) != 0)
    fail(error_class::io, "cannot take {} back to the checkpoint: {}", os::printable(path),
         os::describe_error(errno));
}

/// A file may be open twice, so each entry is taken once.
template <class Position>
std::optional<Position> take_position(std::vector<Position>& all, const std::string& path) {
  const auto found = std::ranges::find(all, path, &Position::path);
  if (found == all.end()) return std::nullopt;
  Position taken = std::move(*found);
  all.erase(found);
  return taken;
}

}  // namespace

open_files::open_files(communicator& ranks, std::function<std::vector<io::file*>()> mpi_files)
    : ranks_(ranks), mpi_files_(std::move(mpi_files)) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    const struct statx facts = status_of(descriptor);
    // A file without a name is in the image.
    if (!S_ISREG(facts.stx_mode) || facts.stx_nlink == 0 ||
        (::fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
      continue;
    const std::string path = std::filesystem::read_symlink(entry);
    if (path.starts_with("/proc/") || path.starts_with("/sys/")) continue;
    write_through(descriptor, path);
    files_.push_back({descriptor, path, status_of(descriptor).stx_size});
  }
}

bool open_files::begin_attempt() {
  for (entry_file& file : files_) file.inode = status_of(file.descriptor).stx_ino;
  return has_any_rank_files_ = holds_anywhere(ranks_, !files_.empty() || !mpi_files_().empty());
}

void open_files::go_back_to_entry() {
  if (!begin_attempt()) return;
  // The ranks entered at different times, so the last has seen all that was written to a file that they
  // share.
  using size_of_inode = std::array<std::uint64_t, 2>;
  std::vector<size_of_inode> own;
  for (const entry_file& file : files_) own.push_back({file.inode, file.size_on_entry});
  std::map<std::uint64_t, std::uint64_t> sizes;
  for (const auto& list : gather_lists(ranks_, std::move(own))) {
    for (const auto& [inode, size] : list) sizes[inode] = std::max(sizes[inode], size);
  }
  for (const entry_file& file : files_) cut_back(file.descriptor, file.path, sizes[file.inode]);
  synchronise(ranks_);
}

void open_files::go_back(std::string_view positions, bool may_have_lost_content) {
  if (!begin_attempt()) return;
  auto noted = positions.empty() ? all_positions{} : protocol::decode<all_positions>(positions);
  for (const entry_file& file : files_) {
    const auto wanted = take_position(noted.files, file.path);
    const bool is_shorter = wanted && status_of(file.descriptor).stx_size < wanted->size;
    if (is_shorter && may_have_lost_content) {
      fmt::print(
          stderr,
          "troupe: {} has lost what was written before the checkpoint, since the program has started again "
          "and emptied it. Open it for appending\n",
          os::printable(file.path));
    } else if (wanted && wanted->is_open) {
      cut_back(file.descriptor, file.path, wanted->size);
      ::lseek(file.descriptor, static_cast<off_t>(wanted->offset), SEEK_SET);
    } else {
      ::lseek(file.descriptor, 0, SEEK_END);
    }
  }
  for (io::file* file : mpi_files_()) {
    if (const auto wanted = take_position(noted.mpi_files, file->path()))
      file->set_pointers(wanted->pointers);
  }
  // No rank may write while another cuts.
  synchronise(ranks_);
}

void open_files::go_to_ends() { go_back("", false); }

bool open_files::is_open(const entry_file& file) { return status_of(file.descriptor).stx_ino == file.inode; }

void open_files::write_through_all() const {
  for (const entry_file& file : files_) {
    if (is_open(file)) write_through(file.descriptor, file.path);
  }
}

std::string open_files::note_positions() const {
  if (!has_any_rank_files_) return "";
  all_positions all;
  for (const entry_file& file : files_) {
    all.files.push_back({file.path});
    if (is_open(file))
      all.files.back() = {file.path, true, status_of(file.descriptor).stx_size,
                          static_cast<std::uint64_t>(::lseek(file.descriptor, 0, SEEK_CUR))};
  }
  for (io::file* file : mpi_files_()) all.mpi_files.push_back({file->path(), file->get_pointers()});
  return protocol::encode(all).bytes;
}

}  // namespace troupe::healing
