// Agreement among the members of two jobs. Each job supervisor sends the other its own members' part, and
// both work out the same decision from the two parts. If their link is lost, each decides for its own.
#pragma once

#include <set>

#include "actors/protocol/ally_messages.hpp"
#include "actors/supervisor/ballot_box.hpp"

namespace troupe::supervisor {

class joint_agreements {
public:
  struct verdict {
    std::vector<process_id> contributors;
    protocol::decision decision;
  };

  explicit joint_agreements(std::uint32_t own_job) : own_job_(own_job) {}

  void add(std::uint32_t job, protocol::joint_ballot part);
  /// Those for which no job that still has a live member owes its part.
  std::vector<verdict> take_decided(const process_test& is_alive);

private:
  struct tally {
    protocol::joint_ballot sum;
    std::set<std::uint32_t> jobs_heard;
  };

  std::uint32_t own_job_;
  std::map<std::pair<context_id, std::uint64_t>, tally> open_;
};

}  // namespace troupe::supervisor
