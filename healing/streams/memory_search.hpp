// Searches the process's own memory for pointers, while its other threads run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <vector>

namespace troupe::healing {

/// Unlike memcpy, this survives memory that another thread has just unmapped.
bool read_own_memory(std::uintptr_t from, std::span<std::byte> to);

/// 0 if it is not mapped.
std::uintptr_t word_at(std::uintptr_t address);

struct page_range {
  std::uintptr_t start, end;
};

/// All that is private and writable, the stack first, but for a memory checker's terabytes of shadow.
std::vector<page_range> private_memory();

/// The writable segments of the program and of its libraries.
std::vector<page_range> static_data();

/// Gets the address and the value of a word, and gives true if that value is wanted no longer.
using word_visitor = std::function<bool(std::uintptr_t address, std::uintptr_t value)>;

/// Visits each word that has a wanted value. Pages that were never used are not touched.
void search_memory(const std::vector<page_range>& ranges, std::set<std::uintptr_t> wanted,
                   const word_visitor& visit);

}  // namespace troupe::healing
