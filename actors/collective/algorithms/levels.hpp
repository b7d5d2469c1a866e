// The two levels of a collective whose members fall into groups, by host or by NUMA node: within each group,
// and among one leader from each. The first member of a group leads it, but the root leads its own.
#pragma once

#include "actors/collective/team.hpp"

namespace troupe {

class levels {
public:
  /// Requires `has_groups`.
  explicit levels(const team& everyone, int root = 0) : group(everyone), leaders(everyone) {
    const locality& placement = everyone.placement();
    const locality::location own = placement.location_of(everyone.rank()),
                             roots = placement.location_of(root);
    group = everyone.part(placement.own_group(), own.rank);
    leader = own.group == roots.group ? roots.rank : 0;
    this->root = roots.group;
    if (roots.rank != 0 && is_leader()) {
      changed_leaders_.assign(placement.leaders().begin(), placement.leaders().end());
      changed_leaders_[roots.group] = placement.positions()[root];
    }
    leaders = everyone.part(changed_leaders_.empty() ? placement.leaders() : changed_leaders_, own.group);
  }
  levels(const levels&) = delete;

  [[nodiscard]] bool is_leader() const { return group.rank() == leader; }

  team group;    ///< the caller's
  int leader;    ///< in `group`
  team leaders;  ///< for a leader only
  int root;      ///< in `leaders`

private:
  std::vector<int> changed_leaders_;
};

}  // namespace troupe
