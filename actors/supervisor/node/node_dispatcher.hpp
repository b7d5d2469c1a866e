// Takes each message that reaches a node supervisor to its handler, and keeps the host's lease. It does no
// I/O: its driver, in troupe-node or in the simulator, has the links, the clock and the processes. A message
// that is neither handled here nor listed for the driver does not compile.
#pragma once

#include "actors/detector/failure_detector.hpp"
#include "actors/supervisor/node/node_membership.hpp"
#include "actors/supervisor/relay/relay.hpp"
#include "os/io/network.hpp"
#include "protocol/wire/codec.hpp"
#include "protocol/wire/dispatch.hpp"

namespace troupe::supervisor {

class node_dispatcher : private node_membership::effects {
public:
  /// Of the job supervisor's messages, those that need the driver.
  using job_order = std::variant<protocol::topology_query, protocol::host_contacts, protocol::host_gone,
                                 protocol::launch, protocol::kill_processes, protocol::pass_signal,
                                 protocol::input, protocol::output_taken, protocol::peer_job_connected,
                                 protocol::peer_job_ended, protocol::inspect_ranks, protocol::kill_node,
                                 protocol::shutdown, protocol::checkpoint_order, protocol::start_spares>;
  /// Likewise of a rank's.
  using rank_request = std::variant<protocol::tolerant, protocol::finalizing, protocol::abort, protocol::dial,
                                    protocol::suspect, protocol::node_request, protocol::leaving,
                                    protocol::rank_held, protocol::keep_parts>;

  struct driver : relay::driver {
    virtual void to_rank(process_id rank, protocol::to_rank message) = 0;
    /// Calls back if that host, or `auth::the_job`, answers on a new connection.
    virtual void probe(protocol::host_index peer, std::function<void()> on_answer) = 0;
    /// What mpiexec's kernel has said of the host's messages. It still answers while mpiexec is stopped.
    [[nodiscard]] virtual os::delivery delivery() const { return os::delivery::unknown; }
    /// Stops the ranks while the host has no lease, and lets them go on.
    virtual void set_ranks_stopped(bool /*are_stopped*/) {}
    /// Called after the dispatcher has done its part.
    virtual void carry_out(job_order order) = 0;
    /// Called before the dispatcher does its part.
    virtual void serve(process_id rank, const rank_request& request) = 0;
  };

  /// A host other than the launcher's is `leased`.
  node_dispatcher(const protocol::node_config& config, bool leased, detector::failure_detector& detector,
                  driver& out);

  node_membership& ranks() { return ranks_; }
  relay& tree() { return tree_; }
  [[nodiscard]] detector::timing spans() const { return spans_; }

  void start() { renew_lease(); }

  void to_job(protocol::to_job message) override { tree_.send(std::move(message)); }
  void receive(protocol::to_node message) { tree_.receive(std::move(message)); }
  void receive(process_id rank, protocol::from_rank message);
  /// Throws std::runtime_error when the lease runs out for good. The driver must then end the host.
  void receive(const detector::finding& news);
  /// From now on the driver exchanges heartbeats with that host.
  void on_host_watched(protocol::host_index host);

private:
  void take(protocol::to_node message);
  void watch_hosts_afresh();
  void renew_lease();
  void extend_lease(std::uint64_t beat);

  void on(detector::heartbeat_due news);
  void on(detector::overdue news);
  void on(detector::silent news);

  void on(protocol::heartbeat echo);
  void on(protocol::topology_query order);
  void on(protocol::host_gone news);
  void on(protocol::timeout_changed news);
  void on(const protocol::host_names& news) { ranks_.learn(news); }
  void on(protocol::launch order);
  void on(const protocol::down& notice) { ranks_.announce(notice); }
  void on(const protocol::to_processes& mail) { ranks_.deliver(mail); }
  void on(protocol::kill_processes order);
  void on(protocol::pass_signal order);
  void on(protocol::alternative_of<job_order> auto order) { out_.carry_out(std::move(order)); }
  /// The relay has opened all envelopes, and they are never nested. The last two end at the host's session.
  void on(const protocol::one_of<protocol::parent_assignment, protocol::broadcast_envelope,
                                 protocol::unicast_envelope, protocol::resume_link,
                                 protocol::dismissed> auto& /*message*/) {
    throw protocol::malformed("a message is out of its place");
  }

  void to_rank(process_id rank, protocol::to_rank message) override {
    out_.to_rank(rank, std::move(message));
  }

  detector::timing spans_;
  bool leased_, is_detached_;
  /// The lease has run out, but may come back.
  bool are_ranks_stopped_ = false;
  /// The latest heartbeat that mpiexec has echoed, and that which the lease runs from.
  std::uint64_t echoed_beat_ = 0, lease_beat_ = 0;
  std::set<protocol::host_index> watched_;
  detector::failure_detector& detector_;
  driver& out_;
  node_membership ranks_;
  relay tree_;
};

}  // namespace troupe::supervisor
