#include "inspection/diagnose/actor_diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "inspection/diagnose/wording.hpp"

namespace troupe::inspection {
namespace {

constexpr std::size_t most_names_shown = 6;

/// How many letters two names share at their starts and at their ends.
std::ptrdiff_t likeness(const std::string& one, const std::string& other) {
  return (std::ranges::mismatch(one, other).in1 - one.begin()) +
         (std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first - one.rbegin());
}

class actor_diagnosis {
public:
  explicit actor_diagnosis(const snapshot_index& index) : index_(index) {
    for (const process_view& each : index.processes()) {
      if (each.probed == nullptr || !each.history->is_alive()) continue;
      live_.push_back(&each);
      names_.insert(each.probed->actors.names.begin(), each.probed->actors.names.end());
    }
  }

  diagnosis run() && {
    list_what_gave_up();
    list_unknown_names();
    list_failing_tasks();
    list_long_tasks();
    find_standstill();
    return std::move(result_);
  }

private:
  struct delay_in {
    label who;
    const actor_delay* delay;
  };

  /// The longest first.
  [[nodiscard]] std::vector<delay_in> delays(actor_delay::kind what, double at_least = 0) const {
    std::vector<delay_in> found;
    for (const process_view* each : live_) {
      for (const actor_delay& delay : each->probed->actors.delays) {
        if (delay.what == what && delay.seconds >= at_least) found.push_back({each->who, &delay});
      }
    }
    std::ranges::stable_sort(found, std::greater{}, [](const delay_in& one) { return one.delay->seconds; });
    return found;
  }

  void add_wait(finding found) {
    result_.conclusion = verdict::waiting;
    result_.findings.push_back(std::move(found));
  }

  void list_what_gave_up() {
    for (const process_view* each : live_) {
      for (const entry_kind::gave_up& end : each->history->given_up)
        result_.findings.push_back(
            {"gave_up", {each->who}, fmt::format("In {}, {}.", name_of(each->who), end.cause)});
    }
  }

  void list_unknown_names() {
    struct waiters {
      std::vector<label> ranks;
      double shortest = 0;
    };
    std::map<std::string, waiters> by_name;
    for (const auto& [who, delay] : delays(actor_delay::kind::unknown_name, settling_time)) {
      by_name[delay->subject].ranks.push_back(who);
      by_name[delay->subject].shortest = delay->seconds;
    }
    for (const auto& [name, some] : by_name) {
      add_wait(
          {"unknown_name", some.ranks,
           fmt::format("Messages from {} have waited {} for an actor named '{}'. {}", name_of(some.ranks),
                       span_of(some.shortest), name, explain_name(name, some.ranks))});
    }
  }

  /// Says why no actor has the name, and notes who is to blame for that.
  std::string explain_name(const std::string& name, const std::vector<label>& senders) {
    if (names_.contains(name)) return "An actor has that name, but the senders have not been told yet.";
    for (const process_view* each : live_) {
      for (const actor_note& child : each->probed->actors.actors) {
        if (child.name != name || child.parent == 0 || child.state != "restarting") continue;
        suspects_.insert(each->who);
        return fmt::format("Its supervisor in {} is restarting it, after: {}.", name_of(each->who),
                           child.cause);
      }
    }
    for (const auto& [who, delay] : delays(actor_delay::kind::lost_names)) {
      if (std::ranges::count(delay->children, name) == 0) continue;
      suspects_.insert(who);
      return fmt::format("It was a child of the supervisor {} in {}, which gave up.", delay->owner,
                         name_of(who));
    }
    suspects_.insert(senders.begin(), senders.end());
    return "No actor has that name" + describe_names_like(name) + ".";
  }

  [[nodiscard]] std::string describe_names_like(const std::string& wanted) const {
    if (names_.empty()) return ", or any other";
    std::vector<std::string> names(names_.begin(), names_.end());
    std::ranges::stable_sort(names, std::greater{},
                             [&](const std::string& name) { return likeness(name, wanted); });
    names.resize(std::min(names.size(), most_names_shown));
    for (std::string& name : names) name = fmt::format("'{}'", name);
    if (names_.size() > names.size()) names.emplace_back("others");
    return (names.size() == 1 ? "; the only name in use is " : "; the names in use are ") + listed(names);
  }

  void list_failing_tasks() {
    for (const auto& [who, delay] : delays(actor_delay::kind::failing_task)) {
      add_wait(
          {"failing_task",
           {who},
           fmt::format(
               "In {}, the pool '{}' has lost {} with the task {}, and runs it again; the last time, {}.",
               name_of(who), delay->owner, counted(delay->count, "worker"), delay->subject, delay->cause)});
    }
  }

  void list_long_tasks() {
    for (const auto& [who, delay] : delays(actor_delay::kind::long_task, settling_time)) {
      suspects_.insert(who);
      add_wait({"long_task",
                {who},
                fmt::format("{} has been in the task {} for {}, as {}.", name_of(who), delay->subject,
                            span_of(delay->seconds), delay->owner)});
    }
  }

  void find_standstill() {
    const auto can_act = [](const process_view& one) {
      return one.history->is_alive() ? !one.is_idle : !one.is_gone;
    };
    if (live_.empty() || std::ranges::any_of(index_.processes(), can_act)) return;
    std::vector<label> all;
    all.reserve(live_.size());
    for (const process_view* each : live_) all.push_back(each->who);
    result_.conclusion = verdict::stuck;
    if (suspects_.empty()) {
      for (const finding& each : result_.findings) suspects_.insert(each.ranks.begin(), each.ranks.end());
    }
    result_.culprits.assign(suspects_.begin(), suspects_.end());
    result_.findings.push_back(
        {"idle_actors", all,
         fmt::format(
             "Nothing can wake {}: no message is on its way, no timer is set, and every thread waits.",
             name_of(all))});
  }

  const snapshot_index& index_;
  std::vector<const process_view*> live_;
  std::set<std::string> names_;
  /// They are blamed if the job is stuck.
  std::set<label> suspects_;
  diagnosis result_;
};

}  // namespace

diagnosis diagnose_actors(const snapshot_index& index) { return actor_diagnosis(index).run(); }

}  // namespace troupe::inspection
