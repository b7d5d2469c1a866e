#include "tests/simulation/cluster/simulated_transport.hpp"

#include <algorithm>
#include <set>

#include "transport/host/wake.hpp"
#include "transport/shm/peer_memory.hpp"

namespace troupe::simulation {
namespace {

class simulated_channel final : public channel {
public:
  simulated_channel(exchange& all, exchange::pipe& direction, const std::function<void()>& on_step)
      : channel(all.limits.sizes, false),
        all_(all),
        direction_(direction),
        on_step_(on_step),
        memory_(all.endpoint_of(direction.from).page, all.endpoint_of(direction.to).page,
                direction.from == direction.to) {}

  bool send(const packet_header& header, const payload& bytes) override {
    if (direction_.is_broken || direction_.in_flight + direction_.unread >= all_.limits.unread_packets)
      return false;
    std::vector<std::byte> packed(bytes.size);
    bytes.pack(packed.data());
    all_.send({&direction_, header, std::move(packed)});
    on_step_();
    return true;
  }
  bool is_flushed() override { return direction_.in_flight == 0; }
  [[nodiscard]] const shm::peer_memory* memory() const override { return &memory_; }
  void wake() override { all_.wake(direction_.to); }
  [[nodiscard]] std::string_view route() const override { return "simulated"; }

private:
  exchange& all_;
  exchange::pipe& direction_;
  const std::function<void()>& on_step_;
  /// All ranks are one real process, so CMA reaches any of them.
  shm::peer_memory memory_;
};

class simulated_transport final : public transport {
public:
  simulated_transport(exchange& all, rank_actor& rank, std::function<void()> on_step)
      : all_(all), rank_(rank), own_(all.endpoint_of(rank.id())), on_step_(std::move(on_step)) {}

  [[nodiscard]] bool reaches(process_id /*peer*/) const override { return true; }
  shm::process_page* page_of(process_id peer) override { return &all_.endpoint_of(peer).page; }

  channel& connect(process_id peer) override {
    if (node_of(peer) != node_of(rank_.id())) rank_.tell(protocol::dial{peer});
    return channels_.try_emplace(peer, all_, all_.pipe_between(rank_.id(), peer), on_step_).first->second;
  }

  void disconnect(process_id peer) override {
    const auto is_its = [peer](const exchange::packet& item) { return item.through->from == peer; };
    for (auto next = own_.inbox.begin();
         (next = std::ranges::find_if(own_.inbox, is_its)) != own_.inbox.end();)
      deliver(next);
    gone_.insert(peer);
  }

  bool poll() override {
    if (own_.inbox.empty() && own_.broken.empty()) return false;
    for (const process_id peer : std::exchange(own_.broken, {})) {
      if (!gone_.contains(peer)) rank_.tell(protocol::suspect{peer});
    }
    for (std::size_t left = own_.inbox.size(); left > 0; --left) deliver(own_.inbox.begin());
    return true;
  }

private:
  void deliver(const std::deque<exchange::packet>::iterator& place) {
    const exchange::packet item = std::move(*place);
    own_.inbox.erase(place);
    exchange::pipe& direction = *item.through;
    if (gone_.contains(direction.from)) return;
    if (direction.in_flight + direction.unread-- == all_.limits.unread_packets) all_.wake(direction.from);
    rank_.messages().receive(direction.from, item.header, item.bytes);
  }

  exchange& all_;
  rank_actor& rank_;
  exchange::endpoint& own_;
  std::function<void()> on_step_;
  std::map<process_id, simulated_channel> channels_;
  std::set<process_id> gone_;
};

}  // namespace

exchange::pipe& exchange::pipe_between(process_id from, process_id to) {
  return pipes_.try_emplace({from, to}, pipe{from, to}).first->second;
}

void exchange::send(packet item) {
  pipe& direction = *item.through;
  if (node_of(direction.from) == node_of(direction.to)) return arrive(std::move(item));
  ++direction.in_flight;
  network& net = route_(direction.from, direction.to);
  direction.last_arrival =
      std::max(direction.last_arrival, net.arrival(host_of(direction.from), host_of(direction.to)));
  time_.at(direction.last_arrival, [this, &direction, item = std::move(item)]() mutable {
    if (direction.is_broken) return;
    arrive(std::move(item));
    if (--direction.in_flight == 0 && endpoint_of(direction.from).page.is_finalizing) wake(direction.from);
  });
}

void exchange::arrive(packet item) {
  const process_id receiver = item.through->to;
  ++item.through->unread;
  endpoint_of(receiver).inbox.push_back(std::move(item));
  wake(receiver);
}

void exchange::wake(process_id id) { shm::wake(id, endpoint_of(id).page); }

std::vector<exchange::pipe*> exchange::connections_of(std::uint32_t job) {
  std::vector<pipe*> found;
  for (auto& [ends, direction] : pipes_) {
    if (job_of(direction.from) == job && node_of(direction.from) != node_of(direction.to) &&
        !direction.is_broken)
      found.push_back(&direction);
  }
  return found;
}

void exchange::break_connection(process_id one, process_id other) {
  for (const auto& [from, to] : {std::pair(one, other), std::pair(other, one)}) {
    pipe_between(from, to).is_broken = true;
    endpoint_of(from).broken.push_back(to);
    wake(from);
  }
}

std::unique_ptr<transport> make_transport(exchange& all, rank_actor& rank, std::function<void()> on_step) {
  return std::make_unique<simulated_transport>(all, rank, std::move(on_step));
}

}  // namespace troupe::simulation
