#include "images/files/change_recorder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "images/files/disks.hpp"
#include "os/io/descriptor.hpp"
#include "os/process/limits.hpp"

namespace troupe::images {
namespace {

constexpr std::size_t largest_batch = 1 << 20;

}  // namespace

change_recorder::known_file& change_recorder::look_at(const std::string& path) {
  known_file& known = known_[path];
  if (known.is_recorded) return known;
  known.disk = disk_of(std::filesystem::path(path).parent_path());
  if (known.disk == shared_disk_) known.disk.clear();
  protocol::file_record record{path, known.disk};
  // An open makes NFS ask its server, where a stat alone may answer from its cache.
  struct stat status {};
  if (::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
    ::fstat(os::descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)).get(), &status);
  std::error_code gone;
  if (S_ISREG(status.st_mode)) {
    known.old_size = status.st_size;
    record.was = protocol::old::regular_file{known.old_size, status.st_mode & ALLPERMS,
                                             status.st_mtim.tv_sec * std::nano::den + status.st_mtim.tv_nsec};
  } else if (S_ISDIR(status.st_mode)) {
    record.was = protocol::old::directory{status.st_mode & ALLPERMS};
  } else if (S_ISLNK(status.st_mode)) {
    record.was = protocol::old::symbolic_link{std::filesystem::read_symlink(path, gone)};
  } else if (status.st_mode != 0 || errno != ENOENT) {
    return known;  // It has no content, or the job cannot reach it either.
  }
  known.is_recorded = true;
  unstored_bytes_ += path.size();
  unstored_.push_back(std::move(record));
  return known;
}

std::uint64_t change_recorder::before_creation(const std::string& path) { return look_at(path).old_size; }

void change_recorder::before_write(const std::string& path, std::uint64_t offset, std::uint64_t size) {
  known_file& known = look_at(path);
  if (offset >= known.old_size || size == 0) return;
  const std::uint64_t end = offset + std::min(size, known.old_size - offset);
  os::descriptor file;
  for (std::uint64_t block = offset / block_size; block * block_size < end; ++block) {
    if (!known.saved_blocks.insert(block).second) continue;
    if (!file) file = os::descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    // Whoever has removed or shortened it since has saved the rest.
    if (!file && errno == ENOENT) return;
    protocol::old::bytes old{block * block_size};
    old.content.resize(std::min(block_size, known.old_size - old.offset));
    const ssize_t got =
        file ? ::pread(file.get(), old.content.data(), old.content.size(), static_cast<off_t>(old.offset))
             : -1;
    if (got < 0)
      return note_unknown(path,
                          "was changed, and its old content cannot be read: " + os::describe_error(errno));
    if (got == 0) return;
    old.content.resize(got);
    unstored_bytes_ += got;
    unstored_.push_back({path, known.disk, std::move(old)});
    if (unstored_bytes_ >= largest_batch) flush();
  }
}

void change_recorder::before_removal(const std::string& path) { before_write(path, 0, UINT64_MAX); }

void change_recorder::before_rename(const std::string& from, const std::string& to) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(std::filesystem::path(to).parent_path(), unreadable))
    before_move(from, to, true);
}

void change_recorder::before_move(const std::string& from, const std::string& to, bool can_target_exist) {
  namespace fs = std::filesystem;
  if (can_target_exist) {
    before_removal(to);
  } else if (known_file& known = known_[to]; !std::exchange(known.is_recorded, true)) {
    // A look could lead through a symbolic link that the move replaces.
    known.disk = known_.at(fs::path(to).parent_path()).disk;
    unstored_bytes_ += to.size();
    unstored_.push_back({to, known.disk, protocol::old::absent{}});
  }
  // Parents are removed last and made first, and the log is applied backwards.
  std::error_code unreadable;
  if (fs::is_directory(fs::symlink_status(from, unreadable))) {
    const bool is_to_directory = can_target_exist && fs::is_directory(fs::symlink_status(to, unreadable));
    for (const auto& entry : fs::directory_iterator(from, unreadable))
      before_move(entry.path(), to / entry.path().filename(), is_to_directory);
    if (unreadable) note_unknown(from, "was renamed, and cannot be listed");
  }
  before_removal(from);
  if (unstored_bytes_ >= largest_batch) flush();
}

void change_recorder::note_unknown(const std::string& path, const std::string& cause) {
  if (noted_unknown_.insert(path).second) unstored_.push_back({path, "", protocol::old::unknown{cause}});
}

// When the records are applied, a directory that the job has touched may be a file or a symbolic link, either
// by then or again after an earlier undo. It must first be a directory, or they would reach other files.
void change_recorder::record_parents() {
  std::set<std::string, std::greater<>> inner_first;
  for (const protocol::file_record& record : unstored_) {
    for (auto parent = std::filesystem::path(record.path).parent_path(); parent.has_relative_path();
         parent = parent.parent_path()) {
      if (!inner_first.insert(parent).second) break;
    }
  }
  for (const std::string& path : inner_first) {
    const auto known = known_.find(path);
    if (known == known_.end() || !known->second.is_recorded) continue;
    struct stat status {};
    const bool is_directory = ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
    unstored_.push_back({path, known->second.disk,
                         protocol::old::directory{is_directory ? status.st_mode & ALLPERMS : S_IRWXU}});
  }
}

void change_recorder::flush() {
  record_parents();
  unstored_bytes_ = 0;
  if (!unstored_.empty()) store_(std::exchange(unstored_, {}));
}

}  // namespace troupe::images
