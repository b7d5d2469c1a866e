#include "actors/supervisor/job/checkpoints/checkpoint_coordinator.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::supervisor {
namespace {

using namespace std::chrono_literals;

/// By default a checkpoint takes this part of the time, from its start until it is whole.
constexpr double share_for_checkpoints = 0.02;
constexpr std::chrono::milliseconds least_default_interval = 2s;
/// A transient obstacle is tried again this soon, and this often before it counts as a lasting one.
constexpr std::chrono::milliseconds retry_delay = 50ms;
constexpr int most_transient_failures = 20;
/// The other ranks stand still meanwhile.
constexpr std::chrono::milliseconds longest_hold = 2s;

}  // namespace

void checkpoint_coordinator::start() {
  is_started_ = true;
  // A job that has lost a host may have only one copy of some images.
  const bool is_short_of_copies = std::ranges::any_of(state_.holders, [&](const auto& image) {
    return image.second.size() < std::min(state_.copies + 1, state_.lasting_hosts().size());
  });
  schedule(requests_.empty() && !is_short_of_copies ? interval() : 0ms);
}

void checkpoint_coordinator::pause() {
  is_started_ = false;
  abandon();
}

void checkpoint_coordinator::interrupt() {
  if (!run_) return;
  abandon();
  schedule(retry_delay);
}

void checkpoint_coordinator::take_now(std::optional<std::int32_t> stops, requester answer) {
  requests_.push_back({stops, std::move(answer)});
  transient_failures_ = 0;
  schedule(0ms);
}

void checkpoint_coordinator::take_for_move(requester answer) {
  take_now(std::nullopt, std::move(answer));
  requests_.back().is_for_move = true;
}

void checkpoint_coordinator::take_over() {
  // One that was taken for a move or a stop has kept the ranks stopped, so its epoch has not begun.
  const bool starts_epoch = !state_.heals_body && state_.latest.attempt > state_.job.origin().epoch;
  if (starts_epoch) state_.job.origin().epoch = state_.latest.attempt;
  state_.job.broadcast(protocol::checkpoint_order{
      protocol::resume_ranks{starts_epoch ? state_.latest.attempt : state_.latest_attempt, starts_epoch}});
  state_.job.broadcast(
      protocol::checkpoint_order{protocol::keep_images{state_.latest.attempt, state_.latest_attempt}});
  state_.storage.drop_abandoned(state_.latest_attempt);
}

void checkpoint_coordinator::take_only_one(requester answer) {
  is_started_ = true;
  requests_.clear();
  take_now(std::nullopt, std::move(answer));
}

void checkpoint_coordinator::refuse_requests(const std::string& cause) {
  for (const request& each : std::exchange(requests_, {})) each.answer(cause);
}

std::chrono::milliseconds checkpoint_coordinator::interval() const {
  return state_.request.interval.value_or(std::max(
      least_default_interval, std::chrono::ceil<std::chrono::milliseconds>(cost_ / share_for_checkpoints)));
}

void checkpoint_coordinator::schedule(std::chrono::milliseconds delay) {
  state_.out.after(delay, [this, timer = ++latest_timer_] {
    if (timer == latest_timer_ && is_started_ && !run_ && !state_.job.state().stopping()) begin();
  });
}

std::optional<std::string> checkpoint_coordinator::why_not_now() const {
  const job_state& job = state_.job.state();
  for (const auto& [index, world] : job.worlds()) {
    // Some of its ranks may have been released from MPI_Finalize, and others not.
    if (world.working == 0) return fmt::format("world {} is ending", index + 1);
    for (const process_id id : world.members) {
      if (!job.is_running(id)) return state_.job.name_of(id) + " has ended";
      if (!job.process(id).attached) return state_.job.name_of(id) + " has not called MPI_Init";
    }
  }
  return std::nullopt;
}

void checkpoint_coordinator::begin() {
  const job_state& job = state_.job.state();
  if (!job.worlds().contains(0) || job.worlds().at(0).working == 0)
    return refuse_requests("all ranks have entered MPI_Finalize");
  // A rollback would forget that.
  if (state_.job.exit_status() != 0) return put_off("a process has exited with an error", false);
  if (const auto cause = why_not_now()) {
    // Ranks that use sessions may end one by one.
    if (std::ranges::any_of(job.worlds().at(0).members, [&](process_id id) { return !job.is_running(id); }))
      return put_off(*cause, true);
    // That is how every job starts, so it is no news.
    if (!requests_.empty() && ++transient_failures_ >= most_transient_failures) refuse_requests(*cause);
    return schedule(requests_.empty() ? std::min(retry_delay, interval()) : retry_delay);
  }
  run& started = run_.emplace(run{++state_.latest_attempt, std::chrono::steady_clock::now()});
  for (const process_id id : job.running()) started.hosts.insert(host_of(id));
  started.awaited = started.hosts;
  started.requests = std::exchange(requests_, {});
  started.reports_due = started.hosts.size();
  for (const auto host : started.hosts) state_.send(host, protocol::hold_ranks{started.attempt});
  state_.out.after(longest_hold, [this, attempt = started.attempt] {
    if (!is_taking(attempt) || run_->is_held) return;
    put_off(fmt::format("a rank on {} does not answer, or is in an MPI call that cannot pause",
                        state_.hosts[*run_->awaited.begin()].name),
            false);
  });
}

void checkpoint_coordinator::receive(protocol::host_index host, const protocol::ranks_held& news) {
  for (const auto& [receiver, bytes] : news.sent) run_->traffic[host_of(receiver)][receiver] += bytes;
  if (run_->awaited.erase(host); !run_->awaited.empty()) return;
  // Asked again now that the ranks can change nothing.
  if (why_not_now()) return interrupt();
  if (state_.out.is_spawning()) return put_off("a rank is in MPI_Comm_spawn", true);
  run_->is_held = true;
  run_->awaited = run_->hosts;
  for (const auto each : run_->hosts) {
    const auto& expected = run_->traffic[each];
    state_.send(each, protocol::drain_ranks{run_->attempt, {expected.begin(), expected.end()}});
  }
}

void checkpoint_coordinator::receive(protocol::host_index host, const protocol::ranks_drained& /*news*/) {
  if (run_->awaited.erase(host); !run_->awaited.empty()) return;
  run_->awaited = run_->hosts;
  for (const auto each : run_->hosts) state_.send(each, protocol::capture_ranks{run_->attempt});
}

std::optional<std::int32_t> checkpoint_coordinator::stop_status() const {
  for (const request& each : run_->requests) {
    if (each.stops) return each.stops;
  }
  return std::nullopt;
}

bool checkpoint_coordinator::keeps_ranks_stopped() const {
  return stop_status() || std::ranges::any_of(run_->requests, &request::is_for_move);
}

void checkpoint_coordinator::receive(protocol::host_index host, const protocol::ranks_captured& news) {
  if (host == state_.job.input_host()) run_->input_read = state_.input_before + news.input_read;
  if (run_->awaited.erase(host); !run_->awaited.empty()) return;
  run_->cut = std::chrono::steady_clock::now();
  if (keeps_ranks_stopped()) return;
  run_->has_resumed = true;
  state_.job.origin().epoch = run_->attempt;
  for (const auto each : run_->hosts) state_.send(each, protocol::resume_ranks{run_->attempt, true});
}

void checkpoint_coordinator::receive(protocol::host_index host, const protocol::images_stored& news) {
  const bool is_copy = run_->holders.contains(news.originals.at(0));
  for (const process_id original : news.originals) run_->holders[original].insert(host);
  run_->bytes += news.bytes;
  if (!is_copy && !state_.has_directory) {
    std::set<protocol::host_index> live = state_.lasting_hosts();
    live.insert(host);
    auto holder = live.find(host);
    for (std::size_t copy = 0; copy < std::min(state_.copies, live.size() - 1); ++copy, ++run_->reports_due) {
      if (++holder == live.end()) holder = live.begin();
      state_.send(host, protocol::copy_images{run_->attempt, run_->attempt, *holder, news.originals});
    }
  }
  if (--run_->reports_due == 0) commit();
}

void checkpoint_coordinator::receive(protocol::host_index host, const protocol::step_failed& news) {
  const bool is_of_rank = news.process && state_.job.state().is_running(*news.process);
  put_off(is_of_rank ? fmt::format("{} {}", state_.job.name_of(*news.process), news.cause)
                     : fmt::format("on {}: {}", state_.hosts[host].name, news.cause),
          news.is_transient);
}

void checkpoint_coordinator::put_off(const std::string& cause, bool is_transient) {
  // So that tries which fail take no more of the time than checkpoints may.
  if (run_) cost_ = std::max<decltype(cost_)>(cost_, std::chrono::steady_clock::now() - run_->began);
  abandon();
  if (is_transient && ++transient_failures_ < most_transient_failures)
    return schedule(std::min(retry_delay, interval()));
  transient_failures_ = 0;
  if (!state_.heals_body) schedule(interval());
  // A rank that has just died makes its checkpoint fail too, and then there is nothing to tell.
  state_.out.after(retry_delay, [this, cause, rollbacks = state_.job.state().rollbacks()] {
    if (rollbacks != state_.job.state().rollbacks() || state_.job.state().stopping() || state_.job.over())
      return;
    if (is_started_ && !state_.heals_body && obstacles_told_.insert(cause).second) {
      state_.out.tell_user("the checkpoint is put off: " + cause);
      state_.out.add_to_journal(inspection::entry_kind::checkpoint_put_off{cause});
    }
    refuse_requests(cause);
  });
}

void checkpoint_coordinator::abandon() {
  if (!run_) return;
  if (!run_->has_resumed) {
    for (const auto host : run_->hosts) state_.send(host, protocol::resume_ranks{run_->attempt, false});
  }
  std::ranges::move(run_->requests, std::back_inserter(requests_));
  run_.reset();
  state_.storage.drop_abandoned(state_.latest_attempt);
  state_.job.broadcast(
      protocol::checkpoint_order{protocol::keep_images{state_.latest.attempt, state_.latest_attempt}});
}

checkpoint_record checkpoint_coordinator::describe(const run& done) const {
  checkpoint_record whole{done.attempt,
                          state_.latest.number + (state_.heals_body ? 0 : 1),
                          {},
                          state_.job.state().running(),
                          done.input_read,
                          state_.latest.last_serial};
  for (const auto& [index, world] : state_.worlds) whole.worlds.push_back(world);
  for (process_id& id : whole.originals) id = state_.job.origin().original_of(id);
  for (const host_record& host : state_.job.state().hosts())
    whole.last_serial = std::max(whole.last_serial, host.last_serial);
  return whole;
}

void checkpoint_coordinator::commit() {
  const auto stops = stop_status();
  const bool pauses = keeps_ranks_stopped();
  run done = *std::exchange(run_, std::nullopt);
  state_.latest = describe(done);
  state_.holders = state_.has_directory ? decltype(done.holders)() : std::move(done.holders);
  state_.left_at = done.cut;
  state_.crashes = state_.rollbacks = transient_failures_ = 0;
  obstacles_told_.clear();
  state_.job.broadcast(protocol::checkpoint_order{protocol::keep_images{done.attempt, done.attempt}});
  if (state_.heals_body) return done.requests.at(0).answer("");
  state_.out.forget_input(done.input_read);

  cost_ = std::chrono::steady_clock::now() - done.began;
  const inspection::entry_kind::checkpointed entry{
      state_.latest.number, done.bytes, std::chrono::duration<double>(done.cut - done.began).count(),
      cost_.count()};
  state_.storage.commit(state_.latest, [this, entry, served = std::move(done.requests), stops] {
    state_.out.add_to_journal(entry);
    for (const request& each : served) each.answer("");
    if (stops) {
      state_.job.stop(stops, fmt::format("the job stops at checkpoint {}, and the same command resumes it",
                                         entry.checkpoint));
    }
  });
  if (pauses) return pause();
  schedule(requests_.empty() ? interval() : 0ms);
}

}  // namespace troupe::supervisor
