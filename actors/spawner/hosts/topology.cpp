#include "actors/spawner/hosts/topology.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "os/hardware.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/process/cgroup.hpp"
#include "os/system_error.hpp"

namespace troupe::spawner {
namespace {

constexpr std::size_t most_cpus = 1 << 14;

/// The first number in a file of sysfs, such as the lowest of a list. Some containers hide these files.
std::uint32_t number_in(const std::filesystem::path& file, std::uint32_t otherwise) {
  const std::string text = os::read_proc(file);
  std::uint32_t number = otherwise;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::uint32_t numa_node_of(const std::filesystem::path& cpu) {
  std::error_code hidden;
  for (const auto& entry : std::filesystem::directory_iterator(cpu, hidden)) {
    if (unsigned node = 0; std::sscanf(entry.path().filename().c_str(), "node%u", &node) == 1) return node;
  }
  return 0;
}

/// Ascending.
std::vector<std::uint32_t> allowed_cpus() {
  std::vector<cpu_set_t> allowed(most_cpus / CPU_SETSIZE);
  const std::size_t bytes = allowed.size() * sizeof(cpu_set_t);
  os::checked(::sched_getaffinity(0, bytes, allowed.data()), "cannot find this process's processors");
  std::vector<std::uint32_t> cpus;
  for (std::uint32_t cpu = 0; cpu < most_cpus; ++cpu) {
    if (CPU_ISSET_S(cpu, bytes, allowed.data())) cpus.push_back(cpu);
  }
  return cpus;
}

/// It reads three files for each processor, where hwloc reads thirty.
std::vector<protocol::core> cores_in_sysfs() {
  std::map<std::uint32_t, protocol::core> by_first_cpu;
  for (const std::uint32_t cpu : allowed_cpus()) {
    const std::filesystem::path folder = fmt::format("/sys/devices/system/cpu/cpu{}", cpu);
    protocol::core& core = by_first_cpu[number_in(folder / "topology/thread_siblings_list", cpu)];
    if (core.cpus.empty())
      core = {{},
              number_in(folder / "topology/physical_package_id", 0),
              numa_node_of(folder),
              number_in(folder / "cache/index3/shared_cpu_list", 0)};
    core.cpus.push_back(cpu);
  }
  std::vector<protocol::core> cores;
  cores.reserve(by_first_cpu.size());
  for (auto& [first, core] : by_first_cpu) cores.push_back(std::move(core));
  std::ranges::stable_sort(cores, {}, [](const protocol::core& core) {
    return std::tuple(core.package, core.numa_node, core.l3cache);
  });
  return cores;
}

std::vector<protocol::core> cores_of(const std::vector<os::hardware_thread>& threads) {
  constexpr std::uint32_t unknown = protocol::core::unknown;
  std::vector<protocol::core> cores;
  std::optional<unsigned> last_core;
  for (const os::hardware_thread& each : threads) {
    if (!each.core || each.core != last_core)
      cores.push_back({{},
                       each.package.value_or(0),
                       each.numa_node.value_or(0),
                       each.l3cache.value_or(unknown),
                       each.l2cache.value_or(unknown),
                       each.l1cache.value_or(unknown)});
    cores.back().cpus.push_back(each.cpu);
    last_core = each.core;
  }
  return cores;
}

std::vector<protocol::core> cores_by_hwloc() {
  std::vector<os::hardware_thread> threads = os::describe_hardware().threads;
  const auto allowed = allowed_cpus();
  std::erase_if(threads, [&](const auto& each) { return !std::ranges::binary_search(allowed, each.cpu); });
  if (threads.empty()) throw std::runtime_error("hwloc knows none of the processors that the job may use");
  return cores_of(threads);
}

}  // namespace

protocol::host_processors discover_processors(bool uses_hwloc) {
  return {uses_hwloc ? cores_by_hwloc() : cores_in_sysfs(), os::cpu_quota()};
}

protocol::host_processors assume_processors(bool uses_hwloc) {
  if (os::variable("HWLOC_SYNTHETIC") || os::variable("HWLOC_XMLFILE")) {
    if (const auto other = os::describe_hardware(); !other.is_of_this_host) return {cores_of(other.threads)};
  }
  return discover_processors(uses_hwloc);
}

}  // namespace troupe::spawner
