// A set of processes, kept as runs of ids. A host numbers its processes in turn, so a set of the dead needs
// about as many runs as there are living between them, however long the job goes on.
#pragma once

#include <algorithm>
#include <vector>

#include "model/identity.hpp"

namespace troupe {

class process_set {
public:
  [[nodiscard]] bool empty() const { return edges_.empty(); }
  [[nodiscard]] std::size_t runs() const { return edges_.size() / 2; }
  [[nodiscard]] bool contains(process_id id) const {
    return (std::ranges::upper_bound(edges_, id) - edges_.begin()) % 2 == 1;
  }

  // Both tell whether the set has changed.
  bool insert(process_id id) { return !contains(id) && (flip(id), true); }
  bool erase(process_id id) { return contains(id) && (flip(id), true); }

private:
  void flip(process_id id) {
    flip_edge(id);
    flip_edge(process_id{static_cast<std::uint64_t>(id) + 1});
  }
  void flip_edge(process_id id) {
    const auto place = std::ranges::lower_bound(edges_, id);
    if (place != edges_.end() && *place == id) {
      edges_.erase(place);
    } else {
      edges_.insert(place, id);
    }
  }

  /// In order: the first id of each run, and the first after it.
  std::vector<process_id> edges_;
};

}  // namespace troupe
