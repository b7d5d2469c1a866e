// The single-copy path of a rendezvous: moves a message straight from the sender's memory to the receiver's.
// shm/cma_copier.hpp implements it within a host, and ucx/rdma_copier.hpp between hosts.
//
// The sender exposes its buffer. The receiver pulls from the front, while the sender, if it has time, pushes
// from the back. Either side can abort the transfer without the other's help.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace troupe {

struct exposed_buffer {
  std::uint64_t address;
  std::uint32_t slot;
  std::uint32_t generation;
};

enum class pull_state {
  copying,  ///< more to do now
  waiting,  ///< for the sender's last piece, or for the notice of a vanished sender's death
  complete,
  withdrawn,  ///< the sender took its buffer back, and is not writing to ours
  faulted,    ///< one of the buffers is not mapped
};

struct pull_result {
  pull_state state;
  std::size_t bytes = 0;  ///< that this call has copied
};

enum class readability {
  denied,
  by_kernel,  ///< which may be slower than two copies through the channel
  direct,
};

class direct_copier {
public:
  // -- The sender ------------------------------------------------------------------------------------------
  virtual std::optional<exposed_buffer> expose(std::span<const std::byte> source) = 0;
  /// Copies the pieces that the receiver has not reached, of `size` bytes in all.
  virtual void push(const exposed_buffer& exposed, std::uint64_t destination, std::size_t size) = 0;
  /// Takes the buffer back. `is_released` says that the receiver is known to be done with it.
  virtual void reclaim(const exposed_buffer& exposed, bool is_released) = 0;

  // -- The receiver ----------------------------------------------------------------------------------------
  virtual readability probe(const exposed_buffer& exposed, std::size_t size) = 0;
  /// Whether a transfer is long enough to gain from the sender's help.
  [[nodiscard]] virtual bool is_worth_sharing(std::size_t size) const = 0;
  /// Copies one piece: a larger one if the sender has not been asked to help.
  virtual pull_result pull(const exposed_buffer& exposed, std::span<std::byte> destination,
                           bool is_shared) = 0;
  /// For a transfer that is being streamed: copies the bytes from `offset` on. False if the stream must bring
  /// them after all, as when the sender has written it all and reused its buffer.
  virtual bool read_ahead(const exposed_buffer& /*exposed*/, std::size_t /*offset*/,
                          std::span<std::byte> /*into*/) {
    return false;
  }
  /// Forbids further copies. False while one is still under way, and the destination therefore in use.
  virtual bool stop(const exposed_buffer& exposed) = 0;

protected:
  ~direct_copier() = default;
};

}  // namespace troupe
