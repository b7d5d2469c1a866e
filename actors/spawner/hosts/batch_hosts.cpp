#include "actors/spawner/hosts/batch_hosts.hpp"

#include <stdexcept>

#include "os/host.hpp"
#include "os/text.hpp"
#include "os/text_file.hpp"

namespace troupe::spawner {
namespace {

std::string value_of(const char* variable) { return os::variable(variable).value_or(""); }

host_entry with_slots(const std::string& name, const std::string& slots) {
  return parse_host_list(name + ":" + slots).front();
}

}  // namespace

bool is_under_pbs() { return !value_of("PBS_NODEFILE").empty(); }
bool is_under_lsf() {
  return !value_of("LSB_MCPU_HOSTS").empty() || !value_of("LSB_DJOB_HOSTFILE").empty() ||
         !value_of("LSB_HOSTS").empty();
}
bool is_under_grid_engine() { return !value_of("PE_HOSTFILE").empty(); }

host_list pbs_allocation() {
  return is_under_pbs() ? read_host_file(value_of("PBS_NODEFILE"), bare_host::one_slot) : host_list{};
}

host_list lsf_allocation() {
  host_list hosts;
  // Such as "node1 4 node2 2".
  const auto words = os::split(value_of("LSB_MCPU_HOSTS"));
  try {
    if (words.size() % 2 != 0) throw std::invalid_argument("it does not give each host a number of slots");
    for (std::size_t index = 0; index < words.size(); index += 2)
      hosts.push_back(with_slots(words[index], words[index + 1]));
  } catch (const std::invalid_argument& mistake) {
    throw std::invalid_argument(std::string("LSB_MCPU_HOSTS: ") + mistake.what());
  }
  if (!hosts.empty()) return hosts;
  if (const auto file = value_of("LSB_DJOB_HOSTFILE"); !file.empty())
    return read_host_file(file, bare_host::one_slot);
  return value_of("LSB_HOSTS").empty() ? hosts : parse_host_list(value_of("LSB_HOSTS"));
}

host_list grid_engine_allocation() {
  if (!is_under_grid_engine()) return {};
  const std::string file = value_of("PE_HOSTFILE");
  host_list hosts;
  // Such as "node1 4 all.q@node1 UNDEFINED". A host has a line for each of its queues.
  os::for_each_line(os::read_text_file(file, "host file"), file, [&](const std::string& line) {
    const auto words = os::split(line);
    if (words.size() == 1) throw std::invalid_argument("the host has no number of slots");
    if (!words.empty()) hosts.push_back(with_slots(words[0], words[1]));
  });
  if (hosts.empty()) throw std::invalid_argument(file + " names no host");
  return hosts;
}

}  // namespace troupe::spawner
