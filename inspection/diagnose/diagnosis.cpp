#include "inspection/diagnose/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "inspection/diagnose/actor_diagnosis.hpp"
#include "inspection/diagnose/deadlock_analysis.hpp"
#include "inspection/diagnose/wait_wording.hpp"
#include "inspection/diagnose/wording.hpp"

namespace troupe::inspection {
namespace {

using process_views = std::vector<const process_view*>;

constexpr std::size_t most_lines_of_a_kind = 12, longest_cycle_shown = 8;

std::string subject_and_verb(const process_views& some, std::string_view singular, std::string_view plural) {
  return fmt::format("{} {}", name_of(labels_of(some)), some.size() == 1 ? singular : plural);
}

std::string describe_cycle(const process_views& cycle) {
  std::string text;
  for (std::size_t index = 0; index < cycle.size(); ++index) {
    if (index + 1 < longest_cycle_shown || index + 1 == cycle.size())
      text += name_of(cycle[index]->who) + " -> ";
    if (index + 1 == longest_cycle_shown && index + 1 < cycle.size())
      text += fmt::format("({} more) -> ", cycle.size() - longest_cycle_shown);
  }
  return text + name_of(cycle.front()->who);
}

class diagnosis_builder {
public:
  explicit diagnosis_builder(const snapshot& found) : found_(found), index_(found), analysis_(index_) {}

  diagnosis run() && {
    for (const process_view& each : index_.processes()) collect_needs(each);
    find_mismatches();
    find_cycles();
    find_missing_members();
    find_near_matches();
    list_waits();
    list_awaited();
    list_silent_hosts();
    diagnosis of_actors = diagnose_actors(index_);
    conclude(of_actors.conclusion);
    culprits_.insert(of_actors.culprits.begin(), of_actors.culprits.end());
    std::ranges::move(of_actors.findings, std::back_inserter(result_.findings));
    result_.culprits.assign(culprits_.begin(), culprits_.end());
    return std::move(result_);
  }

private:
  void add(std::string kind, const process_views& ranks, std::string text) {
    result_.findings.push_back({std::move(kind), labels_of(ranks), std::move(text)});
  }
  void blame(const process_views& some) {
    for (const process_view* each : some) culprits_.insert(each->who);
  }
  void conclude(verdict at_least) { result_.conclusion = std::max(result_.conclusion, at_least); }

  void collect_needs(const process_view& one);
  void find_mismatches();
  void find_cycles();
  void find_missing_members();
  void find_near_matches();
  void find_near_match(const process_view& receiver, const need& wanted);
  void list_waits();
  void list_awaited();
  void list_silent_hosts();

  const snapshot& found_;
  snapshot_index index_;
  deadlock_analysis analysis_;
  diagnosis result_;
  std::set<label> culprits_;
  /// A mismatch of collectives causes cycles and missing members, whose ranks are then not blamed.
  bool has_mismatch_ = false;
  std::map<collective_id, need> collectives_;
  /// The processes that some rank waits for specifically, in rank order.
  std::set<const process_view*> awaited_;
};

void diagnosis_builder::collect_needs(const process_view& one) {
  if (one.report() != nullptr && !one.report()->waits.empty() && one.history->reached < stage::finalizing)
    result_.is_unsettled |= !one.is_blocked;
  result_.is_unsettled |= one.history->reached == stage::finalizing && !one.is_gone;
  if (!one.is_waiting) return;
  conclude(analysis_.is_stuck(one) ? verdict::stuck : verdict::waiting);
  for (const wait_note& wait : one.report()->waits) {
    for (const need& wanted : wait.needs) {
      if (is_collective(wanted)) {
        need& known = collectives_.try_emplace(collective_id_of(wanted), wanted).first->second;
        if (wait.call == "MPIX_Comm_shrink" || wait.call == "MPIX_Comm_agree") known.call = wait.call;
      }
      if (const process_view* other = index_.member(wanted.context, wanted.position)) awaited_.insert(other);
      for (const std::int32_t position : wanted.partners) {
        const process_view* other = index_.member(wanted.context, position);
        if (other != nullptr && other->is_stopped()) awaited_.insert(other);
      }
    }
  }
  const process_view* blocker = analysis_.is_stuck(one) ? analysis_.blocker_of(one) : nullptr;
  if (blocker == nullptr || !blocker->is_gone) return;
  awaited_.insert(blocker);
  blame({blocker});
}

void diagnosis_builder::find_mismatches() {
  for (const auto& [key, wanted] : collectives_) {
    const auto& present = index_.participation_in(wanted).present;
    if (present.size() < 2) continue;
    std::vector<std::string> parts;
    std::size_t majority = 0;
    process_views odd, everyone;
    for (const auto& [call, members] : present) {
      parts.push_back(fmt::format("{} called {}", name_of(labels_of(members)), call));
      majority = std::max(majority, members.size());
    }
    for (const auto& [call, members] : present) {
      everyone.insert(everyone.end(), members.begin(), members.end());
      if (members.size() < majority) odd.insert(odd.end(), members.begin(), members.end());
    }
    if (odd.empty()) odd = everyone;
    blame(odd);
    has_mismatch_ = true;
    add("different_collectives", odd,
        fmt::format("The ranks have entered different collectives. As {}, {}.",
                    describe_collective(index_, wanted), listed(parts)));
  }
}

// Each stuck rank has one blocker, so a walk from it ends in a cycle or at a rank that is gone.
void diagnosis_builder::find_cycles() {
  std::unordered_map<const process_view*, const process_view*> first_reached_from;
  for (const process_view& start : index_.processes()) {
    process_views path;
    const process_view* next = &start;
    for (; next != nullptr && analysis_.is_stuck(*next) && first_reached_from.emplace(next, &start).second;
         next = analysis_.blocker_of(*next))
      path.push_back(next);
    process_views cycle(std::ranges::find(path, next), path.end());
    if (cycle.empty()) continue;
    std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
    conclude(verdict::deadlock);
    if (!has_mismatch_) blame(cycle);
    add("cycle", cycle, fmt::format("Each waits for the next: {}.", describe_cycle(cycle)));
  }
}

void diagnosis_builder::find_missing_members() {
  for (const auto& [key, wanted] : collectives_) {
    const process_views& absent = index_.participation_in(wanted).absent;
    if (absent.empty()) continue;
    for (const process_view* each : absent) {
      awaited_.insert(each);
      if (!has_mismatch_ && (each->is_gone || analysis_.is_stuck(*each))) blame({each});
    }
    // A rank that is outside MPI has not said which collectives it has started.
    const bool may_have_started =
        wanted.call.starts_with("MPI_I") &&
        std::ranges::any_of(absent, [](const process_view* each) { return !each->report(); });
    add("not_entered", absent,
        fmt::format("{} not entered{} {}{}.", subject_and_verb(absent, "has", "have"),
                    may_have_started ? ", or not gone on with," : "",
                    wanted.call.empty() ? "" : wanted.call + ", ", describe_collective(index_, wanted)));
  }
}

void diagnosis_builder::find_near_matches() {
  for (const process_view& each : index_.processes()) {
    if (!each.is_waiting) continue;
    for (const wait_note& wait : each.report()->waits) {
      for (const need& wanted : wait.needs) {
        if (wanted.what == need::kind::receive) find_near_match(each, wanted);
      }
    }
  }
}

void diagnosis_builder::find_near_match(const process_view& receiver, const need& wanted) {
  for (const message_note& message : receiver.report()->unreceived) {
    const process_view* sender = index_.find(message.sender);
    if (sender == nullptr) continue;
    const bool is_from_source =
        wanted.position == wildcard || sender == index_.member(wanted.context, wanted.position);
    const bool has_tag = wanted.tag == wildcard || wanted.tag == message.tag;
    const bool is_on_communicator = wanted.context == message.context;
    if (int{is_from_source} + int{has_tag} + int{is_on_communicator} != 2) continue;
    const char* difference = !has_tag ? "tag" : !is_from_source ? "source" : "communicator";
    if (analysis_.is_stuck(receiver) && analysis_.is_impossible(wanted)) blame({&receiver, sender});
    return add(
        fmt::format("other_{}", difference), {&receiver, sender},
        fmt::format("{} holds a message of {} from {} with tag {} on {}, but asks for another {}.",
                    name_of(receiver.who), counted(static_cast<std::int64_t>(message.bytes), "byte"),
                    name_of(sender->who), message.tag, describe_group(index_, message.context), difference));
  }
}

void diagnosis_builder::list_waits() {
  struct wait_group {
    process_views members;
    double shortest = 0;
    std::string wait;
    int priority = 0;
  };
  std::vector<wait_group> groups;
  std::map<std::string, std::size_t> indices;
  for (const process_view& each : index_.processes()) {
    if (!each.is_waiting) continue;
    for (const wait_note& wait : each.report()->waits) {
      const auto [known, is_new] = indices.try_emplace(describe_wait(index_, wait), groups.size());
      if (is_new) groups.push_back({{}, wait.seconds, known->first});
      wait_group& alike = groups[known->second];
      if (alike.members.empty() || alike.members.back() != &each) alike.members.push_back(&each);
      alike.shortest = std::min(alike.shortest, wait.seconds);
      alike.priority =
          std::max(alike.priority, int{culprits_.contains(each.who)} + int{analysis_.is_stuck(each)});
      if (wait.polls && analysis_.is_stuck(each)) result_.rests_on_polling = true;
    }
  }
  std::ranges::stable_sort(groups, std::greater{}, &wait_group::priority);
  for (const wait_group& alike : groups) {
    add("wait", alike.members,
        fmt::format("{} waited {} {}.", subject_and_verb(alike.members, "has", "have"),
                    span_of(alike.shortest), alike.wait));
  }
}

void diagnosis_builder::list_awaited() {
  process_views finalized, stopped, computing, asleep, busy, threaded;
  for (const process_view& each : index_.processes()) {
    const bool is_awaited = awaited_.contains(&each);
    if (each.is_stopped() && each.history->is_alive()) stopped.push_back(&each);
    if (each.is_stopped() && is_awaited) {
      blame({&each});
      conclude(verdict::stuck);
    }
    if (is_awaited && each.is_gone && each.history->reached <= stage::finished) finalized.push_back(&each);
    if (!is_awaited || each.is_stopped() || each.probed == nullptr || each.is_gone) continue;
    if (each.is_waiting && each.probed->waiting->has_free_thread) threaded.push_back(&each);
    if (!each.probed->call.empty() && each.report() == nullptr) busy.push_back(&each);
    if (each.probed->call.empty())
      (each.probed->kernel_state == scheduling::running ? computing : asleep).push_back(&each);
  }
  const auto say = [&](const char* kind, const process_views& some, const char* singular, const char* plural,
                       const char* rest) {
    if (!some.empty()) add(kind, some, fmt::format("{} {}", subject_and_verb(some, singular, plural), rest));
  };
  say("finalized", finalized, "has", "have", "finalized: nothing is sent or received after MPI_Finalize.");
  say("stopped", stopped, "is", "are", "stopped, by a signal or a debugger.");
  say("outside_mpi", computing, "is", "are", "computing outside MPI.");
  say("outside_mpi", asleep, "is", "are", "outside MPI, asleep or in a system call.");
  say("in_mpi", busy, "is", "are", "busy in MPI calls.");
  say("other_threads", threaded, "has", "have", "other threads, which may yet call MPI.");
}

void diagnosis_builder::list_silent_hosts() {
  for (std::uint32_t host = 0; host < found_.hosts.size(); ++host) {
    if (found_.hosts[host].given != response::silent) continue;
    process_views unknown;
    for (const process_view& each : index_.processes()) {
      if (each.history->host == host && each.history->is_alive()) unknown.push_back(&each);
    }
    conclude(verdict::waiting);
    add("not_answering", unknown,
        fmt::format("Host {} is not answering{}.", found_.past.hosts[host].name,
                    unknown.empty() ? "" : ", so nothing is known of " + name_of(labels_of(unknown))));
  }
}

}  // namespace

std::string diagnosis::headline() const {
  const char* proviso = rests_on_polling ? ", unless a rank that polls gives up" : "";
  switch (conclusion) {
    case verdict::deadlock: return fmt::format("The job is in a deadlock{}.", proviso);
    case verdict::stuck: return fmt::format("The job is stuck{}.", proviso);
    case verdict::waiting: return "Some ranks are waiting, but the job may still go on.";
    default: return "The job is running, and no rank has been waiting for long.";
  }
}

std::vector<std::string> diagnosis::lines() const {
  std::vector<std::string> shown{headline()};
  std::map<std::string, std::size_t> counts;
  for (const finding& each : findings) {
    if (++counts[each.kind] <= most_lines_of_a_kind) shown.push_back("  " + each.text);
  }
  if (const std::size_t rest = findings.size() + 1 - shown.size(); rest > 0)
    shown.push_back(fmt::format("  ... and {} more like these.", rest));
  return shown;
}

diagnosis diagnose(const snapshot& found) { return diagnosis_builder(found).run(); }

}  // namespace troupe::inspection
