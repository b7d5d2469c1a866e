#include "images/threads/stopped_threads.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "images/threads/interrupted_call.hpp"
#include "images/threads/process_settings.hpp"
#include "images/threads/thread_registration.hpp"
#include "os/io/descriptor.hpp"
#include "os/memory/futex.hpp"
#include "os/process/thread_id.hpp"

namespace troupe::images {
namespace {

/// glibc's signal for setuid across threads. It lets no program block, catch or wait for it.
constexpr int stop_signal = 33;
constexpr std::size_t most_threads = 1 << 14;

/// On the stack of its thread.
struct thread_record {
  ucontext_t context;
  pid_t id;
  void* thread_pointer;
  /// Where glibc keeps the thread's id, and what a join waits on.
  pid_t* id_address;
  void* robust_list;
  std::size_t robust_list_size;
  std::array<char, 16> name;
  thread_record* next;
  /// What the thread starts on in a restored process: the unused part of its own stack. Any call of a library
  /// may need kilobytes there, since glibc before 2.35 sends each through its profiler if there is an
  /// auditor.
  void* free_stack;
};

signal_action glibc_action;
/// Odd while threads are to stop.
std::atomic<std::uint32_t> stop_round = 0;
/// How many handlers have seen that, and have not left yet; and how many of them are in the list.
std::atomic<std::uint32_t> handlers_inside = 0, threads_stopped = 0;
std::atomic<thread_record*> stopped_list = nullptr;
std::vector<pid_t>* signalled = nullptr;

restart_point restart;
process_settings saved_settings;
/// Set only in a restored process.
std::atomic<void*> restore_memory = nullptr;
std::size_t restore_memory_size = 0;
std::atomic<std::uint32_t> threads_unrestored = 0;

/// Not inlined, so that its frame lies below all that its caller uses.
[[gnu::noinline]] void describe_self(thread_record& self) {
  self.free_stack = __builtin_frame_address(0);
  self.id = os::thread_id();
  self.thread_pointer = __builtin_thread_pointer();
  ::prctl(PR_GET_TID_ADDRESS, &self.id_address);
  ::syscall(SYS_get_robust_list, 0, &self.robust_list, &self.robust_list_size);
  ::prctl(PR_GET_NAME, self.name.data());
}

void add_to_list(thread_record& self) {
  self.next = stopped_list;
  while (!stopped_list.compare_exchange_weak(self.next, &self)) continue;
}

void count_as_restored() {
  if (--threads_unrestored == 0) os::futex_wake(threads_unrestored);
}

[[gnu::noinline]] void wait_for_resume(std::uint32_t round) {
  thread_record self;
  describe_self(self);
  ::getcontext(&self.context);
  if (restore_memory != nullptr) {
    count_as_restored();
  } else {
    add_to_list(self);
    ++threads_stopped;
    os::futex_wake(threads_stopped);
  }
  while (stop_round == round) os::futex_wait(stop_round, round, std::nullopt);
}

void on_stop_signal(int number, siginfo_t* info, void* context) {
  if (info->si_code != SI_QUEUE) return glibc_action.handler(number, info, context);
  const int saved_errno = errno;
  interrupted_call call(*static_cast<ucontext_t*>(context), reinterpret_cast<std::uint64_t>(info->si_ptr));
  ++handlers_inside;
  if (const std::uint32_t round = stop_round; round % 2 == 1) wait_for_resume(round);
  if (--handlers_inside == 0) os::futex_wake(handlers_inside);
  call.finish();
  errno = saved_errno;
}

void ask_to_stop(pid_t thread) {
  if (std::ranges::count(*signalled, thread) > 0 || signalled->size() == signalled->capacity()) return;
  signalled->push_back(thread);
  siginfo_t info{};
  info.si_code = SI_QUEUE;
  info.si_ptr = reinterpret_cast<void*>(interrupted_call::look_at(thread));
  ::syscall(SYS_rt_tgsigqueueinfo, ::getpid(), thread, stop_signal, &info);
}

thread_record* record_of(pid_t thread) {
  thread_record* found = stopped_list;
  while (found != nullptr && found->id != thread) found = found->next;
  return found;
}

/// Gives one of the other threads that run, or 0.
pid_t signal_running_threads() {
  const os::descriptor tasks(::open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  pid_t running = tasks ? 0 : ::getpid();
  alignas(dirent64) std::array<char, 4096> room;
  for (ssize_t size = 0; (size = ::syscall(SYS_getdents64, tasks.get(), room.data(), room.size())) > 0;) {
    for (ssize_t at = 0; at < size; at += reinterpret_cast<dirent64*>(&room[at])->d_reclen) {
      const pid_t thread = std::atoi(reinterpret_cast<dirent64*>(&room[at])->d_name);
      if (thread == 0 || thread == os::thread_id() || record_of(thread) != nullptr) continue;
      ask_to_stop(running = thread);
    }
  }
  return running;
}

int become_thread(void* record) {
  auto& self = *static_cast<thread_record*>(record);
  ::syscall(SYS_set_robust_list, self.robust_list, self.robust_list_size);
  register_thread();
  ::prctl(PR_SET_NAME, self.name.data());
  return ::setcontext(&self.context);
}

/// Runs on the main thread of troupe-restore, with all signals blocked.
[[noreturn]] void enter_restored_process(void* memory, std::size_t size) {
  restore_memory = memory;
  restore_memory_size = size;
  saved_settings.apply();
  threads_unrestored = threads_stopped.load();
  thread_record* main_thread = nullptr;
  for (thread_record* each = stopped_list; each != nullptr; each = each->next) {
    constexpr int as_pthread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                               CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    if (each->thread_pointer == __builtin_thread_pointer()) {
      main_thread = each;
    } else if (::clone(become_thread, each->free_stack, as_pthread, each, each->id_address,
                       each->thread_pointer, each->id_address) < 0) {
      constexpr std::string_view message = "troupe: cannot restore a rank: no more threads can be started\n";
      std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
      ::_exit(1);
    }
  }
  *main_thread->id_address = static_cast<pid_t>(::syscall(SYS_set_tid_address, main_thread->id_address));
  ::_exit(become_thread(main_thread));
}

void await_zero(std::atomic<std::uint32_t>& count) {
  for (std::uint32_t left = 0; (left = count) != 0;) os::futex_wait(count, left, std::nullopt);
}

}  // namespace

void prepare_to_stop_threads() {
  if (signalled != nullptr) return;
  signalled = new std::vector<pid_t>;
  signalled->reserve(most_threads);
  // glibc has installed its handler when it started this thread, along with the code that returns from one.
  glibc_action = signal_action::of(stop_signal);
  signal_action own = glibc_action;
  own.handler = on_stop_signal;
  own.flags = (own.flags | SA_SIGINFO | SA_RESTART) & ~static_cast<unsigned long>(SA_ONSTACK);
  own.mask = ~std::uint64_t{0};
  own.install(stop_signal);
}

pid_t stop_threads(std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  signalled->clear();
  ++stop_round;
  for (;;) {
    // A thread that stops during the listing may have started another, which the listing has missed.
    const std::uint32_t before = threads_stopped;
    const pid_t running = signal_running_threads();
    if (running == 0 && threads_stopped == before) break;
    if (running != 0 && std::chrono::steady_clock::now() > deadline) return running;
    // A thread that is exiting wakes nobody.
    os::futex_wait(threads_stopped, before, std::chrono::milliseconds(1));
  }
  restart.entry = reinterpret_cast<std::uint64_t>(&enter_restored_process);
  restart.main_thread_pointer = reinterpret_cast<std::uint64_t>(record_of(::getpid())->thread_pointer);
  restart.program_break = ::syscall(SYS_brk, 0);
  return 0;
}

void resume_threads() {
  ++stop_round;
  os::futex_wake(stop_round);
  await_zero(handlers_inside);
  stopped_list = nullptr;
  threads_stopped = 0;
}

restart_point& own_restart_point() { return restart; }

[[gnu::noinline]] pid_t fork_for_image() {
  thread_record self;
  describe_self(self);
  saved_settings = process_settings::current();
  add_to_list(self);
  ::getcontext(&self.context);
  if (restore_memory != nullptr) {
    await_zero(threads_unrestored);
    ::munmap(restore_memory.exchange(nullptr), restore_memory_size);
    return 0;
  }
  // With the same table of descriptors, so that it keeps no file open or locked that the rank closes.
  const pid_t parent = ::getppid();
  const long child = ::syscall(SYS_clone, CLONE_PARENT | CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
  if (child != 0) return child < 0 ? -errno : static_cast<pid_t>(child);
  ::prctl(PR_SET_NAME, "troupe-image");
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (::getppid() == parent) ::syscall(SYS_ppoll, nullptr, 0, nullptr, nullptr, 0);
  ::_exit(1);
}

}  // namespace troupe::images
