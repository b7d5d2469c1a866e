// A task and its input, as messages show them.
#pragma once

#include <caf/execution_unit.hpp>

#include <string>
#include <string_view>

namespace troupe::native {

/// Such as `solve({0, 1000}, "mesh", [1.5, 2, ...])`. Long arguments are cut short.
std::string describe_task(caf::execution_unit* context, std::uint64_t key, std::string_view arguments);

}  // namespace troupe::native
