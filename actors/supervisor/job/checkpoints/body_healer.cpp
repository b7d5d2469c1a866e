#include "actors/supervisor/job/checkpoints/body_healer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "images/threads/thread_registration.hpp"
#include "inspection/diagnose/wording.hpp"

namespace troupe::supervisor {
namespace {

/// A kill from outside says little about the next try, though one for lack of memory does recur.
constexpr int kills_per_crash = 20;
/// The ranks need the processors first, to fetch their kept memory.
constexpr std::chrono::milliseconds delay_of_spares{20};

/// Whether a process ended by its own fault. `signal` is 0 if it exited.
bool is_crash(int signal) {
  return signal != SIGKILL && signal != SIGTERM && signal != SIGINT && signal != SIGHUP;
}

}  // namespace

void body_healer::start(protocol::heals rules) {
  rules_ = std::move(rules);
  state_.heals_body = true;
  state_.has_directory = false;
  state_.copies = rules_.copies;
  state_.latest = {};
  state_.holders.clear();
  state_.out.keep_more_input();
  state_.job.broadcast(protocol::checkpoint_order{protocol::hold_images_locally{}});
}

void body_healer::receive(process_id sender, const protocol::body_report& report) {
  std::visit([&](const auto& held) { on(sender, held); }, report);
}

// -- Entering -----------------------------------------------------------------------------------------------

void body_healer::on(process_id sender, const protocol::heals& news) {
  if (!news.obstacle.empty()) note_obstacle(fmt::format("{} {}", state_.job.name_of(sender), news.obstacle));
  entered_.insert(sender);
  if (!std::exchange(has_reviewed_ends_, true)) review_earlier_ends();
  if (entered_.size() == members().size()) take_images();
}

void body_healer::review_earlier_ends() {
  const job_state& job = state_.job.state();
  if (job.stopping()) return;
  if (std::ranges::any_of(members(), [&](process_id id) { return job.has_failed(id); })) {
    begin_rollback("");
    return state_.job.roll_back();
  }
  const auto absent = std::ranges::find_if(members(), [&](process_id id) { return !job.is_working(id); });
  if (absent != members().end()) on_finalizing(*absent);
}

void body_healer::note_obstacle(const std::string& cause) {
  if (obstacle_.empty()) obstacle_ = cause;
}

void body_healer::take_images() {
  if (!images::is_supported_here) note_obstacle("images need an x86-64 processor");
  if (state_.job.state().worlds().size() > 1) note_obstacle("a spawned world is running");
  if (!refusal_.empty() || !state_.job.may_outlive_a_death()) return start_body();
  const auto go_on = [this](const std::string& obstacle) {
    checkpoints_.pause();
    // The same obstacle comes back on each entry.
    if (!obstacle.empty()) do_without_images(std::exchange(has_told_of_obstacle_, true) ? "" : obstacle);
    start_body();
  };
  if (!obstacle_.empty()) return go_on(obstacle_);
  checkpoints_.take_only_one(
      [this, go_on, rollbacks = state_.job.state().rollbacks()](const std::string& obstacle) {
        if (rollbacks == state_.job.state().rollbacks() && stage_ == stage::entering) go_on(obstacle);
      });
}

void body_healer::do_without_images(const std::string& cause) {
  rollbacks_.drop_spares();
  state_.latest = {.number = state_.latest.number};
  state_.holders.clear();
  if (!cause.empty())
    state_.out.tell_user("to heal, the ranks must run the program again from its start, because " + cause);
}

void body_healer::start_body() {
  stage_ = refusal_.empty() ? stage::running : stage::over;
  if (!refusal_.empty()) state_.job.note_lost_work();
  state_.job.tell(members(), protocol::body_may_run{
                                 static_cast<std::uint64_t>(members()[0]), state_.latest.number, count_,
                                 state_.job.state().rollbacks() > 0, has_run_main_again_, refusal_});
  state_.out.after({}, [this] { state_.out.review_drains(); });
  start_spares_soon();
}

void body_healer::start_spares_soon() {
  if (!rules_.has_spares) return;
  state_.out.after(delay_of_spares, [this] {
    if (stage_ == stage::running && !state_.job.state().stopping() && !is_any_host_draining())
      rollbacks_.start_spares();
  });
}

std::string body_healer::move_ranks() {
  if (stage_ == stage::over) return "the body of troupe_heal has ended";
  rollbacks_.drop_spares();
  // Ranks that are not running yet are asked when they are.
  if (stage_ == stage::running) state_.job.tell(members(), protocol::move_wanted{});
  return "";
}

void body_healer::take_over() {
  if (!state_.job.state().worlds().contains(0)) return;
  if (stage_ == stage::running) return start_spares_soon();
  if (stage_ == stage::over) {
    for (const process_id id : left_) {
      if (!state_.job.state().is_working(id)) on_finalizing(id);
    }
    return;
  }
  checkpoints_.take_over();
  review_earlier_ends();
  if (entered_.size() == members().size()) take_images();
}

// -- Failures -----------------------------------------------------------------------------------------------

void body_healer::on(process_id /*sender*/, protocol::checkpoint_taken news) {
  using enum protocol::checkpoint_taken::progress;
  if (news.number > state_.latest.number) state_.left_at = std::chrono::steady_clock::now();
  state_.latest.number =
      static_cast<std::uint32_t>(std::max<std::uint64_t>(state_.latest.number, news.number));
  if (news.made == none) return;
  count_ = {.failures = news.made == doubtful ? count_.failures : 0};
  if (news.made == sure) last_crash_.clear();
}

bool body_healer::take_over_death(const protocol::ended& news) {
  const process_record& record = state_.job.state().process(news.process);
  if (stage_ == stage::over || record.world != 0 || !state_.job.may_outlive_a_death()) return false;
  const int signal = news.notice(true).signal;
  // It has printed why.
  if (rollbacks_.is_restoring() && signal == 0) {
    do_without_images(state_.job.name_of(news.process) + " cannot be restored");
    return begin_rollback("");
  }
  const std::string crash = fmt::format("{} {}", state_.job.name_of(news.process), cause_of(news));
  return begin_rollback(is_crash(signal) ? crash : "");
}

void body_healer::on(process_id sender, protocol::go_back order) {
  // A rollback would forget why the job is ending.
  const job_state& job = state_.job.state();
  if (job.stopping() ||
      std::ranges::any_of(members(), [&](process_id id) { return job.process(id).abort_status.has_value(); }))
    return;
  if (order.is_to_move && stage_ == stage::running) {
    on_rollback();
    rollbacks_.begin(true);
    return state_.job.roll_back();
  }
  if (stage_ != stage::running)
    return stop_job(state_.job.name_of(sender) + " has revoked a body that no longer heals");
  state_.out.tell_user(state_.job.name_of(sender) + " has revoked the communicator of the body");
  if (begin_rollback("")) return state_.job.roll_back();
  stop_job("");
}

bool body_healer::begin_rollback(const std::string& crash) {
  ++count_.failures;
  if (!crash.empty()) {
    ++count_.crashes;
    last_crash_ = ": " + crash;
  }
  const bool had_refused = !refusal_.empty();
  if (!had_refused &&
      (count_.crashes >= rules_.crash_limit || count_.failures > kills_per_crash * rules_.crash_limit)) {
    refusal_ = fmt::format("the {} has failed {} times in a row without progress{} (--crash-limit {})",
                           stage_ == stage::running ? "body" : "program", count_.failures, last_crash_,
                           rules_.crash_limit);
  }
  // One more rollback lets troupe_heal return the error, unless the ranks do not come that far.
  if (!refusal_.empty() && (had_refused || stage_ == stage::entering)) {
    state_.out.tell_user("the job cannot be healed: " + refusal_);
    return false;
  }
  on_rollback();
  rollbacks_.begin();
  return true;
}

void body_healer::on_rollback() {
  stage_ = stage::entering;
  entered_.clear();
  left_.clear();
  obstacle_.clear();
  checkpoints_.pause();
}

void body_healer::on_planning() {
  if (const auto size = rules_.may_shrink ? rollbacks_.shrink() : std::nullopt) {
    do_without_images(fmt::format("the job goes on with {}",
                                  inspection::counted(static_cast<std::int64_t>(*size), "rank")));
  } else if (std::ranges::any_of(state_.holders, [](const auto& image) { return image.second.empty(); })) {
    do_without_images("all copies of an image are lost (see --checkpoint-copies)");
  }
  has_run_main_again_ |= state_.latest.attempt == 0;
}

void body_healer::on_running() {
  if (state_.latest.attempt == 0) return;
  has_run_main_again_ = false;
  entered_ = {members().begin(), members().end()};
  start_body();
}

// -- Leaving ------------------------------------------------------------------------------------------------

void body_healer::on(process_id sender, protocol::leaves_body news) {
  using enum protocol::leaves_body::ending;
  left_.insert(sender);
  if (news.how == work_lost) state_.job.note_lost_work();
  if (news.how != finished || left_.size() == members().size()) stop_healing();
}

void body_healer::stop_healing() {
  if (std::exchange(stage_, stage::over) == stage::over) return;
  state_.holders.clear();
  state_.out.after({}, [this] { state_.out.review_drains(); });
  rollbacks_.drop_spares();
  state_.job.tell(members(), protocol::body_is_over{});
  state_.job.broadcast(protocol::checkpoint_order{protocol::keep_images{0, state_.latest_attempt}});
}

void body_healer::on_finalizing(process_id rank) {
  const std::string name = state_.job.name_of(rank);
  if (stage_ == stage::entering) return stop_job(name + " has called MPI_Finalize, and not troupe_heal");
  stop_healing();
  if (!left_.contains(rank) || left_.size() == members().size()) return;
  // The others may be waiting for it on a communicator that was there before the body.
  state_.out.after(state_.job.failure_timeout(), [this, name, size = members().size()] {
    if (left_.size() < size && !state_.job.over())
      stop_job(name + " has given up the body, and other ranks have not left it");
  });
}

void body_healer::on_event(const event& news) {
  const job_state& job = state_.job.state();
  if (std::holds_alternative<events::host_lost>(news)) rollbacks_.drop_spares();
  const auto* finalizer = std::get_if<events::finalizing>(&news);
  if (finalizer != nullptr && job.process(finalizer->process).world == 0) on_finalizing(finalizer->process);
  // A death that is not healed, such as an abort. The others would wait for that rank.
  const auto* death = std::get_if<events::failed>(&news);
  if (death != nullptr && stage_ != stage::over && job.process(death->process).world == 0) stop_soon({});
}

void body_healer::stop_job(const std::string& reason) {
  state_.job.note_lost_work();
  stop_soon({1, reason});
}

// Later, since the job supervisor may be in the middle of an event.
void body_healer::stop_soon(stop_order order) {
  if (!due_stop_) due_stop_ = std::move(order);
  state_.out.after({}, [this] { stop_if_due(); });
}

bool body_healer::stop_if_due() {
  if (due_stop_) state_.job.stop(due_stop_->status, due_stop_->reason);
  return due_stop_.has_value();
}

}  // namespace troupe::supervisor
