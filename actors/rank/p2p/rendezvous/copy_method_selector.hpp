// Chooses between CMA and streaming through the ring, for the rendezvous messages of one size from one peer
// of this host.
//
// The kernel's one copy can take twice as long as two copies through the ring, or half as long. That depends
// on the processor, the size of the pages and the distance between the cores, which changes. So the receiver
// times its own copies, uses the method that was cheaper lately, and tries the other now and then. Waiting is
// not timed, so the choice holds for any pattern of messages.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include "transport/shm/ring.hpp"

namespace troupe {

enum class copy_method : std::uint8_t { cma, stream };

class copy_method_selector {
public:
  [[nodiscard]] copy_method next() const { return method_; }

  /// The receiver has spent `time` on copying that many bytes of a message.
  void note(copy_method used, std::chrono::nanoseconds time, std::size_t bytes) {
    if (bytes == 0) return;
    if (used == copy_method::stream) {
      untouched_ring_ -= std::min(untouched_ring_, bytes);
      if (untouched_ring_ > 0) return;
    }
    const double cost = static_cast<double>(time.count()) / static_cast<double>(bytes);
    record(used, used == copy_method::stream ? cost * stream_factor : cost);
  }

  /// The same for CMA, where the sender has copied the rest.
  void note_shared_copy(std::chrono::nanoseconds time, std::size_t bytes) {
    note(copy_method::cma, std::chrono::duration_cast<std::chrono::nanoseconds>(time * shared_factor), bytes);
  }

  /// The sender did not stream, since it was computing.
  void note_stalled_stream() { record(copy_method::stream, stall_factor * cost_of(copy_method::cma)); }

private:
  /// The sender copies as much, and the ring evicts the program's data from both caches.
  static constexpr double stream_factor = 2.25;
  /// A shared copy leaves each buffer in both caches, which slows the next write to either. So it makes the
  /// streams that answer it look as slow as itself, and both sides would stay with the worse method.
  static constexpr double shared_factor = 1.3;
  static constexpr double stall_factor = 1.5;
  /// So a trial, which is two transfers, wastes about 1% of the time.
  static constexpr double run_for_each_loss = 200, shortest_run = 32, longest_run = 256;

  void record(copy_method used, double cost) {
    auto& latest = latest_[static_cast<std::size_t>(used)];
    latest = {latest[1], cost};
    if (used != method_ || ++in_a_row_ < latest.size()) return;

    const copy_method other = method_ == copy_method::cma ? copy_method::stream : copy_method::cma;
    const double loss = cost_of(other) / cost_of(method_) - 1;
    if (loss < 0 || in_a_row_ >= std::clamp(loss * run_for_each_loss, shortest_run, longest_run)) {
      method_ = other;
      in_a_row_ = 0;
    }
  }

  /// The better of two, since the first after a change finds cold caches, and any may be interrupted.
  [[nodiscard]] double cost_of(copy_method method) const {
    return std::ranges::min(latest_[static_cast<std::size_t>(method)]);
  }

  /// Streams are not judged by the page faults of their first lap.
  std::size_t untouched_ring_ = shm::areas.back().size();
  /// Nanoseconds for each byte. Zeros make a method that was never tried look the cheaper.
  std::array<std::array<double, 2>, 2> latest_{};
  copy_method method_ = copy_method::cma;
  std::uint32_t in_a_row_ = 0;
};

}  // namespace troupe
