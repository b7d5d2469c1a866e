#include "actors/rank/introspection/crash_note.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <charconv>
#include <climits>
#include <csignal>

#include "actors/rank/introspection/actor_report.hpp"
#include "transport/host/status_board.hpp"

// All of this runs in a signal handler, perhaps with malloc's lock held. So it allocates nothing.
namespace troupe {
namespace {

constexpr int most_frames = 48;

struct located_address {
  /// Within the file, once that is known.
  std::uintptr_t address;
  const char* file = nullptr;
};

int locate(dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
  auto& place = *static_cast<located_address*>(wanted);
  const std::uintptr_t in_file = place.address - object->dlpi_addr;
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || in_file - segment.p_vaddr >= segment.p_memsz) continue;
    place = {in_file, object->dlpi_name};
    return 1;
  }
  return 0;
}

struct crash_note {
  std::array<char, 32 << 10> text;
  std::size_t size;
  int frames;
  std::array<char, PATH_MAX> program;

  void append(std::string_view more) { size += more.copy(text.data() + size, text.size() - size); }

  void add_frame(std::uintptr_t address) {
    located_address found{address};
    ::dl_iterate_phdr(locate, &found);
    const char* const file = found.file == nullptr ? "" : *found.file != '\0' ? found.file : program.data();
    address = found.address;
    size = std::to_chars(text.data() + size, text.data() + text.size(), address, 16).ptr - text.data();
    for (const char* part : {" ", file, "\n"}) append(part);
    ++frames;
  }
};

crash_note last_crash;
std::atomic_flag is_crashing;
pid_t noting_process = 0;
/// So that a stack that has overflowed can be shown too. It costs no memory until then.
alignas(16) std::array<char, 64 << 10> signal_stack;

_Unwind_Reason_Code note_frame(_Unwind_Context* frame, void* /*unused*/) {
  int was_interrupted = 0;
  const std::uintptr_t address = ::_Unwind_GetIPInfo(frame, &was_interrupted);
  if (was_interrupted != 0) {
    last_crash.add_frame(address);
  } else if (last_crash.frames > 0 && address != 0) {
    last_crash.add_frame(address - 1);  // within the call, rather than after it
  }
  return last_crash.frames < most_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void on_crash(int signal) {
  // A forked child shares the status board, and must not write to it.
  if (::getpid() == noting_process && !is_crashing.test_and_set()) {
    if (last_crash.program[0] != '\0') ::_Unwind_Backtrace(note_frame, nullptr);
    own_status_board->post(shm::status_board::topic::crash, {last_crash.text.data(), last_crash.size});
  }
  // It is delivered on return, so a core dump shows the place of the crash.
  ::signal(signal, SIG_DFL);
  ::raise(signal);
}

}  // namespace

void note_crashes_of_restored_process() { noting_process = ::getpid(); }

void note_crashes() {
  noting_process = ::getpid();
  // Now, since a restored process is troupe-restore to the kernel.
  if (::readlink("/proc/self/exe", last_crash.program.data(), last_crash.program.size() - 1) < 0)
    last_crash.program[0] = '\0';
  if (stack_t present{}; ::sigaltstack(nullptr, &present) == 0 && (present.ss_flags & SS_DISABLE) != 0) {
    const stack_t alternate{.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
    ::sigaltstack(&alternate, nullptr);
  }
  struct sigaction noting {};
  noting.sa_handler = on_crash;
  noting.sa_flags = SA_ONSTACK;
  ::sigfillset(&noting.sa_mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction present {};
    if (::sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL)
      ::sigaction(signal, &noting, nullptr);
  }
}

}  // namespace troupe
