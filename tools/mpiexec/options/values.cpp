#include "tools/mpiexec/options/values.hpp"

#include <fmt/core.h>

#include <charconv>
#include <stdexcept>

namespace troupe::mpiexec {

void refuse(std::string_view value, std::string_view expected) {
  throw std::invalid_argument(fmt::format("'{}' is not {}", value, expected));
}

bool is_among(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    const std::string_view first = words.substr(0, words.find(' '));
    if (first == word) return true;
    words.remove_prefix(std::min(first.size() + 1, words.size()));
  }
  return false;
}

std::int32_t count_in(std::string_view text, std::int32_t most) {
  const auto number = os::to_number(text, 1, most);
  if (!number) refuse(text, fmt::format("a number from 1 to {}", most));
  return *number;
}

std::chrono::milliseconds seconds_in(std::string_view text, double least) {
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  const bool in_range = seconds >= least && seconds <= 1e9;
  if (error != std::errc() || end != text.end() || !in_range)
    refuse(text, fmt::format("a number of seconds from {} to 1e9", least));
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

bool truth_in(std::string_view text) {
  return choose<bool>(
      text, {{"1 true t yes y on enable enabled", true}, {"0 false f no n off disable disabled", false}});
}

std::vector<std::uint32_t> numbers_in(std::string_view text, std::string_view separators) {
  constexpr std::int32_t most = 1 << 14;
  std::vector<std::uint32_t> numbers;
  for (const std::string& range : os::split(text, separators)) {
    const auto dash = range.find('-');
    const auto first = os::to_number(range.substr(0, dash), 0, most);
    const auto last = dash == std::string::npos ? first : os::to_number(range.substr(dash + 1), 0, most);
    if (!first || !last || *last < *first || numbers.size() > most) refuse(text, "a list like 0,4-7");
    for (std::int32_t number = *first; number <= *last; ++number) numbers.push_back(number);
  }
  if (numbers.empty()) refuse(text, "a list like 0,4-7");
  return numbers;
}

std::pair<std::string, std::string> key_and_value(std::string_view text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  return {os::lower_case(text.substr(0, equals)),
          std::string(text.substr(std::min(equals + 1, text.size())))};
}

}  // namespace troupe::mpiexec
