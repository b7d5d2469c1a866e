#include "actors/rank/rank_actor.hpp"

#include <fmt/core.h>
#include <stdio_ext.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>

#include "actors/protocol/attachment.hpp"
#include "actors/runtime/bridge.hpp"
#include "os/host.hpp"
#include "os/local_socket.hpp"
#include "os/text.hpp"

namespace troupe {
namespace {

/// Whoever is cut off from the tree is dead to the others, and must never be heard again.
[[noreturn]] void die() {
  ::kill(::getpid(), SIGKILL);
  ::_exit(1);
}

class attached_rank : public rank_actor {
public:
  explicit attached_rank(handler on_message) : self_(system_.actors().spawn(listen, std::move(on_message))) {
    system_.escalate_from(self());
  }
  ~attached_rank() override {
    if (supervisor_) self().demonitor(supervisor_->far_end());
  }

  void join(runtime::link link) {
    supervisor_ = std::make_unique<runtime::bridge>(
        self(), std::move(link), runtime::dialect_of<protocol::to_rank, protocol::from_rank>);
    self().monitor(supervisor_->far_end());
  }

  void send(protocol::from_rank message) override { self().send(supervisor_->far_end(), std::move(message)); }

  void run() override {
    supervisor_->receive();
    system_.run_ready();
  }

  [[nodiscard]] int link() const override { return supervisor_->socket(); }

private:
  static caf::behavior listen(caf::event_based_actor* self, handler on_message) {
    self->set_down_handler([](caf::down_msg&) { die(); });
    return {
        [on_message = std::move(on_message)](protocol::to_rank& message) { on_message(std::move(message)); }};
  }

  caf::event_based_actor& self() { return *caf::actor_cast<caf::event_based_actor*>(self_); }

  runtime::inline_system system_;
  caf::actor self_;
  std::unique_ptr<runtime::bridge> supervisor_;
};

os::descriptor connect(const std::string& address) {
  const auto words = os::split(address);
  if (words.size() != 2 || words[0] != TROUPE_VERSION) {
    throw std::runtime_error(fmt::format("this program uses Troupe {}, but mpiexec is of version {}",
                                         TROUPE_VERSION, words.empty() ? "?" : words[0]));
  }
  os::descriptor socket = os::connect_locally(words[1]);
  if (!socket) {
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

}  // namespace

std::optional<rank_actor::attachment> rank_actor::attach(handler on_message) {
  const auto address = os::variable(protocol::supervisor_variable);
  if (!address) return std::nullopt;
  ::unsetenv(protocol::supervisor_variable);
  return attach(connect(*address), std::move(on_message));
}

rank_actor::attachment rank_actor::attach(os::descriptor socket, handler on_message) {
  runtime::link link(std::move(socket));
  // The supervisor writes its greeting meanwhile.
  auto actor = std::make_unique<attached_rank>(std::move(on_message));
  write_lines_promptly();
  const auto frame = link.wait_for_frame();
  if (!frame) throw std::runtime_error("cannot join the job: its supervisor closed the connection");
  auto greeting = protocol::decode<protocol::greeting>(*frame, link.enclosures());
  actor->join(std::move(link));
  return attachment{std::move(actor), std::move(greeting.welcome), std::move(*greeting.segment)};
}

}  // namespace troupe
