#include "images/files/local_files.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "images/files/disks.hpp"
#include "os/host.hpp"

namespace troupe::images {
namespace {

std::optional<local_file> look_at_local_file(const std::string& path, const std::string& disk) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode)) return local_file{path, disk, status.st_mode & S_IFMT};
  return local_file{path, disk, S_IFREG, static_cast<std::uint64_t>(status.st_size),
                    status.st_mtim.tv_sec * std::nano::den + status.st_mtim.tv_nsec};
}

std::string disk_of_file(const std::string& path) {
  return disk_of(std::filesystem::path(path).parent_path());
}

/// On the same disk after a reboot, or as a copy, a file is known by its size and its time to the nanosecond.
/// But containers share a clock that ticks slowly, so files of theirs that only have the same name may agree.
bool is_here(const local_file& wanted, const std::string& written_on) {
  const std::string disk = disk_of_file(wanted.path);
  if (disk == wanted.disk) return true;
  if (wanted.type == S_IFREG && !disk.empty() && is_of_this_kernel(wanted.disk) &&
      written_on != os::host_name())
    return false;
  return look_at_local_file(wanted.path, wanted.disk) == wanted;
}

}  // namespace

void local_files::add(const protocol::files_changing& changes) {
  const std::lock_guard guard(lock_);
  for (const protocol::file_record& record : changes.records) {
    if (!record.disk.empty() && !is_cache(record.path)) by_path_[record.path] = {record.disk, changes.epoch};
  }
}

void local_files::add(const process_image& image) {
  for (const local_file& file : image.local_files) {
    std::string disk = disk_of_file(file.path);
    const std::lock_guard guard(lock_);
    if (!disk.empty()) by_path_.try_emplace(file.path, entry{std::move(disk), 0});
  }
}

std::vector<local_file> local_files::survey() {
  const std::lock_guard guard(lock_);
  std::vector<local_file> found;
  std::erase_if(by_path_, [&](const auto& each) {
    auto file = look_at_local_file(each.first, each.second.disk);
    if (file) found.push_back(*file);
    // Within one epoch, a file that is made again is not recorded again.
    return !file && each.second.last_changed < epoch_;
  });
  return found;
}

void require_local_files(const process_image& image) {
  for (const local_file& file : image.local_files) {
    if (is_here(file, image.host)) continue;
    throw std::runtime_error(
        fmt::format("{} was written on a disk of {}, and is not here: use a shared file system for it",
                    file.path, image.host));
  }
}

}  // namespace troupe::images
