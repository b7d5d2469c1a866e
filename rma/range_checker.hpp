// Checks that an access lies within its target's window, or within the memory attached to a dynamic one.
#pragma once

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "rma/regions.hpp"

namespace troupe::rma {

class range_checker {
public:
  explicit range_checker(const window_members& members) : members_(members) {}

  void make_dynamic() { attached_.emplace(members_.own().control->regions); }
  /// What this process has attached. Null unless the window is dynamic.
  region_log* attached() { return attached_ ? &*attached_ : nullptr; }

  struct location {
    /// The access's displacement in bytes.
    std::int64_t start;
    /// From its lowest byte to its highest.
    run span;
  };

  /// Fails with MPI_ERR_RMA_RANGE if it is outside. A remote target of a
  /// dynamic window does that check itself.
  [[nodiscard]] location locate(const access& whole);

private:
  void check_attached(const access& whole, std::int64_t start, const run& span);
  [[noreturn, gnu::cold]] void refuse_range(const target_buffer& where) const;

  const window_members& members_;
  std::optional<region_log> attached_;
  std::unordered_map<int, region_mirror> mirrors_;
};

inline range_checker::location range_checker::locate(const access& whole) {
  using wide = __int128;
  const target_buffer& where = whole.target;
  const member& owner = members_[where.rank];
  const wide start = wide{where.displacement} * owner.unit,
             reach = wide{where.count - 1} * where.type->extent();
  const wide low = start + where.type->true_lower_bound() + std::min(reach, wide{0});
  const wide high =
      start + where.type->true_lower_bound() + where.type->true_extent() + std::max(reach, wide{0});
  if (low < 0 || high > (attached_ ? INT64_MAX : owner.size) || start != static_cast<std::int64_t>(start)) {
    refuse_range(where);
  }
  const location found{static_cast<std::int64_t>(start),
                       {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high - low)}};
  if (attached_ && members_.is_local(where.rank)) check_attached(whole, found.start, found.span);
  return found;
}

}  // namespace troupe::rma
