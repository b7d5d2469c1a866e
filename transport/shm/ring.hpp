// A single-producer, single-consumer queue of packets in shared memory. A record is published by its last
// store, the commit word, so a writer that is killed leaves a whole record or none.
//
// A ring starts in one page and moves to a larger area only when its traffic needs that.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "os/memory/mapping.hpp"
#include "os/processor.hpp"
#include "transport/shm/payload_writer.hpp"
#include "transport/transport.hpp"

namespace troupe::shm {

using os::cache_line;

struct area {
  std::uint32_t begin, end;
  [[nodiscard]] constexpr std::uint32_t size() const { return end - begin; }
};
inline constexpr std::array<area, 4> areas{
    {{2 * cache_line, 4 << 10}, {16 << 10, 32 << 10}, {64 << 10, 128 << 10}, {512 << 10, 1024 << 10}}};
/// The gap between the last two areas holds the state of CMA transfers.
inline constexpr std::uint32_t copy_slots_offset = areas[2].end;

struct ring_header {
  /// Set while the reader polls this ring. Otherwise the writer rings the reader's doorbell.
  alignas(cache_line) std::atomic<bool> polled;
  /// Set by a writer that found no room, and cleared by the reader that wakes it.
  alignas(cache_line) std::atomic<bool> writer_waits;
  /// The bytes read in each area, over all laps. It lags by less than an eighth of the area.
  std::array<std::atomic<std::uint64_t>, areas.size()> consumed;
};
static_assert(sizeof(ring_header) == areas[0].begin);

struct alignas(cache_line) record {
  /// Sequence number, payload size and kind.
  std::atomic<std::uint64_t> commit_word;
  std::uint64_t key;
  std::int32_t source, tag;
  /// A longer payload starts on the next line: the reader polls this one, so it is best written once.
  std::array<std::byte, 40> short_payload;

  static constexpr std::uint32_t footprint(std::size_t size) {
    return size <= sizeof short_payload ? cache_line : (size + 2 * cache_line - 1) / cache_line * cache_line;
  }
  std::byte* payload_of(std::size_t size) {
    return size <= sizeof short_payload ? short_payload.data() : reinterpret_cast<std::byte*>(this + 1);
  }
};
static_assert(sizeof(record) == cache_line);

/// A record that sends the reader to the start of the area whose number is its key.
inline constexpr std::uint8_t jump_kind = first_private_kind;

/// What both ends keep: where the next record is, and its sequence number.
class ring_cursor {
public:
  explicit ring_cursor(std::byte* memory) : memory_(memory) {}
  [[nodiscard]] ring_header& header() const { return *reinterpret_cast<ring_header*>(memory_); }

protected:
  [[nodiscard]] record& at(std::uint32_t offset) const {
    return *reinterpret_cast<record*>(memory_ + offset);
  }
  void advance(std::uint32_t bytes) {
    offset_ += bytes;
    travelled_ += bytes;
    ++sequence_;
  }
  void jump_to(std::uint32_t area) {
    travelled_ = area == area_ ? travelled_ + areas[area].end - offset_ : 0;
    area_ = area;
    offset_ = areas[area].begin;
    ++sequence_;
  }

  std::byte* memory_;
  std::uint32_t area_ = 0;
  std::uint32_t offset_ = areas[0].begin;
  std::uint32_t sequence_ = 1;
  std::uint64_t travelled_ = 0;  ///< in this area
};

class ring_writer : public ring_cursor {
public:
  static constexpr std::size_t payload_limit = areas.back().size() / 4;

  using ring_cursor::ring_cursor;

  bool write(const packet_header& header, const payload& bytes) {
    // The line after a record must be free too, so that there is always room for a jump.
    if (offset_ + record::footprint(bytes.size) >= clear_until_) [[unlikely]] {
      return find_room_and_write(header, bytes);
    }
    append(header, bytes);
    return true;
  }

  /// For traffic that will touch every page of that area. One fault for each would cost several times as
  /// much.
  void populate(const area& room) const;

  /// For a burst of records: takes a later line from the reader's cache now, so that the misses overlap.
  void prepare_for_more() const {
    const std::uint32_t ahead = offset_ + 4 * cache_line;
    if (ahead < clear_until_) os::prefetch_for_writing(memory_ + ahead);
  }

private:
  static constexpr std::uint64_t commit_word_of(std::uint32_t sequence, std::size_t size, std::uint8_t kind) {
    return std::uint64_t{sequence} << 32 | size << 8 | kind;
  }

  void append(const packet_header& header, const payload& bytes) {
    record& entry = at(offset_);
    const std::uint64_t commit_word = commit_word_of(sequence_, bytes.size, header.kind);
    advance(record::footprint(bytes.size));
    if (bytes.size > sizeof entry.short_payload) stale_payloads_until_ = travelled_ + 2 * areas[area_].size();
    if (travelled_ < stale_payloads_until_) {
      // An old payload could pass for the next commit word. Reading first keeps that line in the reader's
      // cache.
      auto& next = at(offset_).commit_word;
      if (next.load(std::memory_order_relaxed) >> 32 == sequence_)
        next.store(commit_word, std::memory_order_relaxed);
    }
    payloads_.write(bytes, entry.payload_of(bytes.size));
    entry.key = header.key;
    entry.source = header.source;
    entry.tag = header.tag;
    entry.commit_word.store(commit_word, std::memory_order_release);
  }

  bool find_room_and_write(const packet_header& header, const payload& bytes);
  void jump_and_append(std::uint32_t area, const packet_header& header, const payload& bytes);

  [[nodiscard]] std::uint32_t free_bytes() const;

  payload_writer payloads_;
  std::uint32_t clear_until_ = areas[0].end;
  /// After a whole lap of short records, every line starts with an old commit word.
  std::uint64_t stale_payloads_until_ = 0;
};

class ring_reader : public ring_cursor {
public:
  using ring_cursor::ring_cursor;

  [[nodiscard]] bool has_record() const {
    return at(offset_).commit_word.load(std::memory_order_acquire) >> 32 == sequence_;
  }

  /// Requires `has_record`. The packet stays valid after `pop`, until `release_room`.
  std::pair<packet_header, std::span<const std::byte>> front() {
    if (static_cast<std::uint8_t>(at(offset_).commit_word.load(std::memory_order_relaxed)) == jump_kind)
        [[unlikely]] {
      const auto area = static_cast<std::uint32_t>(at(offset_).key);
      if (area != area_) published_ = 0;
      jump_to(area);  // The record there was published before the jump was.
    }
    record& entry = at(offset_);
    const std::uint64_t commit_word = entry.commit_word.load(std::memory_order_relaxed);
    const std::size_t size = static_cast<std::uint32_t>(commit_word) >> 8;
    return {{entry.key, entry.source, entry.tag, static_cast<std::uint8_t>(commit_word)},
            {entry.payload_of(size), size}};
  }
  void pop(std::size_t size) { advance(record::footprint(size)); }

  /// Now and then tells the writer how much has been read. True if it must be woken.
  bool release_room() {
    if (travelled_ - published_ < areas[area_].size() / 8) return false;
    published_ = travelled_;
    header().consumed[area_] = travelled_;
    return header().writer_waits && header().writer_waits.exchange(false);
  }

private:
  std::uint64_t published_ = 0;
};

}  // namespace troupe::shm
