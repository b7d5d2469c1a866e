// Checkpoints in memory: the parts of the last whole one that this rank holds, its own and copies of other
// ranks', and the drafts of the next. Its node supervisor has the same files, and gives them to the rank's
// next process.
//
// A draft takes the place of the checkpoint before the last, so at any moment one is whole.
#pragma once

#include <map>

#include "actors/rank/communicator.hpp"
#include "healing/recovery_plan.hpp"

namespace troupe::healing {

class memory_store {
public:
  /// Unless it `outlives_rank`, the supervisors are not told of it.
  memory_store(communicator& ranks, bool outlives_rank) : ranks_(ranks), outlives_rank_(outlives_rank) {}

  /// Collective. Finds the newest whole checkpoint among what earlier processes have left, and gives this
  /// rank its parts. If that has another size, the caller must commit one that is made from `held`.
  recovery_plan recover(int copies, bool was_any_committed);

  /// By rank. Of the last whole checkpoint.
  [[nodiscard]] const std::map<int, checkpoint_part>& held() const { return whole_; }
  [[nodiscard]] const checkpoint_part& own() const { return whole_.at(ranks_.position()); }
  checkpoint_part& draft() { return drafts_[ranks_.position()]; }

  /// Collective. Labels the caller's draft and sends it to the holders of its copies, and receives the drafts
  /// that the caller is to hold.
  void exchange_drafts(const part_label& label);
  /// Once all ranks have done that.
  void commit();
  void note_stored(std::uint64_t number);
  /// Gives all its memory back.
  void release();

private:
  std::vector<checkpoint_part> take_from_node();
  [[nodiscard]] bool holds(int part) const;
  void deliver(const recovery_plan& plan);
  void tell_node();

  communicator& ranks_;
  bool outlives_rank_;
  holder_table holders_;
  std::map<int, checkpoint_part> whole_, drafts_;
  /// Until the checkpoint that was found has all its copies, the one before may still be needed.
  std::vector<checkpoint_part> unneeded_;
  /// The inodes of the files that the node supervisor has.
  std::vector<std::uint64_t> told_;
};

}  // namespace troupe::healing
