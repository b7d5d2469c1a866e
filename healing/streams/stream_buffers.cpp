#include "healing/streams/stream_buffers.hpp"

#include <dlfcn.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <fstream>
#include <set>
#include <typeinfo>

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

/// 0 if it is not mapped.
std::uintptr_t word_at(std::uintptr_t address) {
  std::uintptr_t word = 0;
  return read_own_memory(address, std::as_writable_bytes(std::span(&word, 1))) ? word : 0;
}

/// How a file buffer looks in memory: it starts with the address of its virtual table, and holds a FILE.
template <class Buffer>
class filebuf_layout : Buffer {
public:
  /// The open buffer whose pointer to `file` is at that address, or null.
  [[nodiscard]] Buffer* owner_of(std::uintptr_t address, std::FILE* file) const {
    const std::uintptr_t start =
        address - (reinterpret_cast<std::uintptr_t>(&this->_M_file) - reinterpret_cast<std::uintptr_t>(this));
    const bool is_open = word_at(address) == reinterpret_cast<std::uintptr_t>(file);
    return is_open && has_own_type(start) ? reinterpret_cast<Buffer*>(start) : nullptr;
  }

private:
  /// By name, since the program and this library may each have a copy of libstdc++. A virtual table has the
  /// address of its type_info before it, and that has the address of the name as its second word.
  static bool has_own_type(std::uintptr_t object) {
    const std::string_view wanted = typeid(Buffer).name();
    const std::uintptr_t type = word_at(word_at(object) - sizeof(void*));
    std::string name(wanted.size(), '\0');
    return read_own_memory(word_at(type + sizeof(void*)), std::as_writable_bytes(std::span(name))) &&
           name == wanted;
  }
};

/// Nothing unless that address is in such a buffer. The function does nothing once the buffer is closed.
template <class Buffer>
std::function<void()> flusher_for(std::uintptr_t address, std::FILE* file) {
  if (filebuf_layout<Buffer>().owner_of(address, file) == nullptr) return {};
  return [=] {
    if (Buffer* buffer = filebuf_layout<Buffer>().owner_of(address, file)) buffer->pubsync();
  };
}

/// Calls `visit` with the address and the value of each word in that range, until it gives false. Pages that
/// were never used are not touched.
template <class Visitor>
void search_private_memory(std::uintptr_t least, std::uintptr_t most, Visitor visit) {
  auto lines = os::split(os::read_proc("/proc/self/maps"), "\n");
  const std::size_t page = os::page_size(), piece = 64 * page;
  const os::mapping room = os::mapping::anonymous(piece);
  const std::span words(reinterpret_cast<const std::uintptr_t*>(room.data()), piece / sizeof least);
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
      for (std::size_t index = 0; index < size / sizeof least; ++index) {
        if (words[index] - least <= most - least && !visit(start + index * sizeof least, words[index]))
          return;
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
  std::set<std::uintptr_t> candidates;
  for_each_output_stream([&](std::FILE* stream) {
    if (::__fbufsize(stream) == 0 && ::fileno(stream) > STDERR_FILENO)
      candidates.insert(reinterpret_cast<std::uintptr_t>(stream));
  });
  if (candidates.empty() || os::has_memory_checker()) return;
  search_private_memory(*candidates.begin(), *candidates.rbegin(),
                        [&](std::uintptr_t address, std::uintptr_t word) {
                          if (!candidates.contains(word)) return true;
                          auto* const file = reinterpret_cast<std::FILE*>(word);
                          auto flusher = flusher_for<std::filebuf>(address, file);
                          if (!flusher) flusher = flusher_for<std::wfilebuf>(address, file);
                          if (!flusher) return true;
                          flushers_.push_back(std::move(flusher));
                          candidates.erase(word);
                          return !candidates.empty();
                        });
}

void stream_buffers::flush() const {
  // They have buffers of their own after sync_with_stdio(false).
  for (const char* symbol : {"_ZSt4cout", "_ZSt4clog", "_ZSt4cerr"}) flush_standard_stream(symbol);
  for (const auto& flusher : flushers_) flusher();
  static const auto flush_units =
      reinterpret_cast<void (*)(const int*)>(::dlsym(RTLD_DEFAULT, "_gfortran_flush_i4"));
  if (flush_units != nullptr) flush_units(nullptr);
  // One by one, since only then does a stream forget the offset that it has cached.
  for_each_output_stream([](std::FILE* stream) { std::fflush(stream); });
}

}  // namespace troupe::healing
