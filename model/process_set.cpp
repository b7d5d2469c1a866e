#include "model/process_set.hpp"

namespace troupe {

std::optional<process_set> process_set::of_edges(std::vector<process_id> edges) {
  if (edges.size() % 2 != 0 || std::ranges::adjacent_find(edges, std::greater_equal{}) != edges.end())
    return std::nullopt;
  process_set result;
  for (std::size_t run = 0; run < edges.size(); run += 2) {
    const auto first = static_cast<std::uint64_t>(edges[run]),
               end = static_cast<std::uint64_t>(edges[run + 1]);
    if (node_of(edges[run]) != node_of(process_id{end - 1})) return std::nullopt;
    result.size_ += end - first;
  }
  result.edges_ = std::move(edges);
  return result;
}

process_set process_set::extract(const process_set& others) {
  process_set common;
  const bool is_smaller = size() < others.size();
  (is_smaller ? *this : others).for_each([&](process_id id) {
    if ((is_smaller ? others : *this).contains(id)) common.insert(id);
  });
  common.for_each([this](process_id id) { erase(id); });
  return common;
}

void process_set::flip(process_id id) {
  for (const process_id edge : {id, after(id)}) {
    const auto place = std::ranges::lower_bound(edges_, edge);
    if (place != edges_.end() && *place == edge) {
      edges_.erase(place);
    } else {
      edges_.insert(place, edge);
    }
  }
}

}  // namespace troupe
