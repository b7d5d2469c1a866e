#include "tests/simulation/programs/imaged_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "os/text.hpp"

namespace troupe::simulation {
namespace {

job_plan plan_for_images(random_source& random) {
  job_plan plan{std::vector<int>(random.between(1, 5)), {.failure_timeout_ms = 100}};
  for (int& ranks : plan.ranks_on_hosts) ranks = random.between(1, 3);
  plan.has_login_host = true;
  plan.settings.fan_out = random.between(2, 5);
  return plan;
}

}  // namespace

class imaged_job::rank final : public process {
public:
  rank(imaged_job& job, host& parent, process_id id) : process(parent, id), job_(job) {}

  void go_on() {
    if (std::exchange(is_stopped, false)) after(job_.some_time(), [this] { work(); });
  }

  process_id original{};
  std::string file;
  std::uint64_t done = 0;
  bool is_stopped = true, is_restored = false;

private:
  void on_welcome(protocol::welcome /*welcome*/) override {
    if (!is_restored) return go_on();
    host_state& host = job_.hosts_[parent.place];
    is_restored = false;
    if (std::ranges::none_of(host.ranks, &rank::is_restored))
      parent.report(protocol::ranks_restored{host.attempt, static_cast<std::uint32_t>(host.ranks.size())});
  }
  void on_mail(protocol::to_rank mail) override {
    if (!std::holds_alternative<protocol::released>(mail)) {
      if (const auto* notice = std::get_if<protocol::down>(&mail); notice != nullptr && notice->failed)
        job_.problem_ = name + " has been told of a failure";
      return;
    }
    reached = protocol::progress::finalized;
    exit({});
  }

  /// As under seccomp, a change that waits for the log is not made if the rank is stopped or dies meanwhile.
  void work() {
    if (is_stopped || is_waiting_) return;
    if (done == steps) {
      if (!std::exchange(is_finalizing_, true)) tell(protocol::finalizing{});
      return;
    }
    host_state& host = job_.hosts_[parent.place];
    if (logged_epoch_ != host.epoch) {
      is_waiting_ = true;
      parent.report(protocol::files_changing{
          host.epoch, {{file, "", protocol::old::regular_file{job_.file_sizes_[file]}}}});
      host.unlogged.emplace_back([this, epoch = host.epoch] {
        logged_epoch_ = epoch;
        is_waiting_ = false;
        after({}, [this] { work(); });
      });
      return;
    }
    if (job_.file_sizes_[file]++ != done++)
      job_.problem_ = fmt::format("{} does not fit step {}", file, done);
    after(job_.some_time(), [this] { work(); });
  }

  imaged_job& job_;
  std::optional<protocol::attempt_number> logged_epoch_;
  bool is_waiting_ = false, is_finalizing_ = false;
};

imaged_job::imaged_job(std::uint64_t seed)
    : time_(seed),
      all_(time_, plan_for_images(time_.random),
           {.make_process =
                [this](host& parent, process_id id, const protocol::program&) {
                  return std::make_unique<rank>(*this, parent, id);
                },
            .on_launch = [this](host& node, const protocol::launch& order) { on_launch(node, order); },
            .on_checkpoint_order =
                [this](host& node, const protocol::checkpoint_order& order) {
                  std::visit([&](const auto& held) { on(node, held); }, order);
                },
            .healer = &healer_}),
      request_{true, std::chrono::milliseconds(time_.random.between(1, 20)),
               static_cast<std::size_t>(time_.random.between(1, 2))},
      healer_({request_, false, all_.job.core().job(), all_.job.core().hosts(), *this, effects_}) {}

std::string imaged_job::run() {
  for (int fault = time_.random.between(1, 6); fault > 0; --fault)
    time_.at(time_.now() + 15ms + time_.random.up_to(duration(150ms)), [this] { strike(); });
  for (const instant limit = time_.now() + 60s; !all_.job.has_finished() && problem_.empty();) {
    if (!time_.step(limit)) return "it hangs after: " + os::join(all_.job.lines, "; ");
  }
  if (!problem_.empty()) return problem_;
  if (all_.job.core().job().exit_status() != 0) {
    const bool may_fail = hosts_lost_ > std::min(request_.copies, all_.hosts.size() - 1);
    return may_fail ? "" : "it has failed: " + os::join(all_.job.lines, "; ");
  }
  for (const auto& [file, size] : file_sizes_) {
    if (size != steps) return fmt::format("{} has {} bytes in the end", file, size);
  }
  return file_sizes_.empty() ? "no rank has run" : "";
}

void imaged_job::strike() {
  if (hosts_.empty()) return;
  faults_in_checkpoints += static_cast<int>(is_in_checkpoint_);
  faults_in_rollbacks += static_cast<int>(is_in_rollback_);
  host& node = all_.hosts[time_.random.between(0, static_cast<int>(all_.hosts.size()) - 1)];
  const std::vector<rank*>& ranks = hosts_[node.place].ranks;
  if (const int kind = time_.random.between(0, 5); kind < 2 && node.is_alive()) {
    ++hosts_lost_;
    kind == 0 ? node.lose_power() : node.end(std::nullopt);
  } else if (!ranks.empty()) {
    ranks[time_.random.between(0, static_cast<int>(ranks.size()) - 1)]->exit({.signal = SIGKILL});
  }
  is_in_rollback_ = true;
}

// -- The hosts ----------------------------------------------------------------------------------------------

void imaged_job::on_launch(host& node, const protocol::launch& order) {
  host_state& host = hosts_[node.place];
  host.epoch = host.attempt = order.origin.epoch;
  host.ranks.clear();
  for (std::size_t index = 0; index < order.processes.size(); ++index) {
    auto& child = static_cast<rank&>(*all_.processes.at(order.processes[index]));
    host.ranks.push_back(&child);
    child.file = fmt::format("file {}", order.ranks[index].rank);
    child.original = child.id;
    child.is_restored = order.origin.checkpoint != 0;
    if (child.is_restored) {
      child.original = order.origin.original_of(child.id);
      child.done = images_.read(node, order.origin, child.id);
    }
    child.after(some_time(), [&child] { child.attach(); });
  }
}

void imaged_job::on(host& node, protocol::hold_ranks order) {
  is_in_checkpoint_ = true;
  hosts_[node.place].attempt = order.attempt;
  for (rank* each : hosts_[node.place].ranks) each->is_stopped = true;
  node.after(some_time(), [&node, order] { node.report(protocol::ranks_held{order.attempt}); });
}

void imaged_job::on(host& node, const protocol::drain_ranks& order) {
  node.after(some_time(),
             [&node, attempt = order.attempt] { node.report(protocol::ranks_drained{attempt}); });
}

void imaged_job::on(host& node, protocol::capture_ranks order) {
  if (time_.random.between(0, 9) == 0)
    return node.report(
        protocol::step_failed{order.attempt, {}, "it has an obstacle", time_.random.between(0, 1) == 0});
  host_state& host = hosts_[node.place];
  protocol::images_stored stored{order.attempt};
  for (const rank* each : host.ranks) {
    if (!each->is_alive()) return;
    images_.add(node, order.attempt, each->original, each->done);
    stored.originals.push_back(each->original);
  }
  node.report(protocol::ranks_captured{order.attempt});
  node.after(some_time(), [&node, stored] { node.report(stored); });
}

void imaged_job::on(host& node, protocol::resume_ranks order) {
  host_state& host = hosts_[node.place];
  if (order.starts_epoch) host.epoch = order.attempt;
  for (rank* each : host.ranks) each->go_on();
}

void imaged_job::on(host& node, protocol::keep_images order) {
  is_in_checkpoint_ = false;
  images_.on(node, order);
}

void imaged_job::on(host& node, protocol::clear_host order) {
  hosts_[node.place].ranks.clear();
  node.after(some_time(), [&node, order] { node.report(protocol::step_done{order.attempt}); });
}

void imaged_job::on(host& node, const protocol::undo_changes& order) {
  for (const protocol::file_record& record : order.records)
    file_sizes_[record.path] = std::get<protocol::old::regular_file>(record.was).size;
  node.report(protocol::step_done{order.attempt});
}

void imaged_job::on(host& node, protocol::changes_logged /*news*/) {
  std::deque<action>& waiting = hosts_[node.place].unlogged;
  waiting.front()();
  waiting.pop_front();
}

// -- The job supervisor's storage ---------------------------------------------------------------------------

void imaged_job::log(std::string host, protocol::files_changing changes, action then) {
  if (changes.epoch >= first_epoch_)
    log_.insert({changes.epoch, {std::move(host), {}, std::move(changes.records)}});
  all_.job.actor::after({}, std::move(then));
}

void imaged_job::commit(supervisor::checkpoint_record whole, action then) {
  log_.erase(log_.begin(), log_.lower_bound(first_epoch_ = whole.attempt));
  all_.job.actor::after({}, std::move(then));
}

void imaged_job::next_undo_step(std::function<void(std::optional<supervisor::undo_step>)> then) {
  std::optional<supervisor::undo_step> next;
  if (!not_undone_.empty()) next = not_undone_.extract(std::prev(not_undone_.end())).mapped();
  all_.job.actor::after({}, [then = std::move(then), next = std::move(next)] { then(next); });
}

}  // namespace troupe::simulation
