// Agreement (fault rules 12 to 14). Each node supervisor folds its ranks' contributions in one box, and the
// job supervisor folds those ballots in another. No rank leads, so no death needs an election.
#pragma once

#include <functional>
#include <map>
#include <unordered_set>

#include "actors/protocol/tree_messages.hpp"

namespace troupe::supervisor {

using process_test = std::function<bool(process_id)>;

protocol::ballot ballot_of(process_id contributor, protocol::contribution part);
void fold_into(protocol::ballot& fold, const protocol::ballot& part);
protocol::decision decide(const protocol::ballot& all, const process_test& has_failed);

class ballot_box {
public:
  /// Gives the fold once each member that is `expected` has contributed or been excused.
  std::optional<protocol::ballot> add(protocol::ballot part, const process_test& expected);
  /// Stops waiting for `member`, and gives the folds that waited only for it.
  std::vector<protocol::ballot> excuse(process_id member);

private:
  struct open_ballot {
    protocol::ballot fold;
    std::unordered_set<process_id> awaited;
  };

  std::map<std::pair<context_id, std::uint64_t>, open_ballot> open_;
};

}  // namespace troupe::supervisor
