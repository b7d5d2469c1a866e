#include "tests/simulation/programs/imaged_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "os/text.hpp"

namespace troupe::simulation {
namespace {

job_plan plan_for_images(random_source& random, job_kind kind) {
  job_plan plan{std::vector<int>(random.between(1, 5)), {.failure_timeout_ms = 100}};
  for (int& ranks : plan.ranks_on_hosts) ranks = random.between(1, 3);
  plan.has_login_host = true;
  plan.settings.fan_out = random.between(2, 5);
  return kind == job_kind::detached ? detach(plan, random) : plan;
}

}  // namespace

class imaged_job::rank final : public process {
public:
  rank(imaged_job& job, host& parent, process_id id) : process(parent, id), job_(job) {}

  void go_on() {
    if (reached != protocol::progress::never_used && std::exchange(is_held, false))
      after(job_.some_time(), [this] { work(); });
  }

  process_id original{};
  std::string file;
  std::uint64_t done = 0;
  bool is_held = true, is_restored = false;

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
    if (is_held || is_waiting_ || job_.checker_.is_lost(place)) return;
    if (done == steps) {
      if (!std::exchange(is_finalizing_, true)) tell(protocol::finalizing{});
      return;
    }
    host_state& host = job_.hosts_[parent.place];
    if (logged_epoch_ != host.epoch) {
      is_waiting_ = true;
      const protocol::files_changing change{
          host.epoch, {{file, "", protocol::old::regular_file{job_.file_sizes_[file]}}}};
      if (host.unlogged.empty()) parent.report(change);
      host.unlogged.emplace_back(change, [this, epoch = host.epoch] {
        logged_epoch_ = epoch;
        is_waiting_ = false;
        after({}, [this] { work(); });
      });
      return;
    }
    ++job_.steps_done_;
    if (job_.file_sizes_[file]++ != done++)
      job_.problem_ = fmt::format("{} does not fit step {}", file, done);
    after(job_.some_time(), [this] { work(); });
  }

  imaged_job& job_;
  std::optional<protocol::attempt_number> logged_epoch_;
  bool is_waiting_ = false, is_finalizing_ = false;
};

/// One job supervisor's way to the undo log.
class imaged_job::storage final : public supervisor::checkpoint_storage {
public:
  storage(imaged_job& job, launcher& root) : job_(job), root_(root) {}

private:
  void log(std::string host, protocol::files_changing changes, action then) override {
    if (changes.epoch >= job_.first_epoch_)
      job_.log_.insert({changes.epoch, {std::move(host), {}, std::move(changes.records)}});
    root_.actor::after({}, std::move(then));
  }
  void commit(supervisor::checkpoint_record whole, action then) override {
    root_.when_stored([this, attempt = whole.attempt, then = std::move(then)] {
      job_.first_epoch_ = std::max(job_.first_epoch_, attempt);
      job_.log_.erase(job_.log_.begin(), job_.log_.lower_bound(attempt));
      root_.actor::after({}, then);
    });
  }
  void drop_abandoned(protocol::attempt_number /*latest_attempt*/) override {}
  void drop_all() override { job_.log_.clear(); }
  void begin_undo() override { not_undone_ = job_.log_; }
  void next_undo_step(std::function<void(std::optional<supervisor::undo_step>)> then) override {
    std::optional<supervisor::undo_step> next;
    if (!not_undone_.empty()) next = not_undone_.extract(std::prev(not_undone_.end())).mapped();
    root_.actor::after({}, [then = std::move(then), next = std::move(next)] { then(next); });
  }

  imaged_job& job_;
  launcher& root_;
  std::multimap<protocol::attempt_number, supervisor::undo_step> not_undone_;
};

imaged_job::imaged_job(std::uint64_t seed, job_kind kind, const line_writer& trace)
    : time_(seed),
      all_(time_, plan_for_images(time_.random, kind),
           {.make_process =
                [this](host& parent, process_id id, const protocol::program&) {
                  return std::make_unique<rank>(*this, parent, id);
                },
            .on_launch = [this](host& node, const protocol::launch& order) { on_launch(node, order); },
            .on_checkpoint_order =
                [this](host& node, const protocol::checkpoint_order& order) {
                  if (!checker_.is_lost(node.place))
                    std::visit([&](const auto& held) { on(node, held); }, order);
                },
            .on_restored = [this] { is_in_rollback_ = false; },
            .make_storage = [this](launcher& root) { return std::make_shared<storage>(*this, root); },
            .has_healer = true}) {
  time_.trace = trace;
  all_.request.heal = {true, 1ms * time_.random.between(1, 20),
                       static_cast<std::size_t>(time_.random.between(1, 2))};
  if (kind != job_kind::detached) return;
  // Or the ranks would do nothing but wait for the log.
  *all_.request.heal.interval += std::chrono::ceil<std::chrono::milliseconds>(8 * all_.directory.latency);
  all_.owner.on_event = std::bind_front(&invariant_checker::on_event, &checker_);
  failover_faults_.emplace(all_, checker_);
}

std::string imaged_job::run() {
  failover_faults_ ? run_detached() : run_with_faults();
  if (!checker_.violation().empty()) return checker_.violation();
  return problem_.empty() && all_.has_finished() ? judge() : problem_;
}

void imaged_job::run_with_faults() {
  for (int fault = time_.random.between(1, 6); fault > 0; --fault)
    time_.at(time_.now() + 15ms + time_.random.up_to(duration(150ms)), [this] { strike(); });
  for (const instant limit = time_.now() + 60s; !all_.job.has_finished() && problem_.empty();) {
    if (!time_.step(limit)) problem_ = "it hangs after: " + os::join(all_.job.lines, "; ");
  }
}

void imaged_job::run_detached() {
  const duration time_to_end_in = 100 * all_.plan.settings.failure_timeout();
  while (problem_.empty() && checker_.violation().empty() &&
         time_.step(failover_faults_->calm_from() + time_to_end_in))
    failover_faults_->consider();
  if (!problem_.empty()) return;
  if (all_.job.is_alive()) checker_.object("job", "everything ends once faults stop (rule 1)");
  failover_faults_->close();
  checker_.close();
  hosts_lost_ = checker_.hosts_lost();
}

std::string imaged_job::judge() {
  const supervisor::job_membership& job = all_.root().core().job();
  if (job.exit_status() != 0) {
    const std::size_t bearable =
        all_.has_changed_hosts ? 0 : std::min(all_.request.heal.copies, all_.hosts.size() - 1);
    const bool may_fail = hosts_lost_ > bearable || (failover_faults_ && job.state().worlds_started() == 0);
    return may_fail ? "" : "it has failed: " + os::join(all_.root().lines, "; ");
  }
  for (const auto& [file, size] : file_sizes_) {
    if (size != steps) return fmt::format("{} has {} bytes in the end", file, size);
  }
  if (failover_faults_ && !failover_faults_->has_killed_ranks() && hosts_lost_ == 0 &&
      steps_done_ != steps * file_sizes_.size())
    return "a drain or a takeover has lost work";
  return file_sizes_.empty() ? "no rank has run" : "";
}

void imaged_job::add_to(tally& total) const {
  total.add(all_, checker_);
  total.faults += failover_faults_ ? failover_faults_->count() : 0;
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
  for (rank* each : hosts_[node.place].ranks) each->is_held = true;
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
  auto& waiting = hosts_[node.place].unlogged;
  waiting.front().second();
  waiting.pop_front();
  if (!waiting.empty()) node.report(waiting.front().first);
}

}  // namespace troupe::simulation
