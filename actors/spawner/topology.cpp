// The only use of hwloc: one look at the host, by its node supervisor.
#include <hwloc.h>

#include <cstdlib>
#include <memory>

#include "actors/spawner/binding.hpp"
#include "os/host.hpp"
#include "os/system_error.hpp"

namespace troupe::spawner {
namespace {

using topology = std::unique_ptr<hwloc_topology, decltype(&::hwloc_topology_destroy)>;
using bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&::hwloc_bitmap_free)>;

/// The plugins find devices, and take several times as long to load as all the rest.
topology start_without_plugins() {
  constexpr const char* plugin_path = "HWLOC_PLUGINS_PATH";
  const bool chosen_by_user = std::getenv(plugin_path) != nullptr;
  ::setenv(plugin_path, "", 0);
  hwloc_topology_t started = nullptr;
  os::checked(::hwloc_topology_init(&started), "cannot start hwloc");
  if (!chosen_by_user) ::unsetenv(plugin_path);
  return {started, ::hwloc_topology_destroy};
}

topology load() {
  topology host = start_without_plugins();
  ::hwloc_topology_set_all_types_filter(host.get(), HWLOC_TYPE_FILTER_KEEP_NONE);
  ::hwloc_topology_set_type_filter(host.get(), HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  ::hwloc_topology_set_type_filter(host.get(), HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
  // Without the right to move this process, hwloc does not visit each processor in turn.
  ::hwloc_topology_set_flags(host.get(),
                             HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                                 HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
  os::checked(::hwloc_topology_load(host.get()), "cannot read the host's topology");
  return host;
}

}  // namespace

std::vector<protocol::core> discover_cores() {
  const topology host = load();
  const bitmap allowed(::hwloc_bitmap_alloc_full(), ::hwloc_bitmap_free);
  ::hwloc_get_cpubind(host.get(), allowed.get(), HWLOC_CPUBIND_THREAD);
  std::vector<protocol::core> cores;
  hwloc_obj_t last_core = nullptr;
  for (hwloc_obj_t cpu = nullptr;
       (cpu = ::hwloc_get_next_obj_by_type(host.get(), HWLOC_OBJ_PU, cpu)) != nullptr;) {
    if (::hwloc_bitmap_isset(allowed.get(), cpu->os_index) == 0) continue;
    hwloc_obj_t core = ::hwloc_get_ancestor_obj_by_type(host.get(), HWLOC_OBJ_CORE, cpu);
    if (core == nullptr || core != last_core) {
      const hwloc_obj* package = ::hwloc_get_ancestor_obj_by_type(host.get(), HWLOC_OBJ_PACKAGE, cpu);
      cores.push_back({{},
                       package != nullptr ? package->logical_index : 0,
                       static_cast<std::uint32_t>(::hwloc_bitmap_first(cpu->nodeset))});
    }
    cores.back().cpus.push_back(cpu->os_index);
    last_core = core;
  }
  if (cores.empty()) throw std::runtime_error("hwloc finds no processor that this process may use");
  return cores;
}

}  // namespace troupe::spawner
