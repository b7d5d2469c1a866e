// Writes a ring's payloads, and chooses between ordinary and non-temporal stores for the long ones.
//
// An ordinary store first takes its line from the reader, who read it in the last lap. Between cores that
// share a cache, that is twice as fast as the way through main memory. Between others it is half as fast. The
// topology does not tell which holds: ranks may be unbound, and a virtual machine's processors move. So now
// and then a part of a payload is written each way, and timed.
#pragma once

#include <chrono>
#include <cstdint>

#include "os/memory/nontemporal_copy.hpp"
#include "transport/transport.hpp"

namespace troupe::shm {

class payload_writer {
public:
  /// Below this, the wait for main memory costs more than it saves.
  static constexpr std::size_t shortest_nontemporal = 4 << 10;

  /// For a long payload, `into` must start a cache line.
  void write(const payload& bytes, std::byte* into) {
    // One `pack` for all sizes. Where GCC knows a bound, it makes a `rep movs` of it, which is slow to start.
    if (!os::has_nontemporal_stores || bytes.size < shortest_nontemporal || !try_write_long(bytes, into))
      bytes.pack(into);
  }

  [[nodiscard]] bool is_nontemporal() const { return score_ > highest_score / 2; }
  /// The times are for equally many bytes.
  void note_trial(std::chrono::nanoseconds ordinary, std::chrono::nanoseconds nontemporal);

private:
  /// So one interrupted trial changes nothing.
  static constexpr std::uint8_t highest_score = 3;

  /// False if it is best packed straight into the ring.
  bool try_write_long(const payload& bytes, std::byte* into);
  void copy(std::span<const std::byte> from, std::byte* into);
  /// Gives the number of bytes that it has written.
  std::size_t run_trial(std::span<const std::byte> from, std::byte* into);

  std::uint8_t score_ = 0, until_trial_ = 0;
};

}  // namespace troupe::shm
