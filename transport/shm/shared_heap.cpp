#include "transport/shm/shared_heap.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "model/checked.hpp"

namespace troupe::shm {
namespace {

/// Far from where the kernel maps anything by itself, so there is room to grow.
constexpr std::uintptr_t preferred_heap_address = std::uintptr_t{3} << 44;
constexpr std::size_t least_heap_growth = 1 << 20;
constexpr std::size_t most_cached = 64 << 20;

}  // namespace

shared_heap& shared_heap::of_process() {
  static auto* const heap = new shared_heap;
  return *heap;
}

// A forked child gets a snapshot of the heap, as it does of ordinary memory.
shared_heap::shared_heap() {
  const auto before = [] {
    of_process().mutex_.lock();
    of_process().copy_for_child();
  };
  const auto in_parent = [] {
    shared_heap& heap = of_process();
    if (heap.childs_copy_ != nullptr) ::munmap(std::exchange(heap.childs_copy_, nullptr), heap.size_);
    heap.mutex_.unlock();
  };
  const auto in_child = [] {
    shared_heap& heap = of_process();
    if (heap.childs_copy_ != nullptr) {
      ::mremap(std::exchange(heap.childs_copy_, nullptr), heap.size_, heap.size_,
               MREMAP_MAYMOVE | MREMAP_FIXED, heap.base_);
    } else if (heap.size_ > 0 && !heap.is_in_child_) {
      ::munmap(heap.base_, heap.size_);  // Without a copy, it must at least not write to its parent's.
    }
    heap.file_ = {};
    heap.is_in_child_ = true;
    heap.mutex_.unlock();
  };
  ::pthread_atfork(before, in_parent, in_child);
}

void shared_heap::copy_for_child() {
  if (size_ == 0 || is_in_child_) return;
  void* const copy =
      ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (copy == MAP_FAILED) return;
  childs_copy_ = copy;
  for (off_t data = 0, hole = 0; (data = ::lseek(file_.get(), hole, SEEK_DATA)) >= 0;) {
    hole = ::lseek(file_.get(), data, SEEK_HOLE);
    std::memcpy(static_cast<std::byte*>(copy) + data, base_ + data, hole - data);
  }
}

void* shared_heap::allocate(std::size_t size, std::size_t alignment, heap_location& published) {
  // The kernel would grant any size, and kill the process when the pages are touched.
  if (is_in_child_ || size > os::host_memory() || alignment > os::host_memory()) return nullptr;
  const std::lock_guard held(mutex_);
  const auto take = [&] {
    return blocks_ ? blocks_->allocate_aligned(size, alignment, std::nothrow) : nullptr;
  };
  void* block = take();
  if (block == nullptr && grow(size + 2 * alignment + os::page_size())) {
    if (published.size == 0) {
      published.base = reinterpret_cast<std::uint64_t>(base_);
      published.file = file_.locate();
    }
    published.size = size_;
    block = take();
  }
  cached_ -= std::min(cached_, size);
  return block;
}

bool shared_heap::grow(std::size_t least) {
  const std::size_t more = round_up(std::max({least, size_ / 4, least_heap_growth}), os::page_size());
  if (!map_more(more)) return false;
  if (blocks_) {
    blocks_->grow(more);
  } else {
    blocks_.emplace(boost::interprocess::create_only, base_, more);
  }
  size_ += more;
  return true;
}

bool shared_heap::map_more(std::size_t more) try {
  if (!file_.is_open()) file_ = os::memory_file::create(os::memory_file::use::heap);
  void* const wanted = size_ == 0 ? reinterpret_cast<void*>(preferred_heap_address) : base_ + size_;
  os::resize_memory_file(file_.get(), size_ + more);
  void* const got =
      ::mmap(wanted, more, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), static_cast<off_t>(size_));
  if (got == MAP_FAILED) return false;
  if (size_ == 0) base_ = static_cast<std::byte*>(got);
  if (got == base_ + size_) return true;
  ::munmap(got, more);
  return false;
} catch (const std::system_error&) {
  return false;
}

bool shared_heap::contains(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base_) < size_;
}

void shared_heap::deallocate(void* address, std::size_t size) {
  const std::lock_guard held(mutex_);
  const auto first = reinterpret_cast<std::int64_t>(address);
  const std::int64_t begin = round_up(first, os::page_size()),
                     end = round_down(first + static_cast<std::int64_t>(size), os::page_size());
  if (cached_ + size > most_cached && begin < end) {
    ::madvise(reinterpret_cast<void*>(begin), end - begin, MADV_REMOVE);
  } else {
    cached_ += size;
  }
  blocks_->deallocate(address);  // NOLINT(bugprone-unchecked-optional-access): it made the block.
}

}  // namespace troupe::shm
