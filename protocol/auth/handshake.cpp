#include "protocol/auth/handshake.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sodium.h>
#include <sys/socket.h>

#include <cstring>

#include "os/io/network.hpp"
#include "protocol/auth/secret.hpp"

namespace troupe::auth {
namespace {

constexpr const char* tls_failure = "cannot set up TLS";
static_assert(std::has_unique_object_representations_v<connection_id>);

handshake& owner_of(SSL* tls) { return *static_cast<handshake*>(OPENSSL(SSL_get_ex_data)(tls, 0)); }

/// 0, which fails the handshake, if it does not fit.
unsigned copy_key(const std::string& secret, unsigned char* key, unsigned room) {
  return secret.size() <= room ? secret.copy(reinterpret_cast<char*>(key), room) : 0;
}

}  // namespace

SSL_CTX* handshake::context() {
  static SSL_CTX* const shared = [] {
    SSL_CTX* const made = OPENSSL(SSL_CTX_new_ex)(os::openssl_context(), nullptr, OPENSSL(TLS_method)());
    const auto control = [made](int command, long number, const char* text = nullptr) {
      return OPENSSL(SSL_CTX_ctrl)(made, command, number, const_cast<char*>(text)) == 1;
    };
    os::check_openssl(made != nullptr && control(SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION) &&
                          control(SSL_CTRL_SET_MAX_PROTO_VERSION, TLS1_3_VERSION) &&
                          control(SSL_CTRL_SET_GROUPS_LIST, 0, "X25519") &&
                          OPENSSL(SSL_CTX_set_ciphersuites)(made, "TLS_CHACHA20_POLY1305_SHA256") == 1 &&
                          OPENSSL(SSL_CTX_set_num_tickets)(made, 0) == 1,
                      tls_failure);
    OPENSSL(SSL_CTX_clear_options)(made, SSL_OP_ENABLE_MIDDLEBOX_COMPAT | SSL_OP_ALLOW_NO_DHE_KEX);
    OPENSSL(SSL_CTX_set_options)(made, SSL_OP_IGNORE_UNEXPECTED_EOF);
    OPENSSL(SSL_CTX_set_psk_client_callback)(made, offer_key);
    OPENSSL(SSL_CTX_set_psk_server_callback)(made, find_key);
    return made;
  }();
  return shared;
}

handshake::handshake(int socket, const connection_id& purpose, std::string secret)
    : handshake(socket, purpose, std::move(secret), true) {}

handshake::handshake(int socket, protocol::host_index self, std::string secret)
    : handshake(socket, {.callee = self}, std::move(secret), false) {}

handshake::handshake(int socket, const connection_id& purpose, std::string secret, bool is_caller)
    : socket_(socket),
      purpose_(purpose),
      secret_(std::move(secret)),
      is_caller_(is_caller),
      tls_(OPENSSL(SSL_new)(context()), OPENSSL(SSL_free)) {
  // Output goes through memory, so that it can wait, and so that it raises no SIGPIPE.
  BIO* const output = tls_ ? OPENSSL(BIO_new)(OPENSSL(BIO_s_mem)()) : nullptr;
  os::check_openssl(output != nullptr, tls_failure);
  OPENSSL(SSL_set0_wbio)(tls_.get(), output);
  os::check_openssl(
      OPENSSL(SSL_set_rfd)(tls_.get(), socket) == 1 && OPENSSL(SSL_set_ex_data)(tls_.get(), 0, this) == 1,
      tls_failure);
  (is_caller ? OPENSSL(SSL_set_connect_state) : OPENSSL(SSL_set_accept_state))(tls_.get());
}

unsigned handshake::offer_key(SSL* tls, const char* /*hint*/, char* identity, unsigned identity_room,
                              unsigned char* key, unsigned key_room) {
  const handshake& self = owner_of(tls);
  ::sodium_bin2hex(identity, identity_room, reinterpret_cast<const unsigned char*>(&self.purpose_),
                   sizeof self.purpose_);
  return copy_key(self.secret_, key, key_room);
}

unsigned handshake::find_key(SSL* tls, const char* identity, unsigned char* key, unsigned key_room) {
  handshake& self = owner_of(tls);
  connection_id stated{};
  const std::size_t size = std::strlen(identity);
  if (size != 2 * sizeof stated || ::sodium_hex2bin(reinterpret_cast<unsigned char*>(&stated), sizeof stated,
                                                    identity, size, nullptr, nullptr, nullptr) != 0)
    return 0;
  // An address that several hosts share may lead a caller to the wrong one.
  if (stated.callee != self.purpose_.callee) return 0;
  self.purpose_ = stated;
  const bool asks_for_secret = stated.from == the_secret_request && stated.callee == the_job;
  return copy_key(asks_for_secret ? token_of(self.secret_) : self.secret_, key, key_room);
}

handshake::result handshake::verify_peer() {
  OPENSSL(ERR_clear_error)();
  const result outcome = result_of(OPENSSL(SSL_do_handshake)(tls_.get()));
  // Otherwise the peer has shown a certificate, in place of the key.
  if (outcome != complete || OPENSSL(SSL_session_reused)(tls_.get()) == 1) return outcome;
  errno = EKEYREJECTED;
  return broken;
}

bool handshake::send_vote(bool wants_encryption) {
  const char vote = wants_encryption ? 1 : 0;
  errno = EPROTO;
  return OPENSSL(SSL_write)(tls_.get(), &vote, 1) == 1 && flush();
}

handshake::result handshake::read_vote(bool& wants_encryption) {
  char vote = 1;
  OPENSSL(ERR_clear_error)();
  const result outcome = result_of(OPENSSL(SSL_read)(tls_.get(), &vote, 1));
  wants_encryption = vote != 0;
  return outcome;
}

handshake::result handshake::result_of(int returned) {
  const int of_socket = errno;
  switch (OPENSSL(SSL_get_error)(tls_.get(), returned)) {
    case SSL_ERROR_NONE: return complete;
    case SSL_ERROR_WANT_READ: return flush() ? waiting : broken;
    case SSL_ERROR_SYSCALL: errno = of_socket != 0 ? of_socket : ECONNRESET; return broken;
    case SSL_ERROR_ZERO_RETURN: errno = ECONNRESET; return broken;
    default:
      flush();  // The alert.
      errno = EKEYREJECTED;
      return broken;
  }
}

bool handshake::flush() {
  std::array<char, 4096> bytes;
  for (int size = 0;
       (size = OPENSSL(BIO_read)(OPENSSL(SSL_get_wbio)(tls_.get()), bytes.data(), bytes.size())) > 0;) {
    if (::send(socket_, bytes.data(), size, MSG_DONTWAIT | MSG_NOSIGNAL) != size) return false;
  }
  return true;
}

os::traffic_keys handshake::keys() const {
  constexpr std::string_view label = "EXPERIMENTAL-troupe-traffic";
  constexpr std::size_t size = os::traffic_keys::key_size;
  std::string both(2 * size, '\0');
  os::check_openssl(
      OPENSSL(SSL_export_keying_material)(tls_.get(), reinterpret_cast<unsigned char*>(both.data()),
                                          both.size(), label.data(), label.size(), nullptr, 0, 0) == 1,
      tls_failure);
  return {both.substr(is_caller_ ? 0 : size, size), both.substr(is_caller_ ? size : 0, size)};
}

bool wants_encryption(protocol::encryption_policy policy, int socket) try {
  using enum protocol::encryption_policy;
  return policy == all || (policy == automatic && !os::is_on_private_subnet(socket));
} catch (const std::system_error&) {
  return true;  // Listing the interfaces takes a descriptor.
}

}  // namespace troupe::auth
