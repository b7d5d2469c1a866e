// Makes one node of siblings that are alike, so that a large job fits a screen.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "inspection/diagnose/wording.hpp"
#include "os/text.hpp"
#include "tools/troupe/tree.hpp"

namespace troupe::tool {
namespace {

/// Up to this many hosts are shown one by one, each with its ranks.
constexpr std::ptrdiff_t most_hosts_apart = 4;

bool is_host(const node& one) { return one.kind == "node_supervisor"; }

/// Equal for nodes that differ only in their numbers.
std::string likeness_of(const node& one) {
  const bool is_numbered = one.kind == "rank" || one.kind == "world" || is_host(one);
  std::string text = os::join({one.kind, is_numbered ? "" : one.name, one.state, one.detail, one.cause,
                               one.call(), std::to_string(one.restarts.value_or(0))},
                              "\n");
  if (one.history != nullptr) text += os::join(one.history->crash);
  if (is_host(one)) return text;
  for (const node& child : one.children) text += '(' + likeness_of(child) + ')';
  return text;
}

std::string common_name(const std::vector<node>& alike) {
  const node& first = alike.front();
  if (is_host(first))
    return fmt::format("{} hosts, {} ... {}", alike.size(), first.about.host, alike.back().about.host);
  if (first.kind != "rank" && first.kind != "world")
    return fmt::format("{} ({} times)", first.name, alike.size());
  std::vector<std::int32_t> numbers;
  numbers.reserve(alike.size());
  for (const node& each : alike)
    numbers.push_back(first.kind == "rank" ? each.about.who.rank : each.about.who.world);
  // The name of a rank goes on with its world, or with the worlds that were merged.
  const std::string worlds = first.name.substr(std::min(first.name.find(" of "), first.name.size()));
  return fmt::format("{}s {}{}", first.kind, inspection::ranges_of(numbers), worlds);
}

/// The children of several hosts in one list, with each world once.
std::vector<node> pooled_children(std::vector<node>& hosts) {
  std::vector<node> pooled;
  std::map<std::int32_t, node> worlds;
  for (node& host : hosts) {
    for (node& child : host.children) {
      if (child.kind != "world") {
        pooled.push_back(std::move(child));
      } else if (const auto [known, is_new] = worlds.try_emplace(child.about.who.world, child); !is_new) {
        std::ranges::move(child.children, std::back_inserter(known->second.children));
      }
    }
  }
  for (auto& [number, world] : worlds) pooled.push_back(std::move(world));
  return pooled;
}

/// Clears the pids, since the node now stands for several processes.
void make_anonymous(node& one) {
  one.about.pid = 0;
  for (node& child : one.children) make_anonymous(child);
}

node merged(std::vector<node> alike) {
  if (alike.size() == 1) return std::move(alike.front());
  std::string name = common_name(alike);
  std::vector<node> children =
      is_host(alike.front()) ? pooled_children(alike) : std::move(alike.front().children);
  node all = std::move(alike.front());
  all.name = std::move(name);
  if (is_host(all)) all.about.pid = 0;
  all.children = std::move(children);
  if (!is_host(all)) make_anonymous(all);
  if (all.kind == "world") {
    for (node& rank : all.children) rank.name = fmt::format("rank {} of {}", rank.about.who.rank, all.name);
  }
  return all;
}

}  // namespace

node folded(node whole) {
  const bool keeps_hosts_apart = std::ranges::count_if(whole.children, is_host) <= most_hosts_apart;
  std::vector<std::vector<node>> groups;
  std::map<std::string, std::size_t> indices;
  for (node& child : std::exchange(whole.children, {})) {
    const auto [known, is_new] = indices.try_emplace(
        is_host(child) && keeps_hosts_apart ? child.name : likeness_of(child), groups.size());
    if (is_new) groups.emplace_back();
    groups[known->second].push_back(std::move(child));
  }
  for (auto& alike : groups) whole.children.push_back(folded(merged(std::move(alike))));
  return whole;
}

}  // namespace troupe::tool
