// The instructions that spinning and signalling need.
#pragma once

#include <atomic>

namespace troupe::os {

/// Orders earlier stores before later loads.
inline void full_fence() {
#if defined(__x86_64__)
  // Several times cheaper than the mfence that some compilers choose.
  asm volatile("lock orq $0, -64(%%rsp)" ::: "memory", "cc");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

inline void prefetch_for_writing(const void* address) {
#if defined(__x86_64__)
  asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
  __builtin_prefetch(address, 1);
#endif
}

/// One turn of a spin loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace troupe::os
