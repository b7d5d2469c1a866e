// The ranks that share their actors: those of one MPI_COMM_WORLD. A new process gets its parent's.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "mpi_api/native_port/actor_port.hpp"

namespace troupe::native {

class rank_table {
public:
  explicit rank_table(actor_port& port)
      : port_(port), ranks_(port.world()), world_number_(port.world_number()) {}

  /// Takes over the parent's ranks. To be called before this process runs any of the program's actors.
  void adopt(std::vector<process_id> ranks, std::int32_t world_number);

  [[nodiscard]] std::vector<process_id> ranks() const;
  [[nodiscard]] std::int32_t world_number() const { return world_number_; }
  /// Throws if there is no such rank.
  [[nodiscard]] process_id at(int rank) const;
  /// The first live rank from `first` on, wrapping around. `first` may be any number.
  [[nodiscard]] std::optional<process_id> next_alive(std::size_t first) const;
  /// The next of the other live ranks, round robin.
  std::optional<process_id> next_other();
  /// Such as "rank 3 on node1 was lost".
  [[nodiscard]] std::string describe(const actor_port::down& notice) const;

private:
  actor_port& port_;
  /// The port is never called with this mutex held.
  mutable std::mutex mutex_;
  std::vector<process_id> ranks_;
  std::atomic<std::int32_t> world_number_;
  std::atomic<std::size_t> turn_ = 0;
};

}  // namespace troupe::native
