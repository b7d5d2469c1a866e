// Remembers the last values that it was given, for dropping repeats where a missed one does no harm.
#pragma once

#include <cstddef>
#include <deque>
#include <tuple>
#include <unordered_set>

namespace troupe {

template <class Value>
class recent_set {
public:
  static constexpr std::size_t capacity = 1024;

  /// Tells whether `value` is new.
  bool insert(Value value) {
    if (!values_.insert(value).second) return false;
    order_.push_back(value);
    if (order_.size() > capacity) {
      values_.erase(order_.front());
      order_.pop_front();
    }
    return true;
  }
  [[nodiscard]] bool contains(Value value) const { return values_.contains(value); }
  auto saved_fields() { return std::tie(values_, order_); }

private:
  std::unordered_set<Value> values_;
  std::deque<Value> order_;
};

}  // namespace troupe
