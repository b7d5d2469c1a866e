#include "os/process/limits.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "os/system_error.hpp"

namespace troupe::os {
namespace {

constexpr rlim_t spare_descriptors = 8;
constexpr std::chrono::seconds longest_shortage{1};

rlim_t limit_on(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(static_cast<__rlimit_resource>(resource), &limit);
  return limit.rlim_cur;
}

bool is_limited(int resource) { return limit_on(resource) != RLIM_INFINITY; }

const char* lack_of_memory() {
  if (is_limited(RLIMIT_AS)) return "out of memory: raise ulimit -v";
  if (is_limited(RLIMIT_DATA)) return "out of memory: raise ulimit -d";
  return "out of memory, or of mappings (sysctl vm.max_map_count)";
}

std::string lack_of_processes() {
  return fmt::format("too many processes and threads: raise ulimit -u, which is {}, or the cgroup's pids.max",
                     is_limited(RLIMIT_NPROC) ? std::to_string(limit_on(RLIMIT_NPROC)) : "unlimited");
}

}  // namespace

std::string describe_error(int number) {
  switch (number) {
    // Descriptors on their way through a socket have the same limit.
    case ETOOMANYREFS:
    case EMFILE:
      return fmt::format("too many open files: raise ulimit -n, which is {}", limit_on(RLIMIT_NOFILE));
    case ENFILE: return "too many open files on this host: raise sysctl fs.file-max";
    case ENOMEM: return lack_of_memory();
    // Among blocking calls, only those that create a process or a thread give EAGAIN.
    case EAGAIN: return lack_of_processes();
    case EFBIG: return is_limited(RLIMIT_FSIZE) ? "the file is too large: raise ulimit -f" : "File too large";
    case E2BIG: return "the arguments and environment are too long: raise ulimit -s, or shorten them";
    default: return std::strerror(number);
  }
}

const char* explain(const std::exception& problem) {
  return dynamic_cast<const std::bad_alloc*>(&problem) != nullptr ? lack_of_memory() : problem.what();
}

void exit_on_error(const std::exception& problem) {
  std::fprintf(stderr, "troupe: this process cannot go on: %s\n", explain(problem));
  ::_exit(EXIT_FAILURE);
}

void require_descriptors_above(int file) {
  if (file + spare_descriptors >= limit_on(RLIMIT_NOFILE)) throw_error(EMFILE, "cannot watch a process");
}

bool shortage::has_lasted() {
  const auto now = std::chrono::steady_clock::now();
  since_ = since_.value_or(now);
  return now - *since_ > longest_shortage;
}

// The C library gives one error for a lack of processes and for a stack that it cannot map.
void throw_thread_shortage() {
  const bool may_lack_memory = is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
  throw_error(EAGAIN, fmt::format("cannot start a thread{}{}", may_lack_memory ? ": " : "",
                                  may_lack_memory ? fmt::format("{}; or else", lack_of_memory()) : ""));
}

}  // namespace troupe::os
