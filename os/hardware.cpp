#include "os/hardware.hpp"

#include <dlfcn.h>
#include <hwloc.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "os/system_error.hpp"

namespace troupe::os {
namespace {

void* hwloc_symbol(const char* name) {
  static void* const library = ::dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL);
  void* symbol = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (symbol == nullptr)
    throw std::runtime_error(std::string("cannot load ") + name + " from libhwloc.so.15");
  return symbol;
}

#define HWLOC(function)                                             \
  [] {                                                              \
    static void* const symbol = hwloc_symbol("hwloc_" #function);   \
    return reinterpret_cast<decltype(&::hwloc_##function)>(symbol); \
  }()

hwloc_topology_t load_topology() {
  hwloc_topology_t host = nullptr;
  checked(HWLOC(topology_init)(&host), "cannot start hwloc");
  HWLOC(topology_set_flags)(host, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  checked(HWLOC(topology_load)(host), "hwloc cannot describe this host");
  return host;
}

resource_use use_of(hwloc_topology_t host, const char* kind, hwloc_const_cpuset_t binding) {
  hwloc_obj_type_t type{};
  HWLOC(type_sscanf)(kind, &type, nullptr, 0);
  const int depth = HWLOC(get_type_depth)(host, type);
  const unsigned count = HWLOC(get_nbobjs_by_depth)(host, depth);
  for (unsigned index = 0; index < count; ++index) {
    if (HWLOC(bitmap_isincluded)(binding, HWLOC(get_obj_by_depth)(host, depth, index)->cpuset) != 0)
      return {true, index};
  }
  return {count > 0, std::nullopt};
}

}  // namespace

std::array<resource_use, resource_kinds.size()> resources_in_use() {
  static hwloc_topology_t host = load_topology();
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> binding(HWLOC(bitmap_alloc)(),
                                                                          HWLOC(bitmap_free));
  checked(HWLOC(get_cpubind)(host, binding.get(), HWLOC_CPUBIND_PROCESS),
          "cannot read this process's binding");
  std::array<resource_use, resource_kinds.size()> uses;
  for (std::size_t kind = 0; kind < uses.size(); ++kind)
    uses[kind] = use_of(host, resource_kinds[kind], binding.get());
  return uses;
}

hardware_description describe_hardware() {
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(load_topology(),
                                                                          HWLOC(topology_destroy));
  hwloc_topology_t host = owner.get();
  hardware_description all{.is_of_this_host = HWLOC(topology_is_thissystem)(host) != 0};
  for (hwloc_obj_t thread = HWLOC(get_obj_by_depth)(host, HWLOC(get_type_depth)(host, HWLOC_OBJ_PU), 0);
       thread != nullptr; thread = thread->next_cousin) {
    const auto around = [&](const char* kind) { return use_of(host, kind, thread->cpuset).instance; };
    all.threads.push_back({thread->os_index, around("Core"), around("L1Cache"), around("L2Cache"),
                           around("L3Cache"), around("NUMANode"), around("Package")});
  }
  return all;
}

}  // namespace troupe::os
