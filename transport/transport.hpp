// The one interface to shared memory and networks: ordered packets to and from each peer. A transport never
// declares a peer dead; only supervisors do. One that loses a peer goes quiet and awaits `disconnect`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "model/datatype/buffer.hpp"
#include "model/identity.hpp"

namespace troupe {

class direct_copier;
namespace shm {
class peer_memory;
struct process_page;
}  // namespace shm

/// Transports carry these fields without reading them, `stream_kind` apart.
struct packet_header {
  std::uint64_t key;
  std::int32_t source;
  std::int32_t tag;
  std::uint8_t kind;

  bool operator==(const packet_header&) const = default;
};

/// The payload of such a packet is part of a byte stream, so it may be delivered in several pieces.
inline constexpr std::uint8_t stream_kind = 0;
/// Kinds from here on are a transport's own.
inline constexpr std::uint8_t first_private_kind = 0xf0;

/// Some of a buffer's packed bytes. Transports see the datatype, so that they can pack it straight into a
/// ring or a socket's buffer.
struct payload {
  const buffer& data;
  std::size_t offset;
  std::size_t size;

  void pack(std::byte* into) const { data.pack(offset, {into, size}); }
};

/// The connection to one peer.
class channel {
public:
  struct limits {
    std::size_t eager;   ///< the eager limit: longer messages use the rendezvous protocol
    std::size_t stream;  ///< the largest payload of `stream_kind`
    /// If it is more than `eager`: a message up to this size may be tried as an eager one. The channel can
    /// refuse it for good.
    std::size_t opportunistic = 0;
  };

  channel(limits sizes, bool may_hold) : limits_(sizes), may_hold_(may_hold) {}
  channel(const channel&) = delete;
  channel& operator=(const channel&) = delete;
  virtual ~channel() = default;

  /// Takes the whole packet, or none of it if there is no room now; a sleeper is woken when there is.
  /// Never refers to the payload afterwards, so a transfer can be given up between any two packets.
  virtual bool send(const packet_header& header, const payload& bytes) = 0;

  /// A fast path past `poll` and the sink. If the next packet from the peer has that header and fits, copies
  /// it to `into` and gives its size. It polls up to `most_polls` times for one, unless another peer rings
  /// the doorbell.
  virtual std::optional<std::size_t> take_next(const packet_header& /*wanted*/, std::span<std::byte> /*into*/,
                                               int /*looks*/) {
    return std::nullopt;
  }

  /// Null unless the peer's memory may be within reach, by CMA or RDMA.
  virtual direct_copier* copier() { return nullptr; }
  /// Null unless the peer shares this host.
  [[nodiscard]] virtual const shm::peer_memory* memory() const { return nullptr; }

  /// Wakes a peer of this host, for a change in shared memory that comes with no packet.
  virtual void wake() {}

  /// Whether all that was sent would reach the peer, ahead of the notice of this process's end, even if it
  /// ended now. After a false, the transport wakes the process when that changes. A broken link gives false,
  /// so that its sender stays until the supervisors have dealt with it.
  virtual bool is_flushed() { return true; }

  /// The name of the transport that carries its packets now.
  [[nodiscard]] virtual std::string_view route() const = 0;

  [[nodiscard]] const limits& sizes() const { return limits_; }

  /// Whether some bytes that `send` took would be lost if this process stopped polling.
  [[nodiscard]] bool is_holding() const { return holding_; }
  [[nodiscard]] bool may_hold() const { return may_hold_; }

protected:
  void set_holding(bool holding) { holding_ = holding; }

private:
  limits limits_;
  bool may_hold_;
  bool holding_ = false;
};

/// Where packets go. Its functions may send, but never poll.
class packet_sink {
public:
  virtual void receive(process_id sender, const packet_header& header, std::span<const std::byte> bytes) = 0;

  /// Where the next bytes of this stream belong, or nothing. A transport may put them there, which saves a
  /// copy, and must then pass them to `receive` at once.
  virtual std::span<std::byte> stream_destination(const packet_header& header) = 0;

protected:
  ~packet_sink() = default;
};

class transport {
public:
  transport() = default;
  transport(const transport&) = delete;
  transport& operator=(const transport&) = delete;
  virtual ~transport() = default;

  [[nodiscard]] virtual bool reaches(process_id peer) const = 0;

  /// Needs no help from the peer. The channel lasts until `disconnect`.
  virtual channel& connect(process_id peer) = 0;

  /// Null unless the peer shares this host. It lasts until `disconnect`.
  virtual shm::process_page* page_of(process_id /*peer*/) { return nullptr; }

  /// The peer has ended: delivers what it had already sent, and ignores it from then on.
  virtual void disconnect(process_id peer) = 0;

  /// Delivers a bounded amount of what has arrived, without blocking. True if anything happened.
  virtual bool poll() = 0;

  /// A descriptor that is readable when `poll` has work, or -1 if peers wake this process through its page.
  [[nodiscard]] virtual int descriptor() const { return -1; }

  /// Called after an idle `poll`. False if the process must not sleep after all.
  virtual bool prepare_to_sleep() { return true; }
};

}  // namespace troupe
