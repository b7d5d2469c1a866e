#include "healing/streams/memory_search.hpp"

#include <link.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>

#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/memory/mapping.hpp"
#include "os/memory/memory_checkers.hpp"
#include "os/memory/memory_file.hpp"
#include "os/text.hpp"

namespace troupe::healing {

bool read_own_memory(std::uintptr_t from, std::span<std::byte> to) {
  const iovec local{to.data(), to.size()}, remote{reinterpret_cast<void*>(from), to.size()};
  return ::process_vm_readv(::getpid(), &local, 1, &remote, 1, 0) == std::ssize(to);
}

std::uintptr_t word_at(std::uintptr_t address) {
  std::uintptr_t word = 0;
  return read_own_memory(address, std::as_writable_bytes(std::span(&word, 1))) ? word : 0;
}

std::vector<page_range> private_memory() {
  std::vector<page_range> ranges;
  for (const std::string& line : os::split(os::read_proc("/proc/self/maps"), "\n")) {
    page_range range{};
    if (line.find(" rw-p ") != std::string::npos &&
        std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR, &range.start, &range.end) == 2)
      ranges.push_back(range);
  }
  if (os::has_memory_checker()) {
    std::erase_if(ranges,
                  [most = os::host_memory()](page_range range) { return range.end - range.start > most; });
  }
  std::ranges::reverse(ranges);
  return ranges;
}

std::vector<page_range> static_data() {
  std::vector<page_range> ranges;
  const auto add_segments = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
    const std::uintptr_t in_page = os::page_size() - 1;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr, end = start + segment.p_memsz;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0)
        static_cast<decltype(ranges)*>(list)->push_back({start & ~in_page, (end + in_page) & ~in_page});
    }
    return 0;
  };
  ::dl_iterate_phdr(add_segments, &ranges);
  return ranges;
}

void search_memory(const std::vector<page_range>& ranges, std::set<std::uintptr_t> wanted,
                   const word_visitor& visit) {
  if (wanted.empty()) return;
  const std::uintptr_t least = *wanted.begin(), most = *wanted.rbegin();
  std::array<unsigned char, 64> is_resident{};
  const std::size_t piece = is_resident.size() * os::page_size();
  const os::mapping room = os::mapping::anonymous(piece);
  const std::span words(reinterpret_cast<const std::uintptr_t*>(room.data()), piece / sizeof least);
  for (auto [start, end] : ranges) {
    for (std::size_t size = 0; (size = std::min(piece, end - start)) > 0; start += size) {
      is_resident = {};
      if (::mincore(reinterpret_cast<void*>(start), size, is_resident.data()) != 0 ||
          is_resident == decltype(is_resident){} || !read_own_memory(start, {room.data(), size}))
        continue;
      for (std::size_t index = 0; index < size / sizeof least; ++index) {
        const std::uintptr_t word = words[index];
        if (word - least > most - least || !wanted.contains(word)) continue;
        if (visit(start + index * sizeof word, word)) wanted.erase(word);
        if (wanted.empty()) return;
      }
    }
  }
}

}  // namespace troupe::healing
