// The caller's place in a k-nomial tree over a team. Each subtree is a run of ranks, counted from the root.
#pragma once

#include <algorithm>
#include <bit>

#include "actors/collective/team.hpp"

namespace troupe {

/// A flat tree has up to 64 children for each node. It suits an oversubscribed host, where each level costs
/// context switches.
enum class tree_shape : std::uint8_t { binomial, flat };

/// A descendant is named by its offset from the caller, which `team::ahead` turns into a rank.
class tree {
public:
  tree(const team& members, int root, tree_shape shape = tree_shape::binomial)
      : digit_bits_(shape == tree_shape::flat ? flat_bits : 1), extent_(members.size()) {
    const int place = members.behind(root);
    if (place == 0) return;
    extent_ = std::min(reach(place), members.size() - place);
    parent_ = members.behind(place & ((reach(place) << digit_bits_) - 1));
  }

  [[nodiscard]] bool is_root() const { return parent_ < 0; }
  [[nodiscard]] int parent() const { return parent_; }
  [[nodiscard]] bool is_leaf() const { return extent_ == 1; }
  /// How many members the caller's subtree has.
  [[nodiscard]] int extent() const { return extent_; }

  /// Children run from the offset 1 to `extent()`, and each one's subtree ends where the next child is.
  [[nodiscard]] int child_after(int child) const { return std::min(child + reach(child), extent_); }
  /// Gives 0 before the first.
  [[nodiscard]] int child_before(int end) const {
    return end == 1 ? 0 : (end - 1) & -unit_of(std::bit_width(static_cast<unsigned>(end - 1)) - 1);
  }

private:
  static constexpr int flat_bits = 6;

  /// The value of a 1 in the digit that holds this bit.
  [[nodiscard]] int unit_of(int bit) const { return 1 << (digit_bits_ == 1 ? bit : bit - bit % flat_bits); }
  [[nodiscard]] int reach(int place) const { return unit_of(std::countr_zero(static_cast<unsigned>(place))); }

  int digit_bits_;
  int extent_;
  int parent_ = -1;
};

}  // namespace troupe
