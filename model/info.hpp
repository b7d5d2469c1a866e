// Hints, as keys with values, in the order in which they were first set.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

class info {
public:
  struct entry {
    std::string key, value;
  };

  /// The longest that fit, with a terminator, in the arrays that the standard has users declare.
  static constexpr std::size_t max_key_length = 255, max_value_length = 1023;

  void set(std::string_view key, std::string_view value);
  /// Sets every entry of `other`.
  void merge(const info& other);
  /// Fails if the key is not set.
  void erase(std::string_view key);

  /// The view is valid until the next change.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  /// The value, if it is "true" or "false", whatever its case and the spaces around it.
  [[nodiscard]] std::optional<bool> find_flag(std::string_view key) const;
  [[nodiscard]] std::optional<long long> find_number(std::string_view key) const;

  [[nodiscard]] int size() const { return static_cast<int>(entries_.size()); }
  [[nodiscard]] const std::vector<entry>& entries() const { return entries_; }

private:
  std::vector<entry> entries_;
};

}  // namespace troupe
