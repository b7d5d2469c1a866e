#include "actors/supervisor/job/console/output_format.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <stdexcept>

namespace troupe::supervisor {
namespace {

std::string date_now() {
  const std::time_t now = std::time(nullptr);
  std::tm fields{};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%c", ::localtime_r(&now, &fields))};
}

std::string field(std::string_view letter, const output_author& author) {
  switch (letter.empty() ? '\0' : letter[0]) {
    case 'r': return std::to_string(author.rank);
    case 'R': return fmt::format("{:0{}}", author.rank, std::to_string(author.world_size).size());
    case 'g': return std::to_string(author.world);
    case 'w': return std::to_string(author.world + 1);
    case 'p': return std::to_string(author.host);
    case 'h': return author.host_name;
    case 't': return std::to_string(author.seconds);
    case 'd': return date_now();
    case 's': return author.from == protocol::stream::out ? "stdout" : "stderr";
    case '%': return "%";
    default:
      throw std::invalid_argument(
          fmt::format("'%{}' is not one of %r, %R, %g, %w, %p, %h, %t, %d, %s, %%", letter));
  }
}

}  // namespace

std::string expand(std::string_view pattern, const output_author& author) {
  std::string text;
  for (std::size_t index = 0; index < pattern.size(); ++index)
    text +=
        pattern[index] == '%' ? field(pattern.substr(++index, 1), author) : std::string(1, pattern[index]);
  return text;
}

std::string line_tagger::with_tags(const std::string& author, const std::string& tag, std::string_view text) {
  std::string result;
  bool at_line_start = unfinished_ != author;
  if (at_line_start && unfinished_) result += '\n';
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    result.append(std::exchange(at_line_start, true) ? tag : "").append(line);
    text.remove_prefix(line.size());
  }
  note_end(author, result);
  return result;
}

void line_tagger::note_end(const std::string& author, std::string_view text) {
  unfinished_ = text.ends_with('\n') ? std::nullopt : std::optional(author);
}

}  // namespace troupe::supervisor
