// The connections between the supervisors of connected jobs.
#pragma once

#include <list>
#include <map>

#include "actors/supervisor/job/peer_jobs/peer_job_network.hpp"
#include "tests/simulation/cluster/network.hpp"

namespace troupe::simulation {

class simulated_peer_network;

/// One end of a connection. It outlives its supervisor's use of it, since messages may be on their way.
struct peer_socket {
  peer_socket(network& net, simulated_peer_network& own, simulated_peer_network& other);

  /// What it has sent is cut short. The other end reads the end of the stream, unless this is done
  /// `silently`.
  void reset(bool silently);
  /// All that it has sent arrives first.
  void close();

  simulated_peer_network& own;
  wire out;
  peer_socket* other_end = nullptr;
  /// Null until it is accepted, and once it is closed.
  supervisor::peer_job_connection::observer* const* observer = nullptr;
  std::uint64_t timers_started = 0;
};

/// What lies between the jobs of one run.
struct site {
  explicit site(timeline& time, latencies delays) : net(time, delays) {}

  network net;
  std::map<std::uint32_t, simulated_peer_network*> listeners;
  std::list<peer_socket> sockets;

  /// Whether a connection has broken, or been given up, while both its supervisors lived.
  bool is_split = false;
};

class simulated_peer_network final : public supervisor::peer_job_network {
public:
  /// A job that runs alone has no site.
  simulated_peer_network(actor& owner, std::uint32_t job, site* where)
      : owner(owner), job_(job), site_(where) {}

  protocol::contact listen(const std::string& key, call_handler on_call) override;
  std::unique_ptr<supervisor::peer_job_connection> call(const spawner::port_name& port) override;
  void defer(action what) override { owner.after({}, std::move(what)); }

  /// For the end of its owner.
  void close_all();
  void reset_all(bool silently);

  actor& owner;

private:
  std::uint32_t job_;
  site* site_;
  call_handler on_call_;
};

}  // namespace troupe::simulation
