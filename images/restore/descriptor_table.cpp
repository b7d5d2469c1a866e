#include "images/restore/descriptor_table.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "os/system_error.hpp"
#include "protocol/wire/dispatch.hpp"

namespace troupe::images {
namespace {

int reopen(const std::string& path, const open_descriptor& saved) {
  constexpr int of_the_first_open = O_CREAT | O_EXCL | O_TRUNC | O_TMPFILE | O_NOFOLLOW;
  const int file = os::checked(::open(path.c_str(), (saved.flags & ~of_the_first_open) | O_CLOEXEC),
                               fmt::format("cannot open {}", path));
  if (saved.offset != 0) ::lseek(file, static_cast<off_t>(saved.offset), SEEK_SET);
  return file;
}

int reopen_whole(const target::path& wanted, const open_descriptor& saved) {
  const int file = reopen(wanted.name, saved);
  struct stat status {};
  ::fstat(file, &status);
  if (std::cmp_less(status.st_size, wanted.least_size))
    throw std::runtime_error(fmt::format("{} is shorter than it was at the checkpoint", wanted.name));
  return file;
}

void take_lock(int file, const file_lock& lock) {
  struct flock range {
    .l_type = static_cast<short>(lock.is_exclusive ? F_WRLCK : F_RDLCK), .l_whence = SEEK_SET,
    .l_start = lock.start, .l_len = lock.length
  };
  using enum file_lock::family;
  os::checked(lock.kind == flock ? ::flock(file, (lock.is_exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB)
                                 : ::fcntl(file, lock.kind == posix ? F_SETLK : F_OFD_SETLK, &range),
              fmt::format("cannot lock its descriptor {} again", file));
}

}  // namespace

descriptor_table::descriptor_table(const std::vector<open_descriptor>& saved) : saved_(saved) {
  if (!saved.empty()) first_above_ = std::max(first_above_, saved.back().number + 1);
}

int descriptor_table::copy_up(int file) {
  return *above_.insert(os::checked(::fcntl(file, F_DUPFD_CLOEXEC, first_above_), "cannot open a file"))
              .first;
}

int descriptor_table::move_up(int file) {
  const int moved = copy_up(os::checked(file, "cannot open a file"));
  ::close(file);
  return moved;
}

void descriptor_table::open_all(const std::map<file_identity, int>& nameless_files) {
  for (const open_descriptor& saved : saved_) opened_[saved.number] = open_one(saved, nameless_files);
}

int descriptor_table::open_one(const open_descriptor& saved,
                               const std::map<file_identity, int>& nameless_files) {
  const auto null = [&] { return move_up(::open("/dev/null", O_RDWR)); };
  const auto with_flags = [&](int file) {
    ::fcntl(file, F_SETFL, saved.flags);
    return file;
  };
  return std::visit(
      protocol::handlers{
          [&](const target::path& path) { return move_up(reopen_whole(path, saved)); },
          [&](const target::nameless_file& nameless) {
            return move_up(reopen(fmt::format("/proc/self/fd/{}", nameless_files.at(nameless.file)), saved));
          },
          [&](target::standard_stream stream) { return with_flags(copy_up(stream.number)); },
          [&](target::duplicate twin) { return opened_.at(twin.of); },
          [&](target::pipe pipe) {
            const auto [entry, is_new] = pipes_.try_emplace(pipe.inode);
            if (is_new) {
              os::checked(::pipe(entry->second.data()), "cannot make a pipe");
              for (int& end : entry->second) end = move_up(end);
            }
            return with_flags(entry->second[(saved.flags & O_ACCMODE) == O_RDONLY ? 0 : 1]);
          },
          [&](target::event event) {
            const int file = move_up(::eventfd(0, event.is_semaphore ? EFD_SEMAPHORE : 0));
            ::eventfd_write(file, event.count);
            return with_flags(file);
          },
          [&](target::inherited) {
            // Where it is missing, a read must fail, and not look like the end of the data.
            return ::fcntl(saved.number, F_GETFD) == 0 ? copy_up(saved.number)
                                                       : move_up(::open("/dev/null", O_WRONLY));
          },
          [&](target::library) { return null(); }},
      saved.what);
}

std::set<int> descriptor_table::install(const std::set<int>& still_needed) {
  for (int number = 0; number < first_above_; ++number) ::close(number);
  for (const open_descriptor& saved : saved_)
    os::checked(::dup3(opened_.at(saved.number), saved.number, saved.flags & O_CLOEXEC),
                "cannot open a file");
  // Before the locks are taken, since closing any descriptor of a file drops those of POSIX.
  std::erase_if(above_, [&](int file) { return !still_needed.contains(file) && ::close(file) == 0; });
  for (const open_descriptor& saved : saved_) {
    for (const file_lock& lock : saved.locks) take_lock(saved.number, lock);
  }
  return above_;
}

}  // namespace troupe::images
