// Encrypts and authenticates what one connection carries, in records.
//
// A record is the size of its text in 4 bytes, the text under ChaCha20-Poly1305 (RFC 8439), and a tag that
// covers both. The nonce is the record's number, as in TLS, so none can be dropped, repeated or moved. This
// cipher has no limit on the use of a key that a job could reach, which AES-GCM has.
//
// TLS's own records would not do: a connection cannot move to another process, such as a rank.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <span>

#include "os/crypto/keyed_socket.hpp"

struct evp_cipher_ctx_st;

namespace troupe::os {

class record_cipher {
public:
  using header = std::uint32_t;
  static constexpr std::size_t tag_size = 16, overhead = sizeof(header) + tag_size;

  explicit record_cipher(const traffic_keys& keys);

  /// Writes a record of the joined `parts` to `record`. A part may be at its place there already.
  std::span<std::byte> encrypt(std::initializer_list<std::span<const std::byte>> parts, std::byte* record);

  /// What the header claims, which may be anything. `start` must hold at least the header.
  static std::size_t size_of_record(const void* start) {
    header size = 0;
    std::memcpy(&size, start, sizeof size);
    return overhead + size;
  }

  /// Decrypts in place, and gives the text. Gives nothing, from then on, if it is not the sender's next
  /// record.
  std::optional<std::span<std::byte>> decrypt(std::span<std::byte> record);

private:
  struct direction {
    direction(const std::string& key, bool is_sending);
    void start_record(const std::byte* record);
    void transform(std::span<const std::byte> from, std::byte* to) const;

    std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> state;
    std::uint64_t records = 0;
  };

  direction sending_, receiving_;
  bool has_failed_ = false;
};

}  // namespace troupe::os
