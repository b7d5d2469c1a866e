#include "healing/streams/stream_buffers.hpp"

#include <dlfcn.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <ostream>
#include <set>

#include "os/io/stream.hpp"
#include "os/memory/mapping.hpp"
#include "os/memory/memory_checkers.hpp"
#include "os/memory/memory_file.hpp"
#include "os/text.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's list of open streams.
extern "C" {
extern std::FILE* _IO_list_all;
void _IO_list_lock();
void _IO_list_unlock();
}
// NOLINTEND(bugprone-reserved-identifier)

namespace troupe::healing {
namespace {

template <class Visitor>
void for_each_output_stream(Visitor visit) {
  _IO_list_lock();
  for (std::FILE* stream = _IO_list_all; stream != nullptr; stream = stream->_chain) {
    if (::__fwritable(stream) != 0) visit(stream);
  }
  _IO_list_unlock();
}

/// Unlike memcpy, this survives memory that another thread has just unmapped.
bool read_own_memory(std::uintptr_t from, std::span<std::byte> to) {
  const iovec local{to.data(), to.size()}, remote{reinterpret_cast<void*>(from), to.size()};
  return ::process_vm_readv(::getpid(), &local, 1, &remote, 1, 0) == std::ssize(to);
}

/// How a std::filebuf looks in memory: it starts with the address of its virtual table, and holds a FILE.
class filebuf_layout : std::filebuf {
public:
  filebuf_layout() {
    const std::filebuf plain;
    std::memcpy(&table_, static_cast<const void*>(&plain), sizeof table_);
  }

  [[nodiscard]] std::uintptr_t table() const { return table_; }
  /// Null unless that is the address of an open one.
  [[nodiscard]] std::FILE* file_at(std::uintptr_t address) const {
    std::array<std::uintptr_t, sizeof(std::filebuf) / sizeof(void*)> words{};
    if (!read_own_memory(address, std::as_writable_bytes(std::span(words))) || words[0] != table_)
      return nullptr;
    const auto offset = reinterpret_cast<std::uintptr_t>(&_M_file) - reinterpret_cast<std::uintptr_t>(this);
    return reinterpret_cast<std::FILE*>(words.at(offset / sizeof(void*)));
  }

private:
  std::uintptr_t table_ = 0;
};

/// Calls `visit` with the address of each such word, until it gives false. Pages that were never used are not
/// touched.
template <class Visitor>
void search_private_memory(std::uintptr_t wanted, Visitor visit) {
  auto lines = os::split(os::read_proc("/proc/self/maps"), "\n");
  const std::size_t page = os::page_size(), piece = 64 * page;
  const os::mapping room = os::mapping::anonymous(piece);
  const std::span words(reinterpret_cast<const std::uintptr_t*>(room.data()), piece / sizeof wanted);
  std::array<unsigned char, 64> is_resident{};
  // The stack first, where most are.
  std::ranges::reverse(lines);
  for (const std::string& line : lines) {
    std::uintptr_t start = 0, end = 0;
    if (line.find(" rw-p ") == std::string::npos ||
        std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR, &start, &end) != 2)
      continue;
    for (std::size_t size = 0; (size = std::min(piece, end - start)) > 0; start += size) {
      is_resident = {};
      if (::mincore(reinterpret_cast<void*>(start), size, is_resident.data()) != 0 ||
          is_resident == decltype(is_resident){} || !read_own_memory(start, {room.data(), size}))
        continue;
      for (std::size_t index = 0; index < size / sizeof wanted; ++index) {
        if (words[index] == wanted && !visit(start + index * sizeof wanted)) return;
      }
    }
  }
}

/// By its symbol, since the archive's library has C++ streams of its own, and <iostream> would slow the start
/// of every rank.
void flush_standard_stream(const char* symbol) {
  void* const address = ::dlsym(RTLD_DEFAULT, symbol);
  const bool is_constructed = address != nullptr && *static_cast<void* const*>(address) != nullptr;
  if (std::streambuf* buffer = is_constructed ? static_cast<std::ostream*>(address)->rdbuf() : nullptr)
    buffer->pubsync();
}

}  // namespace

stream_buffers::stream_buffers() {
  // C++ writes past the FILE, which therefore never gets a buffer.
  std::set<std::FILE*> candidates;
  for_each_output_stream([&](std::FILE* stream) {
    if (::__fbufsize(stream) == 0 && ::fileno(stream) > STDERR_FILENO) candidates.insert(stream);
  });
  if (candidates.empty() || os::has_memory_checker()) return;
  const filebuf_layout layout;
  search_private_memory(layout.table(), [&](std::uintptr_t address) {
    std::FILE* const file = layout.file_at(address);
    if (candidates.erase(file) > 0) cpp_streams_.push_back({reinterpret_cast<std::filebuf*>(address), file});
    return !candidates.empty();
  });
}

void stream_buffers::flush() const {
  // They have buffers of their own after sync_with_stdio(false).
  for (const char* symbol : {"_ZSt4cout", "_ZSt4clog", "_ZSt4cerr"}) flush_standard_stream(symbol);
  for (const auto& [buffer, file] : cpp_streams_) {
    if (filebuf_layout().file_at(reinterpret_cast<std::uintptr_t>(buffer)) == file) buffer->pubsync();
  }
  static const auto flush_units =
      reinterpret_cast<void (*)(const int*)>(::dlsym(RTLD_DEFAULT, "_gfortran_flush_i4"));
  if (flush_units != nullptr) flush_units(nullptr);
  // One by one, since only then does a stream forget the offset that it has cached.
  for_each_output_stream([](std::FILE* stream) { std::fflush(stream); });
}

}  // namespace troupe::healing
