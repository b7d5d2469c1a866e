#include "images/threads/interrupted_call.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstring>

#include "images/threads/process_settings.hpp"
#include "os/io/descriptor.hpp"
#include "os/process/thread_id.hpp"

#ifdef __x86_64__

// A system call at a known address, so that the next checkpoint can tell that it has interrupted this one.
asm(R"(
  .pushsection .text
  .globl troupe_repeat_call, troupe_repeated_call_end
  .hidden troupe_repeat_call, troupe_repeated_call_end
troupe_repeat_call:
  .cfi_startproc
  mov %rdi, %rax
  mov %rsi, %r11
  mov (%r11), %rdi
  mov 8(%r11), %rsi
  mov 16(%r11), %rdx
  mov 24(%r11), %r10
  mov 32(%r11), %r8
  mov 40(%r11), %r9
  syscall
troupe_repeated_call_end:
  ret
  .cfi_endproc
  .popsection
)");

extern "C" long troupe_repeat_call(long number, const long* arguments);
extern "C" const char troupe_repeated_call_end[];

namespace troupe::images {
namespace {

using std::chrono::nanoseconds;

constexpr int call_number_bits = 12;
/// No system call returns it.
constexpr long interrupted_by_checkpoint = -4096;
/// Far enough to be for ever, and near enough not to overflow.
constexpr time_t longest_wait_seconds = 1L << 32;

nanoseconds span_of(const timespec& time) {
  return std::chrono::seconds(std::min(time.tv_sec, longest_wait_seconds)) + nanoseconds(time.tv_nsec);
}

nanoseconds monotonic_time() { return std::chrono::steady_clock::now().time_since_epoch(); }

/// For a thread that entered its call after `look_at`. glibc's wrappers end in "mov $NUMBER, %eax; syscall".
long number_before(const unsigned char* after_call) {
  std::int32_t number = -1;
  if (after_call[-7] == 0xb8) std::memcpy(&number, after_call - 6, sizeof number);
  return number >= 0 && number < 1 << call_number_bits ? number : -1;
}

/// Such a signal came while the thread was stopped, and would have ended the call too.
bool is_handled_signal_pending(const sigset_t& blocked) {
  sigset_t pending;
  if (os::thread_id() != ::getpid() || ::sigpending(&pending) != 0) return false;
  for (int number = 1; number < __SIGRTMIN; ++number) {
    if (::sigismember(&pending, number) != 1 || ::sigismember(&blocked, number) == 1) continue;
    if (reinterpret_cast<std::uintptr_t>(signal_action::of(number).handler) > 1) return true;
  }
  return false;
}

}  // namespace

std::uint64_t interrupted_call::look_at(pid_t thread) {
  std::array<char, 256> text{};
  fmt::format_to(text.data(), "/proc/self/task/{}/syscall", thread);
  const os::descriptor file(::open(text.data(), O_RDONLY | O_CLOEXEC));
  const ssize_t size = ::read(file.get(), text.data(), text.size() - 1);
  // The number comes first, and the address after the instruction last. Or else it says "running".
  if (size <= 0 || text[0] < '0' || text[0] > '9') return 0;
  text[size] = '\0';
  return std::strtoull(std::strrchr(text.data(), ' '), nullptr, 16) << call_number_bits |
         std::strtoull(text.data(), nullptr, 10);
}

interrupted_call::interrupted_call(ucontext_t& registers, std::uint64_t seen) : registers_(registers) {
  greg_t* const saved = registers.uc_mcontext.gregs;
  // The instruction leaves the address after it in rcx.
  if (saved[REG_RAX] != -EINTR || saved[REG_RCX] != saved[REG_RIP]) return;
  if (saved[REG_RIP] == reinterpret_cast<greg_t>(troupe_repeated_call_end)) {
    saved[REG_RAX] = interrupted_by_checkpoint;
    return;
  }
  number_ = static_cast<greg_t>(seen >> call_number_bits) == saved[REG_RIP]
                ? static_cast<long>(seen % (1U << call_number_bits))
                : number_before(reinterpret_cast<const unsigned char*>(saved[REG_RIP]));
  if (number_ == SYS_close || number_ == SYS_connect || number_ == SYS_restart_syscall) number_ = -1;
  arguments_ = {saved[REG_RDI], saved[REG_RSI], saved[REG_RDX], saved[REG_R10], saved[REG_R8], saved[REG_R9]};
  note_time_limit();
}

// For select, pselect and ppoll the kernel has written back the time that is left.
void interrupted_call::note_time_limit() {
  using enum time_limit;
  switch (number_) {
    case SYS_nanosleep: return note_time_limit(relative, 0, arguments_[1]);
    case SYS_clock_nanosleep:
      if ((arguments_[1] & TIMER_ABSTIME) == 0) return note_time_limit(relative, 2, arguments_[3]);
      if (static_cast<int>(arguments_[0]) == CLOCK_MONOTONIC) note_time_limit(absolute, 2);
      return;
    case SYS_futex:
      if ((arguments_[1] & FUTEX_CLOCK_REALTIME) == 0)
        note_time_limit((arguments_[1] & 0x7f) == FUTEX_WAIT ? relative : absolute, 3);
      return;
    case SYS_poll: return note_time_limit(milliseconds, 2);
    case SYS_epoll_wait:
    case SYS_epoll_pwait: return note_time_limit(milliseconds, 3);
    case SYS_rt_sigtimedwait: return note_time_limit(relative, 2);
    case SYS_semtimedop: return note_time_limit(relative, 3);
    default: return;
  }
}

// Without a remainder from the kernel the wait starts over, but only once.
void interrupted_call::note_time_limit(time_limit form, std::size_t argument, long remainder) {
  const long limit = remainder != 0 ? remainder : arguments_[argument];
  if (form == time_limit::milliseconds ? static_cast<int>(limit) < 0 : limit == 0) return;
  form_ = form;
  limit_argument_ = argument;
  deadline_ = continuous_time() + (form == time_limit::milliseconds
                                       ? std::chrono::milliseconds(static_cast<int>(limit))
                                       : span_of(*reinterpret_cast<const timespec*>(limit)));
  if (form == time_limit::absolute) deadline_ -= monotonic_time();
}

void interrupted_call::finish() {
  if (number_ < 0 || is_handled_signal_pending(registers_.uc_sigmask)) return;
  ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &registers_.uc_sigmask, nullptr, sizeof(std::uint64_t));
  long result = interrupted_by_checkpoint;
  while (result == interrupted_by_checkpoint) {
    nanoseconds left = std::max(deadline_ - continuous_time(), nanoseconds{});
    if (form_ == time_limit::absolute) left += monotonic_time();
    const timespec limit{left.count() / std::nano::den, left.count() % std::nano::den};
    if (form_ == time_limit::milliseconds) {
      arguments_[limit_argument_] = std::chrono::ceil<std::chrono::milliseconds>(left).count();
    } else if (form_ != time_limit::unchanged) {
      arguments_[limit_argument_] = reinterpret_cast<long>(&limit);
    }
    result = troupe_repeat_call(number_, arguments_.data());
  }
  registers_.uc_mcontext.gregs[REG_RAX] = result;
}

}  // namespace troupe::images

#else

// mpiexec refuses --heal on other processors.
namespace troupe::images {

std::uint64_t interrupted_call::look_at(pid_t /*thread*/) { return 0; }
interrupted_call::interrupted_call(ucontext_t& registers, std::uint64_t /*seen*/) : registers_(registers) {}
void interrupted_call::finish() {}

}  // namespace troupe::images

#endif
