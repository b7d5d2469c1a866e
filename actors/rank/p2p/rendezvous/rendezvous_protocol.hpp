// The rendezvous protocol, for messages above the eager limit, synchronous sends and throttled senders. The
// sender announces the message with an RTS (request to send), which is matched like an eager message. The
// data moves only after that, in one of two ways.
//
// Over TCP, or where the kernel denies CMA or a buffer is not contiguous, it is streamed through the channel
// once the receiver has sent a CTS (clear to send):
//
//   sender  --- rts --------------->  receiver
//           <-- cts_stream ---------
//           --- stream, stream ---->
//
// On one host, and over RDMA, it is copied once (see transport/direct_copier.hpp). The FIN tells the sender
// that its buffer is free:
//
//   sender  --- rts --------------->  receiver, which pulls from the front of the sender's buffer
//           <-- cts_push -----------  optional: the sender then pushes from the back
//           <-- fin ----------------
//
// Where both ways are possible, copy_method_selector.hpp may choose the stream. If the sender then computes
// instead of streaming, the receiver copies the rest itself, and sends a FIN.
//
// A side that aborts a transfer because of a death or a revocation sends nothing: its peer learns of the same
// fault from its own supervisor.
#pragma once

#include <cstdint>
#include <type_traits>

#include "transport/direct_copier.hpp"

namespace troupe::packet {

/// Identifies a send or a receive within its process. It is never reused, so a late packet finds nothing.
using transfer_id = std::uint64_t;

struct rts_body {
  transfer_id send;
  std::uint64_t size;
  exposed_buffer exposed;  ///< with the address 0 if the message can only be streamed
};
static_assert(sizeof(rts_body) == 32 && std::has_unique_object_representations_v<rts_body>);

struct cts_body {
  std::uint64_t destination;  ///< the receive's transfer id for a stream, or its buffer's address for a push
  std::uint64_t size;         ///< less than in the RTS if the message is truncated
};
static_assert(sizeof(cts_body) == 16);

}  // namespace troupe::packet
