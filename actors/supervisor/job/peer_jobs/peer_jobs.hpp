// The jobs that this one is connected to. Each keeps its own supervisors. Their job supervisors exchange
// heartbeats, the starts and ends of processes, revocations, and their shares of agreements.
//
// A job that loses another tells the rest before it says anything else, and they cut that one off too. So the
// jobs that still listen to each other agree on who is dead, although the lost one may live.
#pragma once

#include "actors/supervisor/job/job_membership.hpp"
#include "actors/supervisor/job/peer_jobs/joint_agreements.hpp"
#include "actors/supervisor/job/peer_jobs/peer_job_links.hpp"

namespace troupe::supervisor {

class peer_jobs : private joint_agreements::effects {
public:
  /// The messages about spawns, accepts and connects.
  using dpm_message = std::variant<protocol::connect_request, protocol::dpm_cancel, protocol::dpm_outcome,
                                   protocol::from_member, protocol::to_members>;

  struct observer {
    virtual ~observer() = default;
    virtual void on_peer_message(std::uint32_t job, dpm_message message) = 0;
    virtual void on_processes_known() = 0;
    virtual void on_peer_lost(std::uint32_t job, const std::string& cause) = 0;
    virtual void on_down(process_id process) = 0;
  };

  peer_jobs(peer_job_network& network, const protocol::job_settings& settings, job_membership& job,
            job_membership::effects& tree, observer& owner);

  // -- News of this job -------------------------------------------------------------------------------------

  void on_event(const event& news);
  void on_announced(const protocol::down& notice);
  void on_revoked(const protocol::revoke& order);
  void on_suspected(process_id process);
  void on_host_ready(protocol::host_index host);
  void on_listener_opened(protocol::host_index host, const protocol::peer_job_listener_opened& news);
  /// Takes over an agreement that has members in other jobs, and tells whether this is one.
  bool take_over_agreement(const protocol::partial_agreement& own);

  // -- Links ------------------------------------------------------------------------------------------------

  /// These two open this job to others, and throw std::runtime_error if it cannot listen.
  std::string new_port_name();
  void connect_to(const std::string& port);
  /// Dropped unless the job is this one, connected or being connected to. If the message names processes of
  /// third jobs, they are `involved`, and the receiver is first told how to reach those jobs.
  void send(std::uint32_t job, const protocol::to_peer_job& message,
            const protocol::process_list& involved = {});
  /// It is lost at once, since the next message of another job may count on that.
  void disconnect(std::uint32_t job, const std::string& cause);
  void disconnect_all(const std::string& cause);
  /// Before a communicator with these members is handed out: tells the ranks of those that cannot take part.
  void announce_absent(const protocol::process_list& members);
  auto saved_fields() { return std::tie(jobs_, written_off_, agreements_); }

  [[nodiscard]] bool is_connected(std::uint32_t job) const { return jobs_.contains(job); }
  /// Whether its own job has yet to tell of its start. A third job may be quicker.
  [[nodiscard]] bool awaits_news_of(process_id id);
  [[nodiscard]] std::set<std::uint32_t> other_jobs_of(const protocol::process_list& members) const;

private:
  struct peer_job {
    std::string secret;
    std::set<process_id> running;
    std::vector<std::uint32_t> last_serials;
    std::set<process_id> finalizing;  ///< those of the running that are inside MPI_Finalize
    std::set<process_id> suspects;
    protocol::host_contacts hosts;
  };

  void listen();
  void receive(std::uint32_t job, protocol::to_peer_job message);
  [[nodiscard]] protocol::peer_state make_state() const;
  void on_connected(std::uint32_t job, const protocol::peer_state& state);
  void on_started(peer_job& job, const std::vector<process_id>& processes);
  void on_contacts(std::uint32_t job, protocol::host_contacts news);
  void on_foreign_down(const protocol::down& notice);
  void on_lost(std::uint32_t job, const std::string& cause);

  void write_off(std::uint32_t job);
  [[nodiscard]] bool is_running(process_id foreign) const;

  [[nodiscard]] bool is_alive(process_id id) const override;
  void to_job(std::uint32_t job, protocol::to_peer_job message) override { links_.send(job, message); }
  void tell(const protocol::process_list& processes, protocol::to_rank message) override {
    job_.tell(processes, std::move(message));
  }

  const protocol::job_settings& settings_;
  job_membership& job_;
  job_membership::effects& tree_;
  observer& owner_;
  std::string key_half_ = spawner::make_key();
  std::string own_port_;  ///< empty until this job first opens a port or connects
  peer_job_links links_;
  std::map<std::uint32_t, peer_job> jobs_;
  /// Those whose processes have been declared failed. They cannot come back, since a death is final.
  std::set<std::uint32_t> written_off_;
  joint_agreements agreements_{settings_.job, *this};
};

}  // namespace troupe::supervisor
