#include "os/memory/huge_pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "os/io/stream.hpp"
#include "os/memory/memory_file.hpp"

namespace troupe::os {
namespace {

constexpr std::uintptr_t huge_page = 2 << 20;
/// Pinning this much costs about 20 ms. A collapse can take 10 in a virtual machine, whose host must back the
/// page.
constexpr std::int64_t bytes_before_collapse = 256 << 20;
/// The program may have mapped other memory there since.
constexpr std::int64_t bytes_between_collapses = 16 * bytes_before_collapse;
/// MADV_COLLAPSE, from Linux 6.1 on.
constexpr int collapse_advice = 25;

/// MADV_COLLAPSE itself ignores the administrator's choice.
bool are_huge_pages_allowed() {
  const std::string folder = "/sys/kernel/mm/transparent_hugepage/";
  return read_proc(folder + "hpage_pmd_size") == std::to_string(huge_page) + "\n" &&
         read_proc(folder + "enabled").find("[never]") == std::string::npos;
}

/// So that a collapse at most doubles the range's memory.
bool is_half_resident(void* start) {
  std::vector<unsigned char> pages(huge_page / page_size());
  return ::mincore(start, huge_page, pages.data()) == 0 &&
         2 * std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; }) >=
             std::ssize(pages);
}

}  // namespace

void huge_page_advisor::note_copy(std::span<const std::byte> buffer) {
  const auto begin = reinterpret_cast<std::uintptr_t>(buffer.data()), end = begin + buffer.size();
  if (has_given_up_ || buffer.size() > ranges_.size() * huge_page) return;
  for (std::uintptr_t number = begin / huge_page; number * huge_page < end; ++number) {
    range& known = ranges_[number % ranges_.size()];
    if (known.number != number) known = {number, bytes_before_collapse};
    const std::uintptr_t start = number * huge_page;
    known.bytes_until_collapse -=
        static_cast<std::int64_t>(std::min(end, start + huge_page) - std::max(begin, start));
    if (known.bytes_until_collapse > 0) continue;
    known.bytes_until_collapse = bytes_between_collapses;
    collapse(start);
  }
}

void huge_page_advisor::collapse(std::uintptr_t start) {
  static const bool is_allowed = are_huge_pages_allowed();
  auto* const address = reinterpret_cast<void*>(start);
  has_given_up_ |= !is_allowed;
  if (has_given_up_ || !is_half_resident(address)) return;
  // Where free memory is fragmented, each attempt would stall the rank.
  has_given_up_ = ::madvise(address, huge_page, collapse_advice) != 0 && (errno == ENOMEM || errno == EBUSY);
}

}  // namespace troupe::os
