#include "actors/supervisor/job/host_changes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "os/text.hpp"

namespace troupe::supervisor {

std::optional<protocol::host_index> host_changes::find(const std::string& name) const {
  const auto found = std::ranges::find_if(hosts_, [&](const spawner::host_view& host) {
    return !host.loss && os::lower_case(host.name) == os::lower_case(name);
  });
  return found == hosts_.end() ? std::nullopt : std::optional<protocol::host_index>(found - hosts_.begin());
}

std::string host_changes::why_no_changes() const {
  if (job_.state().worlds_started() == 0) return "the job has not started yet";
  return job_.state().stopping() || job_.over() ? "the job is ending" : "";
}

void host_changes::add(const spawner::host_entry& entry, requester answer) {
  if (const std::string cause = why_no_changes(); !cause.empty()) return answer(cause);
  if (find(entry.name)) return answer(fmt::format("host {} is part of the job already", entry.name));
  if (hosts_.size() == protocol::max_hosts)
    return answer(fmt::format("a job can have at most {} hosts", protocol::max_hosts));
  requests_.emplace(hosts_.size(), std::move(answer));
  hosts_.push_back(spawner::host_view::of(entry));
  job_.add_host(entry.name);
  out_.start_added_host();
}

void host_changes::drain(const std::string& name, requester answer) {
  if (const std::string cause = why_no_changes(); !cause.empty()) return answer(cause);
  const auto host = find(name);
  if (!host) return answer(fmt::format("the job has no host named {} (troupe tree shows them)", name));
  spawner::host_view& leaving = hosts_[*host];
  if (leaving.is_awaited()) return answer(fmt::format("host {} is still starting", leaving.name));
  if (out_.holds_mpiexec(*host))
    return answer(fmt::format(
        "mpiexec runs on {}, and can leave it only in a job that was started with --detach", leaving.name));
  if (!leaving.is_draining && std::ranges::count_if(hosts_, &spawner::host_view::takes_ranks) == 1)
    return answer(fmt::format("{} is the job's last host: add another first", leaving.name));
  leaving.is_draining = true;
  requests_.emplace(*host, std::move(answer));
  review();
}

bool host_changes::is_in_use(protocol::host_index host) const {
  return std::ranges::count(job_.state().running(), host, host_of) > 0 || healer_->has_images_on(host);
}

void host_changes::review() {
  if (healer_ == nullptr || healer_->is_rolling_back() || !why_no_changes().empty()) return;
  bool must_move = false;
  for (protocol::host_index host = 0; host < hosts_.size(); ++host) {
    if (!hosts_[host].is_draining || hosts_[host].loss) continue;
    if (is_in_use(host)) {
      must_move = true;
    } else if (shutting_down_.insert(host).second) {
      out_.shut_down(host);
    }
  }
  if (must_move) healer_->move_ranks([this](const std::string& cause) { refuse_drains(cause); });
}

void host_changes::refuse_drains(const std::string& cause) {
  for (protocol::host_index host = 0; host < hosts_.size(); ++host) {
    if (!shutting_down_.contains(host) && !hosts_[host].loss &&
        std::exchange(hosts_[host].is_draining, false))
      answer(host, fmt::format("the ranks of {} cannot move: {}", hosts_[host].name, cause));
  }
}

void host_changes::on_gone(protocol::host_index host, const events::host_lost& how) {
  shutting_down_.erase(host);
  using enum events::host_lost::manner;
  answer(host, how.how == drained    ? ""
               : how.how == left_out ? how.cause
                                     : fmt::format("host {} is lost: {}", hosts_[host].name, how.cause));
  if (std::ranges::none_of(hosts_, &spawner::host_view::takes_ranks)) refuse_drains("no other host is left");
}

void host_changes::answer(protocol::host_index host, const std::string& refusal) {
  while (const auto request = requests_.extract(host)) request.mapped()(refusal);
}

}  // namespace troupe::supervisor
