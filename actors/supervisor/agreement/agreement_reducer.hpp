// Agreement (fault rules 12 to 14). Each node supervisor reduces its ranks' contributions, and the job
// supervisor reduces those partial results. No rank leads, so no death needs an election.
#pragma once

#include <functional>
#include <map>
#include <unordered_set>

#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

using process_test = std::function<bool(process_id)>;

protocol::partial_agreement partial_agreement_of(process_id contributor, protocol::contribution part);
void fold_into(protocol::partial_agreement& fold, const protocol::partial_agreement& part);
protocol::decision decide(const protocol::partial_agreement& all, const process_test& has_failed);

class agreement_reducer {
public:
  /// A node supervisor's reducer is for the processes of its `node`. The job supervisor's is for whole hosts.
  explicit agreement_reducer(process_test is_expected, std::optional<std::uint64_t> node = {})
      : is_expected_(std::move(is_expected)), node_(node) {}

  /// Gives the fold once each member that is expected has contributed.
  std::optional<protocol::partial_agreement> add(protocol::partial_agreement part);
  /// Call it when a process is no longer expected. Gives the folds that waited only for it.
  std::vector<protocol::partial_agreement> review();
  auto saved_fields() { return std::tie(open_); }

private:
  struct open_agreement {
    protocol::partial_agreement fold;
    std::vector<protocol::process_list::row> awaited;
    std::unordered_set<std::uint64_t> voters;
  };

  [[nodiscard]] std::uint64_t voter_of(process_id id) const { return node_ ? serial_of(id) : node_of(id); }
  /// Tells whether it is complete.
  bool advance(open_agreement& count) const;

  process_test is_expected_;
  std::optional<std::uint64_t> node_;
  std::map<std::pair<context_id, std::uint64_t>, open_agreement> open_;
};

}  // namespace troupe::supervisor
