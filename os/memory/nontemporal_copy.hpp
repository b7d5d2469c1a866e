// A copy that writes to main memory, and leaves the destination in no cache.
#pragma once

#include <cstddef>
#include <span>

namespace troupe::os {

#if defined(__x86_64__)
inline constexpr bool has_nontemporal_stores = true;
#else
inline constexpr bool has_nontemporal_stores = false;
#endif

/// `to` must start a cache line. As with memcpy, a later release store publishes the bytes.
void copy_nontemporal(std::byte* to, std::span<const std::byte> from);

}  // namespace troupe::os
