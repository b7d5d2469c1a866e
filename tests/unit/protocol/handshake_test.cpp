// Who is admitted at a listener, and with which keys.
#include <poll.h>

#include <boost/test/unit_test.hpp>

#include "os/io/local_socket.hpp"
#include "os/io/network.hpp"
#include "os/io/stream.hpp"
#include "os/process/process.hpp"
#include "protocol/auth/auth_connector.hpp"
#include "protocol/auth/auth_listener.hpp"
#include "protocol/auth/secret.hpp"
#include "protocol/wire/link.hpp"

using namespace troupe;

namespace {

/// A listener on loopback, and what it has admitted.
struct loopback_listener {
  os::event_loop loop;
  process_id from{1};
  std::string secret = auth::make_secret();
  std::vector<std::pair<auth::connection_id, os::keyed_socket>> admitted;
  auth::auth_listener auth_listener{loop,
                                    {.included = {"127.0.0.0/8"}},
                                    5,
                                    secret,
                                    [this](const auth::connection_id& purpose, os::keyed_socket socket) {
                                      admitted.emplace_back(purpose, std::move(socket));
                                    }};

  auth::auth_connector::outcome auth_connector(
      const protocol::contact& contact, protocol::host_index callee, const std::string& known,
      protocol::encryption_policy policy = protocol::encryption_policy::all) {
    auth::auth_connector::outcome result;
    bool done = false;
    const auth::auth_connector attempt(
        loop, contact, {4, callee, from, process_id{2}}, known,
        [&](auth::auth_connector::outcome outcome) {
          result = std::move(outcome);
          done = true;
        },
        policy);
    while (!done) {
      loop.poll(os::instant::max());
      loop.fire_timers();
    }
    return result;
  }

  /// A raw connection that the listener has accepted.
  os::descriptor visit() {
    os::descriptor socket = os::start_connecting("127.0.0.1", auth_listener.contact().port);
    loop.poll(os::instant::max());
    return socket;
  }

  /// All that the listener says until it closes the connection.
  std::string hear_out(const os::descriptor& socket) {
    std::string said;
    while (const auto part = os::read_some(socket.get())) {
      said += *part;
      loop.poll(os::instant::clock::now());
    }
    return said;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(of_several_addresses_exactly_one_is_admitted, loopback_listener) {
  auto result =
      auth_connector({auth_listener.contact().port, {"not an address", "127.0.0.1", "127.0.0.2"}}, 5, secret);
  BOOST_REQUIRE(result.socket && admitted.size() == 1);
  BOOST_TEST((admitted[0].first.caller == 4 && admitted[0].first.to == process_id{2}));
  BOOST_REQUIRE(result.socket.keys && admitted[0].second.keys);
  protocol::link callee(std::move(admitted[0].second)), caller(std::move(result.socket));
  callee.queue({"data"});
  callee.wait_until_flushed();
  BOOST_TEST(caller.wait_for_frame().value_or("") == "data");
}

BOOST_FIXTURE_TEST_CASE(a_connector_refuses_a_listener_of_another_job_or_host, loopback_listener) {
  BOOST_TEST(!auth_connector(auth_listener.contact(), 5, auth::make_secret()).socket);
  BOOST_TEST(!auth_connector(auth_listener.contact(), 6, secret).socket);
  BOOST_TEST(admitted.empty());
}

BOOST_FIXTURE_TEST_CASE(a_recorded_handshake_admits_nobody, loopback_listener) {
  // Passes on a whole handshake, and keeps the caller's half.
  auto [caller_end, relay_end] = os::socket_pair();
  for (const auto* end : {&caller_end, &relay_end}) os::stop_blocking(end->get());
  auth::handshake caller(caller_end.get(), auth::connection_id{4, 5}, secret);
  const os::descriptor onward = visit();
  std::string recorded;
  for (bool has_voted = false; admitted.empty(); loop.poll(os::instant{})) {
    if (!has_voted && caller.verify_peer() == auth::handshake::complete) has_voted = caller.send_vote(true);
    const std::string said = os::read_some(relay_end.get()).value_or("");
    recorded += said;
    os::write_all(onward.get(), said);
    os::write_all(relay_end.get(), os::read_some(onward.get()).value_or(""));
  }
  const os::descriptor stranger = visit();
  os::write_all(stranger.get(), recorded);
  hear_out(stranger);
  BOOST_TEST(admitted.size() == 1);
}

BOOST_FIXTURE_TEST_CASE(a_connection_is_encrypted_if_either_side_wants_it, loopback_listener) {
  using enum protocol::encryption_policy;
  const auto first = auth_connector(auth_listener.contact(), 5, secret, all).socket.keys;
  const auto second = auth_connector(auth_listener.contact(), 5, secret, all).socket.keys;
  BOOST_TEST((first && second && first->sending != second->sending && first->sending != first->receiving));
  BOOST_TEST(!auth_connector(auth_listener.contact(), 5, secret, automatic).socket.keys);
  BOOST_TEST(!admitted.back().second.keys);
  const auth::auth_listener strict(loop, {.included = {"127.0.0.0/8"}, .encryption = all}, 5, secret,
                                   [](auto&&...) {});
  BOOST_TEST(auth_connector(strict.contact(), 5, secret, control).socket.keys.has_value());
}

BOOST_FIXTURE_TEST_CASE(the_token_is_good_only_for_asking_the_job_supervisor_for_the_secret,
                        loopback_listener) {
  const auth::auth_listener of_job(loop, {.included = {"127.0.0.0/8"}}, auth::the_job, secret,
                                   [](auto&&...) {});
  const std::string token = auth::token_of(secret);
  BOOST_TEST(!auth_connector(of_job.contact(), auth::the_job, token).socket);
  from = auth::the_secret_request;
  BOOST_TEST(static_cast<bool>(auth_connector(of_job.contact(), auth::the_job, token).socket));
  BOOST_TEST(!auth_connector(auth_listener.contact(), 5, token).socket);
}

BOOST_AUTO_TEST_CASE(only_the_holder_of_a_key_reads_what_is_encrypted_to_it) {
  const auth::key_pair own, other;
  const std::string secret = auth::make_secret(), encrypted = auth::encrypt_to_key(secret, own.public_key());
  BOOST_TEST((own.decrypt(encrypted) == secret && encrypted.find(secret) == std::string::npos));
  BOOST_CHECK_THROW(std::ignore = other.decrypt(encrypted), std::runtime_error);
  BOOST_CHECK_THROW(auth::encrypt_to_key(secret, std::string(64, 'g')), std::runtime_error);
  const std::string locked = auth::encrypt_with_secret("text", secret);
  BOOST_TEST(auth::decrypt_with_secret(locked, secret) == "text");
  BOOST_CHECK_THROW(auth::decrypt_with_secret(locked, auth::token_of(secret)), std::runtime_error);
  BOOST_CHECK_THROW(auth::decrypt_with_secret("short", secret), std::runtime_error);
}

BOOST_FIXTURE_TEST_CASE(silent_strangers_are_displaced_and_keep_nobody_out, loopback_listener) {
  os::raise_open_file_limit();
  std::vector<os::descriptor> inherited_children;
  while (inherited_children.size() <= auth::auth_listener::most_handshakes)
    inherited_children.push_back(visit());
  BOOST_TEST(hear_out(inherited_children.front()).empty());
  BOOST_TEST(static_cast<bool>(auth_connector(auth_listener.contact(), 5, secret).socket));
}

BOOST_AUTO_TEST_CASE(an_interface_is_chosen_by_name_or_subnet) {
  const os::interface port_name { "eth1", "10.1.130.7" };
  for (const char* pattern : {"eth1", "10.1.128.0/17", "0.0.0.0/0"})
    BOOST_TEST(port_name.matches(pattern), pattern);
  for (const char* pattern : {"eth", "10.1.0.0/17", "10.1.130.7/33", "::/0"})
    BOOST_TEST(!port_name.matches(pattern), pattern);
}

BOOST_AUTO_TEST_CASE(a_subnet_is_private_only_if_it_is_reserved_and_holds_both_ends) {
  const auto is_private = [](const char* own, int length, const char* peer) {
    return os::is_on_private_subnet({.address = own, .prefix_length = length}, peer);
  };
  BOOST_TEST(is_private("10.1.2.3", 16, "10.1.200.4"));
  BOOST_TEST(is_private("172.31.0.1", 24, "172.31.0.2"));
  BOOST_TEST(is_private("fd00::1", 64, "fd00::2"));
  BOOST_TEST(is_private("198.51.100.1", 24, "198.51.100.1"));
  BOOST_TEST(!is_private("10.1.2.3", 24, "10.1.200.4"));
  BOOST_TEST(!is_private("10.1.2.3", 32, "10.1.2.4"));
  BOOST_TEST(!is_private("10.1.2.3", 1, "11.1.2.4"));
  BOOST_TEST(!is_private("172.32.0.1", 24, "172.32.0.2"));
  BOOST_TEST(!is_private("198.51.100.1", 24, "198.51.100.2"));
  BOOST_TEST(!is_private("2001:db8::1", 64, "2001:db8::2"));
}
