#include "os/process/threads.hpp"

#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <filesystem>
#include <fstream>
#include <optional>

#include "os/io/stream.hpp"
#include "os/text.hpp"

namespace troupe::os {
namespace {

bool is_private_memory(const std::filesystem::path& task, std::uint64_t address) {
  std::ifstream maps(task / "maps");
  for (std::string line; std::getline(maps, line);) {
    // Such as "7f10000-7f20000 rw-p ...".
    const auto fields = split(line, "- ");
    if (address >= std::stoull(fields.at(0), nullptr, 16) && address < std::stoull(fields.at(1), nullptr, 16))
      return split(line).at(1).ends_with('p');
  }
  return false;
}

bool is_stuck_or_ended(const std::filesystem::path& task) {
  constexpr std::size_t address = 1, operation = 2, time_limit = 4;
  const std::string line = read_proc(task / "syscall");
  if (line == "-1 0x0 0x0\n") return true;
  const auto call = split(line);
  if (call.size() <= time_limit || call[0] != std::to_string(SYS_futex) || call[time_limit] != "0x0")
    return false;
  const auto argument = [&](std::size_t place) { return std::stoull(call[place], nullptr, 16); };
  // Another process may wake a futex in shared memory. A join and a std::future do not say that theirs are
  // private, so the flag alone does not tell.
  return (argument(operation) & FUTEX_PRIVATE_FLAG) != 0 || is_private_memory(task, argument(address));
}

/// How long each thread has run, if none is free.
std::optional<std::string> times_of_stuck_threads(pid_t pid, const std::function<bool(pid_t)>& is_excused) {
  std::string times;
  std::error_code gone;
  for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), gone), end;
       !gone && task != end; task.increment(gone)) {
    if (is_excused(std::stoi(task->path().filename()))) continue;
    if (!is_stuck_or_ended(task->path())) return std::nullopt;
    times += read_proc(task->path() / "schedstat");
  }
  return gone ? std::nullopt : std::optional(times);
}

}  // namespace

signals_blocked::signals_blocked() {
  sigset_t most;
  ::sigfillset(&most);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF})
    ::sigdelset(&most, fault);
  ::pthread_sigmask(SIG_SETMASK, &most, &before_);
}

signals_blocked::~signals_blocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

bool has_free_thread(pid_t pid, const std::function<bool(pid_t)>& is_excused) {
  // Twice, since threads that take turns might each be caught waiting.
  const auto times = times_of_stuck_threads(pid, is_excused);
  return !times || times != times_of_stuck_threads(pid, is_excused);
}

}  // namespace troupe::os
