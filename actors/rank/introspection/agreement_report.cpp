#include "actors/rank/introspection/agreement_report.hpp"

#include <algorithm>

namespace troupe {

void publish_agreement(shm::process_page& page, context_id context, std::uint64_t round) {
  static std::size_t slots_taken = 0;
  auto& slots = page.agreement_counts;
  auto* slot = std::ranges::find_if(slots, [&](const auto& each) { return each.context == context; });
  if (slot == slots.end()) slot = &slots[slots_taken++ % slots.size()];
  slot->context.store(context, std::memory_order_relaxed);
  slot->collectives.store(round + 1, std::memory_order_relaxed);
}

}  // namespace troupe
