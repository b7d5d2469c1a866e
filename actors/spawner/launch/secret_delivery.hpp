// Gives the job's secret to hosts whose launcher does not encrypt (`protocol::encrypted_bootstrap`).
//
// Whoever has read the token can call. But the answer is encrypted to the key that came in the launcher's
// output, so it is of use only to the process that the launcher started.
#pragma once

#include <deque>
#include <map>

#include "os/crypto/keyed_socket.hpp"
#include "protocol/messages/node_bootstrap.hpp"

namespace troupe::spawner {

class secret_delivery {
public:
  explicit secret_delivery(std::string secret) : secret_(std::move(secret)) {}

  /// What to give the launcher in place of `bootstrap`. Its hosts may ask from now on.
  protocol::encrypted_bootstrap encrypt(const protocol::node_bootstrap& bootstrap);
  /// Takes the announcements of those hosts out of their launcher's output.
  void read_keys(std::string& output, const protocol::invited_hosts& hosts);
  void on_request(protocol::host_index host, os::keyed_socket caller);
  void forget(protocol::host_index host) { hosts_.erase(host); }

private:
  struct recipient {
    std::string encrypted_secret;
    /// A call may overtake the announcement.
    std::deque<os::keyed_socket> callers;
  };

  static void answer(recipient& host);

  std::string secret_;
  std::map<protocol::host_index, recipient> hosts_;
};

}  // namespace troupe::spawner
