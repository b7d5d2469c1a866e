// Each of mpiexec's options, once. No option library fits: a long name may have one dash, some options
// take two values, and they stand in sections, each ended by a program with arguments of its own.
#pragma once

#include <span>

#include "tools/mpiexec/command_line.hpp"

namespace troupe::mpiexec {

/// An invocation while it is being read. The last program of its world is the one at hand.
struct draft : invocation {
  std::vector<std::string> global_environment;
  std::vector<std::string> exported;  ///< by -x, for the program at hand
  bool launcher_given = false;

  void choose(setting which, std::string_view text, std::string_view source) {
    chosen[which] = definition_of(which).parse(text, source);
  }
  [[nodiscard]] std::int64_t value_of(setting which) const {
    return chosen.contains(which) ? chosen.at(which) : definition_of(which).initial;
  }

  spawner::program_request& current() { return job.first_world.programs.back(); }
  spawner::placement_policy& policy() { return job.first_world.policy; }
};

using values = std::span<const std::string>;

struct option {
  std::string_view names;       ///< separated by spaces; any may be written with one dash or two
  std::string_view parameters;  ///< one word for each value
  std::string_view help;
  void (*apply)(draft&, values);
};

std::span<const option> options();

}  // namespace troupe::mpiexec
