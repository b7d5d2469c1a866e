// The spawner: it has hosts started, and places the ranks of each new world. It keeps nothing between
// orders, and its supervisor repeats an order until it is settled, so a restart loses nothing.
#pragma once

#include <caf/fwd.hpp>

#include "actors/spawner/orders.hpp"

namespace troupe::spawner {

caf::actor spawn(caf::local_actor& supervisor, host_starter start_hosts);

}  // namespace troupe::spawner
