// The names by which a rank's messages call other processes. It knows those of its own world, and learns the
// others from the notices of their ends.
#pragma once

#include "model/group.hpp"
#include "protocol/messages/rank_messages.hpp"

namespace troupe {

class process_names {
public:
  process_names(const protocol::welcome& welcome, const group& world) : welcome_(welcome), world_(world) {}

  void learn(const protocol::down& notice);

  /// Such as "rank 0 of world 2", or "a process of another world" if the name is not known.
  [[nodiscard]] std::string name_of(process_id id) const;
  /// To follow a sentence that calls the process by its rank in a communicator or a window: such as
  /// ": it is rank 5". Empty if that rank is its name.
  [[nodiscard]] std::string identify(process_id id, int rank) const;

private:
  static constexpr std::size_t most_ends_kept = 256;

  const protocol::welcome& welcome_;
  const group& world_;
  std::vector<std::pair<process_id, process_name>> ended_;  ///< the latest last
};

}  // namespace troupe
