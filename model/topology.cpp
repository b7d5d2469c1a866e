#include "model/topology.hpp"

#include "model/error.hpp"

#include <algorithm>
#include <utility>

namespace troupe {
namespace {

void check_rank(int rank, int size) {
  if (rank < 0 || rank >= size) fail(error_class::rank, "rank {} is not in a topology of {}", rank, size);
}

std::optional<int> wrapped(const cartesian::dimension& along, std::int64_t coordinate) {
  if (along.is_periodic) return static_cast<int>((coordinate % along.size + along.size) % along.size);
  if (coordinate < 0 || coordinate >= along.size) return std::nullopt;
  return static_cast<int>(coordinate);
}

void check_weights(const std::vector<int>& weights) {
  for (const int weight : weights)
    if (weight < 0) fail(error_class::arg, "a weight of {} is negative", weight);
}

}  // namespace

cartesian::cartesian(std::vector<dimension> dimensions) : dimensions_(std::move(dimensions)) {
  for (const dimension& along : dimensions_) {
    if (along.size < 1) fail(error_class::dims, "a grid cannot have a dimension of size {}", along.size);
    if (__builtin_mul_overflow(size_, along.size, &size_))
      fail(error_class::dims, "the grid has more points than a communicator has ranks");
  }
}

std::vector<int> cartesian::coordinates_of(int rank) const {
  check_rank(rank, size_);
  std::vector<int> coordinates(dimensions_.size());
  for (std::size_t axis = dimensions_.size(); axis-- > 0; rank /= dimensions_[axis].size)
    coordinates[axis] = rank % dimensions_[axis].size;
  return coordinates;
}

int cartesian::rank_at(std::span<const int> coordinates) const {
  int rank = 0;
  for (std::size_t axis = 0; axis < dimensions_.size(); ++axis) {
    const std::optional<int> place = wrapped(dimensions_[axis], coordinates[axis]);
    if (!place)
      fail(error_class::arg, "coordinate {} is outside dimension {}, of size {}", coordinates[axis], axis,
           dimensions_[axis].size);
    rank = rank * dimensions_[axis].size + *place;
  }
  return rank;
}

cartesian::shifted cartesian::shift(int rank, int direction, int distance) const {
  check_rank(rank, size_);
  if (direction < 0 || direction >= std::ssize(dimensions_))
    fail(error_class::arg, "a grid of {} dimensions has no direction {}", dimensions_.size(), direction);
  int stride = 1;
  for (std::size_t axis = direction + 1; axis < dimensions_.size(); ++axis) stride *= dimensions_[axis].size;
  const dimension& along = dimensions_[direction];
  const int here = rank / stride % along.size;
  const auto rank_after = [&](std::int64_t steps) {
    const std::optional<int> there = wrapped(along, here + steps);
    return there ? rank + (*there - here) * stride : no_neighbour;
  };
  return {rank_after(-std::int64_t{distance}), rank_after(distance)};
}

std::vector<int> cartesian::neighbours_of(int rank) const {
  std::vector<int> neighbours;
  for (int direction = 0; direction < std::ssize(dimensions_); ++direction) {
    const auto [below, above] = shift(rank, direction, 1);
    neighbours.insert(neighbours.end(), {below, above});
  }
  return neighbours;
}

cartesian::slice cartesian::slice_through(int rank, std::span<const int> kept) const {
  const std::vector<int> here = coordinates_of(rank);
  std::vector<dimension> remaining;
  std::vector<int> members{0};
  for (std::size_t axis = 0; axis < dimensions_.size(); ++axis) {
    const int size = dimensions_[axis].size;
    const auto [first, end] = kept[axis] != 0 ? std::pair(0, size) : std::pair(here[axis], here[axis] + 1);
    if (kept[axis] != 0) remaining.push_back(dimensions_[axis]);
    for (const int outer : std::exchange(members, {}))
      for (int coordinate = first; coordinate < end; ++coordinate)
        members.push_back(outer * size + coordinate);
  }
  return {cartesian(std::move(remaining)), std::move(members)};
}

graph::graph(std::vector<int> ends, std::vector<int> edges)
    : ends_(std::move(ends)), edges_(std::move(edges)) {
  int start = 0;
  for (const int end : ends_) {
    if (end < start || end > std::ssize(edges_))
      fail(error_class::arg, "a graph's index goes from {} to {}, and it has {} edges", start, end,
           edges_.size());
    start = end;
  }
  for (const int node : edges_) check_rank(node, size());
}

std::span<const int> graph::neighbours_of(int rank) const {
  check_rank(rank, size());
  return {edges_.begin() + (rank == 0 ? 0 : ends_[rank - 1]), edges_.begin() + ends_[rank]};
}

distributed_graph::distributed_graph(int size, neighbourhood neighbours, std::optional<weights> weighting)
    : neighbours_(std::move(neighbours)), weighting_(std::move(weighting)) {
  for (const int source : neighbours_.sources) check_rank(source, size);
  for (const int destination : neighbours_.destinations) check_rank(destination, size);
  if (!weighting_) return;
  check_weights(weighting_->sources);
  check_weights(weighting_->destinations);
}

neighbourhood neighbourhood_of(const topology& shape, int rank) {
  if (const auto* grid = std::get_if<cartesian>(&shape)) {
    const std::vector<int> neighbours = grid->neighbours_of(rank);
    return {neighbours, neighbours};
  }
  if (const auto* whole = std::get_if<graph>(&shape)) {
    const std::span<const int> neighbours = whole->neighbours_of(rank);
    return {{neighbours.begin(), neighbours.end()}, {neighbours.begin(), neighbours.end()}};
  }
  return std::get<distributed_graph>(shape).neighbours();
}

}  // namespace troupe
