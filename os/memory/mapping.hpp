// Owns a shared, writable mapping of part of a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace troupe::os {

inline constexpr std::size_t cache_line = 64;

class mapping {
public:
  mapping() = default;
  mapping(int file, std::uint64_t offset, std::size_t size);
  /// Zeros that belong to no file, and to this process alone.
  static mapping anonymous(std::size_t size);
  mapping(mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  mapping& operator=(mapping other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~mapping();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  template <class Layout>
  [[nodiscard]] Layout& as() const {
    return *reinterpret_cast<Layout*>(data_);
  }

private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace troupe::os
