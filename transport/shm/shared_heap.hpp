// Memory that the other processes of the host can map, for MPI_Alloc_mem. They then reach windows and
// messages in it with loads and stores. It is one file, mapped in one piece that grows at its end.
#pragma once

#include <boost/interprocess/managed_external_buffer.hpp>
#include <cstddef>
#include <mutex>
#include <optional>

#include "transport/host/process_page.hpp"

namespace troupe::shm {

class shared_heap {
public:
  /// A process has one, which is never destroyed.
  static shared_heap& of_process();

  /// Null if the heap cannot grow. It says in `published` where it is.
  void* allocate(std::size_t size, std::size_t alignment, heap_location& published);
  [[nodiscard]] bool contains(const void* address) const;
  void deallocate(void* address, std::size_t size);

private:
  shared_heap();

  bool grow(std::size_t least);
  bool map_more(std::size_t more);
  void copy_for_child();

  /// Held across a fork.
  std::mutex mutex_;
  os::memory_file file_;
  std::byte* base_ = nullptr;
  std::size_t size_ = 0;
  std::optional<boost::interprocess::managed_external_buffer> blocks_;
  /// About how much of the free space still has its pages.
  std::size_t cached_ = 0;
  void* childs_copy_ = nullptr;
  bool is_in_child_ = false;
};

}  // namespace troupe::shm
