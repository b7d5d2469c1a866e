#include "tools/node/candidate_starter.hpp"

#include <sys/socket.h>

#include <array>
#include <csignal>

#include "failover/election.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/process/process.hpp"
#include "os/system_error.hpp"

namespace troupe {
namespace {

/// troupe-root reads its candidacy from its standard input, and writes its verdict to its standard output.
[[noreturn]] void start_candidates(const std::string& directory, const os::descriptor& socket) {
  const std::string program = os::installation_prefix() + "/libexec/troupe-root";
  ::signal(SIGCHLD, SIG_IGN);
  std::array<char, sizeof(failover::candidacy)> bytes{};
  for (ssize_t size = 0; (size = ::recv(socket.get(), bytes.data(), bytes.size(), 0)) > 0;) {
    if (::fork() != 0) continue;
    ::setsid();
    ::dup2(os::file_holding({bytes.data(), static_cast<std::size_t>(size)}).get(), STDIN_FILENO);
    ::dup2(socket.get(), STDOUT_FILENO);
    ::execl(program.c_str(), program.c_str(), directory.c_str(), nullptr);
    ::_exit(EXIT_FAILURE);
  }
  ::_exit(EXIT_SUCCESS);
}

}  // namespace

os::descriptor detach_host(const std::string& directory, os::descriptor& link) {
  std::array<int, 2> ends{};
  os::checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
  os::descriptor starters_end(ends[0]), own_end(ends[1]);
  if (os::checked(::fork(), "cannot create a process") != 0) ::_exit(EXIT_SUCCESS);
  os::leave_session();
  if (os::checked(::fork(), "cannot create a process") == 0) {
    os::become_supervisor();
    return own_end;
  }
  link = {};
  own_end = {};
  start_candidates(directory, starters_end);
}

}  // namespace troupe
