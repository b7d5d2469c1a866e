#include "inspection/diagnose/snapshot_index.hpp"

#include <algorithm>

namespace troupe::inspection {
namespace {

/// Returns nothing if the member has not entered the collective. Otherwise returns the call with which it
/// did, or an empty string if that is unknown.
std::optional<std::string> entry_into(const need& wanted, const process_view& member) {
  const bool is_agreement = wanted.what == need::kind::agreement;
  const wait_report* report = member.report();
  if (report != nullptr) {
    const auto note = std::ranges::find(report->communicators, wanted.context, &communicator_note::context);
    if (note != report->communicators.end()) {
      const std::uint64_t begun = is_agreement ? note->agreements : note->collectives;
      if (begun <= wanted.number) return std::nullopt;
      const std::uint64_t back = begun - 1 - wanted.number;
      std::string call = !is_agreement && back < note->calls.size() ? note->calls[back] : "";
      if (call.ends_with("_c")) call.resize(call.size() - 2);
      return call;
    }
  }
  const auto is_past = [&](const collective_count& reached) {
    return reached.context == wanted.context && reached.collectives > wanted.number;
  };
  const bool is_listed =
      std::ranges::any_of(is_agreement ? member.probed->agreements : member.probed->finished, is_past);
  // A collective is listed only once it is finished, so a rank that is busy in some MPI call may be in it.
  const bool may_be_inside =
      !is_agreement && report == nullptr && !member.probed->call.empty() && !member.is_gone;
  return is_listed || may_be_inside ? std::optional<std::string>("") : std::nullopt;
}

}  // namespace

snapshot_index::snapshot_index(const snapshot& found) {
  found.past.for_each_process([&](label who, const process_history& history) {
    indices_[history.id] = processes_.size();
    processes_.push_back({who, &history});
  });
  for (const host_answer& host : found.hosts) {
    for (const group_note& note : host.report.groups) groups_.emplace(note.context, &note);
    for (const rank_state& probed : host.report.processes) {
      if (const auto index = indices_.find(probed.id); index != indices_.end())
        processes_[index->second].probed = &probed;
    }
  }
  classify(found);
}

void snapshot_index::classify(const snapshot& found) {
  // The hosts are not inspected at the same instant, so a wait counts only if it is older than their spread
  // plus the settling time. Also, every blocked rank must have polled since the last of them became idle.
  double margin = 0;
  for (const process_view& each : processes_) {
    if (each.report() != nullptr && (!each.report()->waits.empty() || each.report()->are_actors_idle))
      margin = std::max(margin, each.probed->waiting->polled_ago.value_or(0));
  }
  margin += settling_time + found.time_spread;
  for (process_view& each : processes_) {
    each.is_gone =
        each.history->reached >= stage::finalizing && found.time - each.history->reached_at >= margin;
    if (each.report() == nullptr || each.history->reached >= stage::finalizing) continue;
    const wait_state& waiting = *each.probed->waiting;
    each.is_waiting = !waiting.report.waits.empty() && waiting.report.quiet_for >= settling_time;
    const bool needs_another = waiting.report.quiet_for >= margin && waiting.polled_ago &&
                               !waiting.has_free_thread && !each.is_stopped();
    each.is_blocked = each.is_waiting && needs_another && each.probed->actors.actors.empty();
    each.is_idle = waiting.report.are_actors_idle && waiting.report.waits.empty() && needs_another;
  }
}

const process_view* snapshot_index::find(process_id id) const {
  const auto index = indices_.find(id);
  return index == indices_.end() ? nullptr : &processes_[index->second];
}

const group_note* snapshot_index::group(context_id context) const {
  const auto note = groups_.find(context);
  return note == groups_.end() ? nullptr : note->second;
}

const process_view* snapshot_index::member(context_id context, std::int32_t position) const {
  const group_note* note = group(context);
  return note != nullptr && position >= 0 && position < std::ssize(note->members)
             ? find(note->members[position])
             : nullptr;
}

std::span<const process_id> snapshot_index::senders_to(const process_view& receiver,
                                                       const group_note& group) const {
  const std::span all(group.members);
  if (group.boundary <= 0 || group.boundary >= std::ssize(all)) return all;
  const auto low = all.first(group.boundary);
  return std::ranges::count(low, receiver.history->id) > 0 ? all.subspan(group.boundary) : low;
}

const participation& snapshot_index::participation_in(const need& wanted) const {
  const auto [known, is_new] = participations_.try_emplace(collective_id_of(wanted));
  const group_note* note = group(wanted.context);
  if (!is_new || note == nullptr) return known->second;
  for (const process_id id : note->members) {
    const process_view* each = find(id);
    if (each == nullptr || each->probed == nullptr) continue;
    // An agreement does not wait for members that have finalized.
    if (wanted.what == need::kind::agreement && each->history->reached >= stage::finalizing) continue;
    const auto call = entry_into(wanted, *each);
    if (!call) known->second.absent.push_back(each);
    if (call && !call->empty()) known->second.present[*call].push_back(each);
  }
  return known->second;
}

}  // namespace troupe::inspection
