#include "rma/alloc_mem.hpp"

#include <cstdlib>
#include <unordered_map>

#include "actors/rank/rank_actor.hpp"
#include "os/memory/memory_checkers.hpp"
#include "transport/shm/shared_heap.hpp"

namespace troupe::rma {
namespace {

/// Never destroyed, since a program may call MPI from an exit handler.
std::unordered_map<void*, std::size_t>& allocated_sizes() {
  static auto& live = *new std::unordered_map<void*, std::size_t>;
  return live;
}

/// A checkpoint saves shared memory while the ranks stand still, and a memory checker knows only malloc.
bool may_share_memory(rank_actor* rank) {
  static const bool is_checked = os::has_memory_checker();
  return rank != nullptr && !rank->tolerance().is_left_to_supervisors() && !is_checked;
}

}  // namespace

void* alloc_mem(rank_actor* rank, std::size_t size, std::size_t alignment) {
  void* base = may_share_memory(rank)
                   ? shm::shared_heap::of_process().allocate(size, alignment, rank->page().heap)
                   : nullptr;
  if (base == nullptr && ::posix_memalign(&base, alignment, size) != 0) return nullptr;
  allocated_sizes().emplace(base, size);
  return base;
}

bool free_mem(void* base) {
  const auto entry = allocated_sizes().extract(base);
  if (!entry) return false;
  if (shm::shared_heap& heap = shm::shared_heap::of_process(); heap.contains(base)) {
    heap.deallocate(base, entry.mapped());
  } else {
    std::free(base);
  }
  return true;
}

}  // namespace troupe::rma
