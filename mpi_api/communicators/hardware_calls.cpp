// MPI_Comm_split_type, and the hardware resources that it can split by.
#include "calls/hardware.hpp"

#include <strings.h>

#include <algorithm>

#include "actors/collective/constructors/construction.hpp"
#include "mpi_api/communicators/constructors.hpp"
#include "os/hardware.hpp"

namespace troupe::api {
namespace {

constexpr std::string_view resource_key = "mpi_hw_resource_type", provider = "hwloc://";

/// A colour for each of `os::resource_kinds`, or 0 where the process is not confined to one resource.
using colours = std::array<std::uint64_t, os::resource_kinds.size()>;

std::uint64_t colour_on_host(std::uint64_t resource) {
  return (node_of(this_rank().id()) << serial_bits | resource) + 1;
}

colours own_colours() {
  const auto uses = os::resources_in_use();
  colours result{};
  for (std::size_t kind = 0; kind < uses.size(); ++kind) {
    if (const auto instance = uses[kind].instance)
      result[kind] = colour_on_host(*instance * uses.size() + kind);
  }
  return result;
}

std::string name_of_kind(std::size_t kind) { return std::string(provider) + os::resource_kinds[kind]; }

std::uint64_t colour_by_hardware(const info& hints) {
  const std::string wanted(hints.find(resource_key).value_or(""));
  if (wanted == "mpi_shared_memory") return colour_on_host(0);
  for (std::size_t kind = 0; kind < os::resource_kinds.size(); ++kind) {
    for (const std::string& name : {name_of_kind(kind), std::string(os::resource_kinds[kind])}) {
      if (::strcasecmp(name.c_str(), wanted.c_str()) == 0) return own_colours()[kind];
    }
  }
  return 0;
}

std::uint64_t colour_by_resource(const info& hints) {
  const auto process_set = hints.find("mpi_pset_name");
  if (!process_set) return colour_by_hardware(hints);
  if (hints.find(resource_key)) fail(error_class::info, "info has both mpi_pset_name and {}", resource_key);
  if (process_set == "mpi://WORLD") return static_cast<std::uint64_t>((*this_rank().world())[0]);
  return process_set == "mpi://SELF" ? static_cast<std::uint64_t>(this_rank().id()) : 0;
}

/// For the ways to split that only one ABI has.
std::uint64_t colour_by_extension(int split_type) {
#ifdef TROUPE_SPLIT_TYPES
  constexpr std::array kinds{TROUPE_SPLIT_TYPES};
  if (split_type >= 1 && split_type <= std::ssize(kinds)) {
    const std::string_view wanted = kinds[split_type - 1];
    const auto* const kind = std::ranges::find(os::resource_kinds, wanted);
    if (kind == os::resource_kinds.end()) return 1;
    // A process that is not confined to one resource is alone. No other colour has the top bit.
    const std::uint64_t colour = own_colours()[kind - os::resource_kinds.begin()];
    return colour != 0 ? colour : ~static_cast<std::uint64_t>(this_rank().id());
  }
#endif
  fail(error_class::arg, "split_type is {}, which is no way to split", split_type);
}

/// Splits by the largest kind of resource that tells members apart, and names that kind in `hints`.
std::uint64_t colour_unguided(const communicator& comm, const std::vector<colours>& all, info* hints) {
  const colours& own = all[comm.position()];
  for (std::size_t kind = 0; kind < own.size(); ++kind) {
    if (std::ranges::all_of(all, [&](const colours& other) { return other[kind] == own[kind]; })) continue;
    if (hints != nullptr && own[kind] != 0) hints->set(resource_key, name_of_kind(kind));
    return own[kind];
  }
  return 0;
}

}  // namespace

void comm_split_type(comm_object& comm, int split_type, int key, MPI_Info hints_handle, MPI_Comm& newcomm) {
  const info& hints = arg::hints(hints_handle, "info");
  std::uint64_t colour = 0;
  colours own{};
  switch (split_type) {
    case MPI_COMM_TYPE_SHARED: colour = colour_on_host(0); break;
    case MPI_COMM_TYPE_HW_GUIDED: colour = colour_by_hardware(hints); break;
    case MPI_COMM_TYPE_RESOURCE_GUIDED: colour = colour_by_resource(hints); break;
    case MPI_COMM_TYPE_HW_UNGUIDED: own = own_colours(); break;
    case MPI_UNDEFINED: break;
    default: colour = colour_by_extension(split_type);
  }
  // All take part, since a member that passes MPI_UNDEFINED cannot tell whether the others need this.
  const std::vector<colours> all = gather_from_everyone(*comm.core, own);
  if (split_type == MPI_COMM_TYPE_HW_UNGUIDED)
    colour =
        colour_unguided(*comm.core, all, infos.is_dynamic(hints_handle) ? infos.find(hints_handle) : nullptr);
  newcomm =
      handle_for(split(*comm.core, colour != 0 ? std::optional(colour) : std::nullopt, key), comm, hints);
}

void get_hw_resource_info(MPI_Info& hw_info) {
  const auto uses = os::resources_in_use();
  info result;
  for (std::size_t kind = 0; kind < uses.size(); ++kind) {
    if (uses[kind].exists) result.set(name_of_kind(kind), uses[kind].instance ? "true" : "false");
  }
  hw_info = publish(std::move(result));
}

}  // namespace troupe::api
