#include "transport/shm/payload_writer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "os/processor.hpp"

namespace troupe::shm {
namespace {

/// So trials waste about 1% of the time.
constexpr std::uint8_t payloads_between_trials = 32;
constexpr std::size_t longest_trial_part = 8 << 10;
/// Scattered data is gathered in pieces that stay in the first-level cache.
constexpr std::size_t staging_size = 8 << 10;

/// Stores that are still buffered count too.
std::chrono::steady_clock::time_point time_after_stores() {
  os::full_fence();
  return std::chrono::steady_clock::now();
}

}  // namespace

bool payload_writer::try_write_long(const payload& bytes, std::byte* into) {
  if (until_trial_ > 0) --until_trial_;
  if (until_trial_ > 0 && !is_nontemporal()) return false;
  if (bytes.data.is_dense()) {
    copy({bytes.data.data() + bytes.offset, bytes.size}, into);
    return true;
  }
  std::array<std::byte, staging_size> staging;
  for (std::size_t done = 0; done < bytes.size; done += staging.size()) {
    const auto piece = std::span(staging).first(std::min(staging.size(), bytes.size - done));
    bytes.data.pack(bytes.offset + done, piece);
    copy(piece, into + done);
  }
  return true;
}

void payload_writer::copy(std::span<const std::byte> from, std::byte* into) {
  const std::size_t done = until_trial_ == 0 ? run_trial(from, into) : 0;
  if (is_nontemporal()) return os::copy_nontemporal(into + done, from.subspan(done));
  std::memcpy(into + done, from.data() + done, from.size() - done);
}

std::size_t payload_writer::run_trial(std::span<const std::byte> from, std::byte* into) {
  until_trial_ = payloads_between_trials;
  const std::size_t part = std::min(from.size() / 2 / os::cache_line * os::cache_line, longest_trial_part);
  const auto start = time_after_stores();
  std::memcpy(into, from.data(), part);
  const auto middle = time_after_stores();
  os::copy_nontemporal(into + part, from.subspan(part, part));
  note_trial(middle - start, time_after_stores() - middle);
  return 2 * part;
}

void payload_writer::note_trial(std::chrono::nanoseconds ordinary, std::chrono::nanoseconds nontemporal) {
  // A near tie is no reason to spend the memory's bandwidth.
  if (4 * ordinary > 5 * nontemporal && score_ < highest_score) ++score_;
  if (ordinary < nontemporal && score_ > 0) --score_;
}

}  // namespace troupe::shm
