#include "actors/spawner/spawner.hpp"

#include <algorithm>

#include "actors/runtime/inline_system.hpp"
#include "actors/spawner/spawn_placement.hpp"

namespace troupe::spawner {
namespace {

caf::behavior serve(caf::event_based_actor* self, host_starter start_hosts) {
  return {[self, start_hosts = std::move(start_hosts)](const order& message) {
    if (auto reply = carry_out(std::get<place_world>(message), start_hosts)) {
      self->send(caf::actor_cast<caf::actor>(self->current_sender()), std::move(*reply));
    }
  }};
}

}  // namespace

std::optional<answer> carry_out(const place_world& wanted, const host_starter& start_hosts) {
  try {
    if (std::ranges::none_of(wanted.hosts, &host_view::is_awaited)) {
      const auto method = wanted.request.parents.empty() ? place : place_spawn;
      return placed{wanted.ticket, method(wanted.request, wanted.hosts)};
    }
    start_hosts(wanted.hosts);
    return std::nullopt;
  } catch (const std::invalid_argument& mistake) {
    return refused{wanted.ticket, mistake.what()};
  } catch (const std::runtime_error& failure) {
    return refused{wanted.ticket, failure.what()};
  }
}

caf::actor spawn(caf::local_actor& supervisor, host_starter start_hosts) {
  return supervisor.spawn(serve, std::move(start_hosts));
}

}  // namespace troupe::spawner
