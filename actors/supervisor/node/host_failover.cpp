#include "actors/supervisor/node/host_failover.hpp"

#include <sys/socket.h>

#include "protocol/wire/codec.hpp"

namespace troupe::supervisor {
namespace {

enum support_question : std::uint8_t { after_a_closed_link = 1, after_silence };

}  // namespace

host_failover::host_failover(os::event_loop& loop, const protocol::node_config& config, callbacks owner)
    : config_(config),
      owner_(std::move(owner)),
      follower_(config.host, config.epoch, *this),
      probes_(loop),
      starter_(config.candidate_starter),
      timers_(loop) {
  on_verdict_.emplace(loop, starter_.get(), os::interest::reading, [this] { read_verdict(); });
}

void host_failover::probe_supervisor(std::function<void()> on_answer) {
  probes_.send(config_.launcher, {config_.host, auth::the_job}, config_.secret, std::move(on_answer));
}

void host_failover::on_resumed(const protocol::contact& supervisor) {
  config_.launcher = supervisor;
  owner_.on_resumed();
}

bool host_failover::on_question(std::uint64_t question) {
  return follower_.supports(question == after_silence);
}

void host_failover::ask_for_support(protocol::host_index host, bool has_found_silence,
                                    std::function<void()> on_yes) {
  if (host_connections* others = owner_.other_hosts())
    others->probe(host, std::move(on_yes), has_found_silence ? after_silence : after_a_closed_link);
}

void host_failover::start_candidate(const failover::candidacy& own) {
  const std::string bytes = protocol::encode(own).bytes;
  ::send(starter_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void host_failover::read_verdict() {
  std::string bytes(sizeof(failover::verdict), '\0');
  const ssize_t size = ::recv(starter_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size > 0) follower_.on_verdict(protocol::decode<failover::verdict>(bytes.substr(0, size)));
  // This host can then vote, but not lead.
  if (size == 0) on_verdict_.reset();
}

}  // namespace troupe::supervisor
