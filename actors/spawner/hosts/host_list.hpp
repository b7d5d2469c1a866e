// Lists of hosts, as users and batch systems write them. Bad text throws std::invalid_argument, with its
// place.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::spawner {

struct host_entry {
  std::string name;
  std::string user;                       ///< empty: ssh decides
  std::optional<std::int32_t> slots;      ///< absent: one for each core
  std::optional<std::int32_t> max_slots;  ///< the first world never has more ranks there
  std::uint16_t port = 0;                 ///< of its sshd; 0: ssh decides

  bool operator==(const host_entry&) const = default;
};

/// In the user's order. A host may stand in it more than once.
using host_list = std::vector<host_entry>;

/// Not an IPv6 address.
bool is_host_name(std::string_view text);
[[noreturn]] void refuse_more_hosts();

/// Such as "a:2,user@b". A host without a number has one slot.
host_list parse_host_list(std::string_view text);

/// How many slots a host has that stands in a file once, without a number. Open MPI and MPICH differ.
enum class bare_host : std::uint8_t { slot_for_each_core, one_slot };
host_list parse_host_file(std::string_view content, const std::string& file_name, bare_host meaning);
host_list read_host_file(const std::string& path, bare_host meaning);

/// Such as "node[01-03,7],gpu1" and "2(x4),1".
host_list parse_slurm_hosts(std::string_view node_list, std::string_view tasks_per_node);
/// Empty outside a Slurm allocation.
host_list slurm_allocation();
std::optional<std::int32_t> slurm_cpus_per_task();

/// Gives each host one spelling, and this host its own name, whatever the list calls it.
void normalise_names(host_list& hosts);

}  // namespace troupe::spawner
