#include "healing/streams/stream_buffers.hpp"

#include <dlfcn.h>
#include <stdio_ext.h>
#include <unistd.h>

#include <fstream>
#include <set>
#include <typeinfo>

#include "healing/streams/memory_search.hpp"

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

/// How a file buffer looks in memory: it starts with the address of its virtual table, and holds a FILE.
template <class Buffer>
class filebuf_layout : Buffer {
public:
  /// The open buffer whose pointer to that FILE is at that address, or null.
  [[nodiscard]] Buffer* owner_of(std::uintptr_t address, std::uintptr_t file) const {
    const std::uintptr_t start =
        address - (reinterpret_cast<std::uintptr_t>(&this->_M_file) - reinterpret_cast<std::uintptr_t>(this));
    return word_at(address) == file && is_buffer(start) ? reinterpret_cast<Buffer*>(start) : nullptr;
  }

private:
  /// By name, since the program and this library may each have a copy of libstdc++. A virtual table has the
  /// address of its type_info before it. That has the address of the name as its second word, and that of its
  /// only base, if any, as its third.
  static bool is_buffer(std::uintptr_t object) {
    constexpr int most_bases = 8;
    const std::string_view wanted = typeid(Buffer).name();
    std::string name(wanted.size(), '\0');
    std::uintptr_t type = word_at(word_at(object) - sizeof(void*));
    for (int bases = 0; type != 0 && bases <= most_bases; ++bases, type = word_at(type + 2 * sizeof(void*))) {
      if (read_own_memory(word_at(type + sizeof(void*)), std::as_writable_bytes(std::span(name))) &&
          name == wanted)
        return true;
    }
    return false;
  }
};

/// Nothing unless that address is in such a buffer. The function does nothing once the buffer is closed.
template <class Buffer>
std::function<void()> flusher_for(std::uintptr_t address, std::uintptr_t file) {
  if (filebuf_layout<Buffer>().owner_of(address, file) == nullptr) return {};
  return [=] {
    if (Buffer* buffer = filebuf_layout<Buffer>().owner_of(address, file)) buffer->pubsync();
  };
}

std::function<void()> flusher_for(std::uintptr_t address, std::uintptr_t file) {
  auto narrow = flusher_for<std::filebuf>(address, file);
  return narrow ? narrow : flusher_for<std::wfilebuf>(address, file);
}

/// For a buffer that it got after the search. By its symbol, since the archive's library has C++ streams of
/// its own, and <iostream> would slow the start of every rank.
void flush_standard_stream(const char* symbol) {
  void* const address = ::dlsym(RTLD_DEFAULT, symbol);
  const bool is_constructed = address != nullptr && *static_cast<void* const*>(address) != nullptr;
  if (std::streambuf* buffer = is_constructed ? static_cast<std::ostream*>(address)->rdbuf() : nullptr)
    buffer->pubsync();
}

}  // namespace

stream_buffers::stream_buffers() {
  find_standard_streams();
  find_file_streams();
}

void stream_buffers::find_standard_streams() {
  const auto output = reinterpret_cast<std::uintptr_t>(stdout),
             errors = reinterpret_cast<std::uintptr_t>(stderr);
  search_memory(static_data(), {output, errors}, [&](std::uintptr_t address, std::uintptr_t file) {
    if (auto flusher = flusher_for(address, file)) flushers_.push_back(std::move(flusher));
    return false;
  });
}

void stream_buffers::find_file_streams() {
  // C++ writes past the FILE, which therefore never gets a buffer.
  std::set<std::uintptr_t> files;
  for_each_output_stream([&](std::FILE* stream) {
    if (::__fbufsize(stream) == 0 && ::fileno(stream) > STDERR_FILENO)
      files.insert(reinterpret_cast<std::uintptr_t>(stream));
  });
  if (files.empty()) return;
  search_memory(private_memory(), std::move(files), [&](std::uintptr_t address, std::uintptr_t file) {
    auto flusher = flusher_for(address, file);
    if (!flusher) return false;
    flushers_.push_back(std::move(flusher));
    return true;
  });
}

void stream_buffers::flush() const {
  for (const char* symbol : {"_ZSt4cout", "_ZSt4clog", "_ZSt4cerr"}) flush_standard_stream(symbol);
  for (const auto& flusher : flushers_) flusher();
  static const auto flush_units =
      reinterpret_cast<void (*)(const int*)>(::dlsym(RTLD_DEFAULT, "_gfortran_flush_i4"));
  if (flush_units != nullptr) flush_units(nullptr);
  // One by one, since only then does a stream forget the offset that it has cached.
  for_each_output_stream([](std::FILE* stream) { std::fflush(stream); });
}

}  // namespace troupe::healing
