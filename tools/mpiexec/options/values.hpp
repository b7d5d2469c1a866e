// The values of mpiexec's options. What is wrong with one throws std::invalid_argument.
#pragma once

#include <chrono>
#include <span>

#include "os/text.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::mpiexec {

using values = std::span<const std::string>;

[[noreturn]] void refuse(std::string_view value, std::string_view expected);

/// `words` are separated by single spaces.
bool is_among(std::string_view word, std::string_view words);

std::int32_t count_in(std::string_view text, std::int32_t most = protocol::max_world_size);
std::chrono::milliseconds seconds_in(std::string_view text, double least);
bool truth_in(std::string_view text);
/// Such as "0,4-7", of processors, in the order given.
std::vector<std::uint32_t> numbers_in(std::string_view text, std::string_view separators = ", ");

/// Each choice has its names, of which the first is the one that is suggested.
template <class Value>
Value choose(std::string_view text, std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::vector<std::string> suggested;
  for (const auto& [names, value] : choices) {
    if (is_among(os::lower_case(text), names)) return value;
    suggested.emplace_back(names.substr(0, names.find(' ')));
  }
  refuse(text, "one of " + os::join(suggested, ", "));
}

/// Such as "PE=2": the key in lower case, and the value as it is.
std::pair<std::string, std::string> key_and_value(std::string_view text);

/// Puts `source` before the complaints of `work`.
template <class Work>
void blaming(std::string_view source, const Work& work) try {
  work();
} catch (const std::invalid_argument& mistake) {
  throw std::invalid_argument(std::string(source) + ": " + mistake.what());
}

}  // namespace troupe::mpiexec
