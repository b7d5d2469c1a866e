// The simulated network: delays, cuts, and connections that keep their messages in order.
#pragma once

#include <optional>

#include "protocol/wire/codec.hpp"
#include "tests/simulation/cluster/timeline.hpp"
#include "tests/simulation/cluster/wording.hpp"

namespace troupe::simulation {

struct latencies {
  duration least = 2us, within_a_host = 50us, between_hosts = 500us, start_of_a_host = 10ms;
  duration in_the_directory = 1ms;
};

class network {
public:
  /// A place, or any.
  using end = std::optional<std::uint32_t>;

  network(timeline& time, latencies delays) : time_(time), delays_(delays) {}

  /// When something that is sent now would arrive.
  instant arrival(std::uint32_t from, std::uint32_t to);
  /// For what may overtake others.
  void post(const actor& from, actor& to, action effect);
  /// The same, but it is dropped if the way is cut.
  void try_once(const actor& from, actor& to, action effect);
  /// On a new connection, with one try.
  void ask(actor& caller, actor& callee, const std::function<bool()>& question, const action& on_yes);
  /// What is sent that way until then is held up, and may come as late again, as TCP backs off.
  void cut(end from, end to, instant until);

  /// Whether the bytes of messages are counted, which costs encoding them.
  bool is_metered = false;

private:
  struct outage {
    end from, to;
    instant until, retransmission;

    [[nodiscard]] bool covers(std::uint32_t sender, std::uint32_t receiver) const {
      return sender != receiver && from.value_or(sender) == sender && to.value_or(receiver) == receiver;
    }
  };

  duration delay(std::uint32_t from, std::uint32_t to);

  timeline& time_;
  latencies delays_;
  std::vector<outage> cuts_;
};

/// One direction of a connection.
class wire {
public:
  wire(network& net, actor& from, actor& to) : net_(net), from_(from), to_(to) {}
  wire(const wire&) = delete;

  /// Has the receiver call `handler` with the message.
  template <class Message, class Handler>
  void send(Message message, Handler handler) {
    count(net_.is_metered ? protocol::encode(message).bytes.size() : 0);
    signal([this, handler, message = std::move(message)]() mutable {
      if (to_.time.is_traced()) to_.note("from " + from_.name + ": " + describe(message));
      handler(std::move(message));
    });
  }
  /// For what is no message, such as the end of the stream.
  void signal(action effect);
  /// Of what is on its way, the first part arrives. Nothing else does.
  void snap();
  /// The receiver does that, after all that does arrive.
  void snap_and_tell(action effect);

private:
  void count(std::size_t bytes);
  instant next_arrival();

  network& net_;
  actor &from_, &to_;
  instant last_arrival_{};
  std::uint64_t sent_ = 0, arrived_ = 0, most_ = UINT64_MAX;
};

}  // namespace troupe::simulation
