#include "inspection/diagnose/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "os/text.hpp"

namespace troupe::inspection {
namespace {

constexpr std::size_t most_ranges = 12, most_worlds_named = 4;
/// Fewer numbers with an even gap are easier to read one by one.
constexpr std::size_t shortest_stride = 5;

/// How many numbers from `first` on have equal gaps.
std::size_t run_length(const std::vector<std::int32_t>& numbers, std::size_t first) {
  std::size_t end = first + 1;
  while (end < numbers.size() && numbers[end] - numbers[end - 1] == numbers[first + 1] - numbers[first])
    ++end;
  return end - first;
}

}  // namespace

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return os::join(parts);
  return os::join({parts.begin(), parts.end() - 1}, ", ") + " and " + parts.back();
}

std::string ranges_of(std::vector<std::int32_t> numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  std::vector<std::string> ranges;
  std::size_t next = 0;
  while (next < numbers.size() && ranges.size() < most_ranges) {
    const std::size_t length = run_length(numbers, next);
    const std::int32_t first = numbers[next], gap = length > 1 ? numbers[next + 1] - first : 0;
    if (gap != 1 && length < shortest_stride) {
      ranges.push_back(std::to_string(numbers[next++]));
      continue;
    }
    next += length;
    ranges.push_back(
        fmt::format("{}-{}{}", first, numbers[next - 1], gap == 1 ? "" : fmt::format(" by {}", gap)));
  }
  const std::size_t rest = numbers.size() - next;
  return os::join(ranges, ",") + (rest == 0 ? "" : fmt::format(" and {} more", rest));
}

std::string name_of(const std::vector<label>& some) {
  std::map<std::int32_t, std::vector<std::int32_t>> by_world;
  for (const label who : some) by_world[who.world].push_back(who.rank);
  std::vector<std::string> parts;
  for (const auto& [world, ranks] : by_world) {
    if (parts.size() == most_worlds_named) {
      parts.push_back("ranks of " + counted(std::ssize(by_world) - std::ssize(parts), "other world"));
      break;
    }
    parts.push_back(
        fmt::format("rank{} {}{}", ranks.size() == 1 ? "" : "s", ranges_of(ranks), of_world(world)));
  }
  return listed(parts);
}

std::string span_of(double seconds) {
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const auto whole = static_cast<std::int64_t>(std::min(seconds, 1e12));
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string name_of_checkpoint(std::uint32_t number) {
  return number == 0 ? "the start" : fmt::format("checkpoint {}", number);
}

std::string describe_cost(const entry_kind::checkpointed& taken) {
  return fmt::format("{:.1f} MiB in {:.0f} ms, with the ranks stopped for {:.0f} ms",
                     static_cast<double>(taken.bytes) / (1 << 20), taken.seconds * 1000,
                     taken.stopped_seconds * 1000);
}

std::string command_line(const std::vector<std::string>& words) {
  std::vector<std::string> quoted(words.size());
  std::ranges::transform(words, quoted.begin(), os::shell_quote);
  return os::join(quoted);
}

}  // namespace troupe::inspection
