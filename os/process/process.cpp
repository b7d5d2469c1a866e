#include "os/process/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sched.h>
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

#include "os/io/stream.hpp"
#include "os/process/limits.hpp"
#include "os/system_error.hpp"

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
  int error = 0;

  [[nodiscard]] bool prepare() const {
    if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) return false;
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
  std::vector<int> files;
  std::error_code problem;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", problem)) {
    files.push_back(std::stoi(entry.path().filename()));
  }
  if (problem) throw_error(problem.value(), "cannot list /proc/self/fd");
  for (const int file : files) {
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
  // execvpe copies the argument pointers to the stack.
  const std::size_t stack_size = (64 << 10) + child.arguments.size() / 2 * 2 * sizeof(char*);
  const auto stack = std::make_unique_for_overwrite<char[]>(stack_size);
  int handle = -1;
  // Sharing memory spares the copy of the page tables, and lets the child say why it failed.
  const pid_t pid =
      checked(::unwatched_clone(&child_setup::run, stack.get() + stack_size,
                                CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD, &child, &handle),
              "cannot create a process");
  process started(pid, descriptor(handle));
  if (child.error == 0) return started;
  started.reap();
  throw_error(child.error, fmt::format("cannot run {}", what.file));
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

exit_status process::reap() const { return wait_for(pid_, 0).value_or(exit_status{.code = 1}); }

void raise_open_file_limit() {
  rlimit open_files = inherited().open_files;
  open_files.rlim_cur = open_files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &open_files);
}

void become_supervisor() {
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

descriptor capture_signals(const std::vector<int>& signals) {
  inherited();
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : signals) ::sigaddset(&set, number);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  return descriptor(checked(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "cannot capture signals"));
}

std::optional<int> next_signal(int captured) {
  signalfd_siginfo received{};
  if (::read(captured, &received, sizeof received) != sizeof received) return std::nullopt;
  return static_cast<int>(received.ssi_signo);
}

}  // namespace troupe::os
