// The encrypted TCP connections between the supervisors of connected jobs.
#pragma once

#include "actors/supervisor/job/peer_jobs/peer_job_network.hpp"
#include "protocol/auth/auth_listener.hpp"

namespace troupe::supervisor {

class peer_job_sockets final : public peer_job_network {
public:
  peer_job_sockets(os::event_loop& loop, const protocol::job_settings& settings);

  protocol::contact listen(const std::string& key, call_handler on_call) override;
  std::unique_ptr<peer_job_connection> call(const spawner::port_name& port) override;
  void defer(std::function<void()> action) override;

private:
  os::event_loop& loop_;
  const protocol::job_settings& settings_;
  std::optional<auth::auth_listener> listener_;
  std::vector<std::function<void()>> deferred_;
  os::timer run_deferred_;
};

}  // namespace troupe::supervisor
