#include "actors/supervisor/job_supervisor.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "actors/runtime/bridge.hpp"
#include "actors/spawner/spawn_placement.hpp"
#include "actors/spawner/spawner.hpp"
#include "actors/supervisor/chronicler.hpp"
#include "actors/supervisor/console.hpp"
#include "actors/supervisor/job_protocol.hpp"
#include "actors/supervisor/liaison.hpp"
#include "actors/supervisor/node_supervisor.hpp"
#include "actors/supervisor/services.hpp"

namespace troupe::supervisor {
namespace {

using protocol::host_index;

constexpr int status_timed_out = 124;  // as timeout(1) has it
/// Once the job is over: for agents to exit and, if the job was interrupted, for its output to be read.
constexpr std::chrono::seconds exit_patience{1};

std::vector<int> signals_of_interest() {
  std::vector<int> numbers{SIGINT, SIGTERM, SIGQUIT, SIGTSTP, SIGCONT, SIGUSR1, SIGUSR2, SIGPIPE};
  struct sigaction on_hangup {};
  ::sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler != SIG_IGN) numbers.push_back(SIGHUP);  // as under nohup
  return numbers;
}

double seconds_in(std::chrono::milliseconds span) { return std::chrono::duration<double>(span).count(); }

class job_supervisor : public caf::event_based_actor, job_protocol::effects {
public:
  job_supervisor(caf::actor_config& config, runtime::inline_system* runtime, os::event_loop* loop,
                 const job_request* request)
      : event_based_actor(config), runtime_(*runtime), loop_(*loop), request_(*request) {
    runtime_.escalate_from(*this);
  }

  caf::behavior make_behavior() override {
    set_down_handler([this](const caf::down_msg& notice) { on(notice); });
    if (const auto limit = request_.time_limit) {
      after(*limit, [this, limit = *limit] {
        insist();
        inspector_.explain_standstill();
        job_.stop(status_timed_out,
                  fmt::format("the job has reached its time limit of {} s", seconds_in(limit)));
      });
    }
    start_first_world();
    const auto dispatch = [this](auto& message) {
      std::visit([this](auto& held) { this->on(held); }, message);
    };
    return {[this](protocol::to_job& message) { on_node(message); },
            [=](spawner::answer& message) { dispatch(message); },
            [=](detector::finding& message) { dispatch(message); }};
  }

  /// Gives the exit status.
  int finish() {
    inspector_.close(job_.exit_status());
    return job_.exit_status();
  }

private:
  // -- Spawning ---------------------------------------------------------------------------------------------

  struct unplaced {
    spawner::world_request request;
    std::optional<context_id> meeting;  ///< of the parents
  };

  void start_first_world() {
    spawner::add_hosts(request_.first_world, hosts_);
    spawner::note_slots(request_.first_world, hosts_);
    spawn_world({request_.first_world});
  }

  void start_spawn(context_id meeting, process_id root, const protocol::agenda& plan) {
    const bool was_alone = hosts_.size() == 1;
    auto wanted = spawner::plan_spawn(std::get<protocol::spawn_wish>(plan.wanted), plan.members,
                                      host_of(root), request_.first_world, hosts_);
    if (was_alone && hosts_.size() > 1) survey(0);
    spawn_world({std::move(wanted), meeting});
  }

  void spawn_world(unplaced wanted) {
    for (auto host = job_.state().hosts().size(); host < hosts_.size(); ++host)
      job_.add_host(hosts_[host].name);
    unplaced_[++last_ticket_] = std::move(wanted);
    if (unplaced_.size() == 1) ask_spawner();
  }

  /// One world at a time, so that each sees the slots that those before it have taken.
  void ask_spawner() {
    if (unplaced_.empty()) return;
    for (host_index host = 0; const host_record& record : job_.state().hosts()) {
      hosts_[host].working = static_cast<std::int64_t>(record.working);
      hosts_[host++].last_serial = record.last_serial;
    }
    const auto& [ticket, wanted] = *unplaced_.begin();
    spawner_.send(spawner::order{spawner::place_world{ticket, wanted.request, hosts_}});
  }

  void on(const spawner::placed& answer) {
    const auto is_on_lost_host = [&](const protocol::seat& seat) {
      return hosts_[seat.host].loss.has_value();
    };
    if (job_.state().stopping() || !unplaced_.contains(answer.ticket)) return;
    if (std::ranges::none_of(answer.result.seats, is_on_lost_host))
      launch_world(unplaced_.extract(answer.ticket).mapped(), answer.result);
    ask_spawner();
  }

  void launch_world(const unplaced& wanted, const spawner::placement& where) {
    if (wanted.meeting && !liaison_.meetings().is_open(*wanted.meeting)) return;
    if (request_.report_bindings) {
      for (const auto& seat : where.seats) tell_user(spawner::describe(seat, hosts_));
    }
    const auto world = job_.start_world(wanted.request, where);
    if (wanted.meeting) return liaison_.meetings().on_launched(*wanted.meeting, world);
    input_host_ = where.seats.front().host;
    if (!request_.adopted) input_.read_next();
  }

  void on(const spawner::refused& answer) {
    const auto settled = unplaced_.extract(answer.ticket);
    if (!settled) return;
    const auto meeting = settled.mapped().meeting;
    if (!meeting) return job_.stop(1, answer.cause);
    liaison_.meetings().call_off(*meeting, {error_class::spawn, answer.cause});
    ask_spawner();
  }

  spawner::launch_agents::callbacks agent_callbacks() {
    return {.run_node =
                [this](protocol::node_charter charter, os::descriptor link) {
                  charter.adopted = request_.adopted;
                  return run_node(charter, std::move(link), false);
                },
            .on_linked = [this](host_index host, os::descriptor link) { link_host(host, std::move(link)); },
            .on_failed =
                [this](const std::vector<host_index>& hosts, const std::string& cause) {
                  if (job_.state().worlds_started() == 0) return job_.stop(1, cause);
                  for (const host_index host : hosts) write_off(host, cause);
                },
            .on_agent_ended = [this] { review_.start(); }};
  }

  // -- Hosts ------------------------------------------------------------------------------------------------

  void link_host(host_index host, os::descriptor link) {
    const auto& node = nodes_[host] =
        std::make_unique<runtime::bridge>(*this, protocol::link(std::move(link)),
                                          runtime::dialect_of<protocol::to_job, protocol::to_node>, loop_);
    senders_[node->far_end().id()] = host;
    monitor(node->far_end());
    if (request_.adopted && agents_.is_local(host)) {
      ::close(request_.adopted->link);
      ::close(request_.adopted->segment);
    }
    survey(host);
  }

  void survey(host_index host) {
    const bool networked = hosts_.size() > 1;
    hosts_[host].cores.clear();
    if (networked || !agents_.is_local(host)) detector_.watch(host, request_.settings.failure_timeout());
    send(host, protocol::survey{networked});
    nodes_.at(host)->flush();
  }

  void unlink_host(host_index host, bool said_farewell) {
    senders_.erase(nodes_.at(host)->far_end().id());
    nodes_.erase(host);
    detector_.forget(host);
    agents_.release(host, said_farewell);
    review_.start();
  }

  void lose_host(host_index host, const std::string& cause) {
    if (!nodes_.contains(host)) return;
    unlink_host(host, false);
    write_off(host, cause);
  }

  void write_off(host_index host, const std::string& cause) {
    const bool was_awaited = hosts_[host].is_awaited();
    hosts_[host].loss = cause;
    job_.lose_host(host, cause);
    if (was_awaited) resume_placing();
  }

  void resume_placing() {
    if (std::ranges::any_of(hosts_, &spawner::host_view::is_awaited)) return;
    job_.broadcast(roster_);
    ask_spawner();
  }

  void on(const caf::down_msg& notice) {
    if (const auto found = senders_.find(notice.source.id()); found != senders_.end()) {
      lose_host(found->second, "its supervisor has ended");
    }
    if (detector_.restart_after(notice)) inspector_.record({}, detector_.latest_restart());
    if (!spawner_.restart_after(notice)) return;
    inspector_.record({}, spawner_.latest_restart());
    ask_spawner();
  }

  void on(detector::heartbeat_due /*now*/) {}
  void on(detector::silent news) {
    lose_host(news.peer,
              fmt::format("it has been silent for {} s", seconds_in(request_.settings.failure_timeout())));
  }

  // -- From the node supervisors ----------------------------------------------------------------------------

  void on_node(protocol::to_job& message) {
    const auto found = senders_.find(current_sender()->id());
    if (found == senders_.end()) return;  // a lost host is never heard again
    const host_index host = found->second;
    detector_.heard(host);
    std::visit([&](auto& held) { on(host, held); }, message);
  }

  template <class Message>
  void on(host_index /*host*/, Message& message) {
    job_.receive(std::move(message));
  }

  void on(host_index host, protocol::heartbeat& beat) { send(host, beat); }

  void on(host_index host, protocol::ready& news) {
    hosts_[host].cores = std::move(news.cores);
    roster_.hosts.emplace_back(host, std::move(news.reachable_at));
    liaison_.on_host_ready(host);
    resume_placing();
  }

  void on(host_index /*host*/, protocol::from_process& mail) {
    liaison_.overhear(mail);
    job_.receive(mail);
    if (const auto* remark = std::get_if<protocol::remark>(&mail.message);
        remark != nullptr && job_.state().is_running(mail.process))
      inspector_.receive(label_of(mail.process, job_.state()), *remark);
  }

  void on(host_index host, protocol::findings& answer) { inspector_.receive(host, answer); }
  void on(host_index /*host*/, protocol::crash_stack& crash) { inspector_.receive(crash); }

  void on(host_index /*host*/, protocol::launch_failed& news) {
    if (news.world == 0) return job_.receive(news);
    liaison_.on_launch_failed(news);
  }

  void on(host_index /*host*/, protocol::ended& news) {
    // An adopted process stands where mpiexec would, so the job does not outlive its death.
    const bool is_adopted = request_.adopted && job_.state().process(news.process).world == 0;
    if (is_adopted && news.reached != protocol::progress::finalized) job_.stop(1, "");
    job_.receive(news);
  }

  void on(host_index host, protocol::embassy_opened& news) { liaison_.on_embassy(host, news); }

  void on(host_index host, protocol::output& text) {
    const protocol::output_taken credit{text.from, text.text.size()};
    output_.print(std::move(text), [this, host, credit] {
      send(host, credit);
      review_.start();
    });
  }

  void on(host_index /*host*/, protocol::input_taken& /*news*/) { input_.read_next(); }

  void on(host_index host, protocol::unreachable& news) {
    if (job_.over() || !nodes_.contains(news.host)) return;
    const bool accuser_goes = agents_.is_local(news.host);
    const std::string& other = hosts_[accuser_goes ? news.host : host].name;
    lose_host(accuser_goes ? host : news.host, fmt::format("it and {} cannot reach each other", other));
  }

  void on(host_index host, protocol::farewell& news) {
    if (news.cause.empty()) return unlink_host(host, true);
    lose_host(host, news.cause);
  }

  // -- Signals and the end ----------------------------------------------------------------------------------

  void on_signal(int number) {
    if (number == SIGPIPE) return;
    if (number == SIGTSTP) return suspend();
    if (number == SIGCONT || number == SIGUSR1 || number == SIGUSR2)
      return job_.broadcast(protocol::pass_signal{number});
    insist();
    job_.interrupt(number);
    review_.start();
  }

  /// The user wants the job to end, even if its output is not being read or a supervisor is frozen.
  void insist() {
    if (std::exchange(interrupted_, true)) return;
    after(2 * job_protocol::signal_grace, [this] {
      while (!nodes_.empty()) lose_host(nodes_.begin()->first, "its supervisor does not answer");
    });
  }

  void suspend() {
    job_.broadcast(protocol::pass_signal{SIGSTOP});
    for (const auto& [host, node] : nodes_) node->flush();
    ::raise(SIGSTOP);
  }

  void on_broken_output(int cause) {
    if (cause == EPIPE) return job_.stop(128 + SIGPIPE, "");
    job_.stop(1, fmt::format("cannot write the job's output: {}", std::strerror(cause)));
  }

  void review() {
    if (!job_.over()) return;
    if (!std::exchange(dismissed_, true)) {
      agents_.stop_starting();
      job_.broadcast(protocol::dismiss{});
    }
    if (!nodes_.empty() || inspector_.is_explaining()) return;
    const bool waits_for_output = !output_.idle() && !(interrupted_ && out_of_patience_);
    if (!waits_for_output && (agents_.idle() || out_of_patience_)) return runtime_.stop();
    patience_.start(exit_patience);
  }

  // -- Effects ----------------------------------------------------------------------------------------------

  void send(host_index host, protocol::to_node message) override {
    if (const auto found = nodes_.find(host); found != nodes_.end()) {
      event_based_actor::send(found->second->far_end(), std::move(message));
    }
  }

  void tell_user(const std::string& line) override {
    output_.tell(line, [this] { review_.start(); });
  }

  void record(const event& news) override {
    write_up(news, job_.state(), inspector_);
    liaison_.on_event(news);
    review_.start();
  }

  void announced(const protocol::down& notice) override { liaison_.on_announced(notice); }
  bool confer(const protocol::ballot& own) override { return liaison_.confer(own); }

  void after(std::chrono::milliseconds delay, std::function<void()> action) override {
    const auto entry = reminders_.emplace(reminders_.end());
    entry
        ->emplace(loop_,
                  [this, entry, action = std::move(action)] {
                    reminders_.erase(entry);
                    action();
                    review_.start();
                  })
        .start(delay);
  }

  runtime::inline_system& runtime_;
  os::event_loop& loop_;
  const job_request& request_;
  job_protocol job_{request_.settings, *this};
  liaison liaison_{loop_, request_.settings, job_, *this,
                   std::bind_front(&job_supervisor::start_spawn, this)};
  inspection::inspector inspector_{loop_,
                                   request_.settings.job,
                                   request_.inspection,
                                   {.send =
                                        [this](host_index host, protocol::to_node message) {
                                          send(host, std::move(message));
                                          return nodes_.contains(host);
                                        },
                                    .tell_user = [this](const std::string& line) { tell_user(line); }}};
  bool interrupted_ = false, dismissed_ = false, out_of_patience_ = false;

  std::vector<spawner::host_view> hosts_;
  protocol::roster roster_;
  std::map<std::uint64_t, unplaced> unplaced_;
  std::uint64_t last_ticket_ = 0;
  spawner::launch_agents agents_{loop_, request_.settings, request_.agents, agent_callbacks()};
  std::map<host_index, std::unique_ptr<runtime::bridge>> nodes_;
  std::unordered_map<caf::actor_id, host_index> senders_;

  service spawner_{*this, caf::atom("spawner"), [this] {
                     return spawner::spawn(*this, [this](const auto& hosts) {
                       if (!dismissed_) agents_.start(hosts);
                     });
                   }};
  detector_service detector_{*this, {request_.settings.failure_timeout()}};

  console_output output_{loop_, request_.tag_output, [this](int cause) { on_broken_output(cause); }};
  host_index input_host_ = 0;
  console_input input_{loop_,
                       [this](std::string text) { send(input_host_, protocol::input{std::move(text)}); }};
  os::descriptor signals_ = os::capture_signals(signals_of_interest());
  os::watch on_signal_{loop_, signals_.get(), os::interest::reading, [this] {
                         if (const auto number = os::next_signal(signals_.get())) on_signal(*number);
                       }};
  std::list<std::optional<os::timer>> reminders_;
  os::timer review_{loop_, [this] { review(); }};
  os::timer patience_{loop_, [this] {
                        out_of_patience_ = true;
                        review();
                      }};
};

}  // namespace

int run_job(const job_request& request, const std::function<void(caf::actor_system&)>& on_start) {
  os::become_supervisor();
  os::event_loop loop;
  runtime::inline_system runtime;
  const caf::actor root = runtime.actors().spawn<job_supervisor>(&runtime, &loop, &request);
  if (on_start) on_start(runtime.actors());
  runtime.run(loop);
  return caf::actor_cast<job_supervisor*>(root)->finish();
}

}  // namespace troupe::supervisor
