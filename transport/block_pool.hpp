// Memory for packets under way. A peer has a block only while it needs one, so an idle peer costs little.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace troupe {

class block_pool {
public:
  using block = std::unique_ptr<std::byte[]>;

  explicit block_pool(std::size_t block_size) : block_size_(block_size) {}

  block take() {
    // Uninitialised, so that only the pages that get used cost memory.
    if (spares_.empty()) return std::make_unique_for_overwrite<std::byte[]>(block_size_);
    block spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  void give_back(block used) {
    if (used && spares_.size() < max_spares) spares_.push_back(std::move(used));
  }

private:
  static constexpr std::size_t max_spares = 8;

  std::size_t block_size_;
  std::vector<block> spares_;
};

}  // namespace troupe
