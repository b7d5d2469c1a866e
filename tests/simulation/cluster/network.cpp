#include "tests/simulation/cluster/network.hpp"

#include <algorithm>

namespace troupe::simulation {

void network::cut(end from, end to, instant until) {
  cuts_.push_back(
      {from, to, until, until == never ? never : until + time_.random.up_to(until - time_.now())});
}

duration network::delay(std::uint32_t from, std::uint32_t to) {
  return delays_.least + time_.random.up_to(from == to ? delays_.within_a_host : delays_.between_hosts);
}

instant network::arrival(std::uint32_t from, std::uint32_t to) {
  instant departure = time_.now();
  for (const outage& each : cuts_) {
    if (each.covers(from, to)) departure = std::max(departure, each.retransmission);
  }
  return departure == never ? never : departure + delay(from, to);
}

void network::try_once(const actor& from, actor& to, action effect) {
  const auto drops = [&](const outage& each) {
    return each.covers(from.place, to.place) && time_.now() < each.until;
  };
  if (std::ranges::any_of(cuts_, drops)) return;
  time_.at(time_.now() + delay(from.place, to.place), [&to, effect = std::move(effect)] { to.take(effect); });
}

// A handshake crosses the network both ways before the callee knows who calls.
void network::ask(actor& caller, actor& callee, const std::function<bool()>& question, const action& on_yes) {
  try_once(caller, callee, [=, this, &caller, &callee] {
    try_once(callee, caller, [=, this, &caller, &callee] {
      try_once(caller, callee, [=, this, &caller, &callee] {
        if (question()) try_once(callee, caller, on_yes);
      });
    });
  });
}

void network::post(const actor& from, actor& to, action effect) {
  time_.at(arrival(from.place, to.place), [&to, effect = std::move(effect)] { to.take(effect); });
}

instant wire::next_arrival() {
  return last_arrival_ = std::max(last_arrival_, net_.arrival(from_.place, to_.place));
}

void wire::signal(action effect) {
  if (++sent_ > most_) return;
  auto arrive = [this, effect = std::move(effect)]() mutable {
    if (++arrived_ <= most_) to_.take(std::move(effect));
  };
  to_.time.at(next_arrival(), std::move(arrive), true);
}

void wire::snap() { most_ = std::min(most_, arrived_ + to_.time.random.below(sent_ - arrived_ + 1)); }

void wire::snap_and_tell(action effect) {
  snap();
  to_.time.at(next_arrival(), [this, effect = std::move(effect)] { to_.take(effect); });
}

void wire::count(std::size_t bytes) {
  ++from_.work.sent;
  ++to_.work.received;
  from_.work.bytes += bytes;
  to_.work.bytes += bytes;
}

}  // namespace troupe::simulation
