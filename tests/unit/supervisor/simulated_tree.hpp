// The shipped job and node protocols, joined by queues that a seed interleaves.
#pragma once

#include <csignal>
#include <deque>
#include <random>

#include "actors/protocol/dispatch.hpp"
#include "actors/supervisor/job_protocol.hpp"
#include "actors/supervisor/node_protocol.hpp"

namespace troupe::test {

class simulated_tree : supervisor::job_protocol::effects {
public:
  /// Rank r is on host r % hosts.
  simulated_tree(int ranks, int hosts, protocol::fault_policy policy, unsigned seed = 0)
      : inboxes(ranks), job({.on_death = policy}, *this), random(seed), alive_(ranks, true) {
    spawner::placement where{};
    for (int host = 0; host < hosts; ++host) {
      job.add_host("host" + std::to_string(host));
      nodes_.emplace_back(*this, policy);
    }
    for (int rank = 0; rank < ranks; ++rank)
      where.seats.push_back({rank, static_cast<unsigned>(rank % hosts)});
    job.start_world({.programs = {{{.arguments = {"program"}}}}}, where);
    world = job.state().worlds().at(0).members;
    settle();
  }

  [[nodiscard]] bool alive(int rank) const { return alive_[rank]; }
  [[nodiscard]] int rank_of(process_id id) const { return std::ranges::find(world, id) - world.begin(); }

  protocol::welcome attach(int rank) {
    auto welcome = node(rank).attach(world[rank], 100 + rank);
    node(rank).catch_up(world[rank]);
    return welcome;
  }
  void attach_all() {
    for (int rank = 0; rank < std::ssize(world); ++rank) attach(rank);
  }
  void say(int rank, protocol::from_rank message) { node(rank).receive(world[rank], std::move(message)); }
  void end(int rank, protocol::progress reached, os::exit_status status) {
    if (!alive_[rank]) return;
    alive_[rank] = false;
    node(rank).end({world[rank], 100 + rank, reached, status});
  }
  void kill(int rank) { end(rank, protocol::progress::in_use, {.signal = SIGKILL}); }

  /// What was on its way to or from the host is lost with it.
  void lose_host(protocol::host_index host) {
    if (job.state().hosts()[host].lost) return;
    nodes_[host].up.clear();
    nodes_[host].down.clear();
    for (const process_id id : world) alive_[rank_of(id)] = alive_[rank_of(id)] && host_of(id) != host;
    job.lose_host(host, "cut");
  }

  /// Delivers one message, and tells whether there was any.
  bool step() {
    const std::size_t first = random();
    for (std::size_t offset = 0; offset < 2 * nodes_.size(); ++offset) {
      const std::size_t queue = (first + offset) % (2 * nodes_.size());
      if (queue % 2 == 0 ? step_up(nodes_[queue / 2]) : step_down(nodes_[queue / 2])) return true;
    }
    return false;
  }
  void settle() {
    while (step()) continue;
  }
  /// Settles, and lets all delays pass.
  void wait() {
    settle();
    for (const auto& action : std::exchange(reminders_, {})) action();
    settle();
  }

  template <class Message>
  [[nodiscard]] std::vector<Message> received(int rank) const {
    std::vector<Message> found;
    for (const auto& message : inboxes[rank]) {
      if (const auto* held = std::get_if<Message>(&message)) found.push_back(*held);
    }
    return found;
  }

  std::vector<process_id> world;
  std::vector<std::vector<protocol::to_rank>> inboxes;
  std::vector<std::string> lines;
  std::vector<supervisor::event> journal;
  supervisor::job_protocol job;
  std::mt19937 random;

private:
  struct host : supervisor::node_protocol::effects {
    host(simulated_tree& tree, protocol::fault_policy policy)
        : tree(tree), node({.on_death = policy}, *this) {}
    void to_job(protocol::to_job message) override { up.push_back(std::move(message)); }
    void to_rank(process_id rank, protocol::to_rank message) override {
      tree.inboxes[tree.rank_of(rank)].push_back(std::move(message));
    }

    simulated_tree& tree;
    supervisor::node_protocol node;
    std::deque<protocol::to_job> up;
    std::deque<protocol::to_node> down;
  };

  supervisor::node_protocol& node(int rank) { return nodes_[host_of(world[rank])].node; }

  bool step_up(host& from) {
    if (from.up.empty()) return false;
    std::visit(
        [&](const auto& message) {
          if constexpr (requires { job.receive(message); }) job.receive(message);
        },
        from.up.front());
    from.up.pop_front();
    return true;
  }

  bool step_down(host& to) {
    if (to.down.empty()) return false;
    std::visit(protocol::handlers{[&](const protocol::launch& order) { to.node.admit(order); },
                                  [&](const protocol::down& notice) { to.node.announce(notice); },
                                  [&](const protocol::to_processes& mail) { to.node.deliver(mail); },
                                  [&](const protocol::kill_processes& order) {
                                    for (const process_id id : order.processes) kill(rank_of(id));
                                  },
                                  [](const auto& /*for the driver*/) {}},
               to.down.front());
    to.down.pop_front();
    return true;
  }

  void send(protocol::host_index index, protocol::to_node message) override {
    nodes_[index].down.push_back(std::move(message));
  }
  void tell_user(const std::string& line) override { lines.push_back(line); }
  void record(const supervisor::event& news) override { journal.push_back(news); }
  void after(std::chrono::milliseconds /*delay*/, std::function<void()> action) override {
    reminders_.push_back(std::move(action));
  }

  std::deque<host> nodes_;
  std::vector<bool> alive_;
  std::vector<std::function<void()>> reminders_;
};

}  // namespace troupe::test
