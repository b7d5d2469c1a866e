#include "tests/simulation/trial/invariant_checker.hpp"

#include <fmt/core.h>

namespace troupe::simulation {

namespace events = supervisor::events;

invariant_checker::invariant_checker(cluster& all) : all_(all) {
  all.owner.on_broken_promise = [this](const actor& where, std::string_view promise) {
    object(where.name, promise);
  };
}

void invariant_checker::object(const std::string& where, std::string_view promise) {
  if (!violation_.empty()) return;
  violation_ = fmt::format("{}: broken promise: {}", where, promise);
  all_.time.note("referee", violation_);
}

bool invariant_checker::is_dead(process_id id) const {
  if (job_of(id) != all_.plan.settings.job) return is_foreign_process_dead(id);
  const auto found = all_.processes.find(id);
  return is_lost(host_of(id)) || (found != all_.processes.end() && !found->second->is_alive());
}

void invariant_checker::on_event(const supervisor::event& news) {
  if (const auto* loss = std::get_if<events::host_lost>(&news)) on_loss(*loss);
  if (const auto* death = std::get_if<events::failed>(&news)) on_failure(death->process);
  if (const auto* leaver = std::get_if<events::finalizing>(&news)) finalizing_.insert(leaver->process);
  if (const auto* arrival = std::get_if<events::attached>(&news);
      arrival != nullptr && is_lost(host_of(arrival->process)))
    object(describe(arrival->process), "a lost host is never heard again");
}

void invariant_checker::on_loss(const events::host_lost& news) {
  const host& node = all_.hosts[news.host];
  if (!left_.insert(news.host).second) object(node.name, "a host is lost only once");
  if (news.how == events::host_lost::manner::drained) return void(++hosts_drained_);
  if (news.how == events::host_lost::manner::left_out && !all_.successors.empty()) return;
  lost_.insert(news.host);
  ++faults_injected_;
  if (news.cause.ends_with("the job's log")) object(node.name, "all that a host was told is in the log");
  if (!may_be_lost_.contains(news.host) && !allows_any_loss_)
    object(node.name, "no host is lost without a fault (rule 21), but " + news.cause);
  if (!news.cause.starts_with("it has been silent") || may_be_late_.contains(news.host)) return;
  silent_.insert(news.host);
  if (!all_.plan.settings.is_detached() && node.is_alive() && news.host != all_.job.place)
    object(node.name, "a silent host has ended itself before it is declared lost (rule 21)");
  if (all_.plan.settings.is_detached()) on_ranks_continued(node);
}

void invariant_checker::on_ranks_continued(const host& node) {
  if (!silent_.contains(node.place) || may_be_late_.contains(node.place)) return;
  for (const auto& [id, each] : all_.processes) {
    if (each->place == node.place && each->is_alive() && !each->is_stopped())
      object(each->name, "no rank of a silent host runs after it is declared dead (rule 21)");
  }
}

void invariant_checker::on_failure(process_id id) {
  if (is_lost(host_of(id))) return;
  ++faults_injected_;
  if (!may_die_.contains(id) && !all_.root().core().job().state().stopping())
    object(describe(id), "no process fails without a fault (rule 2)");
}

void invariant_checker::on_mail(const process& receiver, const protocol::to_rank& mail) {
  if (const auto* notice = std::get_if<protocol::down>(&mail)) {
    if (!is_dead(notice->process)) object(receiver.name, "only the dead are declared dead");
    // That of another job's process is told again with each communicator that has it, and ranks ignore that.
    if (notice->failed && !told_of_death_.emplace(receiver.id, notice->process).second &&
        job_of(notice->process) == job_of(receiver.id))
      object(receiver.name, "a death is told once");
  }
  if (const auto* result = std::get_if<protocol::decision>(&mail); result != nullptr && !allows_absences_) {
    for (const process_id id : result->failed) {
      const bool has_left = job_of(id) != job_of(receiver.id) && has_foreign_process_finalized(id);
      if (!has_left && !told_of_death_.contains({receiver.id, id}))
        object(receiver.name, "a decision comes after the deaths that it counts (rule 12)");
    }
  }
}

void invariant_checker::compare(const process& witness, context_id occasion, const std::string& outcome) {
  if (all_.time.is_traced()) witness.note("gets " + outcome);
  compare(witness.name, occasion, outcome);
}

void invariant_checker::compare_with(const invariant_checker& other_job) {
  for (const auto& [occasion, theirs] : other_job.outcomes_) compare(theirs.first, occasion, theirs.second);
}

void invariant_checker::compare(const std::string& witness, context_id occasion, const std::string& outcome) {
  const auto& [first_witness, first] = outcomes_.try_emplace(occasion, witness, outcome).first->second;
  if (first != outcome)
    object(witness,
           fmt::format("all decide alike, but it has {} and {} has {}", outcome, first_witness, first));
}

void invariant_checker::require_end() {
  if (!all_.job.is_alive() && !all_.root().is_alive()) return;
  std::string waiting = all_.job.name;
  for (const auto& [id, each] : all_.processes) {
    if (each->is_alive()) waiting += ", " + each->name + " in " + each->occupation();
  }
  object(waiting, "everything ends once faults stop (rule 1)");
}

void invariant_checker::close() {
  for (const auto& [id, each] : all_.processes) {
    if (each->is_alive()) object(each->name, "a job leaves no process (rule 19)");
  }
  for (const host& node : all_.hosts) {
    if (node.is_alive()) object(node.name, "a job leaves no supervisor (rule 19)");
  }
  if (!all_.has_finished()) return;
  const supervisor::job_membership& job = all_.root().core().job();
  for (const context_id id : dpm_operations_) {
    // A job ends with its own ranks, whatever those of others still wait for.
    if (!job.state().stopping() && all_.plan.shared_site == nullptr && all_.root().coordinator().is_open(id))
      object("job", "no spawn stays open (rule 20)");
  }
  if (faults_injected_ == 0 && may_die_.empty() && !job.state().stopping() && job.exit_status() != 0)
    object("job", "without a fault the status is 0 (rule 18)");
  if (job.state().stopping() && job.exit_status() == 0)
    object("job", "a job that was stopped does not look like a success (rule 18)");
}

}  // namespace troupe::simulation
