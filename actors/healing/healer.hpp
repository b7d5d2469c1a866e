// One process's part in a job that heals. The seated members run the program's body in attempts. An attempt
// is a series of agreements among them, each of which commits a checkpoint or ends the attempt for all.
#pragma once

#include "actors/healing/archive.hpp"
#include "actors/healing/crew.hpp"
#include "actors/healing/interrupter.hpp"
#include "actors/healing/shelf.hpp"

namespace troupe::healing {

struct options {
  int spares, copies;
  std::filesystem::path directory;  ///< empty: checkpoints stay in memory
};

class healer {
public:
  healer(local_rank& rank, options chosen);

  /// Waits until this process is to run the body, and gives its communicator. Gives null when the work is
  /// done, and fails when it cannot be.
  ref<communicator> begin_attempt();
  /// Comes first in an attempt. False if that is over already.
  bool resume();

  enum class ending : std::uint8_t { finished, interrupted, abandoned };
  /// Revokes every communicator of the attempt.
  void end_attempt(ending how);

  // During an attempt:

  void keep(std::string_view name, std::span<std::byte> memory);
  /// False if the attempt is over.
  bool checkpoint();
  bool is_interrupted() { return interrupter_ && interrupter_->check(); }
  /// Whether the attempt has made that communicator.
  [[nodiscard]] bool owns(const communicator& comm) const {
    return interrupter_ && interrupter_->covers(comm.context());
  }

  [[nodiscard]] bool is_seated() const { return seat_ != no_seat; }
  [[nodiscard]] const std::vector<process_id>& members() const { return crew_.members(); }

private:
  bool reseat();
  std::vector<report> take_census();
  void sit_down(const recovery_plan& plan);
  bool commit(std::uint64_t number, bool stores);
  std::uint32_t vote(std::uint32_t claims);
  void top_up();
  [[nodiscard]] archive files() const { return {options_.directory, seat_, crew_.seats()}; }

  local_rank& rank_;
  options options_;
  crew crew_;
  shelf shelf_;
  int seat_;
  purpose purpose_;
  bool is_crowded_;  ///< as the first world was
  std::int32_t setbacks_ = 0;
  std::string loss_;  ///< what is lost of the checkpoint in memory

  // Of the attempt.
  ref<communicator> work_, control_;
  std::optional<interrupter> interrupter_;
  holder_table holders_;
  regions kept_;
  bool is_over_ = false;
};

}  // namespace troupe::healing
