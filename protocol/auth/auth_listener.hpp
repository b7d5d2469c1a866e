// A supervisor's one TCP port. It hands on the connections that prove knowledge of the job's secret.
#pragma once

#include <functional>
#include <list>

#include "os/io/event_loop.hpp"
#include "os/process/limits.hpp"
#include "protocol/auth/handshake.hpp"

namespace troupe::auth {

/// Callers queue at it until a listener takes it over.
struct port {
  os::descriptor socket;
  protocol::contact contact;
};
port open_port(const protocol::network_settings& network);

class auth_listener {
public:
  /// Beyond this, each new connection displaces the handshake that has taken longest.
  static constexpr std::size_t most_handshakes = 512;
  static constexpr std::chrono::seconds handshake_limit{10};

  using handler = std::function<void(const connection_id&, os::keyed_socket)>;
  /// Tells whether a probe is to be answered.
  using probe_handler = std::function<bool(const connection_id&)>;

  auth_listener(
      os::event_loop& loop, const protocol::network_settings& network, protocol::host_index self,
      std::string secret, handler on_admitted,
      probe_handler on_probe = [](const connection_id&) { return true; });
  auth_listener(os::event_loop& loop, port opened, protocol::host_index self, std::string secret,
                handler on_admitted, probe_handler on_probe);
  ~auth_listener();

  [[nodiscard]] const protocol::contact& contact() const { return contact_; }

private:
  struct caller;

  void accept();
  void wait_for_descriptors(int cause);
  void serve(std::list<caller>::iterator pending);
  handshake::result advance(caller& pending) const;

  os::event_loop& loop_;
  protocol::host_index self_;
  std::string secret_;
  protocol::encryption_policy policy_ = protocol::encryption_policy::all;
  handler on_admitted_;
  probe_handler on_probe_;
  os::descriptor listener_;
  protocol::contact contact_;
  os::watch watch_;
  os::timer pause_;
  os::shortage shortage_;
  std::list<caller> handshakes_;
};

}  // namespace troupe::auth
