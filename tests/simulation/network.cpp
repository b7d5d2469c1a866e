#include "tests/simulation/network.hpp"

#include <algorithm>

namespace troupe::simulation {

instant network::arrival(std::uint32_t from, std::uint32_t to) {
  instant departure = time_.now();
  for (const outage& each : cuts_) {
    if (from != to && each.from.value_or(from) == from && each.to.value_or(to) == to)
      departure = std::max(departure, each.until);
  }
  if (departure == never) return never;
  return departure + delays_.least +
         time_.random.up_to(from == to ? delays_.within_a_host : delays_.between_hosts);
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
