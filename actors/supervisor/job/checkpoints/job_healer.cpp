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

bool job_healer::needs_network() const {
  const auto& originals = state_.latest.originals;
  return std::ranges::any_of(originals, [&](process_id id) { return node_of(id) != node_of(originals[0]); });
}

bool job_healer::take_over_death(const protocol::ended& news) {
  const int signal = signal_that_ended(news);
  if (signal == 0 || is_failure_left_to_program_) return false;
  const bool is_crash = signal != SIGKILL && signal != SIGTERM;
  if (!off_because_ && is_crash && ++state_.crashes >= state_.request.crash_limit)
    turn_off(fmt::format("it has crashed {} times in the same stretch (--crash-limit)", state_.crashes));
  if (!off_because_ && ++state_.rollbacks > most_rollbacks_without_progress)
    turn_off(fmt::format("it has gone back {} times without reaching a checkpoint",
                         most_rollbacks_without_progress));
  if (off_because_) {
    state_.out.tell_user("the job cannot be healed: " + *off_because_);
    is_failure_left_to_program_ = true;
    return false;
  }
  checkpoints_.pause();
  rollbacks_.begin();
  return true;
}

void job_healer::take_checkpoint(std::optional<std::int32_t> stops,
                                 checkpoint_coordinator::requester answer) {
  if (stops && !state_.has_directory)
    return answer("without --checkpoint-dir, a job that stops cannot resume");
  if (off_because_) return answer(*off_because_);
  checkpoints_.take_now(stops, std::move(answer));
}

void job_healer::turn_off(std::string cause) {
  if (off_because_) return;
  checkpoints_.pause();
  checkpoints_.refuse_requests(cause);
  off_because_ = std::move(cause);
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
  if (loss != nullptr) checkpoints_.take_soon();
  if (loss != nullptr || start != nullptr || std::holds_alternative<events::ended>(news))
    checkpoints_.interrupt();
  // Later, since the job supervisor is in the middle of that event.
  if (loss != nullptr || std::holds_alternative<events::world_ended>(news))
    state_.out.after({}, [this, has_lost_host = loss != nullptr] { rollbacks_.review(has_lost_host); });

  const auto* abort = std::get_if<events::aborted>(&news);
  if ((abort != nullptr && abort->ends_first_world) || std::holds_alternative<events::failed>(news) ||
      std::holds_alternative<events::stopped>(news)) {
    is_failure_left_to_program_ = true;
    turn_off("the job is ending");
  }
}

void job_healer::receive(protocol::host_index host, protocol::checkpoint_report report) {
  using namespace protocol;
  std::visit(handlers{[&](files_changing& changes) {
                        const auto answer = [this, host] { state_.send(host, changes_logged{}); };
                        if (off_because_ && !state_.has_directory) return answer();
                        state_.storage.log(state_.hosts[host].name, std::move(changes), answer);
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
  if (std::exchange(is_failure_left_to_program_, true)) return;
  turn_off("the program handles failures itself");
  // Its own checkpoints are among the files that a later run would put back.
  state_.storage.drop_all();
  state_.out.tell_user("the program handles failures itself, so --heal takes no checkpoints");
}

void job_healer::receive(process_id sender, const protocol::dynamic_request& request) {
  if (off_because_ || !reaches_beyond_the_job(request)) return;
  const std::string cause = state_.job.name_of(sender) + " has used a port or a published name";
  turn_off(cause + ", and other jobs cannot go back with it");
  state_.out.tell_user("no more checkpoints are taken: " + cause);
}

}  // namespace troupe::supervisor
