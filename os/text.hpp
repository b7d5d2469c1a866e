// Words on their way to and from shells, files and terminals.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::os {

inline constexpr std::string_view blanks = " \t\r\n\v\f";

/// The non-empty pieces between any of `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators = blanks);
std::string join(const std::vector<std::string>& words, std::string_view separator = " ");
/// Such as "0-3,7", of ascending numbers.
std::string as_ranges(std::span<const int> numbers);
std::string lower_case(std::string_view text);
/// Whether it is not empty, and holds only letters, digits and that punctuation.
bool is_word(std::string_view text, std::string_view punctuation);
/// Gives nothing unless all of `text` is a number from `least` to `most`.
std::optional<std::int32_t> to_number(std::string_view text, std::int32_t least, std::int32_t most);

/// `word` as a shell must be given it.
std::string shell_quote(std::string_view word);
/// The words of a command, with a shell's quotes, backslashes and comments, and nothing expanded. Throws
/// std::invalid_argument if a quote is not closed.
std::vector<std::string> shell_split(std::string_view command);
/// `text` with its control characters spelled out, so that it stays one harmless line.
std::string printable(std::string_view text);

}  // namespace troupe::os
