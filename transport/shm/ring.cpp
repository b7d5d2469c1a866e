#include "transport/shm/ring.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "os/kernel_constants.hpp"
#include "os/memory/memory_checkers.hpp"

namespace troupe::shm {
namespace {

/// Each lap costs both ends a cache miss, so a pair that talks this much moves to a larger area.
constexpr std::uint64_t laps_before_growing = 64;
constexpr std::uint32_t last_area = areas.size() - 1;

/// An area takes records of up to a third of its size. Then one fits once the reader has caught up,
/// whatever is lost at the end of the lap and to the lag of `consumed`.
std::uint32_t smallest_area_for(std::uint32_t footprint) {
  std::uint32_t area = 0;
  while (footprint > areas[area].size() / 3) ++area;
  return area;
}

}  // namespace

std::uint32_t ring_writer::free_bytes() const {
  return areas[area_].size() - static_cast<std::uint32_t>(travelled_ - header().consumed[area_]);
}

bool ring_writer::find_room_and_write(const packet_header& header, const payload& bytes) {
  const std::uint32_t footprint = record::footprint(bytes.size);
  const std::uint32_t until_end = areas[area_].end - offset_;
  const bool wraps = footprint >= until_end;
  const std::uint32_t needed = footprint + cache_line + (wraps ? until_end : 0);
  std::uint32_t free = free_bytes();

  const bool is_busy = area_ + 1 < last_area && travelled_ > laps_before_growing * areas[area_].size();
  if (area_ < last_area && (free < needed || is_busy || smallest_area_for(footprint) > area_)) {
    const std::uint32_t larger = std::max(area_ + 1, smallest_area_for(footprint));
    if (is_busy) populate(areas[larger]);
    clear_until_ = areas[larger].end;
    stale_payloads_until_ = areas[larger].size();  // Zeros too can pass for a commit word.
    jump_and_append(larger, header, bytes);
    return true;
  }
  if (free < needed) {
    // The reader stores `consumed` and then loads this flag, so one of us sees the other.
    if (!this->header().writer_waits) this->header().writer_waits = true;
    free = free_bytes();
    if (free < needed) return false;
  }
  if (wraps) {
    // `append` looks at the payloads of the last lap, of which a program may have left some bytes unset.
    os::count_as_initialised(memory_ + areas[area_].begin, areas[area_].size());
    clear_until_ = areas[area_].begin + free - until_end;

    jump_and_append(area_, header, bytes);
  } else {
    clear_until_ = offset_ + std::min(free, until_end);
    append(header, bytes);
  }
  return true;
}

void ring_writer::populate(const area& room) const {
  ::madvise(memory_ + room.begin, room.size(), MADV_POPULATE_WRITE);
}

void ring_writer::jump_and_append(std::uint32_t area, const packet_header& header, const payload& bytes) {
  record& jump = at(offset_);
  const std::uint64_t commit_word = commit_word_of(sequence_, 0, jump_kind);
  jump_to(area);
  append(header, bytes);
  jump.key = area;
  jump.commit_word.store(commit_word, std::memory_order_release);
}

}  // namespace troupe::shm
