#include "actors/rank/startup/supervisor_link.hpp"

#include <fmt/core.h>
#include <stdio_ext.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>

#include "actors/rank/startup/own_supervisor.hpp"
#include "os/host.hpp"
#include "os/io/local_socket.hpp"
#include "os/text.hpp"
#include "protocol/messages/attachment.hpp"
#include "protocol/wire/translate.hpp"

namespace troupe {
namespace {

/// A rank that has lost its supervisor counts as dead for the others, and must never send again.
[[noreturn]] void die() {
  ::kill(::getpid(), SIGKILL);
  ::_exit(1);
}

os::descriptor connect(const std::string& address) {
  const auto words = os::split(address);
  if (words.size() != 2 || words[0] != TROUPE_VERSION) {
    throw std::runtime_error(fmt::format("this program uses Troupe {}, but mpiexec is of version {}",
                                         TROUPE_VERSION, words.empty() ? "?" : words[0]));
  }
  os::descriptor socket = os::connect_locally(words[1]);
  // Python gives a child the variables as they were before MPI_Init.
  if (!socket && !is_started_by_a_rank()) {
    throw std::runtime_error(
        "cannot join the job: it has ended, or another program has used MPI as this rank");
  }
  return socket;
}

/// C holds back output to a pipe, which would lose the last lines of a rank that is killed.
void write_lines_promptly() {
  struct stat output {};
  const bool unbuffered = ::__fbufsize(stdout) == 1;
  if (!unbuffered && ::fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode)) {
    std::fflush(stdout);
    ::setlinebuf(stdout);
  }
}

protocol::greeting read_greeting(protocol::link& link) {
  const auto frame = link.wait_for_frame();
  if (!frame) throw std::runtime_error("cannot join the job: its supervisor closed the connection");
  auto greeting = protocol::decode<protocol::greeting>(*frame, link.passed_fds());
  set_aliases(greeting.aliases);
  return greeting;
}

}  // namespace

std::optional<supervisor_link::attachment> supervisor_link::attach(handler on_message) {
  const auto address = os::variable(protocol::supervisor_variable);
  const auto launcher = address ? std::nullopt : find_other_launcher();
  if (address ? *address == protocol::no_supervisor : !launcher) return std::nullopt;
  ::setenv(protocol::supervisor_variable, protocol::no_supervisor, 1);
  if (launcher) {
    attachment joined = attach(join_launcher(*launcher), std::move(on_message));
    joined.is_direct = true;
    return joined;
  }
  os::descriptor socket = connect(*address);
  if (!socket) return std::nullopt;
  return attach(std::move(socket), std::move(on_message));
}

supervisor_link::attachment supervisor_link::attach(os::descriptor socket, handler on_message) {
  protocol::link link(std::move(socket));
  write_lines_promptly();
  protocol::greeting greeting = read_greeting(link);
  return {std::make_unique<supervisor_link>(std::move(link), std::move(on_message)),
          protocol::with_original_ids(std::move(greeting.welcome)), protocol::take_fds(greeting.segment),
          greeting.checkpoint_socket ? std::move(**greeting.checkpoint_socket) : os::descriptor()};
}

std::vector<os::descriptor> supervisor_link::rejoin() {
  supervisor_.forget_input();
  return protocol::take_fds(read_greeting(supervisor_).segment);
}

void supervisor_link::send(const protocol::from_rank& message) {
  supervisor_.queue(protocol::encode_with_current_ids(message));
  supervisor_.wait_until_flushed();
}

void supervisor_link::run() {
  using enum protocol::link::intake;
  for (auto intake = more; intake != drained;) {
    intake = supervisor_.receive();
    while (const auto frame = supervisor_.next_frame())
      on_message_(
          protocol::with_original_ids(protocol::decode<protocol::to_rank>(*frame, supervisor_.passed_fds())));
    if (intake == closed) die();
  }
}

}  // namespace troupe
