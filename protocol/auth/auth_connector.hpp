// Reaches another supervisor's listener. All of its addresses are tried at once, and the first at which it
// proves itself wins, so decoys and dead ends cost no time.
#pragma once

#include <functional>
#include <list>

#include "os/io/event_loop.hpp"
#include "protocol/auth/handshake.hpp"

namespace troupe::auth {

class auth_connector {
public:
  struct outcome {
    os::keyed_socket socket;  ///< none if every address failed
    std::string address;
    std::string failures;
    bool lacked_descriptors = false;
  };

  /// `on_done` is called once, from the loop, and may destroy the call. There is no time limit. Only a
  /// connection between ranks may be given a `policy`.
  auth_connector(os::event_loop& loop, const protocol::contact& callee, connection_id purpose,
                 std::string secret, std::function<void(outcome)> on_done,
                 protocol::encryption_policy policy = protocol::encryption_policy::all);
  ~auth_connector();

private:
  struct attempt;

  void serve(std::list<attempt>::iterator current);
  handshake::result advance(attempt& current);
  void note_failure(const std::string& address);

  connection_id purpose_;
  std::string secret_;
  protocol::encryption_policy policy_;
  std::function<void(outcome)> on_done_;
  std::list<attempt> attempts_;
  outcome outcome_;
  os::timer finish_;
};

}  // namespace troupe::auth
