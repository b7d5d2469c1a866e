// The processes of a job that heals: those in the ranks' seats, and the spares. They meet in agreements,
// which leave out the dead, and grow by spawning their own program.
#pragma once

#include "actors/collective/meeting.hpp"

namespace troupe::healing {

/// Why the crew meets. Each member names its own reasons, and all learn everybody's.
enum purpose : std::uint32_t { none = 0, recover = 1, top_up = 2, finish = 4, give_up = 8 };

class crew {
public:
  explicit crew(local_rank& rank);

  [[nodiscard]] communicator& comm() const { return *comm_; }
  [[nodiscard]] int size() const { return comm_->everyone()->size(); }
  [[nodiscard]] int seats() const { return seats_; }
  [[nodiscard]] bool was_recruited() const { return was_recruited_; }
  /// Recruits included, as far as they are known.
  [[nodiscard]] const std::vector<process_id>& members() const;
  /// Whether `grow_to` would help, as far as this member knows.
  [[nodiscard]] bool lacks(int wanted) const;
  /// Why recruiting is hopeless, or nothing.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

  /// Waits for all members and recruits. Gives the reasons of all.
  std::uint32_t muster(std::uint32_t reasons);
  /// All members call it alike. It does not wait: the recruits join at the next muster.
  void grow_to(int wanted);

private:
  void take_in(context_id family, const ref<const group>& everyone);
  void await_recruits();

  local_rank& rank_;
  int seats_;
  bool was_recruited_ = false;
  ref<communicator> comm_;
  std::unique_ptr<meeting> recruiting_;
  int failed_spawns_ = 0;
  std::string trouble_;
};

}  // namespace troupe::healing
