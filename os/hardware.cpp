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

#define HWLOC(function) reinterpret_cast<decltype(&::hwloc_##function)>(hwloc_symbol("hwloc_" #function))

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

}  // namespace troupe::os
