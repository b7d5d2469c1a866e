// The same cases for every transport, then those for the two that cross a network, then TCP's own.
#include <netinet/tcp.h>
#include <sys/wait.h>

#include <boost/test/data/test_case.hpp>
#include <csignal>
#include <filesystem>
#include <random>

#include "model/datatype/type_constructors.hpp"
#include "tests/unit/transport/transport_fixture.hpp"
#include "transport/ucx/link.hpp"

namespace troupe::test {
namespace {

namespace data = boost::unit_test::data;
const std::array<std::string, 4> all{"shm", "tcp", "encrypted tcp", "ucx"};
const std::array<std::string, 3> networks{"tcp", "encrypted tcp", "ucx"};

/// Small ones are as likely as large ones.
std::size_t random_size(std::mt19937& random, std::size_t most) {
  return random() % ((most >> random() % 16) + 1);
}

/// Sends until the channel has no room, while only the sender polls. Gives the number of packets.
std::uint64_t fill(const test_process& sender, channel& chan, std::size_t size) {
  std::uint64_t sent = 0;
  for (int refusals = 0; refusals < 100; sender.route->poll()) {
    if (sent * size > std::size_t{256} << 20) throw std::runtime_error("the channel takes without limit");
    const bool is_taken = send(chan, sent, pattern(sent, size));
    sent += is_taken ? 1 : 0;
    refusals = is_taken ? 0 : refusals + 1;
  }
  return sent;
}

/// As a rank waits: it polls only when its descriptor says so.
void sleep_until(const std::vector<test_process*>& sleepers, const std::function<bool()>& is_met) {
  while (!is_met()) {
    std::vector<pollfd> watched;
    for (const test_process* each : sleepers) {
      if (!each->route->poll() && each->route->prepare_to_sleep())
        watched.push_back({each->route->descriptor(), POLLIN, 0});
    }
    if (watched.size() == sleepers.size() && !is_met())
      BOOST_REQUIRE(::poll(watched.data(), watched.size(), hang.count()) > 0);
  }
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// First, so that it is the case that loads UCX.
BOOST_AUTO_TEST_CASE(ucx_leaves_the_signal_handlers_alone) {
  const auto handlers = [] {
    std::vector<void (*)(int)> result;
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGHUP}) {
      struct sigaction action {};
      ::sigaction(signal, nullptr, &action);
      result.push_back(action.sa_handler);
    }
    return result;
  };
  const auto before = handlers();
  transport_fixture net("ucx");
  test_process &a = net.add(), &b = net.add();
  net.open(a, b);
  BOOST_TEST((handlers() == before));
}

BOOST_DATA_TEST_CASE(every_size_arrives_whole_and_in_order, data::make(all), kind) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel& chan = net.open(a, b);
  std::vector<std::size_t> sizes;
  for (std::size_t size = 0; size < 130; ++size) sizes.push_back(size);
  for (std::size_t size = 256; size <= chan.sizes().eager; size *= 2)
    sizes.insert(sizes.end(), {size - 24, size - 1, size, size / 2 + 1});
  for (std::size_t key = 0; key < sizes.size(); ++key) net.post(chan, key, sizes[key]);
  net.await(b, a, sizes.size());
  BOOST_TEST(b.received[a.id] == sizes);
}

// Enough for each ring to grow to its last area and wrap round, and for UCX links to move in mid-flow.
BOOST_DATA_TEST_CASE(random_traffic_among_many_keeps_each_order, data::make(all), kind) {
  constexpr std::size_t count = 4, packets = 400;
  transport_fixture net(kind);
  for (std::size_t n = 0; n < count; ++n) net.add();
  std::mt19937 random(1);
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> sent;
  for (std::size_t n = 0; n < packets * count * count; ++n) {
    const std::size_t from = random() % count, to = random() % count;
    if (from == to) continue;
    channel& chan = net.processes[from].route->connect(net.id(to));
    auto& sizes = sent[{from, to}];
    sizes.push_back(random_size(random, std::min<std::size_t>(chan.sizes().eager, 64 << 10)));
    net.post(chan, sizes.size() - 1, sizes.back());
    if (random() % 8 == 0) net.processes[random() % count].route->poll();
  }
  for (const auto& [pair, sizes] : sent) {
    net.await(net.processes[pair.second], net.processes[pair.first], sizes.size());
    BOOST_TEST(net.processes[pair.second].received[net.id(pair.first)] == sizes);
    net.open(net.processes[pair.first], net.processes[pair.second]);
  }
}

BOOST_DATA_TEST_CASE(a_full_channel_refuses_and_loses_nothing, data::make(all) * data::make({1000, 16000}),
                     kind, size) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel& chan = net.open(a, b);
  const std::uint64_t taken = fill(a, chan, size);
  BOOST_TEST(taken > 0);
  net.post(chan, taken, size);
  net.await(b, a, taken + 1);
  net.run_until([&] { return !chan.is_holding() && chan.is_flushed(); });
  BOOST_TEST(b.received[a.id].size() == taken + 1);
}

BOOST_DATA_TEST_CASE(a_stream_arrives_and_its_source_is_free_at_once,
                     data::make(all) * data::make({true, false}), kind, has_destination) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel& chan = net.open(a, b);
  const bytes whole = pattern(7, (12 << 20) + 5);
  b.stream.resize(whole.size());
  b.has_destination = has_destination;
  for (std::size_t offset = 0; offset < whole.size(); offset += chan.sizes().stream) {
    const std::size_t size = std::min(chan.sizes().stream, whole.size() - offset);
    bytes piece(whole.data() + offset, whole.data() + offset + size);
    net.run_until([&] { return chan.send({.kind = stream_kind}, {raw_bytes(piece.data(), size), 0, size}); });
    std::memset(piece.data(), 0, size);
  }
  net.post(chan, 0, 8);
  net.await(b, a, 1);
  BOOST_TEST(are_equal(std::span(b.stream).first(b.streamed), whole));
  if (kind == "tcp" && has_destination) BOOST_TEST(b.received_in_place > whole.size() / 2);
}

BOOST_DATA_TEST_CASE(a_strided_payload_is_packed, data::make(all) * data::make({10, 2000}), kind, words) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel& chan = net.open(a, b);
  const auto type = make_vector(words + 1, 8, 16, predefined(basic_type::byte_));
  bytes source = pattern(3, type->extent());
  const buffer strided{source.data(), 1, type.get()};
  bytes expected(8 * words);
  strided.pack(8, expected);
  b.stream.resize(expected.size());
  net.run_until([&] { return chan.send({.kind = stream_kind}, {strided, 8, expected.size()}); });
  net.run_until([&] { return b.streamed == expected.size(); });
  BOOST_TEST(are_equal(b.stream, expected));
}

BOOST_DATA_TEST_CASE(a_first_send_needs_no_help_and_outlives_its_sender, data::make(all), kind) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel& chan = a.route->connect(b.id);
  for (std::uint64_t key = 0; key < 20; ++key) net.post(chan, key, 100, &a);
  net.run_until([&] { return !chan.is_holding() && chan.is_flushed(); }, &a);
  a.route.reset();
  b.route->disconnect(a.id);
  BOOST_TEST(b.received[a.id].size() == 20);
}

BOOST_DATA_TEST_CASE(what_is_flushed_outlives_a_sender_with_unread_input, data::make(all), kind) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel &there = net.open(a, b), &back = net.open(b, a);
  for (std::uint64_t key = 0; key < 20; ++key) net.post(there, key, 100, &a);
  // UCX learns that its packets have arrived only from a peer that polls.
  net.run_until([&] { return there.is_flushed(); }, kind == "ucx" ? nullptr : &a);
  net.post(back, 0, 100, &b);
  a.route.reset();
  send(back, 1, {});
  b.route->disconnect(a.id);
  BOOST_TEST(b.received[a.id].size() == 20);
}

BOOST_DATA_TEST_CASE(a_peer_that_is_disconnected_delivers_nothing_and_others_do, data::make(all), kind) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add(), &c = net.add();
  channel &from_a = net.open(a, b), &from_c = net.open(c, b);
  fill(b, net.open(b, a), 16000);
  b.route->disconnect(a.id);
  send(from_a, 0, {});
  auto [near, far] = loopback_pair();
  b.adopt(a.id, false, std::move(near));
  net.post(from_c, 0, 8, &c);
  net.await(b, c, 1, &b);
  BOOST_TEST(b.received[a.id].empty());
  // As when a lost host comes back and resets its connections.
  a.route.reset();
  for (std::uint64_t key = 1; key < 2000; ++key) {
    net.post(from_c, key, 8);
    net.await(b, c, key + 1);
  }
}

[[noreturn]] void write_for_ever(transport_fixture& net, os::keyed_socket socket, unsigned seed) {
  test_process self(net.kind, net.id(1), net.memory);
  channel& chan = self.route->connect(net.id(0));
  self.adopt(net.id(0), true, std::move(socket));
  std::mt19937 random(seed);
  for (std::uint64_t key = 0; self.suspects.empty(); ++key) {
    const bytes data = pattern(key, random_size(random, chan.sizes().eager));
    while (self.suspects.empty() && (chan.route() != net.kind || !send(chan, key, data))) self.route->poll();
  }
  std::_Exit(1);
}

BOOST_DATA_TEST_CASE(a_writer_that_is_killed_leaves_whole_packets, data::make(all) * data::xrange(8U), kind,
                     seed) {
  transport_fixture net(kind);
  auto [near, far] = net.socket_pair();
  const pid_t writer = os::checked(::fork(), "cannot fork");
  if (writer == 0) {
    near = {};
    write_for_ever(net, std::move(far), seed);
  }
  far = {};
  test_process& reader = net.add();
  reader.adopt(net.id(1), false, std::move(near));
  const std::size_t enough = 1 + std::mt19937(seed)() % 300;
  net.run_until([&] { return reader.received[net.id(1)].size() >= enough; });
  ::kill(writer, SIGKILL);
  ::waitpid(writer, nullptr, 0);
  if (kind != "shm" && seed % 2 == 0) net.run_until([&] { return !reader.suspects.empty(); });
  reader.route->disconnect(net.id(1));
  BOOST_TEST(reader.bad_messages == 0);
}

// The four ends of two sockets, handed over in every order, with traffic in between.
BOOST_DATA_TEST_CASE(two_that_dial_at_once_keep_order_and_end_with_one_socket,
                     data::make({"tcp", "encrypted tcp"}), kind) {
  std::array order{0, 1, 2, 3};
  do {
    transport_fixture net(kind);
    const std::array sides{&net.add(), &net.add()};
    const auto before = open_descriptors();
    const std::array channels{&sides[0]->route->connect(net.id(1)), &sides[1]->route->connect(net.id(0))};
    for (test_process* each : sides) each->dialed.clear();
    std::array sockets{net.socket_pair(), net.socket_pair()};
    std::array<std::uint64_t, 2> sent{};
    const auto send_some = [&] {
      for (const int side : {0, 0, 1, 1, 1, 1, 0})
        sent[side] += send(*channels[side], sent[side], pattern(sent[side], 50));
      return false;
    };
    for (const int end : order) {
      const int side = end % 2;
      const bool is_caller = end < 2;
      sides[side]->adopt(net.id(1 - side), is_caller,
                         std::move(is_caller ? sockets[side].first : sockets[1 - side].second));
      send_some();
      sides[side]->route->poll();
    }
    net.run_until([&] { return send_some() || open_descriptors() == before + 2; });
    for (const int side : {0, 1}) {
      net.await(*sides[1 - side], *sides[side], sent[side]);
      BOOST_TEST(sides[side]->suspects.empty());
    }
  } while (std::ranges::next_permutation(order).found);
}

BOOST_DATA_TEST_CASE(a_burst_arrives_although_its_sender_never_polls_again, data::make(networks), kind) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel& chan = net.open(a, b);
  for (std::uint64_t key = 0; key < 100; ++key) BOOST_REQUIRE(send(chan, key, pattern(key, 8)));
  sleep_until({&b}, [&] { return b.received[a.id].size() == 100; });
}

BOOST_DATA_TEST_CASE(sleepers_wake_for_input_for_room_and_for_a_flush, data::make(networks), kind) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel& chan = a.route->connect(b.id);
  net.connect_dialed();
  sleep_until({&a, &b}, [&] { return chan.route() == kind; });
  const std::uint64_t taken = fill(a, chan, 100'000);
  sleep_until({&a, &b}, [&] { return !chan.is_holding() && chan.is_flushed(); });
  sleep_until({&b}, [&] { return b.received[a.id].size() == taken; });
}

BOOST_DATA_TEST_CASE(a_lost_peer_is_reported_and_then_costs_no_wake_ups, data::make(networks), kind) {
  transport_fixture net(kind);
  test_process &a = net.add(), &b = net.add();
  channel& chan = net.open(a, b);
  fill(a, chan, 100'000);
  b.route.reset();
  sleep_until({&a}, [&] { return !a.suspects.empty() && !send(chan, 0, {}); });
  BOOST_TEST(!chan.is_flushed());
  BOOST_TEST((a.suspects.front() == b.id));
  net.run_until([&] {
    pollfd watched{a.route->descriptor(), POLLIN, 0};
    return a.route->prepare_to_sleep() && ::poll(&watched, 1, 0) == 0;
  });
}

BOOST_DATA_TEST_CASE(what_is_not_a_frame_ends_the_connection, data::make(networks) * data::xrange(2), kind,
                     defect) {
  transport_fixture net(kind);
  test_process& a = net.add();
  auto [near, far] = loopback_pair();
  a.adopt(net.id(1), false, std::move(near));
  std::array frames{tcp::frame::of({0, 0, 1, message_kind}, 0, false),
                    tcp::frame::of({1, -1, 2, message_kind}, 0, false),
                    tcp::frame::of({1, -1, 2, message_kind}, 0, false)};
  if (defect == 0) frames[1].magic = 0;
  if (defect == 1) frames[1].size = tcp::packet_limits.eager + 1;
  BOOST_REQUIRE(::send(far.get(), frames.data(), sizeof frames, 0) == sizeof frames);
  net.run_until([&] { return !a.suspects.empty(); });
  a.route->disconnect(net.id(1));
  BOOST_TEST(a.received[net.id(1)].size() == 1);
}

BOOST_AUTO_TEST_CASE(a_frame_may_arrive_a_byte_at_a_time) {
  transport_fixture net("tcp");
  test_process& a = net.add();
  auto [near, far] = loopback_pair();
  a.adopt(net.id(1), false, std::move(near));
  for (std::int32_t key = 0; key < 3; ++key) {
    const tcp::frame head =
        tcp::frame::of({static_cast<std::uint64_t>(key), -key, key + 1, message_kind}, 1023 + key, false);
    bytes wire(head.payload_offset());
    std::memcpy(wire.data(), &head, sizeof head);
    std::ranges::copy(pattern(key, head.size), std::back_inserter(wire));
    for (const std::byte& each : wire) {
      BOOST_REQUIRE(::send(far.get(), &each, 1, 0) == 1);
      while (!a.route->poll()) continue;
    }
  }
  BOOST_TEST(a.received[net.id(1)].size() == 3);
}

std::vector<int> connected_sockets() {
  std::vector<int> sockets;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int file = std::stoi(entry.path().filename());
    tcp_info facts{};
    socklen_t size = sizeof facts;
    if (::getsockopt(file, IPPROTO_TCP, TCP_INFO, &facts, &size) == 0 && facts.tcpi_state == TCP_ESTABLISHED)
      sockets.push_back(file);
  }
  return sockets;
}

bool choose_bbr(int socket) { return ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, "bbr", 3) == 0; }

boost::test_tools::assertion_result is_bbr_allowed(boost::unit_test::test_unit_id /*test*/) {
  return choose_bbr(os::descriptor(::socket(AF_INET, SOCK_STREAM, 0)).get());
}

BOOST_AUTO_TEST_CASE(long_messages_over_ucx_are_not_paced, *boost::unit_test::precondition(is_bbr_allowed)) {
  const std::vector<int> inherited = connected_sockets();
  transport_fixture net("ucx");
  test_process &a = net.add(), &b = net.add();
  channel &there = net.open(a, b), &back = net.open(b, a);
  std::vector<int> sockets = connected_sockets();
  std::erase_if(sockets, [&](int socket) { return std::ranges::count(inherited, socket) > 0; });
  BOOST_TEST(sockets.size() >= 4);
  for (const int socket : sockets) BOOST_REQUIRE(choose_bbr(socket));

  net.post(there, 0, 100'000);
  net.post(back, 0, 100'000);
  for (const int socket : sockets) {
    std::array<char, 16> name{};
    socklen_t size = name.size() - 1;
    BOOST_REQUIRE(::getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name.data(), &size) == 0);
    BOOST_TEST(std::string(name.data()) == "reno");
  }
}

/// Gives a process a UCX transport with a connect timeout of 0, and keeps the failures that it reports.
struct ucx_failures {
  explicit ucx_failures(test_process& who, bool is_error = false) {
    who.route = ucx::make_transport(
        who.id, who, who,
        {.is_error = is_error, .connect_timeout = {}, .report = [this](auto, const std::string& cause) {
           causes.push_back(cause);
         }});
  }
  std::vector<std::string> causes;
};

BOOST_AUTO_TEST_CASE(a_process_with_ucx_talks_to_one_without) {
  transport_fixture net("tcp");
  test_process &a = net.add("ucx"), &b = net.add();
  ucx_failures reported(a);
  channel &there = net.open(a, b), &back = net.open(b, a);
  for (std::uint64_t key = 0; key < 10; ++key) {
    net.post(there, key, 1000);
    net.post(back, key, 1000);
    net.await(b, a, key + 1);
    net.await(a, b, key + 1);
  }
  BOOST_TEST(there.route() == "tcp");
  BOOST_TEST((reported.causes.size() == 1 && reported.causes[0].find("no RDMA") != std::string::npos));
}

BOOST_AUTO_TEST_CASE(a_peer_that_does_not_poll_or_has_ended_is_no_failure_of_ucx) {
  for (const bool ends : {false, true}) {
    transport_fixture net("ucx");
    test_process &a = net.add(), &b = net.add();
    ucx_failures reported(a, true);
    channel& chan = a.route->connect(b.id);
    net.connect_dialed();
    net.post(chan, 0, 8, &a);
    if (ends) b.route.reset();
    // The ping is overdue by then, and one answer would be enough to give up.
    const auto later = std::chrono::steady_clock::now() + 3 * ucx::link::ping_interval;
    net.run_until([&] { return std::chrono::steady_clock::now() > later; }, &a);
    BOOST_TEST((reported.causes.empty() && !chan.is_flushed()));
  }
}

}  // namespace
}  // namespace troupe::test
