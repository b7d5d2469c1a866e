// A fuzz target: what must hold of a parser for any input, and inputs to start from.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::fuzz {

using inputs = std::vector<std::string>;

struct target {
  /// Throws if a promise is broken.
  void (*check)(std::string_view input);
  inputs (*seeds)();
};

inline std::map<std::string, target>& targets() {
  static std::map<std::string, target> all;
  return all;
}

struct enrolment {
  enrolment(const char* name, target what) { targets().emplace(name, what); }
};

/// Its seeds, and the inputs in found/NAME, each of which once showed a bug.
inputs known_inputs(const std::string& name);

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

/// A refusal is for a person at a terminal, whatever the input held.
inline void require_one_short_line(const std::exception& refusal) {
  const std::string_view text = refusal.what();
  require(!text.empty() && text.size() < 1024, "a refusal is short");
  require(std::ranges::none_of(text, [](unsigned char byte) { return byte < ' '; }),
          "a refusal has no control character");
}

/// Takes a choice from the front of the input. One that has run out gives 0.
inline std::uint8_t take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const char first = input.front();
  input.remove_prefix(1);
  return first;
}

}  // namespace troupe::fuzz
