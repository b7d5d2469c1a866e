// A real connector and a real listener, joined on loopback by a relay that splits, garbles and cuts what they
// say. An input is the relay's plan for the way to the listener, and then for the way back.
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "os/io/network.hpp"
#include "protocol/auth/auth_connector.hpp"
#include "protocol/auth/auth_listener.hpp"
#include "protocol/auth/secret.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz::handshake {
namespace {

/// More than either side says.
constexpr std::size_t longest_plan = 600;
/// TLS does not authenticate the header of a hello's record.
constexpr std::size_t record_header = 5;
constexpr auth::connection_id purpose{1, 2, process_id{3}, process_id{4}};

/// One way through the relay.
class lane {
public:
  explicit lane(std::string_view& plan)
      : piece_(1 + take_byte(plan)),
        cut_after_(4 * (255 - take_byte(plan))),
        flips_(plan.substr(0, longest_plan)) {
    plan.remove_prefix(flips_.size());
  }

  /// False once either side, or the plan, has ended the connection.
  bool pass_on(int from, int to) {
    std::array<char, 256> bytes{};
    const ssize_t got = ::recv(from, bytes.data(), std::min(piece_, cut_after_ - passed_), MSG_DONTWAIT);
    if (got <= 0) return got < 0 && errno == EAGAIN && passed_ < cut_after_;
    for (ssize_t index = 0; index < got; ++index, ++passed_) {
      if (passed_ < flips_.size()) bytes[index] ^= flips_[passed_];
    }
    return ::send(to, bytes.data(), got, MSG_NOSIGNAL) == got;
  }

  void stop_flipping() { flips_ = flips_.substr(0, passed_); }

  [[nodiscard]] std::size_t passed() const { return passed_; }
  [[nodiscard]] bool has_flipped(std::size_t from) const {
    return flips_.find_first_not_of('\0', from) < passed_;
  }
  [[nodiscard]] bool has_disturbed() const { return passed_ == cut_after_ || has_flipped(0); }

private:
  std::size_t piece_, cut_after_, passed_ = 0;
  std::string_view flips_;
};

/// A reset leaves no port in TIME_WAIT, of which thousands of runs a second would use up the host's.
os::descriptor abrupt(os::descriptor socket) {
  const linger none{1, 0};
  require(::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none) == 0, "the relay connects");
  return socket;
}

struct scene {
  os::event_loop loop;
  std::string secret = auth::make_secret();
  std::optional<auth::connection_id> admitted;
  std::optional<os::traffic_keys> keys;
  auth::auth_listener auth_listener{
      loop,
      {},
      purpose.callee,
      secret,
      [this](const auth::connection_id& connection_id, const os::keyed_socket& socket) {
        admitted = connection_id;
        keys = socket.keys;
      }};
  os::descriptor relay = os::listen_tcp(0, 0);

  void turn() {
    loop.poll(os::instant{});
    loop.fire_timers();
  }

  void run_relay(lane& inward, lane& outward) {
    os::descriptor accepted;
    while (!accepted) accepted = os::accept_tcp(relay.get());
    const os::descriptor caller = abrupt(std::move(accepted));
    const os::descriptor callee = abrupt(os::start_connecting("127.0.0.1", auth_listener.contact().port));
    // A length that was made longer leaves both sides waiting.
    const auto passed = [&] { return inward.passed() + outward.passed(); };
    for (std::size_t idle_turns = 0;
         idle_turns < 8 || !(inward.has_disturbed() || outward.has_disturbed());) {
      const std::size_t before = passed();
      turn();
      // What follows is no part of the handshake: the alert of a caller whose answer was garbled.
      if (admitted) inward.stop_flipping();
      if (!inward.pass_on(caller.get(), callee.get()) || !outward.pass_on(callee.get(), caller.get())) return;
      idle_turns = passed() == before ? idle_turns + 1 : 0;
    }
  }
};

void check(std::string_view input) {
  static scene here;
  here.admitted.reset();
  lane inward(input), outward(input);
  std::optional<os::keyed_socket> connected;
  const auth::auth_connector auth_connector(
      here.loop, {os::port_of(here.relay.get()), {"127.0.0.1"}}, purpose, here.secret,
      [&](auth::auth_connector::outcome end) { connected = std::move(end.socket); });
  here.run_relay(inward, outward);
  while (!connected) here.turn();
  require(!inward.has_flipped(record_header) || !here.admitted, "a changed byte admits nobody");
  require(!(inward.has_flipped(record_header) || outward.has_flipped(record_header)) || !*connected,
          "a changed byte connects nobody");
  require(inward.has_disturbed() || outward.has_disturbed() || *connected,
          "a handshake succeeds however it is split");
  require(!*connected || (here.admitted && here.admitted->to == purpose.to && here.keys && connected->keys &&
                          here.keys->sending == connected->keys->receiving),
          "both sides have the same purpose and keys");
}

inputs seeds() {
  const std::string untouched(2 * (2 + longest_plan), '\0');
  inputs all{untouched, std::string(untouched).replace(0, 1, "\xff")};
  for (std::size_t place = 1; place < untouched.size(); place += 7) all.emplace_back(all[1])[place] = '\xc8';
  return all;
}

const enrolment enrolled("handshake", {check, seeds});

}  // namespace
}  // namespace troupe::fuzz::handshake
