#include "model/process_name.hpp"

#include <fmt/core.h>

namespace troupe {

std::string of_world(std::int32_t world) { return world == 1 ? "" : fmt::format(" of world {}", world); }

std::string name_of(process_name who) { return fmt::format("rank {}{}", who.rank, of_world(who.world)); }

std::string name_of(process_name who, std::string_view host, std::int32_t pid) {
  return fmt::format("{} on {}{}", name_of(who), host, pid == 0 ? "" : fmt::format(" (pid {})", pid));
}

}  // namespace troupe
