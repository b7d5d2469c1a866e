#include "actors/rank/rank_actor.hpp"

#include <cstdio>

#include "protocol/wire/dispatch.hpp"

namespace troupe {
namespace {

/// Enough turns to empty a full ring, and few enough that ceaseless traffic cannot hide a failure.
constexpr int catch_up_turns = 256;

struct node_reply_listener final : subscriber {
  explicit node_reply_listener(std::uint64_t number) : number(number) {}

  void on_mail(const protocol::to_rank& mail) override {
    const auto* arrived = std::get_if<protocol::node_reply>(&mail);
    if (arrived != nullptr && arrived->number == number) reply = *arrived;
  }

  std::uint64_t number;
  std::optional<protocol::node_reply> reply;
};

}  // namespace

rank_actor::rank_actor(protocol::welcome welcome, progress_engine::process_resources resources, uplink parent)
    : welcome_(std::move(welcome)),
      world_(make_ref<group>(welcome_.world.all())),
      page_(resources.page),
      parent_(std::move(parent)),
      progress_(std::move(resources)) {}

void rank_actor::attach_supervisor(protocol::welcome welcome, uplink parent) {
  welcome_.failure_timeout_ms = welcome.failure_timeout_ms;
  welcome_.routes = welcome.routes;
  welcome_.host_names = std::move(welcome.host_names);
  parent_ = std::move(parent);
  if (tolerance_.is_tolerant()) tell(protocol::tolerant{});
}

void rank_actor::tell(protocol::from_rank message) {
  if (parent_) parent_(std::move(message));
}

void rank_actor::receive(const protocol::to_rank& mail) {
  using namespace protocol;
  const auto to_subscribers = [&] {
    visit_each(subscribers_, [&](subscriber& listener) { listener.on_mail(mail); });
  };
  std::visit(handlers{[&](const down& notice) {
                        names_.learn(notice);
                        faults_.on_down(notice);
                        to_subscribers();
                      },
                      [&](const revoked& notice) { faults_.on_revoked(notice.context); },
                      [&](const written_off& notice) { messages_.write_off(notice.process); },
                      [&](const released&) {
                        is_released_ = true;
                        to_subscribers();
                      },
                      [&](const one_of<decision, connected, dpm_outcome, reply, node_reply, drain_network,
                                       body_may_run, body_is_over, move_wanted> auto&) { to_subscribers(); }},
             mail);
}

void rank_actor::receive_earlier_failures() {
  std::exchange(welcome_.earlier_failures, {}).for_each([this](const protocol::down& notice) {
    names_.learn(notice);
    faults_.on_down(notice);
  });
}

void rank_actor::catch_up() {
  for (int turn = 0; turn < catch_up_turns && progress_.poll(); ++turn) continue;
}

error_class rank_actor::give_up(request& operation) {
  operation.cancel();
  progress_.wait_until([&] { return !operation.is_pending(); });
  return error_class::proc_failed;
}

void rank_actor::flush(const std::function<bool(process_id)>& matters) {
  progress_.wait_until([&] { return !messages_.has_undelivered_to(matters); });
}

void rank_actor::leave_world() {
  if (before_leaving_ && !tolerance_.may_be_giving_up()) before_leaving_();
  page_.is_finalizing = true;
  tell(protocol::finalizing{});
  // An error may have brought this program down: Python finalizes on its way out from an uncaught exception.
  // Its peers may be waiting for it, so it must not wait for them, and only its exit status tells this from
  // success.
  const auto gives_up = [&] {
    return tolerance_.may_be_giving_up() && !messages_.has_undelivered_to([](process_id) { return true; });
  };
  progress_.wait_until([&] { return is_released_ || !is_supervised() || gives_up(); });
  // Nobody in this world will receive any more, so only messages to other worlds still have to be delivered.
  flush([&](process_id receiver) { return !world_->contains(receiver); });
}

void rank_actor::await_output_delivery() {
  std::fflush(stdout);
  std::fflush(stderr);
  if (is_supervised()) ask_node(protocol::flush_output{});
}

protocol::node_reply rank_actor::ask_node(protocol::node_request::subject wanted) {
  node_reply_listener listener(++node_requests_);
  subscribe(listener);
  tell(protocol::node_request{listener.number, wanted});
  progress_.wait_until([&] { return listener.reply.has_value(); });
  return listener.reply.value_or(protocol::node_reply{});
}

}  // namespace troupe
