// The functions and classes that this program can run for another process, by keys that all its processes
// share.
#pragma once

#include <troupe/actors/detail.hpp>

namespace troupe::native {

struct registered_code {
  std::string name;  ///< as the source spells it
  detail::actor_maker make = nullptr;
  detail::task_runner run = nullptr;
  detail::argument_lister list_arguments = nullptr;
};

/// Throws a `failure` if this program has no such code.
const registered_code& look_up(std::uint64_t key);

/// Turns the current exception into an error that names who threw it.
caf::error thrown_by(const std::string& thrower);

/// The same in every process, unlike `std::hash`.
std::uint64_t stable_hash(std::string_view text);

}  // namespace troupe::native
