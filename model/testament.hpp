// What a process leaves on its page for the others. The notice of its end carries it.
#pragma once

#include <cstdint>
#include <vector>

#include "model/identity.hpp"

namespace troupe {

/// What a member brings to an agreement on one host. The ranks of a host learn of failures in one order, so
/// two counts say which failures it knew and had acknowledged.
struct alignas(8) vote {
  std::uint32_t flag;
  std::uint8_t failures_known;
  std::uint8_t failures_acknowledged;
  /// Whether the voter still needs the others' votes.
  std::uint16_t is_counting;
};

struct cast_vote {
  context_id agreement;
  vote content;
};

struct testament {
  std::vector<milestone> finished;
  std::vector<cast_vote> votes;
};

}  // namespace troupe
