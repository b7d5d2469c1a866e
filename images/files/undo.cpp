#include "images/files/undo.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "images/files/disks.hpp"
#include "images/format/image_file.hpp"
#include "os/io/descriptor.hpp"
#include "os/system_error.hpp"

namespace troupe::images {
namespace {

namespace old = protocol::old;
using std::filesystem::file_type;

class undoer {
public:
  undoer(const std::filesystem::path& path, const std::function<void()>& fence)
      : path_(path), fence_(fence) {}

  /// What a directory still holds is not the job's, and stays.
  void operator()(old::absent /*was*/) const {
    if (::remove(path_.c_str()) != 0 && errno != ENOENT && errno != ENOTDIR && errno != ENOTEMPTY)
      os::throw_errno("cannot be removed");
  }
  void operator()(const old::bytes& was) const { write_at(open().get(), was.offset, was.content); }
  void operator()(const old::regular_file& was) const {
    struct stat now {};
    const timespec modified{was.modified_ns / std::nano::den, was.modified_ns % std::nano::den};
    // The call may have failed, as for a file that is not the user's.
    if (::lstat(path_.c_str(), &now) == 0 && std::cmp_equal(now.st_size, was.size) &&
        now.st_mtim.tv_sec == modified.tv_sec && now.st_mtim.tv_nsec == modified.tv_nsec)
      return;
    const os::descriptor file = open();
    os::checked(::ftruncate(file.get(), static_cast<off_t>(was.size)), "cannot be truncated");
    const std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}, modified}};
    ::futimens(file.get(), times.data());
    ::fchmod(file.get(), was.mode);
  }
  void operator()(old::directory was) const {
    clear_unless(file_type::directory);
    if (::mkdir(path_.c_str(), was.mode) != 0 && errno != EEXIST) os::throw_errno("cannot be made");
    ::chmod(path_.c_str(), was.mode);
  }
  void operator()(old::parent /*was*/) const {
    clear_unless(file_type::directory);
    if (::mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST) os::throw_errno("cannot be made");
  }
  void operator()(const old::symbolic_link& was) const {
    if (std::error_code other; std::filesystem::read_symlink(path_, other) == was.target) return;
    clear_unless(file_type::not_found);
    os::checked(::symlink(was.target.c_str(), path_.c_str()), "cannot be made");
  }
  void operator()(const old::unknown& was) const { throw std::runtime_error(was.cause); }

private:
  /// A directory's own record may be earlier in the log than that of a file in it, and so come later.
  void clear_unless(file_type wanted) const {
    std::error_code ignored;
    if (std::filesystem::symlink_status(path_, ignored).type() != wanted) ::remove(path_.c_str());
    std::filesystem::create_directories(path_.parent_path(), ignored);
  }

  [[nodiscard]] os::descriptor open() const {
    clear_unless(file_type::regular);
    if (::access(path_.c_str(), W_OK) != 0) ::chmod(path_.c_str(), S_IRUSR | S_IWUSR);
    os::descriptor file(os::checked(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR),
                                    "cannot be opened"));
    fence_();  // Again, since a file server may have taken long.
    return file;
  }

  const std::filesystem::path& path_;
  const std::function<void()>& fence_;
};

/// So that a file which the job has failed to change, for lack of the right to, is no obstacle.
bool holds_already(const protocol::file_record& record) {
  const auto* was = std::get_if<old::bytes>(&record.was);
  if (was == nullptr) return false;
  const os::descriptor file(::open(record.path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  std::string now(was->content.size(), '\0');
  return std::cmp_equal(::pread(file.get(), now.data(), now.size(), static_cast<off_t>(was->offset)),
                        now.size()) &&
         now == was->content;
}

/// Then a file of that name here is not the lost host's.
bool is_on_another_disk(const std::filesystem::path& path, const std::string& disk) {
  if (disk.empty()) return false;
  const std::string here = disk_of(path.parent_path());
  return !here.empty() && here != disk;
}

constexpr auto is_lost = "is on the disk of a host that is no longer in the job";
constexpr auto is_used_twice =
    "names one file on the disk of a host that is no longer in the job, and another on a remaining host";

/// A file that had no content is not missed, if its ranks can make it anew where they go.
void require_harmless_loss(const protocol::file_record& record) {
  if (is_cache(record.path)) return;
  const auto* file = std::get_if<old::regular_file>(&record.was);
  if (file != nullptr && file->size > 0) throw std::runtime_error(is_lost);
  std::error_code absent;
  if (std::filesystem::is_regular_file(record.path, absent)) throw std::runtime_error(is_used_twice);
}

}  // namespace

void undo(const protocol::undo_changes& order, const std::function<void()>& fence) {
  for (const auto& [path, size, disk] : order.required) {
    if (order.stands_in && is_on_another_disk(path, disk)) {
      if (std::error_code absent;
          is_cache(path) || (size == 0 && std::filesystem::is_directory(path, absent)))
        continue;
      throw std::runtime_error(fmt::format("{} {}", path, size > 0 ? is_lost : is_used_twice));
    }
    if (size == 0) continue;
    const os::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status {};
    if (file ? ::fstat(file.get(), &status) != 0 : ::stat(path.c_str(), &status) != 0)
      throw std::runtime_error(fmt::format("{} is missing", path));
    if (std::cmp_less(status.st_size, size))
      throw std::runtime_error(fmt::format("{} is shorter than it was at the checkpoint", path));
  }
  for (auto record = order.records.rbegin(); record != order.records.rend(); ++record) {
    const std::filesystem::path path = record->path;
    try {
      if (order.stands_in && is_on_another_disk(path, record->disk)) {
        require_harmless_loss(*record);
      } else if (!holds_already(*record)) {
        fence();
        std::visit(undoer(path, fence), record->was);
      }
    } catch (const std::runtime_error& problem) {
      throw std::runtime_error(fmt::format("{} {}", record->path, problem.what()));
    }
  }
}

void write_through(const std::set<std::string>& paths, file_systems which) {
  for (const std::string& path : paths) {
    if (disk_of(path).empty() != (which == file_systems::shared)) continue;
    const os::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (file && ::fdatasync(file.get()) != 0 && errno != EINVAL)
      os::throw_errno(fmt::format("cannot write {}", path));
  }
}

}  // namespace troupe::images
