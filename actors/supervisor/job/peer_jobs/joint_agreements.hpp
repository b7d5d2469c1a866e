// Agreement among the members of several jobs, by flooding. Each job supervisor sends the others every part
// that it has, once for each other job. Of so many steps one is free of losses, after which all hold the same
// parts and work out the same decision. Jobs that have lost each other decide apart.
#pragma once

#include <set>

#include "actors/supervisor/agreement/agreement_reducer.hpp"
#include "protocol/messages/peer_job_messages.hpp"

namespace troupe::supervisor {

class joint_agreements {
public:
  struct effects {
    virtual ~effects() = default;
    /// Whether an agreement waits for this process, of any job.
    [[nodiscard]] virtual bool is_alive(process_id id) const = 0;
    virtual void to_job(std::uint32_t job, protocol::to_peer_job message) = 0;
    virtual void tell(const protocol::process_list& processes, protocol::to_rank message) = 0;
  };

  joint_agreements(std::uint32_t own_job, effects& out) : own_job_(own_job), out_(out) {}

  /// All that this job's members contribute.
  void begin(const protocol::partial_agreement& own);
  void receive(std::uint32_t job, const protocol::joint_agreement_step& message);
  /// Call it when a process is no longer expected.
  void advance();
  auto saved_fields() { return std::tie(open_); }

private:
  struct tally {
    std::map<std::uint32_t, protocol::job_part> parts;
    /// How many messages each job has sent, this one included.
    std::map<std::uint32_t, std::size_t> steps;
  };

  /// Tells whether it is over.
  bool advance(tally& count);
  void conclude(const tally& count);
  [[nodiscard]] bool takes_part(std::uint32_t job, const protocol::process_list& members) const;

  std::uint32_t own_job_;
  effects& out_;
  std::map<std::pair<context_id, std::uint64_t>, tally> open_;
};

std::set<std::uint32_t> jobs_of(const protocol::process_list& processes);

}  // namespace troupe::supervisor
