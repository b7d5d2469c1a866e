// The shared memory of one host: a sparse, nameless file in which a process's place follows from its id.
// So a first send needs nobody's help, and only the pages that are touched cost memory.
#pragma once

#include <cstdint>

#include "model/identity.hpp"
#include "os/descriptor.hpp"
#include "os/mapping.hpp"
#include "transport/shm/process_page.hpp"
#include "transport/shm/yield_record.hpp"

namespace troupe::shm {

/// The space for the ring from one sender to one receiver.
inline constexpr std::size_t ring_space = std::size_t{1} << 20;

struct host_page {
  /// How many more processes than processors the host has. The node supervisor sets it.
  std::atomic<int> surplus;
  /// How many of them have slept for so long that they do not count. A death may leave it one off.
  std::atomic<int> dormant;
  /// By the number of the processor, modulo their count.
  std::array<yield_record, 256> yields;

  [[nodiscard]] bool is_crowded() const {
    return surplus.load(std::memory_order_relaxed) > dormant.load(std::memory_order_relaxed);
  }
  void set_dormant(process_page& sleeper, bool is_dormant) {
    if (sleeper.is_dormant.exchange(is_dormant) != is_dormant) dormant += is_dormant ? 1 : -1;
  }
};

class segment {
public:
  static segment create();
  explicit segment(os::descriptor file) : file_(std::move(file)) {}

  [[nodiscard]] int file() const { return file_.get(); }

  /// In the file. The page has `ring_space` bytes to itself.
  static std::uint64_t page_offset(process_id owner);

  [[nodiscard]] os::mapping map_host_page() const;
  [[nodiscard]] os::mapping map_page(process_id owner) const;
  [[nodiscard]] os::mapping map_ring(process_id receiver, std::size_t number) const;

  /// Gives back the memory of a process that has ended: its page and all rings to it.
  void release(process_id owner) const;
  void release_ring(process_id receiver, std::size_t number) const;

private:
  void punch(std::uint64_t offset, std::uint64_t size) const;

  os::descriptor file_;
};

}  // namespace troupe::shm
