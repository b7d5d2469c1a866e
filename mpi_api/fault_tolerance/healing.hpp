// What the rest of the C layer must know of a body that troupe_heal runs.
#pragma once

#include "actors/rank/communicator.hpp"

namespace troupe::api {

/// An abort must then end the whole world, or it would be healed like any failure.
bool is_healing();
/// Does not return if that is the body's communicator.
void go_back_if_of_body(const communicator& comm);

}  // namespace troupe::api
