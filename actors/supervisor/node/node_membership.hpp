// A node supervisor's decisions about its ranks' messages: what it answers itself, what it folds, and what
// it keeps for a rank that has not attached yet. It owns no socket and no clock.
//
// If the job goes on after deaths, it tells its own ranks of one at once. The job supervisor could only say
// the same, and still hears of the death before anything that follows from it.
#pragma once

#include <unordered_map>

#include "actors/supervisor/agreement/agreement_reducer.hpp"
#include "model/process_set.hpp"
#include "model/recent_set.hpp"

namespace troupe::supervisor {

class node_membership {
public:
  struct effects {
    virtual ~effects() = default;
    virtual void to_job(protocol::to_job message) = 0;
    virtual void to_rank(process_id rank, protocol::to_rank message) = 0;
  };

  node_membership(protocol::job_settings settings, protocol::host_index host, effects& out)
      : settings_(std::move(settings)), node_(node_of(make_process_id(settings_.job, host, 0))), out_(out) {}

  void learn(const protocol::host_names& news) { host_names_ = news.names; }
  void learn(protocol::timeout_changed news) { settings_.failure_timeout_ms = news.milliseconds; }
  void admit(const protocol::launch& order);
  void set_cores(const std::vector<protocol::core>& cores);
  /// The welcome must reach the rank before anything else, and `catch_up` must follow.
  protocol::welcome attach(process_id rank, std::int32_t pid);
  void catch_up(process_id rank);
  /// The rank is about to be killed, and should not see others die first.
  void silence(process_id rank);
  void end(protocol::ended news);

  void receive(process_id sender, protocol::tolerant news);
  void receive(process_id sender, protocol::body_report news);
  void receive(process_id sender, protocol::reported news);
  void receive(process_id sender, protocol::revoke order);
  void receive(process_id sender, protocol::contribution part);
  void receive(process_id sender, protocol::finalizing news);
  void pass_on(process_id sender, protocol::from_process::content message);

  void announce(const protocol::down& notice);
  void deliver(const protocol::to_processes& mail);

private:
  struct member {
    std::shared_ptr<const protocol::world_description> world;
    protocol::rank_placement placed;
    std::shared_ptr<const std::vector<protocol::numa_binding>> numa_nodes;
    bool attached = false, finalizing = false, silenced = false;
    std::vector<protocol::to_rank> backlog;
  };

  [[nodiscard]] std::vector<protocol::numa_binding> numa_bindings(const protocol::launch& order) const;
  void deliver(process_id rank, const protocol::to_rank& message);
  void note_failure(const protocol::down& notice);
  void pass_up(protocol::partial_agreement fold);
  void review_agreements();
  [[nodiscard]] bool is_working(process_id rank) const;

  protocol::job_settings settings_;
  std::uint64_t node_;
  effects& out_;
  std::vector<std::string> host_names_;
  /// Empty if the host has only one.
  std::map<std::uint32_t, std::uint32_t> numa_node_by_cpu_;
  std::map<process_id, member> members_;
  std::uint32_t last_serial_ = 0;
  protocol::failure_list failures_;
  process_set unreported_;
  std::unordered_set<process_id> announced_early_;
  bool has_tolerant_rank_ = false, may_roll_back_ = false;
  agreement_reducer agreements_{[this](process_id id) { return is_working(id); }, node_};
  recent_set<context_id> revocations_;
};

}  // namespace troupe::supervisor
