// How two supervisors prove to each other that they know the job's secret, and agree on keys.
//
// It is TLS 1.3, with the secret as the pre-shared key, the `connection_id` as its identity, and a fresh
// Diffie-Hellman exchange. Then each side, the caller first, says in one byte whether it wants encryption.
// TLS ends there, and no byte after that is read: what follows is under keys that are exported from it.
#pragma once

#include <openssl/types.h>

#include "os/crypto/keyed_socket.hpp"
#include "os/crypto/openssl.hpp"
#include "protocol/auth/connection_id.hpp"

namespace troupe::auth {

/// No call blocks. After `broken`, errno has the cause.
class handshake {
public:
  enum result : std::uint8_t { waiting, complete, broken };

  /// The caller's side. `socket` must outlive it.
  handshake(int socket, const connection_id& purpose, std::string secret);
  /// The callee's side.
  handshake(int socket, protocol::host_index self, std::string secret);
  handshake(const handshake&) = delete;

  /// Complete once the other side has proven itself. A caller's own proof leaves only with its vote.
  result verify_peer();
  /// A new socket has room for all of a handshake, so failure means that the connection is broken.
  bool send_vote(bool wants_encryption);
  result read_vote(bool& wants_encryption);

  /// A callee may trust it only after `verify_peer`.
  [[nodiscard]] const connection_id& purpose() const { return purpose_; }
  [[nodiscard]] os::traffic_keys keys() const;

private:
  handshake(int socket, const connection_id& purpose, std::string secret, bool is_caller);

  static SSL_CTX* context();
  static unsigned offer_key(SSL* tls, const char* hint, char* identity, unsigned identity_room,
                            unsigned char* key, unsigned key_room);
  static unsigned find_key(SSL* tls, const char* identity, unsigned char* key, unsigned key_room);
  result result_of(int returned);
  bool flush();

  int socket_;
  connection_id purpose_;
  std::string secret_;
  bool is_caller_;
  os::openssl_ptr<SSL> tls_;
};

/// Whether one side of a connection between ranks wants it encrypted.
bool wants_encryption(protocol::encryption_policy policy, int socket);

}  // namespace troupe::auth
