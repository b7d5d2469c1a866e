#include "os/process/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <memory>
#include <mutex>

#include "os/io/stream.hpp"
#include "os/kernel_constants.hpp"
#include "os/process/limits.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"

/// glibc's other name for `clone`. ThreadSanitizer takes the usual one for a fork, and then sees no more
/// locks in a parent whose memory the child has shared.
extern "C" int unwatched_clone(int (*run)(void*), void* stack, int flags, void* argument, ...) asm("__clone");

namespace troupe::os {
namespace {

/// What a supervisor changes in itself, and restores for its children.
struct inheritance {
  sigset_t blocked;
  rlimit open_files;
  struct sigaction on_child;
};

const inheritance& inherited() {
  static const inheritance original = [] {
    inheritance found{};
    ::sigprocmask(SIG_SETMASK, nullptr, &found.blocked);
    ::getrlimit(RLIMIT_NOFILE, &found.open_files);
    ::sigaction(SIGCHLD, nullptr, &found.on_child);
    return found;
  }();
  return original;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<cpu_set_t> mask_of(const std::vector<std::uint32_t>& cpus) {
  if (cpus.empty()) return {};
  std::vector<cpu_set_t> mask(std::ranges::max(cpus) / CPU_SETSIZE + 1);
  for (const auto cpu : cpus) CPU_SET_S(cpu, mask.size() * sizeof(cpu_set_t), mask.data());
  return mask;
}

/// The child shares this with its suspended parent until it execs, so it allocates nothing.
struct child_setup {
  const command& what;
  std::vector<char*> arguments = pointers_to(what.arguments);
  std::vector<char*> environment = pointers_to(what.environment);
  std::vector<cpu_set_t> cpus = mask_of(what.cpus);
  const inheritance& original = inherited();
  pid_t parent = ::getpid();
  bool is_orphan = false;
  int error = 0;
  // execvpe copies the argument pointers to the stack.
  std::size_t stack_size = (64 << 10) + arguments.size() / 2 * 2 * sizeof(char*);
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(stack_size);
  pid_t pid = -1;
  int handle = -1;

  /// Sharing memory spares the copy of the page tables, and lets the child say why it failed.
  static int create(void* self) {
    auto& child = *static_cast<child_setup*>(self);
    child.pid = ::unwatched_clone(&run, child.stack.get() + child.stack_size,
                                  CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD, self, &child.handle);
    return 0;
  }

  [[nodiscard]] bool prepare() const {
    if (!is_orphan && (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent)) return false;
    if (what.own_group && ::setpgid(0, 0) != 0) return false;
    for (int stream = 0; stream < 3; ++stream) {
      if (::dup2(what.streams[stream], stream) < 0) return false;
    }
    for (const int file : what.inherited) ::fcntl(file, F_SETFD, 0);
    if (!what.directory.empty() && ::chdir(what.directory.c_str()) != 0) return false;
    if (!cpus.empty() && ::sched_setaffinity(0, cpus.size() * sizeof(cpu_set_t), cpus.data()) != 0)
      return false;
    ::setrlimit(RLIMIT_NOFILE, &original.open_files);
    ::sigaction(SIGCHLD, &original.on_child, nullptr);
    return ::sigprocmask(SIG_SETMASK, &original.blocked, nullptr) == 0;
  }

  static int run(void* self) {
    auto& child = *static_cast<child_setup*>(self);
    // Unlike execve, this runs a script that has no #! line.
    if (child.prepare()) ::execvpe(child.what.file.c_str(), child.arguments.data(), child.environment.data());
    child.error = errno;
    return 127;
  }
};

descriptor open_handle(pid_t pid) { return descriptor(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

/// By pid, which stays a child's own until it is reaped. Some kernels with pidfds lack P_PIDFD.
std::optional<exit_status> wait_for(pid_t child, int flags) {
  siginfo_t ending{};
  while (::waitid(P_PID, child, &ending, WEXITED | flags) != 0 && errno == EINTR) continue;
  if (ending.si_pid == 0) return std::nullopt;
  if (ending.si_code == CLD_EXITED) return exit_status{.code = ending.si_status};
  return exit_status{.signal = ending.si_status};
}

/// Closes what an exec would. Descriptors that the user passed in stay open, for the ranks to inherit.
void close_private_descriptors(const std::vector<int>& kept) {
  const descriptor null = open_null();
  ::dup2(null.get(), STDIN_FILENO);
  ::dup2(null.get(), STDOUT_FILENO);
  for (const int file : open_descriptors()) {
    if (std::ranges::count(kept, file) == 0 && file != null.get() && ::fcntl(file, F_GETFD) == FD_CLOEXEC)
      ::close(file);
  }
}

}  // namespace

std::string exit_status::describe() const {
  if (signal != 0) return fmt::format("was killed by signal {} ({})", signal, ::strsignal(signal));
  return fmt::format("exited with status {}", code);
}

process process::start(const command& what) {
  child_setup child{what};
  child_setup::create(&child);
  process started(checked(child.pid, "cannot create a process"), descriptor(child.handle));
  if (child.error == 0) return started;
  started.reap();
  throw_error(child.error, fmt::format("cannot run {}", what.file));
}

process process::start_orphan(const command& what) {
  child_setup child{.what = what, .is_orphan = true};
  constexpr std::size_t stack_size = 16 << 10;
  const auto stack = std::make_unique_for_overwrite<char[]>(stack_size);
  // Whether orphans are adopted is a setting of the whole process.
  static std::mutex setting;
  const std::scoped_lock alone(setting);
  int adopts_orphans = 0;
  ::prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans);
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  const pid_t parent = ::unwatched_clone(&child_setup::create, stack.get() + stack_size,
                                         CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &child);
  const int cause = errno;
  if (parent > 0) wait_for(parent, 0);
  ::prctl(PR_SET_CHILD_SUBREAPER, adopts_orphans);
  if (child.pid < 0) throw_error(cause, "cannot create a process");
  process started(child.pid, descriptor(child.handle));
  if (child.error != 0) throw_error(child.error, fmt::format("cannot run {}", what.file));
  return started;
}

process process::fork(const std::vector<int>& kept, const std::function<int()>& body) {
  const pid_t pid = checked(::fork(), "cannot create a process");
  if (pid == 0) {
    try {
      close_private_descriptors(kept);
      ::_exit(body());
    } catch (const std::exception& problem) {
      exit_on_error(problem);
    }
  }
  descriptor handle = open_handle(pid);
  checked(handle.get(), "cannot watch a process");
  return {pid, std::move(handle)};
}

std::optional<process> process::find(pid_t pid) {
  descriptor handle = open_handle(pid);
  if (!handle && errno == ESRCH) return std::nullopt;
  checked(handle.get(), "cannot watch a process");
  return process(pid, std::move(handle));
}

void process::signal(int number) const { ::syscall(SYS_pidfd_send_signal, handle(), number, nullptr, 0); }

std::optional<exit_status> process::status() const { return wait_for(pid_, WNOHANG | WNOWAIT); }

std::optional<exit_status> process::status_of_stranger() const {
  const auto decode = [](int status) {
    return WIFEXITED(status) ? exit_status{.code = WEXITSTATUS(status)}
                             : exit_status{.signal = WTERMSIG(status)};
  };
  // A zombie's status is the last field of this file. If the handle is still good, so was the pid.
  const auto fields = split(read_proc(fmt::format("/proc/{}/stat", pid_)));
  const bool is_zombie = !fields.empty() && ::syscall(SYS_pidfd_send_signal, handle(), 0, nullptr, 0) == 0;
  if (const auto status = is_zombie ? to_number(fields.back(), 0, UINT16_MAX) : std::nullopt)
    return decode(*status);

  // PIDFD_GET_INFO and PIDFD_INFO_EXIT, which older headers lack.
  constexpr std::uint64_t wants_exit = 8;
  struct {
    std::uint64_t mask;
    std::array<std::uint32_t, 13> ids;
    std::int32_t exit_code;
  } info{.mask = wants_exit};
  if (::ioctl(handle(), _IOWR(0xFF, 11, decltype(info)), &info) != 0 || (info.mask & wants_exit) == 0)
    return std::nullopt;
  return decode(info.exit_code);
}

void process::await_end() const {
  pollfd ended{handle(), POLLIN, 0};
  while (::poll(&ended, 1, -1) < 0 && errno == EINTR) continue;
}

exit_status process::reap() const { return wait_for(pid_, 0).value_or(exit_status{.code = 1}); }

void raise_open_file_limit() {
  rlimit open_files = inherited().open_files;
  open_files.rlim_cur = open_files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &open_files);
}

void become_supervisor() {
  if (!open_handle(::getpid()) && errno == ENOSYS)
    throw std::runtime_error("this kernel has no pidfd_open: Troupe needs Linux 5.3 or later");
  // Its threads allocate little, and each arena of their own would delay the job's start.
  ::mallopt(M_ARENA_MAX, 1);
  raise_open_file_limit();
  // If it were ignored, the kernel would reap children before their status was read.
  ::signal(SIGCHLD, SIG_DFL);
  checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt orphans");
  // A closed standard stream would be taken by the next descriptor that is opened.
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) checked(::open("/dev/null", O_RDWR), "/dev/null");
  }
}

void leave_session(int first_stream) {
  ::setsid();
  const descriptor null(checked(::open("/dev/null", O_RDWR), "/dev/null"));
  for (int stream = first_stream; stream < 3; ++stream) ::dup2(null.get(), stream);
}

std::vector<int> outside_signals() {
  std::vector<int> numbers{SIGHUP, SIGINT,  SIGQUIT, SIGUSR1,  SIGUSR2, SIGPIPE, SIGALRM, SIGTERM,  SIGTSTP,
                           SIGURG, SIGXCPU, SIGXFSZ, SIGWINCH, SIGIO,   SIGPWR,  SIGABRT, SIGVTALRM};
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) numbers.push_back(number);
  return numbers;
}

descriptor capture_signals(const std::vector<int>& signals) {
  inherited();
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : signals) ::sigaddset(&set, number);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  return descriptor(checked(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "cannot capture signals"));
}

std::optional<int> next_signal(int captured, pid_t* sender) {
  signalfd_siginfo received{};
  if (::read(captured, &received, sizeof received) != sizeof received) return std::nullopt;
  if (sender != nullptr) *sender = static_cast<pid_t>(received.ssi_pid);
  return static_cast<int>(received.ssi_signo);
}

}  // namespace troupe::os
