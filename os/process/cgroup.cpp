#include "os/process/cgroup.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "os/io/stream.hpp"
#include "os/text.hpp"

namespace troupe::os {
namespace {

/// From "QUOTA PERIOD". No limit is "max" in version 2, and -1 in version 1.
std::optional<std::uint32_t> quota_in(const std::string& text) {
  long long quota = 0, period = 0;
  if (std::sscanf(text.c_str(), "%lld %lld", &quota, &period) != 2 || quota <= 0 || period <= 0)
    return std::nullopt;
  return std::clamp<long long>(quota / period, 1, UINT32_MAX);
}

/// The number after that word, in a file of words and numbers.
std::uint64_t number_after(const std::string& word, const std::string& text) {
  const auto words = split(text);
  const auto found = std::ranges::find(words, word);
  return words.end() - found < 2 ? 0 : std::strtoull(found[1].c_str(), nullptr, 10);
}

/// Calls `visit(folder, is_version_2)` for this process's group of that controller, and for those above it.
template <class Visitor>
void for_each_group(const std::string& controller, const std::string& membership, const std::string& mount,
                    Visitor visit) {
  // Each line is NUMBER:CONTROLLERS:PATH, with no controllers in version 2.
  for (const std::string& line : split(read_proc(membership), "\n")) {
    const auto first = line.find(':'), second = line.find(':', first + 1);
    const auto controllers = split(line.substr(first + 1, second - first - 1), ",");
    if (!controllers.empty() && std::ranges::count(controllers, controller) == 0) continue;
    const auto root = std::filesystem::path(mount) / (controllers.empty() ? "" : controller);
    // A container may show its own group as the mount, so the folders that are missing do not matter.
    for (std::filesystem::path group = line.substr(second + 1);; group = group.parent_path()) {
      visit((root / group.relative_path()).string(), controllers.empty());
      if (!group.has_relative_path()) break;
    }
  }
}

}  // namespace

std::optional<std::uint32_t> cpu_quota(const std::string& membership, const std::string& mount) {
  std::optional<std::uint32_t> lowest;
  for_each_group("cpu", membership, mount, [&](const std::string& folder, bool is_version_2) {
    const auto quota = quota_in(is_version_2 ? read_proc(folder + "/cpu.max")
                                             : read_proc(folder + "/cpu.cfs_quota_us") +
                                                   read_proc(folder + "/cpu.cfs_period_us"));
    if (quota) lowest = std::min(*quota, lowest.value_or(*quota));
  });
  return lowest;
}

std::uint64_t available_memory(const std::string& membership, const std::string& mount) {
  std::uint64_t lowest = number_after("MemAvailable:", read_proc("/proc/meminfo")) << 10;
  for_each_group("memory", membership, mount, [&](const std::string& folder, bool is_version_2) {
    const std::uint64_t limit = std::strtoull(
        read_proc(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes")).c_str(), nullptr, 10);
    if (limit == 0) return;
    // The page cache counts against the limit too, but gives way.
    const std::string usage = read_proc(folder + "/memory.stat");
    const std::uint64_t used = number_after(is_version_2 ? "anon" : "total_rss", usage) +
                               number_after(is_version_2 ? "shmem" : "total_shmem", usage);
    lowest = std::min(lowest, limit - std::min(limit, used));
  });
  return lowest;
}

std::uint64_t kills_for_memory() { return number_after("oom_kill", read_proc("/proc/vmstat")); }

}  // namespace troupe::os
