#include "model/info.hpp"

#include "model/error.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace troupe {
namespace {

void check_key(std::string_view key) {
  if (key.empty() || key.size() > info::max_key_length)
    fail(error_class::info_key, "an info key has 1 to {} characters, not {}", info::max_key_length,
         key.size());
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

bool is_word(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, [](unsigned char letter) { return std::tolower(letter); });
}

}  // namespace

void info::set(std::string_view key, std::string_view value) {
  check_key(key);
  if (value.size() > max_value_length)
    fail(error_class::info_value, "the value of \"{}\" has {} characters; the limit is {}", key, value.size(),
         max_value_length);
  if (const auto known = std::ranges::find(entries_, key, &entry::key); known != entries_.end())
    known->value = value;
  else
    entries_.push_back({std::string(key), std::string(value)});
}

void info::merge(const info& other) {
  for (const auto& [key, value] : other.entries_) set(key, value);
}

void info::erase(std::string_view key) {
  check_key(key);
  if (std::erase_if(entries_, [key](const entry& known) { return known.key == key; }) == 0)
    fail(error_class::info_nokey, "the key \"{}\" is not set", key);
}

std::optional<std::string_view> info::find(std::string_view key) const {
  check_key(key);
  const auto known = std::ranges::find(entries_, key, &entry::key);
  if (known == entries_.end()) return std::nullopt;
  return known->value;
}

std::optional<bool> info::find_flag(std::string_view key) const {
  const std::string_view text = trimmed(find(key).value_or(""));
  if (is_word(text, "true")) return true;
  if (is_word(text, "false")) return false;
  return std::nullopt;
}

std::optional<long long> info::find_number(std::string_view key) const {
  std::string_view text = trimmed(find(key).value_or(""));
  if (text.starts_with('+')) text.remove_prefix(1);
  long long number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace troupe
