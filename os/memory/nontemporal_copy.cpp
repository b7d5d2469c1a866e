#include "os/memory/nontemporal_copy.hpp"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include <cstring>

#include "os/processor.hpp"

namespace troupe::os {

void copy_nontemporal(std::byte* to, std::span<const std::byte> from) {
  std::size_t done = 0;
#if defined(__x86_64__)
  // Whole lines only: memory would have to be read for a part of one.
  for (; from.size() - done >= cache_line; done += cache_line) {
#pragma GCC unroll 8
    for (std::size_t inside = 0; inside < cache_line; inside += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done + inside),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from.data() + done + inside)));
    }
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from.data() + done, from.size() - done);
}

}  // namespace troupe::os
