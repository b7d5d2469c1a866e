// Takes each message that reaches the job supervisor to its handler, and keeps track of the hosts. Its
// driver, in mpiexec or in the simulator, has the links, the clock and the user. A message that is neither
// handled here nor listed for the driver does not compile.
#pragma once

#include "actors/detector/failure_detector.hpp"
#include "actors/supervisor/job/checkpoints/job_healer.hpp"
#include "actors/supervisor/job/host_changes.hpp"
#include "actors/supervisor/job/job_supervisor.hpp"
#include "actors/supervisor/job/launch_queue.hpp"
#include "actors/supervisor/relay/relay_root.hpp"
#include "protocol/wire/dispatch.hpp"

namespace troupe::supervisor {

class job_dispatcher : private job_membership::effects,
                       private dpm_router::effects,
                       private host_changes::effects {
public:
  /// Of a host's messages, those that are for the user or the journal, and so for the driver.
  using host_news = std::variant<protocol::output, protocol::input_taken, protocol::inspection_result,
                                 protocol::crash_stack, protocol::out_of_memory, protocol::launched>;

  struct driver : launch_queue::effects {
    /// Whether it is mpiexec's own host.
    [[nodiscard]] virtual bool is_local(protocol::host_index host) const = 0;
    /// Gives none where the host's node supervisor must find them.
    virtual std::optional<protocol::host_processors> find_processors(protocol::host_index host) = 0;
    virtual void transmit(protocol::host_index host, protocol::to_node message) = 0;
    virtual void unlink(protocol::host_index host, bool has_acknowledged) = 0;
    virtual void to_coordinator(spawner::to_coordinator message) = 0;
    virtual void on_host_news(protocol::host_index host, host_news news) = 0;
    virtual void on_journal_note(process_id sender, const protocol::journal_note& note) = 0;
    /// Those that have had no node supervisor.
    virtual void start_hosts(const std::vector<spawner::host_view>& /*hosts*/) {}
    /// For a host that cannot be heard. In a detached job, it may be this supervisor that is cut off.
    [[nodiscard]] virtual bool may_give_up_on(protocol::host_index /*host*/) { return true; }
    virtual void tell_user(const std::string& line) = 0;
    virtual void record(const event& news) = 0;
    virtual void after(std::chrono::milliseconds delay, std::function<void()> action) = 0;
  };

  /// Only the names of services and hosts use `loop`.
  job_dispatcher(const job_request& request, os::event_loop& loop, detector::failure_detector& detector,
                 peer_job_network& other_jobs, driver& out);

  job_membership& job() { return job_; }
  launch_queue& worlds() { return worlds_; }
  dpm_router& dpm() { return dpm_; }
  host_changes& host_list() { return changes_; }
  [[nodiscard]] const protocol::host_contacts& contacts() const { return host_contacts_; }
  [[nodiscard]] const std::vector<spawner::host_view>& hosts() const { return hosts_; }
  [[nodiscard]] const std::set<protocol::host_index>& linked() const { return linked_; }
  [[nodiscard]] std::chrono::milliseconds timeout_of(protocol::host_index host) const {
    return retimed_.contains(host) ? job_.failure_timeout() : request_.settings.failure_timeout();
  }

  /// Before `start`.
  void heal_with(job_healer& healer) { changes_.heal_with(*(healer_ = &healer)); }
  void start();
  /// Instead of `start`, for the next supervisor of a detached job, once the saved fields are loaded.
  void take_over();
  auto saved_fields() { return std::tie(hosts_, linked_, retimed_, host_contacts_, job_, peers_, dpm_); }
  void on_linked(protocol::host_index host);
  void on_unstartable(const std::vector<protocol::host_index>& hosts, const std::string& cause);
  void receive(protocol::host_index host, protocol::to_job message);
  void receive(const detector::finding& news);
  /// Tells whether the host still belongs to the job.
  bool on_probe(protocol::host_index host);
  /// The hosts' leases start afresh after a suspension, and so must the counts of their silence.
  void on_resumed();
  /// Dropped if the host is not linked.
  void send(protocol::host_index host, protocol::to_node message) override;
  void lose_host(protocol::host_index host, const std::string& cause);

private:
  void to_coordinator(spawner::to_coordinator message) override { out_.to_coordinator(std::move(message)); }
  void start_spawn(const spawner::start_spawn& order) override;
  void queue_spawn(context_id operation, spawner::world_request wanted);
  void query_topology(protocol::host_index host);
  void unlink(protocol::host_index host, bool has_acknowledged);
  void mark_lost(protocol::host_index host, const std::string& cause, events::host_lost::manner how = {});
  void start_added_host() override;
  void shut_down(protocol::host_index host) override { send(host, protocol::shutdown{}); }
  [[nodiscard]] bool holds_mpiexec(protocol::host_index host) const override { return out_.is_local(host); }
  void resume_placing();
  void shorten_timeout();
  void take(protocol::host_index host, protocol::to_job& message);

  void on(protocol::host_index host, protocol::heartbeat& beat) { send(host, tree_.answer(host, beat)); }
  void on(protocol::host_index host, protocol::bundle& relayed);
  void on(protocol::host_index host, protocol::ready& news);
  void on(protocol::host_index /*host*/, protocol::attached& news) { job_.receive(news); }
  void on(protocol::host_index /*host*/, protocol::partial_agreement& part) { job_.receive(std::move(part)); }
  void on(protocol::host_index host, protocol::from_process& mail);
  void on(protocol::host_index host, protocol::launch_failed& news);
  void on(protocol::host_index host, protocol::ended& news);
  void on(protocol::host_index host, protocol::peer_job_listener_opened& news) {
    peers_.on_listener_opened(host, news);
  }
  void on(protocol::host_index host, protocol::unreachable& news);
  void on(protocol::host_index host, protocol::shutdown_ack& news);
  void on(protocol::host_index host, protocol::timeout_changed& news);
  /// It ends at the host's session.
  void on(protocol::host_index /*host*/, protocol::link_resumed& /*news*/) {}
  void on(protocol::host_index host, protocol::checkpoint_report& news) {
    if (healer_ != nullptr) healer_->receive(host, std::move(news));
  }
  void on(protocol::host_index host, protocol::alternative_of<host_news> auto& news) {
    out_.on_host_news(host, std::move(news));
  }

  void broadcast(const protocol::to_node& message) override { tree_.broadcast(message); }
  void tell_user(const std::string& line) override { out_.tell_user(line); }
  void record(const event& news) override;
  void after(std::chrono::milliseconds delay, std::function<void()> action) override {
    out_.after(delay, std::move(action));
  }
  void announced(const protocol::down& notice) override;
  bool take_over_death(const protocol::ended& news) override {
    return healer_ != nullptr && healer_->take_over_death(news);
  }
  bool take_over_agreement(const protocol::partial_agreement& own) override {
    return peers_.take_over_agreement(own);
  }

  const job_request& request_;
  std::shared_ptr<const spawner::world_request> first_world_;
  /// For the host names of spawns, since heartbeats must not wait for a name server.
  os::worker_thread resolver_;
  detector::failure_detector& detector_;
  driver& out_;
  job_healer* healer_ = nullptr;
  std::vector<spawner::host_view> hosts_;
  std::set<protocol::host_index> linked_;
  /// Those whose lease follows the job's present failure timeout, and no longer its first.
  std::set<protocol::host_index> retimed_;
  protocol::host_contacts host_contacts_;
  relay_root tree_{request_.settings.fan_out, std::bind_front(&driver::transmit, &out_)};
  job_membership job_{request_.settings, *this};
  peer_jobs peers_;
  dpm_router dpm_;
  launch_queue worlds_{hosts_, job_, dpm_, out_};
  host_changes changes_{hosts_, job_, *this};
};

}  // namespace troupe::supervisor
