// The socket on which a job supervisor serves the `troupe` command. It never blocks on a client.
#pragma once

#include <map>

#include "inspection/format/control_messages.hpp"
#include "os/io/event_loop.hpp"
#include "protocol/wire/link.hpp"

namespace troupe::inspection {

class control_server {
public:
  using client_id = std::uint64_t;
  /// Further clients are refused, so that they cannot use up the supervisor's descriptors.
  static constexpr std::size_t most_clients = 64;

  struct callbacks {
    std::function<void(client_id, request)> on_request;
    /// All replies that were queued for the client have now been sent.
    std::function<void(client_id)> on_drained;
  };

  control_server(os::event_loop& loop, std::uint32_t job, callbacks owner);

  /// The client has proven that it is the job's user.
  void add_client(os::keyed_socket socket);
  /// Does nothing if the client has disconnected.
  void answer(client_id client, protocol::frame reply);
  [[nodiscard]] bool is_disconnected(client_id client) const { return !connections_.contains(client); }
  [[nodiscard]] bool is_behind(client_id client) const { return !connections_.at(client).link.flushed(); }

private:
  struct connection {
    explicit connection(protocol::link over) : link(std::move(over)) {}

    protocol::link link;
    std::optional<os::watch> watch;
    bool has_sent_version = false;
  };

  void accept_client();
  void serve(client_id client);
  /// Returns false if the connection is to be closed.
  bool read_requests(client_id client, connection& from);

  os::event_loop& loop_;
  callbacks owner_;
  os::descriptor listener_;
  os::watch on_connect_;
  os::timer after_shortage_;
  std::map<client_id, connection> connections_;
  client_id last_client_ = 0;
};

}  // namespace troupe::inspection
