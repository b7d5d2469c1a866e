// The memory of MPI_Alloc_mem. Where it can, it comes from the heap that the host's other ranks map.
#pragma once

#include <cstddef>

namespace troupe {
class rank_actor;
}

namespace troupe::rma {

/// `rank` is null before MPI has started. Null if there is no memory.
void* alloc_mem(rank_actor* rank, std::size_t size, std::size_t alignment);
/// False if `alloc_mem` has not given it.
bool free_mem(void* base);

}  // namespace troupe::rma
