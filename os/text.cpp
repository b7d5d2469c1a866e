#include "os/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>

namespace troupe::os {
namespace {

/// Moves `at` past the word.
std::string read_shell_word(std::string_view command, std::size_t& at) {
  constexpr std::string_view escaped_in_quotes = "\"\\$`";
  std::string word;
  std::optional<char> quote;
  for (; at < command.size() && (quote || blanks.find(command[at]) == std::string_view::npos); ++at) {
    const char letter = command[at];
    const bool escapes = letter == '\\' && at + 1 < command.size() && quote != '\'' &&
                         (!quote || escaped_in_quotes.find(command[at + 1]) != std::string_view::npos);
    if (escapes) {
      word += command[++at];
    } else if (quote == letter) {
      quote.reset();
    } else if (!quote && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      word += letter;
    }
  }
  if (quote)
    throw std::invalid_argument(fmt::format("a {} is not closed in: {}", *quote, printable(command)));
  return word;
}

}  // namespace

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const auto& word : words) text.append(&word == words.data() ? "" : separator).append(word);
  return text;
}

std::string as_ranges(std::span<const int> numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += (first == 0 ? "" : ",") + std::to_string(numbers[first]);
    if (last > first) text += "-" + std::to_string(numbers[last]);
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || punctuation.find(letter) != std::string_view::npos;
  });
}

std::optional<std::int32_t> to_number(std::string_view text, std::int32_t least, std::int32_t most) {
  std::int32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most) return std::nullopt;
  return number;
}

std::string shell_quote(std::string_view word) {
  if (is_word(word, "+,-./:=@_")) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

// Not Boost's tokenizer, which lets either quote close the other and drops empty words, nor wordexp, which
// expands.
std::vector<std::string> shell_split(std::string_view command) {
  std::vector<std::string> words;
  for (std::size_t at = 0; (at = command.find_first_not_of(blanks, at)) != std::string_view::npos;) {
    if (command[at] == '#') {
      at = command.find('\n', at);
    } else {
      words.push_back(read_shell_word(command, at));
    }
  }
  return words;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char letter : text) {
    // The second set of control characters, as UTF-8 has it.
    if (letter >= 0x80 && letter < 0xa0 && shown.ends_with('\xc2')) {
      shown.replace(shown.size() - 1, 1, fmt::format("\\u{:04x}", letter));
    } else {
      shown += letter < ' ' || letter == 0x7f ? fmt::format("\\x{:02x}", letter) : std::string(1, letter);
    }
  }
  return shown;
}

}  // namespace troupe::os
