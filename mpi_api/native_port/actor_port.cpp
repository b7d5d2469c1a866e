#include "mpi_api/native_port/actor_port.hpp"

#include <csignal>
#include <filesystem>
#include <map>

#include "actors/collective/agreement/agreement.hpp"
#include "actors/collective/constructors/dpm_operation.hpp"
#include "actors/rank/introspection/actor_report.hpp"
#include "actors/rank/p2p/actor_channel.hpp"
#include "actors/rank/progress/background_wait.hpp"
#include "mpi_api/p2p/requests.hpp"

namespace troupe::api {
namespace {

/// No process has the id 0, so no communicator's context is derived from it.
constexpr context_id actor_message_context = make_context(0, 0, false);
/// Distinguishes the communicator of the port's agreements from the others that are derived from the world.
constexpr std::uint64_t actors_ordinal = 0x6163746f7273;

/// Never destroyed, since persistent requests keep it as their observer.
class rank_port final : public actor_port, private failure_listener, private request::observer, private task {
public:
  explicit rank_port(rank_actor& rank)
      : rank_(rank),
        channel_(rank.messages(), actor_message_context),
        world_(make_ref<communicator>(rank, derive_context(rank.welcome().world_context, actors_ordinal),
                                      rank.world())) {
    ::pthread_sigmask(SIG_SETMASK, nullptr, &programs_signals_);
    rank.faults().listen(*this);
    rank.tolerance().declare_tolerant();
    rank.tolerance().note_ulfm_call();
  }

  [[nodiscard]] process_id self() const override { return rank_.id(); }
  [[nodiscard]] std::vector<process_id> world() const override { return rank_.world()->members(); }
  [[nodiscard]] std::int32_t world_number() const override { return rank_.welcome().world_number; }
  [[nodiscard]] std::vector<process_id> parents() const override { return rank_.welcome().parents; }
  [[nodiscard]] std::vector<std::string> host_names() const override {
    const rank_guard guard(the_lock);
    return rank_.welcome().host_names;
  }

  process_id member(handle comm, int rank) override {
    const rank_guard guard(the_lock);
    communicator& core = *comms.at(handle_of<MPI_Comm>(comm), "comm").core;
    if (rank < 0 || rank >= core.remote().size)
      fail(error_class::rank, "rank is {}, but the communicator has {} ranks", rank, core.remote().size);
    const peer& found = core.peer_at(core.position_of(rank));
    if (found.has_ended() && !has_failed(found.id())) retired_.insert(found.id());
    return found.id();
  }

  void wait(instant until, std::vector<event>& events) override {
    const rank_guard guard(the_lock);
    if (until == instant::min()) {
      rank_.progress().poll();
      gather();
    } else {
      set_alarm(until);
      are_actors_idle = until == instant::max() && launches_.empty() && awaited_.empty();
      wait_.wait();
      are_actors_idle = is_interrupted_ = false;
    }
    events.swap(events_);
  }

  void interrupt() override {
    const rank_guard guard(the_lock);
    end_wait();
  }

  void send(process_id receiver, std::string bytes) override {
    const rank_guard guard(the_lock);
    wait_.unpark();
    if (has_ended(receiver)) return probe(receiver);
    channel_.send(receiver, std::move(bytes));
  }

  void probe(process_id process) override {
    const rank_guard guard(the_lock);
    if (has_ended(process)) events_.emplace_back(end_of(process));
  }

  bool has_ended(process_id process) override {
    const rank_guard guard(the_lock);
    return is_closed_ || has_failed(process) || retired_.contains(process);
  }

  std::vector<process_id> retired() override {
    const rank_guard guard(the_lock);
    return {retired_.begin(), retired_.end()};
  }

  void note_retired(const std::vector<process_id>& processes) override {
    const rank_guard guard(the_lock);
    retired_.insert(processes.begin(), processes.end());
  }

  void report(process_id process) override {
    const rank_guard guard(the_lock);
    if (has_failed(process)) rank_.tell(protocol::reported{process_set(process)});
  }

  void report_all(bool earlier_too) override {
    const rank_guard guard(the_lock);
    reports_all_ = true;
    if (earlier_too) rank_.tolerance().report_failures();
  }

  void stop_reporting() override {
    const rank_guard guard(the_lock);
    reports_all_ = false;
    world_->acknowledge(world_->failures().size());
  }

  [[noreturn]] void abort(int code, std::string cause) override {
    const rank_guard guard(the_lock);
    abort_job(std::nullopt, code, std::move(cause));
  }

  void await_output_delivery() override {
    const rank_guard guard(the_lock);
    rank_.await_output_delivery();
  }

  void publish(inspection::actor_list actors) override { publish_actors(std::move(actors)); }

  void note_restart(std::string name, std::uint32_t restarts, std::string cause) override {
    const rank_guard guard(the_lock);
    rank_.tell(
        protocol::journal_note{protocol::actor_restarted{std::move(name), restarts, std::move(cause)}});
  }

  void note_giving_up(std::string name, std::string cause) override {
    const rank_guard guard(the_lock);
    rank_.tell(protocol::journal_note{protocol::actor_gave_up{std::move(name), std::move(cause)}});
  }

  void launch(std::uint64_t launch_id, command wanted) override try {
    const rank_guard guard(the_lock);
    const std::string directory = std::filesystem::current_path();
    const protocol::spawn_command one{.arguments = std::move(wanted.arguments),
                                      .count = 1,
                                      .directory = directory,
                                      .environment = std::move(wanted.variable),
                                      .hosts = std::move(wanted.host)};
    if (!rank_.is_supervised()) find_supervisor();
    const auto alone =
        make_ref<communicator>(rank_, rank_.make_unique_context(false), make_ref<group>(std::vector{self()}));
    launches_.try_emplace(launch_id, *alone, 0, protocol::spawn_action{{one}, directory})
        .first->second.start();
    stop_idling();
  } catch (const std::exception& problem) {
    const rank_guard guard(the_lock);
    events_.emplace_back(launch_result{launch_id, {}, problem.what()});
  }

  void agree(std::uint32_t flag) override {
    const rank_guard guard(the_lock);
    agreement_.emplace(*world_, flag).start();
  }

  void await(handle number) override {
    const rank_guard guard(the_lock);
    const auto named = handle_of<MPI_Request>(number);
    request* operation = requests.at(named, "request").operation.get();
    if (!operation->is_pending() || operation->is_stalled()) {
      events_.emplace_back(request_done{number});
    } else {
      operation->notify(*this);
      awaited_.emplace(operation, number);
      stop_idling();
    }
  }

  void cancel(handle number) override {
    const rank_guard guard(the_lock);
    if (auto* object = requests.find(handle_of<MPI_Request>(number))) object->operation->cancel();
  }

  void close() override {
    const rank_guard guard(the_lock);
    is_closed_ = true;
  }

private:
  [[nodiscard]] bool has_failed(process_id process) const { return rank_.messages().has_failed(process); }
  [[nodiscard]] down end_of(process_id process) const {
    return {process, has_failed(process), rank_.names().name_of(process)};
  }

  void end_wait() {
    is_interrupted_ = true;
    wait_.unpark();
    the_lock.wake_waiters();
  }

  /// Something is now under way that needs no other actor. The report that says otherwise lasts as long as
  /// the wait.
  void stop_idling() {
    if (std::exchange(are_actors_idle, false)) end_wait();
  }

  /// Starts a singleton's supervisor under the program's signal mask. The supervisor inherits the caller's
  /// mask, and the actors' threads block nearly all signals.
  void find_supervisor() {
    sigset_t own;
    ::pthread_sigmask(SIG_SETMASK, &programs_signals_, &own);
    const auto restore = [](sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); };
    const std::unique_ptr<sigset_t, decltype(restore)> restorer(&own);
    supervised_rank();
  }

  void set_alarm(instant due) {
    if (std::exchange(alarm_, due) == due) return;
    if (due == instant::max()) return unschedule();
    rank_.progress().schedule_after(due - std::chrono::steady_clock::now(), *this);
    // Another thread may be asleep in the progress engine, with a deadline that is later than this one.
    the_lock.wake_waiters();
  }

  bool run() override {
    alarm_ = instant::max();
    return is_interrupted_ = true;
  }

  void collect_messages() {
    while (auto next = channel_.collect())
      events_.emplace_back(actor_message{next->sender, std::move(next->bytes)});
  }

  void gather() {
    collect_messages();
    if (agreement_ && !agreement_->is_pending()) {
      events_.emplace_back(agreement_result{agreement_->flag(), agreement_->is_clean()});
      agreement_.reset();
    }
    std::erase_if(launches_, [&](const auto& entry) {
      const auto& [launch_id, spawn] = entry;
      if (spawn.is_pending()) return false;
      events_.emplace_back(
          spawn.result().failed()
              ? launch_result{launch_id, {}, spawn.explain()}
              : launch_result{launch_id, spawn.intercommunicator()->everyone()->members().back()});
      return true;
    });
  }

  void on_complete(request& done) override {
    if (const auto entry = awaited_.extract(&done)) events_.emplace_back(request_done{entry.mapped()});
  }

  void on_down(process_id process) override {
    collect_messages();
    channel_.forget(process);
    if (!has_failed(process)) retired_.insert(process);
    if (reports_all_) report(process);
    events_.emplace_back(end_of(process));
    std::erase_if(awaited_, [&](const auto& entry) {
      if (entry.first->is_stalled()) events_.emplace_back(request_done{entry.second});
      return entry.first->is_stalled();
    });
  }

  void on_revoked(context_id /*context*/) override {}

  rank_actor& rank_;
  actor_channel channel_;
  background_wait wait_{rank_.progress(), the_lock,
                        [this] { return gather(), is_interrupted_ || !events_.empty(); }};
  ref<communicator> world_;
  std::vector<event> events_;
  std::unordered_set<process_id> retired_;
  std::map<std::uint64_t, dpm_operation> launches_;
  std::optional<agreement> agreement_;
  std::unordered_map<request*, handle> awaited_;
  sigset_t programs_signals_{};
  instant alarm_ = instant::max();
  bool is_interrupted_ = false, is_closed_ = false, reports_all_ = false;
};

}  // namespace
}  // namespace troupe::api

extern "C" {

troupe::actor_port* PMPIX_Troupe_open_port(const char* version) {
  using namespace troupe::api;
  if (std::string_view(version) != TROUPE_VERSION) return nullptr;
  the_lock.enable();
  const troupe::rank_guard guard(the_lock);
  return new rank_port(this_rank());
}

[[gnu::visibility("default"), gnu::weak, gnu::alias("PMPIX_Troupe_open_port")]] troupe::actor_port*
MPIX_Troupe_open_port(const char* version);
}
