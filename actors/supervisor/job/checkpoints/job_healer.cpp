#include "actors/supervisor/job/checkpoints/job_healer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/wire/dispatch.hpp"

namespace troupe::supervisor {
namespace {

/// Kills come from outside and are no sign of a bug, but a job that gets nowhere must still end.
constexpr std::int64_t most_rollbacks_without_progress = 30;

/// 0 if the process chose its own end.
int signal_that_ended(const protocol::ended& news) {
  if (news.status && !news.is_wrapped) return news.status->signal;
  return news.reached == protocol::progress::finalized && news.status && news.status->signal == 0
             ? 0
             : news.notice(true).signal;
}

bool reaches_beyond_the_job(const protocol::dynamic_request& request) {
  if (std::holds_alternative<protocol::inquiry>(request)) return true;
  const auto* entry = std::get_if<protocol::dpm_enter>(&request);
  return entry != nullptr && entry->plan &&
         (std::holds_alternative<protocol::accept_action>(entry->plan->wanted) ||
          std::holds_alternative<protocol::connect_action>(entry->plan->wanted));
}

}  // namespace

job_healer::job_healer(healing_state state) : state_(std::move(state)) {
  if (!state_.request.takes_checkpoints) off_ = {"the job was started without --heal", false};
}

bool job_healer::needs_network() const {
  const auto& originals = state_.latest.originals;
  return std::ranges::any_of(originals, [&](process_id id) { return node_of(id) != node_of(originals[0]); });
}

bool job_healer::take_over_death(const protocol::ended& news) {
  if (state_.heals_body) return body_.take_over_death(news);
  const int signal = signal_that_ended(news);
  if (signal == 0) return false;
  const bool is_crash = signal != SIGKILL && signal != SIGTERM;
  if (!off_ && is_crash && ++state_.crashes >= state_.request.crash_limit)
    turn_off(
        {fmt::format("it has crashed {} times in the same stretch (--crash-limit)", state_.crashes), true});
  if (!off_ && ++state_.rollbacks > most_rollbacks_without_progress)
    turn_off({fmt::format("it has gone back {} times without reaching a checkpoint",
                          most_rollbacks_without_progress),
              true});
  if (off_) {
    if (std::exchange(off_->is_told_at_a_death, false))
      state_.out.tell_user("the job cannot be healed: " + off_->cause);
    return false;
  }
  checkpoints_.pause();
  rollbacks_.begin();
  return true;
}

void job_healer::take_checkpoint(std::optional<std::int32_t> stops,
                                 checkpoint_coordinator::requester answer) {
  if (stops && state_.request.takes_checkpoints && !state_.has_directory)
    return answer("without --checkpoint-dir, a job that stops cannot resume");
  if (off_) return answer(off_->cause);
  checkpoints_.take_now(stops, std::move(answer));
}

void job_healer::turn_off(off_state why) {
  if (off_) return void(off_->is_told_at_a_death &= why.is_told_at_a_death);
  checkpoints_.pause();
  checkpoints_.refuse_requests(why.cause);
  off_ = std::move(why);
}

void job_healer::log(protocol::host_index host) {
  const auto answer = [this, host] {
    unlogged_.erase(host);
    state_.send(host, protocol::changes_logged{});
  };
  if (unlogged_.at(host).records.empty() || (off_ && !state_.has_directory)) return answer();
  state_.storage.log(state_.hosts[host].name, unlogged_.at(host), answer);
}

bool job_healer::has_images_on(protocol::host_index host) const {
  return (state_.heals_body || !off_) &&
         std::ranges::any_of(state_.holders, [&](const auto& image) { return image.second.contains(host); });
}

void job_healer::move_ranks(std::function<void(const std::string&)> on_refused) {
  if (state_.heals_body) {
    if (const std::string cause = body_.move_ranks(); !cause.empty()) on_refused(cause);
    return;
  }
  if (off_)
    return on_refused(state_.request.takes_checkpoints ? off_->cause
                                                       : "ranks move only under --heal or in troupe_heal");
  checkpoints_.take_for_move([this, on_refused = std::move(on_refused)](const std::string& refusal) {
    if (!refusal.empty()) return on_refused(refusal);
    if (rollbacks_.is_under_way() || state_.job.state().stopping()) return;
    checkpoints_.pause();
    rollbacks_.begin(true);
    state_.job.roll_back();
  });
}

void job_healer::take_over() {
  if (state_.job.state().stopping() || state_.job.over()) return;
  if (body_.stop_if_due()) return;
  if (!state_.heals_body && !off_ && state_.latest.attempt != 0) state_.storage.commit(state_.latest, [] {});
  for (const auto& [host, changes] : std::map(unlogged_)) log(host);
  // A spawn that was under way would fail, and the program is to see no failure.
  if (rollbacks_.is_under_way() || (!off_ && state_.out.is_spawning())) {
    if (state_.heals_body) body_.on_rollback();
    rollbacks_.begin(rollbacks_.is_moving());
    state_.job.roll_back();
    return rollbacks_.review(false);
  }
  if (state_.heals_body) return body_.take_over();
  if (!off_) checkpoints_.take_over();
  on_running();
}

void job_healer::on_running() {
  if (state_.heals_body) return body_.on_running();
  if (!off_) checkpoints_.start();
}

void job_healer::on_event(const event& news) {
  const auto* loss = std::get_if<events::host_lost>(&news);
  if (loss != nullptr) {
    for (auto& [image, hosts] : state_.holders) hosts.erase(loss->host);
  }
  const auto* start = std::get_if<events::world_started>(&news);
  if (start != nullptr) {
    saved_world& world = state_.worlds[state_.job.state().worlds_started() - 1];
    for (const protocol::program& each : start->programs) world.push_back({each.arguments, each.count});
  }
  if (const auto* end = std::get_if<events::world_ended>(&news)) state_.worlds.erase(end->world);
  if (state_.heals_body) body_.on_event(news);
  if (loss != nullptr && !off_) checkpoints_.take_soon();
  if (loss != nullptr || start != nullptr || std::holds_alternative<events::ended>(news))
    checkpoints_.interrupt();
  // Later, since the job supervisor is in the middle of that event.
  if (loss != nullptr || std::holds_alternative<events::world_ended>(news))
    state_.out.after({}, [this, has_lost_host = loss != nullptr] { rollbacks_.review(has_lost_host); });

  const auto* abort = std::get_if<events::aborted>(&news);
  if ((abort != nullptr && abort->ends_first_world) || std::holds_alternative<events::failed>(news) ||
      std::holds_alternative<events::stopped>(news)) {
    turn_off({"the job is ending", false});
  }
}

void job_healer::receive(protocol::host_index host, protocol::checkpoint_report report) {
  using namespace protocol;
  std::visit(handlers{[&](files_changing& changes) {
                        unlogged_[host] = std::move(changes);
                        log(host);
                      },
                      [&](const one_of<ranks_held, ranks_drained, ranks_captured> auto& news) {
                        if (checkpoints_.is_taking(news.attempt)) checkpoints_.receive(host, news);
                      },
                      [&](const ranks_restored& news) {
                        if (rollbacks_.is_at(news.attempt)) rollbacks_.receive(host, news);
                      },
                      [&](const one_of<images_stored, step_failed> auto& news) {
                        if (checkpoints_.is_taking(news.attempt)) return checkpoints_.receive(host, news);
                        if (rollbacks_.is_at(news.attempt)) rollbacks_.receive(host, news);
                      },
                      [&](step_done news) {
                        if (rollbacks_.is_at(news.attempt)) rollbacks_.on_answer(host);
                      }},
             report);
}

void job_healer::receive(process_id /*sender*/, protocol::handles_failures /*news*/) {
  if (off_ && !off_->is_told_at_a_death) return;
  turn_off({"the program handles failures itself", false});
  // Its own checkpoints are among the files that a later run would put back.
  state_.storage.drop_all();
  state_.out.tell_user("the program handles failures itself, so --heal takes no checkpoints");
}

void job_healer::receive(process_id sender, const protocol::body_report& report) {
  const auto* entry = std::get_if<protocol::heals>(&report);
  if (!state_.heals_body && entry != nullptr) body_.start(*entry);
  if (!state_.heals_body) return;
  if (outside_contact_) body_.note_obstacle(*outside_contact_);
  body_.receive(sender, report);
}

void job_healer::receive(process_id sender, const protocol::dynamic_request& request) {
  if (outside_contact_ || !reaches_beyond_the_job(request)) return;
  outside_contact_ = state_.job.name_of(sender) + " has used a port or a published name";
  if (off_) return;
  turn_off({*outside_contact_ + ", and other jobs cannot go back with it", true});
  state_.out.tell_user("no more checkpoints are taken: " + *outside_contact_);
}

}  // namespace troupe::supervisor
