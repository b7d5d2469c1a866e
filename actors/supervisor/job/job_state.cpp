#include "actors/supervisor/job/job_state.hpp"

#include <algorithm>

namespace troupe::supervisor {

void job_state::apply(const event& news) {
  std::visit([this](const auto& held) { on(held); }, news);
}

bool job_state::is_running(process_id id) const {
  const auto found = processes_.find(id);
  return found != processes_.end() && !found->second.ended;
}

std::vector<process_id> job_state::running() const {
  std::vector<process_id> found;
  for (const auto& [index, world] : worlds_) {
    std::ranges::copy_if(world.members, std::back_inserter(found),
                         [&](process_id id) { return is_running(id); });
  }
  return found;
}

int job_state::exit_status(protocol::fault_policy policy) const {
  if (imposed_status_) return *imposed_status_;
  if (!exit_errors_.empty()) return exit_errors_.front().second;
  // Spawned processes may finalize without having taken the work over, as those that hold actors do.
  const bool is_work_lost = last_of_first_world_ && is_unreported(*last_of_first_world_);
  const bool noticed = unreported_.empty() || (policy == protocol::fault_policy::go_on && !is_work_lost);
  const bool survived = some_finalized_ && noticed && !stopping_;
  return survived ? 0 : first_death_.value_or(0);
}

void job_state::on(const events::world_started& news) {
  const protocol::world_index world = next_world();
  worlds_started_ = world + 1;
  rolling_back_ = false;
  worlds_[world] = {news.members, news.members.size(), news.members.size()};
  for (std::int32_t rank = 0; const process_id id : news.members) {
    processes_[id] = {world, rank++};
    host_record& host = hosts_.at(host_of(id));
    host.last_serial = std::max(host.last_serial, serial_of(id));
    ++host.working;
  }
}

void job_state::on(const events::attached& news) {
  process_record& record = processes_.at(news.process);
  record.pid = news.pid;
  record.attached = true;
  worlds_.at(record.world).uses_mpi = true;
}

void job_state::on(const events::finalizing& news) {
  stop_working(news.process);
  processes_.at(news.process).finalizing = true;
}

void job_state::on(const events::ended& news) {
  stop_working(news.process);
  process_record& record = processes_.at(news.process);
  record.ended = true;
  record.pid = news.pid;
  --worlds_.at(record.world).running;
  if (stopping_ || rolling_back_ || record.abort_status || news.reached == protocol::progress::in_use) return;
  some_finalized_ |= news.reached == protocol::progress::finalized;
  if (news.status && news.status->number() != 0)
    exit_errors_.emplace_back(news.process, news.status->number());
}

void job_state::on(const events::failed& news) {
  failed_.insert(news.process);
  unreported_.insert(news.process);
  if (process(news.process).world == 0 && ++first_world_deaths_ == worlds_.at(0).members.size())
    last_of_first_world_ = news.process;
  std::erase_if(exit_errors_, [&](const auto& entry) { return entry.first == news.process; });
  if (!first_death_) first_death_ = news.status;
}

void job_state::on(const events::aborted& news) {
  for (const process_id victim : news.victims) processes_.at(victim).abort_status = news.status;
  if (news.ends_first_world && !imposed_status_) imposed_status_ = news.status;
}

void job_state::on(const events::world_discarded& news) {
  world_record& world = worlds_.at(news.world);
  world.discarded = true;
  for (const process_id id : world.members) {
    processes_.at(id).abort_status = 1;
    std::erase_if(exit_errors_, [&](const auto& entry) { return entry.first == id; });
  }
}

void job_state::on(const events::world_ended& news) {
  for (const process_id id : worlds_.at(news.world).members) processes_.erase(id);
  worlds_.erase(news.world);
}

void job_state::on(const events::rollback_started& /*news*/) {
  rolling_back_ = true;
  ++rollbacks_;
  some_finalized_ = false;
  exit_errors_.clear();
  unreported_ = {};
  first_world_deaths_ = 0;
  last_of_first_world_.reset();
  first_death_.reset();
}

void job_state::on(const events::stopped& news) {
  stopping_ = true;
  if (!imposed_status_) imposed_status_ = news.status;
}

void job_state::stop_working(process_id id) {
  if (!is_working(id)) return;
  --worlds_.at(process(id).world).working;
  --hosts_.at(host_of(id)).working;
}

}  // namespace troupe::supervisor
