#include "tools/troupe/tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "inspection/diagnose/wait_wording.hpp"
#include "inspection/diagnose/wording.hpp"
#include "os/text.hpp"

namespace troupe::tool {
namespace {

using namespace inspection;

node service_node(const std::string& kind, const std::string& state, const entry_kind::restarted& latest) {
  return {.kind = kind,
          .name = kind == "coordinator" ? "spawn coordinator" : kind,
          .state = state,
          .cause = latest.cause,
          .restarts = latest.restarts};
}

class tree_builder {
public:
  explicit tree_builder(const snapshot& found)
      : found_(found), past_(found.past), index_(found), job_state_(state_of(past_, !found.hosts.empty())) {}

  node build() {
    node root{.kind = "job_supervisor",
              .name = fmt::format("job {}", past_.job.job),
              .state = job_state_,
              .detail = past_.command(),
              .cause = past_.stopped_for.value_or(""),
              .about = {.host = past_.job.host, .pid = past_.job.job}};
    if (past_.status) root.detail = fmt::format("exit status {}, {}", *past_.status, root.detail);
    for (const char* name : {"spawner", "coordinator", "detector"}) {
      const auto latest = std::ranges::find(past_.restarts, name, &entry_kind::restarted::name);
      root.children.push_back(service_node(
          name, service_state(), latest != past_.restarts.end() ? *latest : entry_kind::restarted{}));
    }
    std::ranges::move(host_nodes(), std::back_inserter(root.children));
    if (past_.worlds_forgotten > 0) {
      const auto count = static_cast<std::int64_t>(past_.worlds_forgotten);
      root.children.push_back({"omitted", counted(count, "earlier world"), "finished", "no longer kept"});
    }
    const healing_history& healing = past_.healing;
    if (healing.checkpoint || healing.put_off_for || healing.rollbacks > 0)
      root.children.push_back(checkpoint_node());
    for (const entry& repair : past_.repairs) root.children.push_back(repair_node(repair));
    return root;
  }

private:
  [[nodiscard]] bool is_live() const { return !found_.hosts.empty(); }
  [[nodiscard]] std::string service_state() const {
    return is_live() ? "running" : past_.status ? "finished" : "unknown";
  }

  [[nodiscard]] std::vector<node> host_nodes() const {
    std::vector<node> hosts;
    hosts.reserve(past_.hosts.size());
    for (std::size_t host = 0; host < past_.hosts.size(); ++host) hosts.push_back(host_node(host));
    for (const process_view& each : index_.processes()) {
      node* parent = &hosts[each.history->host];
      if (each.who.world > 1) {
        auto& siblings = parent->children;
        if (siblings.empty() || siblings.back().about.who.world != each.who.world)
          siblings.push_back(world_node(*past_.find_world(each.who.world)));
        parent = &siblings.back();
      }
      parent->children.push_back(rank_node(each));
    }
    return hosts;
  }

  [[nodiscard]] node host_node(std::size_t index) const {
    const host_history& host = past_.hosts[index];
    node made{.kind = "node_supervisor",
              .name = "host " + host.name,
              .state = host.loss         ? "lost"
                       : host.is_drained ? "drained"
                                         : service_state(),
              .cause = host.loss.value_or(""),
              .about = {.host = host.name}};
    if (host.loss || host.is_drained || !is_live()) return made;
    const auto& [given, report] = found_.hosts[index];
    if (given == response::silent) made.state = "not answering";
    if (given == response::not_asked) made.state = job_state_ == "running" ? "starting" : "finished";
    if (given == response::answered)
      made.children.push_back(service_node("detector", "running", report.detector));
    made.about.pid = report.pid;
    return made;
  }

  [[nodiscard]] node world_node(const world_history& world) const {
    std::vector<std::string> commands;
    for (const auto& program : world.programs) commands.push_back(command_line(program.command));
    return {.kind = "world",
            .name = fmt::format("world {}", world.number),
            .state = world.has_ended ? "finished" : service_state(),
            .detail = listed(commands) +
                      (world.parent == 0 ? "" : fmt::format(", spawned by world {}", world.parent)),
            .about = {{.world = world.number}}};
  }

  [[nodiscard]] std::string state_of_rank(const process_view& one) const {
    constexpr std::array names{"starting", "running", "finalizing", "finished", "failed", "terminated"};
    const char* recorded = names.at(static_cast<std::size_t>(one.history->reached));
    if (!one.history->is_alive()) return recorded;
    if (!is_live() || found_.hosts[one.history->host].given == response::silent) return "unknown";
    if (one.is_stopped()) return "stopped";
    if (one.probed == nullptr || one.history->reached == stage::finalizing) return recorded;
    return one.report() != nullptr && !one.report()->waits.empty() ? "waiting" : "running";
  }

  [[nodiscard]] node rank_node(const process_view& one) const {
    const process_history& history = *one.history;
    node made{.kind = "rank",
              .name = name_of(one.who),
              .state = state_of_rank(one),
              .cause = history.is_alive() ? "" : history.cause,
              .about = {one.who, past_.hosts[history.host].name,
                        one.probed != nullptr ? one.probed->pid : history.pid},
              .children = collective_nodes(one),
              .history = &history,
              .probed = history.is_alive() ? one.probed : nullptr};
    if (history.place) made.detail = fmt::format("in place of rank {}", *history.place);
    if (history.replacements > 0) {
      made.detail = "replaced by " + name_of(history.stand_in);
      made.restarts = history.replacements;
    }
    std::ranges::move(actors_of(one), std::back_inserter(made.children));
    return made;
  }

  [[nodiscard]] std::vector<node> collective_nodes(const process_view& one) const {
    std::vector<node> nodes;
    if (one.report() == nullptr) return nodes;
    const auto add = [&](const need& wanted, const std::string& call) {
      nodes.push_back({"collective", wanted.call.empty() ? call : wanted.call, "in flight",
                       describe_collective(index_, wanted)});
    };
    for (const need& collective : one.report()->in_flight) add(collective, "collective");
    for (const wait_note& wait : one.report()->waits) {
      for (const need& wanted : wait.needs) {
        if (is_collective(wanted) && std::ranges::count(one.report()->in_flight, wanted) == 0)
          add(wanted, wait.call);
      }
    }
    return nodes;
  }

  [[nodiscard]] std::string detail_of(const actor_note& note) const {
    if (note.other == process_id{}) return note.detail;
    const process_view* other = index_.find(note.other);
    return other == nullptr ? ""
                            : note.detail + " " + name_of(other->who, past_.hosts[other->history->host].name);
  }

  /// The children of `parent`, from notes that are filed under their parents.
  [[nodiscard]] std::vector<node> actor_nodes(std::multimap<std::uint64_t, const actor_note*>& notes,
                                              std::uint64_t parent) const {
    std::vector<const actor_note*> own;
    for (auto [next, end] = notes.equal_range(parent); next != end; next = notes.erase(next))
      own.push_back(next->second);
    std::vector<node> nodes;
    nodes.reserve(own.size());
    for (const actor_note* note : own) {
      nodes.push_back({.kind = note->kind,
                       .name = note->name,
                       .state = note->state,
                       .detail = detail_of(*note),
                       .cause = note->cause,
                       .restarts = note->restarts,
                       .children = actor_nodes(notes, note->id)});
    }
    return nodes;
  }

  /// For a process that has ended, only the actors that the journal mentions are known.
  [[nodiscard]] std::vector<node> actors_of(const process_view& one) const {
    std::vector<node> nodes;
    if (one.probed == nullptr) {
      for (const entry_kind::restarted& child : one.history->restarts)
        nodes.push_back({"actor", child.name, "restarted", "", child.cause, child.restarts});
      for (const entry_kind::gave_up& end : one.history->given_up)
        nodes.push_back({"actor", end.name, "failed", "", end.cause});
      return nodes;
    }
    std::multimap<std::uint64_t, const actor_note*> notes;
    for (const actor_note& note : one.probed->actors.actors) notes.emplace(note.parent, &note);
    nodes = actor_nodes(notes, 0);
    if (const auto rest = static_cast<std::int64_t>(one.probed->actors.omitted); rest > 0)
      nodes.push_back({"omitted", counted(rest, "more actor"), "unknown"});
    return nodes;
  }

  [[nodiscard]] node checkpoint_node() const {
    const healing_history& healing = past_.healing;
    std::vector<std::string> facts;
    if (const auto& latest = healing.checkpoint) {
      facts.push_back(fmt::format("at {}, {}", span_of(healing.checkpoint_at), describe_cost(*latest)));
    }
    if (healing.rollbacks > 0) {
      facts.push_back(fmt::format("{} with {} lost", counted(healing.rollbacks, "rollback"),
                                  span_of(healing.lost_seconds)));
    }
    return {"checkpoint",
            healing.checkpoint ? fmt::format("checkpoint {}", healing.checkpoint->checkpoint) : "checkpoint",
            healing.put_off_for  ? "put off"
            : healing.checkpoint ? "whole"
                                 : "none",
            os::join(facts, "; "), healing.put_off_for.value_or("")};
  }

  static node repair_node(const entry& repair) {
    const std::string when = "at " + span_of(repair.time);
    if (const auto* back = std::get_if<entry_kind::rolled_back>(&repair.what)) {
      return {"rollback", "rollback", "done",
              fmt::format("to {}, losing {}, {}", name_of_checkpoint(back->checkpoint),
                          span_of(back->lost_seconds), when)};
    }
    if (const auto* shrink = std::get_if<entry_kind::shrunk>(&repair.what)) {
      return {"communicator", fmt::format("communicator of {}", shrink->from), "shrunk",
              fmt::format("to {}, {}", counted(shrink->to, "rank"), when)};
    }
    return {"communicator",
            fmt::format("communicator of {}", std::get<entry_kind::revoked>(repair.what).size), "revoked",
            fmt::format("by {}, {}", name_of(repair.about.who), when)};
  }

  const snapshot& found_;
  const job_history& past_;
  snapshot_index index_;
  std::string job_state_;
};

}  // namespace

std::optional<double> node::seconds_waited() const {
  if (probed == nullptr || !probed->waiting || probed->waiting->report.waits.empty()) return std::nullopt;
  return probed->waiting->report.waits.front().seconds;
}

std::string state_of(const job_history& past, bool is_live) {
  if (past.status) return *past.status == 0 ? "finished" : "failed";
  if (!is_live) return "unknown";
  return past.stopped_for ? "stopping" : "running";
}

node tree_of(const snapshot& found) { return tree_builder(found).build(); }

}  // namespace troupe::tool
