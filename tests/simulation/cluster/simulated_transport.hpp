// The simulated transport, which carries the packets between any two ranks. On a host they arrive at once.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "actors/rank/rank_actor.hpp"
#include "tests/simulation/cluster/network.hpp"

namespace troupe::simulation {

struct route_limits {
  channel::limits sizes;
  std::size_t unread_packets;
};

/// The packets in flight and the shared pages, which exist before and after the processes that use them.
class exchange {
public:
  /// One direction between two processes.
  struct pipe {
    process_id from, to;
    std::size_t in_flight = 0, unread = 0;
    instant last_arrival{};
    bool is_broken = false;
  };

  struct packet {
    pipe* through;
    packet_header header;
    std::vector<std::byte> bytes;
  };

  struct endpoint {
    /// Mapped, since a run touches little of it.
    os::mapping memory = os::mapping::anonymous(sizeof(shm::process_page));
    shm::process_page& page = memory.as<shm::process_page>();
    std::deque<packet> inbox;
    /// The peers to which its connection has broken, until it has noticed.
    std::vector<process_id> broken;
  };

  /// Gives the network that carries the packets between two processes.
  using router = std::function<network&(process_id from, process_id to)>;

  exchange(timeline& time, router route, route_limits limits)
      : limits(limits), time_(time), route_(std::move(route)) {}

  endpoint& endpoint_of(process_id id) { return stations_[id]; }
  pipe& pipe_between(process_id from, process_id to);
  void send(packet item);
  void wake(process_id id);

  /// The pipes to other hosts that the job's processes have used.
  [[nodiscard]] std::vector<pipe*> connections_of(std::uint32_t job);
  /// What is on its way, in either direction, is lost.
  void break_connection(process_id one, process_id other);

  const route_limits limits;

private:
  void arrive(packet item);

  timeline& time_;
  router route_;
  std::map<process_id, endpoint> stations_;
  std::map<std::pair<process_id, process_id>, pipe> pipes_;
};

/// `on_step` is called after each packet that it takes, where its process may lose the processor.
std::unique_ptr<transport> make_transport(exchange& all, rank_actor& rank, std::function<void()> on_step);

}  // namespace troupe::simulation
