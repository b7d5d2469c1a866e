// The packets of point-to-point communication. A message up to the channel's eager limit travels in one
// packet. All others use the rendezvous protocol (rendezvous/rendezvous_protocol.hpp).
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "actors/rank/p2p/rendezvous/rendezvous_protocol.hpp"
#include "transport/transport.hpp"

namespace troupe::packet {

/// Each comment gives what `packet_header::key` holds, and then the payload or the meaning.
enum kind : std::uint8_t {
  stream = stream_kind,  ///< the receive's transfer id; the next bytes of the message
  eager,                 ///< the context; the whole message
  rts,                   ///< the context; an `rts_body`
  cts_stream,            ///< the send's transfer id; a `cts_body`
  cts_push,              ///< the send's transfer id; a `cts_body`
  fin,                   ///< the send's transfer id; the receiver no longer needs the sender's buffer
  fin_error,             ///< the send's transfer id; one of the two buffers is not mapped
  cancel_request,        ///< the send's transfer id; drop the RTS, unless it is matched
  cancelled,             ///< the send's transfer id; the RTS was dropped
  throttle,              ///< nothing; the receiver's unexpected queue is too large, so send no eager messages
  unthrottle,
  offer,  ///< a window's context; accesses that the receiver may carry out (rma/local/offers.hpp)
};

template <class Body>
Body body_of(std::span<const std::byte> bytes) {
  Body body{};
  std::memcpy(&body, bytes.data(), std::min(bytes.size(), sizeof body));
  return body;
}

}  // namespace troupe::packet
