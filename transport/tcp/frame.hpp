// A packet on a TCP socket: this header, in the byte order that all hosts of a job share, then the payload.
// On an encrypted socket, each frame is one record.
#pragma once

#include <algorithm>
#include <type_traits>

#include "os/crypto/record_cipher.hpp"
#include "transport/transport.hpp"

namespace troupe::tcp {

/// An eager message is copied once more than a stream is. Up to this size that costs less than a rendezvous's
/// round trip.
inline constexpr channel::limits packet_limits{.eager = 256 << 10, .stream = 512 << 10};

/// When both sides have dialed, the lower process asks the higher to move to its socket, ...
inline constexpr std::uint8_t merge_request_kind = first_private_kind;
/// ... and this is the last that the higher writes to its own.
inline constexpr std::uint8_t merge_ack_kind = first_private_kind + 1;
/// Kinds from here on belong to a transport that is layered on this one, as UCX is. A peer without it drops
/// them, ...
inline constexpr std::uint8_t first_upper_layer_kind = first_private_kind + 8;
/// ... and answers with this.
inline constexpr std::uint8_t refusal_kind = first_upper_layer_kind - 1;

/// A frame with such a payload is less than a segment, and is cheaper to copy than to send in two parts.
inline constexpr std::size_t small_payload = 1024;
/// A longer payload starts this far into its frame. At 24 bytes, the kernel's copy from a user's aligned
/// buffer would be the slow one that block_pool.hpp describes.
inline constexpr std::size_t padded_header = 64;

struct frame {
  static constexpr std::uint16_t expected_magic = 0x7a01;

  std::uint64_t key;
  std::int32_t source, tag;
  std::uint32_t size;
  std::uint8_t kind;
  /// The sender's kernel may be keeping later frames back until this one is acknowledged.
  std::uint8_t wants_ack;
  std::uint16_t magic;

  static frame of(const packet_header& header, std::size_t size, bool wants_ack) {
    return {header.key,  header.source, header.tag,    static_cast<std::uint32_t>(size),
            header.kind, wants_ack,     expected_magic};
  }
  [[nodiscard]] packet_header header() const { return {key, source, tag, kind}; }
  [[nodiscard]] std::size_t payload_offset() const {
    return size <= small_payload ? sizeof(frame) : padded_header;
  }
  [[nodiscard]] bool is_valid() const {
    return magic == expected_magic &&
           size <= (kind == stream_kind ? packet_limits.stream : packet_limits.eager);
  }
};
static_assert(sizeof(frame) == 24 && std::has_unique_object_representations_v<frame>);

inline constexpr std::size_t largest_frame =
    padded_header + std::max(packet_limits.eager, packet_limits.stream);
inline constexpr std::size_t largest_record = largest_frame + os::record_cipher::overhead;

}  // namespace troupe::tcp
