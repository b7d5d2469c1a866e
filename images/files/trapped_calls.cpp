#include "images/files/trapped_calls.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <filesystem>

#include "images/format/memory_map.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"

namespace troupe::images {
namespace {

namespace fs = std::filesystem;

constexpr auto is_a_pipe = "is a pipe, and what has passed through it cannot be taken back";

class call_reader {
public:
  call_reader(const seccomp_notif& call, const std::string& ignored, change_recorder& recorder)
      : call_(call), ignored_(ignored), recorder_(recorder) {}

  std::uint64_t operator[](int index) const { return call_.data.args[index]; }

  /// A `folder` of -1 stands for the working directory. Empty if the path is none that is tracked.
  std::string path(int folder, int name, bool follows = false) {
    const std::string text = text_at(name);
    if (text.empty() || !is_tracked(text)) return "";
    fs::path full = base_of(folder) / text;
    std::error_code missing;
    for (int links = 0; links < _POSIX_SYMLOOP_MAX; ++links) {
      const fs::path parent = fs::canonical(full.parent_path(), missing);
      if (missing) return "";
      full = (parent / full.filename()).lexically_normal();
      const fs::path target = follows ? fs::read_symlink(full, missing) : "";
      if (target.empty()) break;
      full = parent / target;
    }
    return is_tracked(full) ? full : "";
  }

  void create(const std::string& path) {
    if (!path.empty()) recorder_.before_creation(path);
  }
  void remove(const std::string& path) {
    if (!path.empty()) recorder_.before_removal(path);
  }
  void cut(const std::string& path, std::uint64_t size) {
    if (!path.empty()) recorder_.before_write(written = path, size, UINT64_MAX);
  }
  void open(int folder, int name, std::uint64_t flags) {
    if ((flags & (O_DIRECTORY | O_PATH)) == 0) look_for_pipe(folder, name);
    if ((flags & O_TRUNC) != 0) return cut(path(folder, name, true), 0);
    if ((flags & O_CREAT) != 0) create(path(folder, name, true));
  }
  void rename(const std::string& from, const std::string& to, std::uint64_t flags = 0) {
    if (from.empty() || to.empty()) return remove(from + to);
    if ((flags & RENAME_EXCHANGE) != 0) recorder_.before_rename(to, from);
    recorder_.before_rename(from, to);
  }

  /// An `offset` of -1 stands for the descriptor's own.
  void write(int file, std::uint64_t offset, std::uint64_t size) {
    if (!is_open_on_old_bytes(file)) return;
    if (offset == UINT64_MAX) {
      const auto [position, flags] = position_and_flags(file);
      if ((flags & O_APPEND) != 0) return;
      offset = position;
    }
    recorder_.before_write(written, offset, size);
  }
  void write_vector(std::uint64_t offset) {
    if (!is_open_on_old_bytes(0)) return;
    std::vector<iovec> parts(std::min<std::uint64_t>((*this)[2], IOV_MAX));
    read_memory((*this)[1], parts.data(), parts.size() * sizeof parts[0]);
    std::uint64_t size = 0;
    for (const iovec& part : parts) size += part.iov_len;
    write(0, offset, size);
  }
  /// Its pages may be written at any time, so all of them are saved now.
  void map() {
    if (is_open_on_old_bytes(4) && (position_and_flags(4).second & O_ACCMODE) == O_RDWR)
      recorder_.before_write(written, (*this)[5], (*this)[1]);
  }

  /// Of one of the `reading_calls`.
  void read(inherited_files& inherited) {
    const int number = static_cast<int>((*this)[0]), order = static_cast<int>((*this)[1]);
    if (call_.data.nr == SYS_fcntl && order != F_DUPFD && order != F_DUPFD_CLOEXEC) return;
    // It only puts descriptors in their places, and takes the rank's name before the rank runs.
    if (os::read_proc(proc("comm")) == "troupe-restore\n") return;
    struct stat status {};
    if (::stat(proc(fmt::format("fd/{}", number)).c_str(), &status) == 0 &&
        inherited.note_reading({status.st_dev, status.st_ino}))
      recorder_.note_unknown(fmt::format("descriptor {}", number), is_a_pipe);
  }

  /// The number that an argument points to, or -1 if it is null.
  std::uint64_t pointed_at(int index) {
    std::uint64_t value = UINT64_MAX;
    if ((*this)[index] != 0) read_memory((*this)[index], &value, sizeof value);
    return value;
  }

  std::string written;

private:
  [[nodiscard]] fs::path proc(std::string_view entry) const {
    return fmt::format("/proc/{}/{}", call_.pid, entry);
  }

  [[nodiscard]] bool is_tracked(const std::string& path) const {
    if (path.starts_with("/dev/shm/")) return true;
    return !path.starts_with("/dev/") && !path.starts_with("/proc/") && !path.starts_with("/sys/") &&
           (ignored_.empty() || !path.starts_with(ignored_));
  }

  std::string text_at(int name) {
    std::string text(PATH_MAX, '\0');
    read_memory((*this)[name], text.data(), text.size() - 1);
    text.resize(std::strlen(text.c_str()));
    while (text.size() > 1 && text.ends_with('/')) text.pop_back();
    return text;
  }

  [[nodiscard]] fs::path base_of(int folder) const {
    const int base = folder < 0 ? AT_FDCWD : static_cast<int>((*this)[folder]);
    return base == AT_FDCWD ? proc("cwd") : proc(fmt::format("fd/{}", base));
  }

  /// A FIFO, or a pipe from mpiexec's caller as of a shell's <(command), would be empty the second time.
  void look_for_pipe(int folder, int name) {
    const std::string text = text_at(name);
    int inherited = 0;
    if (std::sscanf(text.c_str(), "/dev/fd/%d", &inherited) == 1 ||
        std::sscanf(text.c_str(), "/proc/self/fd/%d", &inherited) == 1) {
      if (inherited <= STDERR_FILENO || ::fcntl(inherited, F_GETFD) != 0) return;
    } else if (!is_tracked(text)) {
      return;
    }
    if (struct stat status{};
        ::stat((base_of(folder) / text).c_str(), &status) == 0 && S_ISFIFO(status.st_mode))
      recorder_.note_unknown(text, is_a_pipe);
  }

  void read_memory(std::uint64_t address, void* into, std::size_t size) {
    const os::descriptor memory(::open(proc("mem").c_str(), O_RDONLY | O_CLOEXEC));
    if (!memory && errno == EACCES)
      recorder_.note_unknown("a file", "was changed by a process that cannot be inspected");
    std::ignore = ::pread(memory.get(), into, size, static_cast<off_t>(address));
  }

  bool is_open_on_old_bytes(int file) {
    if (written.empty()) {
      const fs::path link = proc(fmt::format("fd/{}", static_cast<int>((*this)[file])));
      std::error_code closed;
      const std::string target = fs::read_symlink(link, closed);
      if (closed == std::errc::permission_denied)
        recorder_.note_unknown("a file", "was changed by a process that cannot be inspected");
      if (!target.starts_with('/') || !is_tracked(target) || is_deleted(target)) return false;
      written = target;
    }
    return recorder_.before_creation(written) > 0;
  }

  [[nodiscard]] std::pair<std::uint64_t, unsigned> position_and_flags(int file) const {
    unsigned long long position = 0;
    unsigned flags = 0;
    std::sscanf(os::read_proc(proc(fmt::format("fdinfo/{}", static_cast<int>((*this)[file])))).c_str(),
                "pos: %llu flags: %o", &position, &flags);
    return {position, flags};
  }

  const seccomp_notif& call_;
  const std::string& ignored_;
  change_recorder& recorder_;
};

struct trapped_call {
  int number;
  void (*record)(call_reader&);
  /// It is trapped only if that argument has one of these bits, if there are any.
  int argument = 0;
  std::uint32_t bits = 0;
};

constexpr std::uint64_t own_offset = UINT64_MAX;

// clang-format off
constexpr trapped_call trapped_calls[] = {
  {SYS_write, [](call_reader& c) { c.write(0, own_offset, c[2]); }},
  {SYS_pwrite64, [](call_reader& c) { c.write(0, c[3], c[2]); }},
  {SYS_writev, [](call_reader& c) { c.write_vector(own_offset); }},
  {SYS_pwritev, [](call_reader& c) { c.write_vector(c[3]); }},
  {SYS_pwritev2, [](call_reader& c) { c.write_vector(c[3]); }},
  {SYS_sendfile, [](call_reader& c) { c.write(0, own_offset, c[3]); }},
  {SYS_splice, [](call_reader& c) { c.write(2, c.pointed_at(3), c[4]); }},
  {SYS_copy_file_range, [](call_reader& c) { c.write(2, c.pointed_at(3), c[4]); }},
  {SYS_ftruncate, [](call_reader& c) { c.write(0, c[1], UINT64_MAX); }},
  {SYS_fallocate, [](call_reader& c) { c.write(0, c[2], (c[1] & ~FALLOC_FL_KEEP_SIZE) == 0 ? 0 : UINT64_MAX); }},
  {SYS_mmap, [](call_reader& c) { c.map(); }, 3, MAP_SHARED},
  {SYS_truncate, [](call_reader& c) { c.cut(c.path(-1, 0, true), c[1]); }},
  {SYS_openat, [](call_reader& c) { c.open(0, 1, c[2]); }},
  {SYS_openat2, [](call_reader& c) { c.open(0, 1, c.pointed_at(2)); }},
  {SYS_unlinkat, [](call_reader& c) { c.remove(c.path(0, 1)); }},
  {SYS_mkdirat, [](call_reader& c) { c.create(c.path(0, 1)); }},
  {SYS_mknodat, [](call_reader& c) { c.create(c.path(0, 1)); }},
  {SYS_linkat, [](call_reader& c) { c.create(c.path(2, 3)); }},
  {SYS_symlinkat, [](call_reader& c) { c.create(c.path(1, 2)); }},
  {SYS_renameat2, [](call_reader& c) { c.rename(c.path(0, 1), c.path(2, 3), c[4]); }},
#ifdef __x86_64__
  {SYS_renameat, [](call_reader& c) { c.rename(c.path(0, 1), c.path(2, 3)); }},
  {SYS_rename, [](call_reader& c) { c.rename(c.path(-1, 0), c.path(-1, 1)); }},
  {SYS_open, [](call_reader& c) { c.open(-1, 0, c[1]); }},
  {SYS_creat, [](call_reader& c) { c.open(-1, 0, O_TRUNC); }},
  {SYS_unlink, [](call_reader& c) { c.remove(c.path(-1, 0)); }},
  {SYS_rmdir, [](call_reader& c) { c.remove(c.path(-1, 0)); }},
  {SYS_mkdir, [](call_reader& c) { c.create(c.path(-1, 0)); }},
  {SYS_mknod, [](call_reader& c) { c.create(c.path(-1, 0)); }},
  {SYS_link, [](call_reader& c) { c.create(c.path(-1, 1)); }},
  {SYS_symlink, [](call_reader& c) { c.create(c.path(-1, 1)); }},
#endif
};

/// They read the descriptor in their first argument, or give it a number that the filter does not know. They
/// are trapped only for the `inherited_files::streams`.
constexpr int reading_calls[] = {
  SYS_read, SYS_readv, SYS_preadv2, SYS_splice, SYS_vmsplice, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,
  SYS_dup, SYS_dup3, SYS_fcntl,
#ifdef __x86_64__
  SYS_dup2,
#endif
};
// clang-format on

std::vector<sock_filter> file_filter(const std::vector<int>& inherited_streams) {
  std::vector<sock_filter> code;
  const auto load = [&](std::size_t offset) {
    code.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)});
  };
  const auto skip_unless = [&](std::uint16_t test, std::uint32_t value, std::uint8_t count) {
    code.push_back({static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), 0, count, value});
  };
  const auto give = [&](std::uint32_t action) { code.push_back({BPF_RET | BPF_K, 0, 0, action}); };

  load(offsetof(seccomp_data, arch));
  code.push_back({BPF_JMP | BPF_JEQ | BPF_K, 1, 0, AUDIT_ARCH_X86_64});
  give(SECCOMP_RET_ALLOW);
  load(offsetof(seccomp_data, nr));
  for (const trapped_call& call : trapped_calls) {
    skip_unless(BPF_JEQ, call.number, call.bits == 0 ? 1 : 4);
    if (call.bits != 0) {
      load(offsetof(seccomp_data, args) + call.argument * sizeof(std::uint64_t));
      skip_unless(BPF_JSET, call.bits, 1);
    }
    give(SECCOMP_RET_USER_NOTIF);
    if (call.bits != 0) give(SECCOMP_RET_ALLOW);
  }
  // Their writes would pass unseen. Libraries use plain calls where the kernel lacks them.
  for (const int number : {SYS_io_setup, SYS_io_uring_setup}) {
    skip_unless(BPF_JEQ, number, 1);
    give(SECCOMP_RET_ERRNO | ENOSYS);
  }
  if (!inherited_streams.empty()) {
    for (auto left = std::size(reading_calls); const std::uint32_t number : reading_calls)
      code.push_back({BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint8_t>(left--), 0, number});
    give(SECCOMP_RET_ALLOW);
    load(offsetof(seccomp_data, args));
    for (const int stream : inherited_streams) {
      skip_unless(BPF_JEQ, stream, 1);
      give(SECCOMP_RET_USER_NOTIF);
    }
  }
  give(SECCOMP_RET_ALLOW);
  return code;
}

}  // namespace

os::descriptor install_file_filter(const inherited_files& inherited) {
  std::vector<sock_filter> code = file_filter(inherited.streams());
  const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  // The filter is no sandbox, so it should not turn on the mitigations that slow one down.
  const long listener =
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
  return os::descriptor(os::checked(static_cast<int>(listener), "--heal cannot watch files with seccomp"));
}

std::string record_call(const seccomp_notif& call, const std::string& ignored, inherited_files& inherited,
                        change_recorder& recorder) {
  call_reader reader(call, ignored, recorder);
  if (std::ranges::count(reading_calls, call.data.nr) > 0) reader.read(inherited);
  const auto* changing = std::ranges::find(trapped_calls, call.data.nr, &trapped_call::number);
  if (changing != std::end(trapped_calls)) changing->record(reader);
  return std::move(reader.written);
}

}  // namespace troupe::images
