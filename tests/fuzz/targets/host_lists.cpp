// Hosts as -H and host files give them, and as Slurm does. No name is looked up, and no host is contacted.
#include <fmt/core.h>

#include "actors/spawner/hosts/host_list.hpp"
#include "os/text.hpp"
#include "protocol/messages/job_settings.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz::host_lists {
namespace {

using spawner::host_list;

/// It will stand on the command line of ssh or srun, and in messages.
void require_harmless(const std::string& name) {
  require(name.size() < 256 && !name.starts_with('-'), "a name is short, and is no option");
  require(name.empty() || os::is_word(name, "-._:@%"), "a name means nothing to a shell or a terminal");
}

void require_sound(const host_list& hosts) {
  std::string file;
  for (const auto& [name, user, slots, max_slots, port] : hosts) {
    require_harmless(name);
    require_harmless(user);
    require(slots.value_or(1) >= 1 && slots.value_or(1) <= protocol::max_world_size, "slots are in range");
    file += fmt::format("[{}] slots={}{}{}{}\n", name, slots.value_or(1), user.empty() ? "" : " user=" + user,
                        max_slots ? fmt::format(" max_slots={}", *max_slots) : "",
                        port == 0 ? "" : fmt::format(" port={}", port));
  }
  if (hosts.empty()) return;
  host_list expected = hosts;
  for (auto& host : expected) host.slots = host.slots.value_or(1);
  require(spawner::parse_host_file(file, "copy", spawner::bare_host::one_slot) == expected,
          "hosts can be written to a file and read back");
}

template <class Parser>
std::optional<host_list> checked_result(Parser parse) {
  host_list hosts;
  try {
    hosts = parse();
  } catch (const std::invalid_argument& refusal) {
    require_one_short_line(refusal);
    return std::nullopt;
  }
  require_sound(hosts);
  return hosts;
}

std::optional<host_list> from_file(std::string_view content) {
  return checked_result(
      [&] { return spawner::parse_host_file(content, "hosts", spawner::bare_host::slot_for_each_core); });
}

void check_typed(std::string_view input) {
  checked_result([&] { return spawner::parse_host_list(input); });
  std::string from_windows;
  for (const char letter : input)
    from_windows += letter == '\n' ? "\r\n" : std::string(1, letter == ' ' ? '\t' : letter);
  require(from_file(input) == from_file(from_windows), "tabs and CRLF change nothing");
}

inputs typed_seeds() {
  return {"a:2,user@b,[::1]:4,fe80::1,10.0.0.1", "# two\nnode1 slots=4 max_slots=8\nNode2 : 2\nnode1\n",
          "\xef\xbb\xbfn1 CPU = 2 user=me\r\nn2 count=1 username=you max-slots=3\r\n", "a\rb\ra\r"};
}

/// The first line is the list of nodes, and the rest their tasks.
void check_slurm(std::string_view input) {
  const std::string_view nodes = input.substr(0, input.find('\n'));
  const std::string_view tasks = input.substr(std::min(nodes.size() + 1, input.size()));
  const auto hosts = checked_result([&] { return spawner::parse_slurm_hosts(nodes, tasks); });
  require(!hosts || hosts->size() <= protocol::max_hosts, "the hosts are bounded");
}

inputs slurm_seeds() { return {"node[01-03,7],gpu1\n2(x4),1", "rack[1-2]-n[08-11].test\n0,16(x7)", "alone"}; }

const enrolment typed("host_lists", {check_typed, typed_seeds});
const enrolment from_slurm("slurm_hosts", {check_slurm, slurm_seeds});

}  // namespace
}  // namespace troupe::fuzz::host_lists
