// Transports of one kind in one process, and a stand-in for their supervisors that dials over loopback.
#pragma once

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/test/unit_test.hpp>
#include <chrono>
#include <deque>

#include "os/io/network.hpp"
#include "transport/shm/shm_transport.hpp"
#include "transport/tcp/tcp_transport.hpp"
#include "transport/ucx/ucx_transport.hpp"

namespace troupe::test {

using bytes = std::vector<std::byte>;

/// Far beyond any test on any machine: it turns a hang into a failure, and measures nothing.
inline constexpr std::chrono::milliseconds hang{60'000};
inline constexpr std::uint8_t message_kind = 1;

/// Different for each key, and at each offset.
inline bytes pattern(std::uint64_t key, std::size_t size) {
  bytes result((size + 7) / 8 * 8);
  for (std::size_t at = 0; at < size; at += 8) {
    const std::uint64_t word = scramble((key << 32) + at + 1);
    std::memcpy(result.data() + at, &word, sizeof word);
  }
  result.resize(size);
  return result;
}

inline bool are_equal(std::span<const std::byte> a, std::span<const std::byte> b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

/// The tag and the source follow from the key too.
inline bool send(channel& chan, std::uint64_t key, const bytes& data) {
  const auto number = static_cast<std::int32_t>(key);
  return chan.send({key, -number, number + 1, message_kind},
                   {raw_bytes(data.data(), data.size()), 0, data.size()});
}

inline std::pair<os::descriptor, os::descriptor> loopback_pair() {
  const os::descriptor listener(::socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  os::checked(::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  os::checked(::listen(listener.get(), 1), "listen");
  os::descriptor caller = os::start_connecting("127.0.0.1", os::port_of(listener.get()));
  return {std::move(caller), os::descriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK))};
}

/// One process's transport, and a record of all its callbacks.
struct test_process final : packet_sink, connection_broker {
  test_process(const std::string& kind, process_id self, const shm::segment& memory) : id(self) {
    if (kind == "shm") {
      page = memory.map_page(self);
      route = std::make_unique<shm::shm_transport>(memory, self, page.as<shm::process_page>(), *this);
    } else if (kind.ends_with("tcp")) {
      route = std::make_unique<tcp::tcp_transport>(self, *this, *this);
    } else {
      route = ucx::make_transport(self, *this, *this);
    }
  }

  void receive(process_id sender, const packet_header& header, std::span<const std::byte> data) override {
    if (header.kind == stream_kind) {
      received_in_place += data.data() == stream.data() + streamed ? data.size() : 0;
      std::memmove(stream.data() + streamed, data.data(), data.size());
      streamed += data.size();
      return;
    }
    const auto number = static_cast<std::int32_t>(header.key);
    const bool is_whole = header.kind == message_kind && header.source == -number &&
                          header.tag == number + 1 && are_equal(data, pattern(header.key, data.size()));
    auto& sizes = received[sender];
    bad_messages += is_whole && header.key == sizes.size() ? 0 : 1;
    sizes.push_back(data.size());
  }
  std::span<std::byte> stream_destination(const packet_header& /*header*/) override {
    return has_destination ? std::span(stream).subspan(streamed) : std::span<std::byte>{};
  }
  void dial(process_id peer) override { dialed.push_back(peer); }
  void suspect(process_id peer) override { suspects.push_back(peer); }

  void adopt(process_id peer, bool is_caller, os::keyed_socket socket) const {
    if (auto* network = dynamic_cast<network_transport*>(route.get()))
      network->adopt(peer, is_caller, std::move(socket));
  }

  process_id id;
  os::mapping page;
  std::unique_ptr<transport> route;
  /// The sizes of each sender's messages, whose keys must count from 0.
  std::map<process_id, std::vector<std::size_t>> received;
  /// Messages that were damaged or out of order.
  int bad_messages = 0;
  bytes stream;
  std::size_t streamed = 0, received_in_place = 0;
  bool has_destination = true;
  std::vector<process_id> dialed, suspects;
};

class transport_fixture {
public:
  explicit transport_fixture(std::string transport_name) : kind(std::move(transport_name)) {}
  transport_fixture(const transport_fixture&) = delete;
  ~transport_fixture() {
    for (const test_process& each : processes) BOOST_TEST(each.bad_messages == 0);
  }

  [[nodiscard]] process_id id(std::uint32_t number) const {
    return make_process_id(1, kind == "shm" ? 0 : number, number + 1);
  }
  test_process& add() { return add(kind); }
  test_process& add(const std::string& other_kind) {
    return processes.emplace_back(other_kind, id(processes.size()), memory);
  }

  [[nodiscard]] std::pair<os::keyed_socket, os::keyed_socket> socket_pair() {
    auto [near, far] = loopback_pair();
    if (kind != "encrypted tcp") return {std::move(near), std::move(far)};
    const std::string there(os::traffic_keys::key_size, ++keys_made), back(there.size(), ++keys_made);
    return {os::keyed_socket(std::move(near), os::traffic_keys{there, back}),
            os::keyed_socket(std::move(far), os::traffic_keys{back, there})};
  }

  void connect_dialed() {
    for (test_process& caller : processes) {
      for (const process_id peer : std::exchange(caller.dialed, {})) {
        auto [near, far] = socket_pair();
        caller.adopt(peer, true, std::move(near));
        processes.at(serial_of(peer) - 1).adopt(caller.id, false, std::move(far));
      }
    }
  }

  /// Polls only `active`, if that is given.
  void run_until(const std::function<bool()>& is_met, const test_process* active = nullptr) {
    const auto deadline = std::chrono::steady_clock::now() + hang;
    while (!is_met()) {
      if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the transport hangs");
      connect_dialed();
      for (const test_process& each : processes) {
        if (each.route && (active == nullptr || active == &each)) each.route->poll();
      }
    }
  }

  /// Returns once the channel is open, and uses the transport under test.
  channel& open(test_process& from, const test_process& to) {
    channel& chan = from.route->connect(to.id);
    run_until([&] { return from.dialed.empty() && chan.route() == kind && chan.is_flushed(); });
    return chan;
  }

  void post(channel& chan, std::uint64_t key, std::size_t size, const test_process* active = nullptr) {
    const bytes data = pattern(key, size);
    run_until([&] { return send(chan, key, data); }, active);
  }

  void await(test_process& receiver, const test_process& sender, std::size_t count,
             const test_process* active = nullptr) {
    run_until([&] { return receiver.received[sender.id].size() >= count; }, active);
  }

  const std::string kind;
  char keys_made = 0;
  const shm::segment memory = shm::segment::create();
  std::deque<test_process> processes;
};

}  // namespace troupe::test
