// The virtual topologies that a communicator may carry.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

namespace troupe {

/// In place of a rank, beyond the edge of a grid.
inline constexpr int no_neighbour = -1;

/// In the order of the blocks of a neighbourhood collective.
struct neighbourhood {
  std::vector<int> sources, destinations;
};

/// A grid whose ranks are in row-major order. With no dimensions it is one point.
class cartesian {
public:
  struct dimension {
    int size;
    bool is_periodic;

    bool operator==(const dimension&) const = default;
  };
  struct shifted {
    int source, destination;
  };
  struct slice;

  explicit cartesian(std::vector<dimension> dimensions);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const std::vector<dimension>& dimensions() const { return dimensions_; }
  [[nodiscard]] std::vector<int> coordinates_of(int rank) const;
  /// Takes one coordinate for each dimension. Those of periodic dimensions wrap around.
  [[nodiscard]] int rank_at(std::span<const int> coordinates) const;
  [[nodiscard]] shifted shift(int rank, int direction, int distance) const;
  /// For each dimension, the neighbour below and then the one above.
  [[nodiscard]] std::vector<int> neighbours_of(int rank) const;
  /// The sub-grid through `rank` along the dimensions for which `kept` is not zero.
  [[nodiscard]] slice slice_through(int rank, std::span<const int> kept) const;

private:
  std::vector<dimension> dimensions_;
  int size_ = 1;
};

struct cartesian::slice {
  cartesian grid;
  std::vector<int> members;  ///< Their ranks in the whole grid, in increasing order.
};

/// A graph that every process knows whole.
class graph {
public:
  /// The neighbours of node i are edges[ends[i - 1]] to edges[ends[i] - 1].
  graph(std::vector<int> ends, std::vector<int> edges);

  [[nodiscard]] int size() const { return static_cast<int>(ends_.size()); }
  [[nodiscard]] const std::vector<int>& ends() const { return ends_; }
  [[nodiscard]] const std::vector<int>& edges() const { return edges_; }
  [[nodiscard]] std::span<const int> neighbours_of(int rank) const;

private:
  std::vector<int> ends_, edges_;
};

/// One process's part of a graph.
class distributed_graph {
public:
  struct weights {
    std::vector<int> sources, destinations;
  };

  /// `size` is the communicator's. There is a weight for each neighbour, or none at all.
  distributed_graph(int size, neighbourhood neighbours, std::optional<weights> weighting);

  [[nodiscard]] const neighbourhood& neighbours() const { return neighbours_; }
  [[nodiscard]] const std::optional<weights>& weighting() const { return weighting_; }

private:
  neighbourhood neighbours_;
  std::optional<weights> weighting_;
};

using topology = std::variant<cartesian, graph, distributed_graph>;

neighbourhood neighbourhood_of(const topology& shape, int rank);

/// Replaces each zero in `sizes` so that their product is `nodes`. The new sizes do not increase, and the
/// largest and smallest of them are as close as they can be.
void choose_dimensions(int nodes, std::span<int> sizes);

}  // namespace troupe
