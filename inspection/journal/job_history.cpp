#include "inspection/journal/job_history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "inspection/diagnose/wording.hpp"
#include "os/text.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::inspection {
namespace {

constexpr std::size_t most_repairs = 6, most_restarted_actors = 16, most_given_up = 8;

template <class Value>
void push_latest(std::vector<Value>& latest, Value value, std::size_t limit) {
  if (latest.size() == limit) latest.erase(latest.begin());
  latest.push_back(std::move(value));
}

class history_writer {
public:
  history_writer(job_history& past, const entry& latest) : past_(past), entry_(latest) {}

  void operator()(const entry_kind::host_added& /*content*/) { past_.hosts.push_back({entry_.about.host}); }
  void operator()(const entry_kind::host_drained& /*content*/) {
    past_.hosts[index_of(entry_.about.host)].is_drained = true;
  }
  void operator()(const entry_kind::host_lost& loss) {
    past_.hosts[index_of(entry_.about.host)].loss = loss.cause;
  }
  void operator()(const entry_kind::world_started& start);
  void operator()(const entry_kind::world_ended& /*content*/) {
    world(entry_.about.who.world).has_ended = true;
  }
  void operator()(const entry_kind::initialized& /*content*/) {
    reach(stage::running).initialized_at = entry_.time;
  }
  void operator()(const entry_kind::finalizing& /*content*/) { reach(stage::finalizing); }
  void operator()(const entry_kind::finished& end) {
    reach(stage::finished).cause = end.status == 0 ? "" : fmt::format("exited with status {}", end.status);
  }
  void operator()(const entry_kind::failed& death) { reach(stage::failed).cause = death.cause; }
  void operator()(const entry_kind::terminated& /*content*/) { reach(stage::terminated).cause.clear(); }
  void operator()(const entry_kind::crashed& crash) { process().crash = crash.stack; }
  void operator()(const entry_kind::aborted& end) { process().cause = "aborted: " + end.cause; }
  void operator()(const entry_kind::kill_ordered& order) {
    if (entry_.about.who.is_process()) process().cause = "was killed by " + order.by;
  }
  void operator()(const entry_kind::revoked& /*content*/) {
    push_latest(past_.repairs, entry_, most_repairs);
  }
  void operator()(const entry_kind::shrunk& /*content*/) { push_latest(past_.repairs, entry_, most_repairs); }
  void operator()(const entry_kind::replaced& replacement) {
    if (past_.find(label{1, replacement.place}) == nullptr) throw std::out_of_range("its place is unknown");
    process_history& original = world(1).ranks[replacement.place];
    original.stand_in = entry_.about.who;
    ++original.replacements;
    process().place = replacement.place;
    process().placed_at = entry_.time;
  }
  void operator()(const entry_kind::restarted& child) {
    auto& known = entry_.about.who.is_process() ? process().restarts : past_.restarts;
    std::erase_if(known, [&](const auto& earlier) { return earlier.name == child.name; });
    push_latest(known, child, most_restarted_actors);
  }
  void operator()(const entry_kind::gave_up& end) { push_latest(process().given_up, end, most_given_up); }
  void operator()(const entry_kind::checkpointed& taken) {
    past_.healing.checkpoint = taken;
    past_.healing.checkpoint_at = entry_.time;
    past_.healing.put_off_for.reset();
  }
  void operator()(const entry_kind::checkpoint_put_off& delay) { past_.healing.put_off_for = delay.cause; }
  void operator()(const entry_kind::rolled_back& back) {
    // A job that resumes has had no world.
    if (!std::exchange(past_.worlds, {}).empty()) ++past_.healing.rollbacks;
    past_.healing.lost_seconds += back.lost_seconds;
    push_latest(past_.repairs, entry_, most_repairs);
  }
  void operator()(const entry_kind::restored& back) { past_.healing.lost_seconds += back.seconds; }
  void operator()(const entry_kind::stopping& order) { past_.stopped_for = order.cause; }
  void operator()(const entry_kind::job_ended& end) { past_.status = end.status; }
  void operator()(const entry_kind::diagnosed& /*content*/) {}
  void operator()(const entry_kind::unfamiliar& /*content*/) {}

private:
  [[nodiscard]] std::uint32_t index_of(const std::string& host) const {
    if (const host_history* known = past_.find_host(host)) return known - past_.hosts.data();
    throw std::out_of_range("its host is unknown");
  }
  world_history& world(std::int32_t number) {
    const world_history* found = past_.find_world(number);
    if (found == nullptr) throw std::out_of_range("its world is unknown");
    return past_.worlds[found - past_.worlds.data()];
  }
  process_history& process() {
    if (past_.find(entry_.about.who) == nullptr) throw std::out_of_range("its rank is unknown");
    return world(entry_.about.who.world).ranks[entry_.about.who.rank];
  }
  process_history& reach(stage next) {
    process_history& history = process();
    // An early exit may turn out to be a failure long after.
    if (history.is_alive()) history.reached_at = entry_.time;
    history.reached = next;
    history.pid = entry_.about.pid;
    return history;
  }

  job_history& past_;
  const entry& entry_;
};

void history_writer::operator()(const entry_kind::world_started& start) {
  const std::int32_t number = entry_.about.who.world;
  if (number <= (past_.worlds.empty() ? 0 : past_.worlds.back().number))
    throw std::out_of_range("its world is out of order");
  world_history started{number, start.parent_world, entry_.time, false, start.programs};
  for (const auto& [host, ranks] : start.placement) {
    if (ranks < 0 || ranks > protocol::max_world_size - std::ssize(started.ranks))
      throw std::out_of_range("its world has an impossible size");
    started.ranks.resize(started.ranks.size() + ranks, {.host = index_of(host), .reached_at = entry_.time});
  }
  for (std::size_t rank = 0; rank < start.members.size(); ++rank)
    started.ranks.at(rank).id = start.members[rank];
  past_.worlds.push_back(std::move(started));
}

}  // namespace

void job_history::apply(const entry& latest_entry) {
  latest = latest_entry.time;
  std::visit(history_writer(*this, latest_entry), latest_entry.what);
}

void job_history::forget_worlds(std::size_t kept) {
  const auto is_past = [](const world_history& world) { return world.has_ended && world.number > 1; };
  const auto is_uneventful = [&](const world_history& world) {
    return is_past(world) && std::ranges::count(world.ranks, stage::failed, &process_history::reached) == 0;
  };
  for (auto past = std::ranges::count_if(worlds, is_past); std::cmp_greater(past, kept); --past) {
    const auto uneventful = std::ranges::find_if(worlds, is_uneventful);
    worlds.erase(uneventful != worlds.end() ? uneventful : std::ranges::find_if(worlds, is_past));
    ++worlds_forgotten;
  }
}

const host_history* job_history::find_host(const std::string& name) const {
  const auto found = std::ranges::find(hosts.rbegin(), hosts.rend(), name, &host_history::name);
  return found == hosts.rend() ? nullptr : &*found;
}

const world_history* job_history::find_world(std::int32_t number) const {
  const auto found = std::ranges::lower_bound(worlds, number, {}, &world_history::number);
  return found != worlds.end() && found->number == number ? &*found : nullptr;
}

const process_history* job_history::find(label who) const {
  const world_history* world = find_world(who.world);
  return world != nullptr && who.rank >= 0 && who.rank < std::ssize(world->ranks) ? &world->ranks[who.rank]
                                                                                  : nullptr;
}

std::optional<label> job_history::find(process_id id) const {
  std::optional<label> found;
  for_each_process([&](label who, const process_history& history) {
    if (history.id == id) found = who;
  });
  return found;
}

subject job_history::subject_of(label who) const {
  const process_history* history = find(who);
  return history == nullptr ? subject{who} : subject{who, hosts[history->host].name, history->pid};
}

label job_history::holder_of(std::int32_t place) const {
  const process_history* original = find(label{1, place});
  return original != nullptr && original->stand_in.is_process() ? original->stand_in : label{1, place};
}

std::string job_history::command() const {
  std::vector<std::string> parts;
  if (const world_history* first = find_world(1)) {
    for (const auto& program : first->programs) parts.push_back(command_line(program.command));
  }
  return os::join(parts, " : ");
}

std::vector<std::pair<label, std::int32_t>> find_replacements(const job_history& past,
                                                              const std::vector<process_id>& members) {
  const world_history* first = past.find_world(1);
  if (first == nullptr || first->ranks.size() != members.size()) return {};
  std::unordered_map<process_id, label> labels;
  past.for_each_process([&](label who, const process_history& history) { labels[history.id] = who; });

  std::vector<std::pair<label, std::int32_t>> newcomers;
  for (std::int32_t place = 0; place < std::ssize(members); ++place) {
    const auto member = labels.find(members[place]);
    if (member == labels.end()) return {};
    if (member->second == past.holder_of(place)) continue;
    const process_history* holder = past.find(past.holder_of(place));
    const bool has_a_place = member->second.world == 1 || past.find(member->second)->place;
    if (has_a_place || (holder != nullptr && holder->is_alive())) return {};
    newcomers.emplace_back(member->second, place);
  }
  return newcomers;
}

}  // namespace troupe::inspection
