// Moves the buffers that other processes keep copying by CMA into transparent huge pages.
//
// The kernel pins each page that it copies for another process, which takes twice as long as the copy. With
// huge pages that cost vanishes. The program sees no difference.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace troupe::os {

class huge_page_advisor {
public:
  void note_copy(std::span<const std::byte> buffer);

private:
  /// One aligned range of the size of a huge page.
  struct range {
    std::uintptr_t number;
    std::int64_t bytes_until_collapse;
  };

  void collapse(std::uintptr_t start);

  /// By number, modulo their count.
  std::array<range, 64> ranges_{};
  bool has_given_up_ = false;
};

}  // namespace troupe::os
