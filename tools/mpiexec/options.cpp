#include "tools/mpiexec/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <stdexcept>

#include "os/text.hpp"

namespace troupe::mpiexec {
namespace {

using protocol::fault_policy;
using spawner::bare_host;
using spawner::binding;
using spawner::mapping;

[[noreturn]] void refuse(std::string_view value, std::string_view expected) {
  throw std::invalid_argument(fmt::format("'{}' is not {}", value, expected));
}

std::int32_t count_in(std::string_view text, std::int32_t most = protocol::max_world_size) {
  const auto number = os::to_number(text, 1, most);
  if (!number) refuse(text, fmt::format("a number from 1 to {}", most));
  return *number;
}

std::chrono::milliseconds seconds_in(std::string_view text, double least) {
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  const bool in_range = seconds >= least && seconds <= 1e9;
  if (error != std::errc() || end != text.end() || !in_range)
    refuse(text, fmt::format("a number of seconds from {} to 1e9", least));
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

/// Each choice has its names, of which the first is the one that is suggested.
template <class Value>
Value choose(std::string_view text, std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::vector<std::string> suggested;
  for (const auto& [names, value] : choices) {
    const auto spellings = os::split(names);
    if (std::ranges::count(spellings, os::lower_case(text)) > 0) return value;
    suggested.push_back(spellings[0]);
  }
  refuse(text, "one of " + os::join(suggested, ", "));
}

void add_hosts(draft& to, const spawner::host_list& more) {
  to.current().hosts.insert(to.current().hosts.end(), more.begin(), more.end());
}

/// NAME=VALUE, or else NAME and then VALUE.
std::string assignment(values given) {
  if (given[0].empty() || given[0][0] == '=') refuse(given[0], "a variable's name");
  return given.size() == 1 ? given[0] : given[0] + "=" + given[1];
}

void export_variable(draft& to, values given) {
  const std::string entry = assignment(given);
  if (entry.find('=') != std::string::npos) return to.exported.push_back(entry);
  if (const char* value = std::getenv(entry.c_str())) to.exported.push_back(entry + "=" + value);
}

void modify_mapping(spawner::placement_policy& policy, const std::string& modifier) {
  if (modifier.starts_with("pe=")) {
    policy.cores_each = count_in(modifier.substr(3));
  } else if (modifier == "oversubscribe" || modifier == "nooversubscribe") {
    policy.may_oversubscribe = modifier == "oversubscribe";
  } else {
    refuse(modifier, "one of PE=n, oversubscribe, nooversubscribe");
  }
}

void map_by(draft& to, values given) {
  const auto parts = os::split(os::lower_case(given[0]), ":,");
  std::size_t used = 0;
  if (!parts.empty() && parts[0] == "ppr") {
    if (parts.size() < 3 || parts[2] != "node") refuse(given[0], "like ppr:2:node");
    to.policy().per_host = count_in(parts[1]);
    used = 3;
  } else if (!given[0].starts_with(':')) {
    to.policy().map_by = choose<mapping>(parts.empty() ? "" : parts[0], {{"slot", mapping::slot},
                                                                         {"core hwthread", mapping::slot},
                                                                         {"node", mapping::node},
                                                                         {"package socket", mapping::package},
                                                                         {"numa", mapping::numa}});
    used = 1;
  }
  for (const auto& modifier : std::span(parts).subspan(used)) modify_mapping(to.policy(), modifier);
}

void bind_to(draft& to, values given) {
  // Open MPI's qualifiers, such as :overload-allowed, permit what is permitted here anyway.
  to.policy().bind_to =
      choose<binding>(given[0].substr(0, given[0].find(':')), {{"core", binding::core},
                                                               {"none", binding::none},
                                                               {"hwthread", binding::hwthread},
                                                               {"package socket", binding::package},
                                                               {"numa", binding::numa}});
}

void with_ft(draft& to, values given) {
  to.job.settings.on_death = choose<fault_policy>(
      given[0], {{"ulfm mpi yes true 1", fault_policy::go_on}, {"no none false 0", fault_policy::stop}});
}

void initial_error_handler(draft& to, values given) {
  to.job.first_world.initial_error_handler =
      choose<const char*>(given[0], {{"mpi_errors_are_fatal fatal", "mpi_errors_are_fatal"},
                                     {"mpi_errors_abort abort", "mpi_errors_abort"},
                                     {"mpi_errors_return return", "mpi_errors_return"}});
}

void port_range(draft& to, values given) {
  const auto ends = os::split(given[0], "-:");
  if (ends.size() != 2) refuse(given[0], "like 50000-50100");
  auto& network = to.job.settings.network;
  network.first_port = count_in(ends[0], 65535);
  network.last_port = count_in(ends[1], 65535);
  if (network.last_port < network.first_port) refuse(given[0], "a rising range");
}

void set_mca(draft& to, values given) {
  const std::string& key = given[0];
  const auto items = os::split(given[1], ",");
  const auto is = [&](std::string_view names) { return std::ranges::count(os::split(names), key) > 0; };
  const bool lists_tcp = !given[1].starts_with('^') && std::ranges::count(items, "tcp") > 0;
  auto& settings = to.job.settings;
  if (key == "pml" && given[1] == "ucx") {
    to.choose(setting::transport, "ucx", key);
  } else if ((key == "btl" && lists_tcp) || (key == "pml" && (given[1] == "ob1" || given[1] == "^ucx"))) {
    if (to.value_of(setting::transport) == 0) to.choose(setting::transport, "tcp", key);
  } else if (key == "btl") {
    // Ranks of one host always share memory, and nothing else can be turned off.
  } else if (is("btl_tcp_if_include oob_tcp_if_include")) {
    settings.network.included = items;
  } else if (is("btl_tcp_if_exclude oob_tcp_if_exclude")) {
    settings.network.excluded = items;
  } else if (is("plm_rsh_args plm_ssh_args")) {
    to.job.agents.ssh_arguments = os::shell_split(given[1]);
  } else if (is("plm_rsh_agent plm_ssh_agent")) {
    to.job.agents.ssh_command = os::shell_split(given[1]);
  } else {
    to.ignored_settings.push_back(key);
  }
}

void seed(draft& to, values given) {
  const char* const end = given[0].data() + given[0].size();
  const auto [rest, error] = std::from_chars(given[0].data(), end, to.job.inspection.seed.emplace());
  if (error != std::errc() || rest != end) refuse(given[0], "a whole number from 0 to 2^64 - 1");
}

void do_nothing(draft& /*to*/, values /*given*/) {}

// clang-format off
constexpr option table[] = {
  {"-n -np -c", "COUNT", "how many ranks run this program (default: one for each slot)",
   [](draft& to, values given) { to.current().program.count = count_in(given[0]); }},
  {"-wdir -wd", "DIRECTORY", "where they start",
   [](draft& to, values given) { to.current().program.directory = given[0]; }},
  {"-x", "NAME[=VALUE]", "set a variable, for this program and those after it", export_variable},
  {"-env", "NAME VALUE", "set a variable for this program",
   [](draft& to, values given) { to.current().program.environment.push_back(assignment(given)); }},
  {"-genv", "NAME VALUE", "set a variable for all programs",
   [](draft& to, values given) { to.global_environment.push_back(assignment(given)); }},

  {"-H --host -hosts", "HOST[:SLOTS],...", "the hosts, in the order of the ranks",
   [](draft& to, values given) { add_hosts(to, spawner::parse_host_list(given[0])); }},
  {"--hostfile -machinefile", "FILE", "the same from a file; a bare host has a slot for each core",
   [](draft& to, values given) {
     add_hosts(to, spawner::read_host_file(given[0], bare_host::slot_for_each_core));
   }},
  {"-f", "FILE", "the same; a bare host has one slot",
   [](draft& to, values given) { add_hosts(to, spawner::read_host_file(given[0], bare_host::one_slot)); }},
  {"--spare-hosts", "HOST[:SLOTS],...", "further hosts, for the ranks of one that is lost or drained",
   [](draft& to, values given) { std::ranges::copy(spawner::parse_host_list(given[0]), std::back_inserter(to.job.spare_hosts)); }},
  {"--discover-hosts --host-discovery-script", "COMMAND", "add and drain hosts to follow the HOST:SLOTS lines that it prints",
   [](draft& to, values given) {
     if (given[0].empty()) refuse(given[0], "a command");
     to.job.discovery_command = given[0];
   }},
  {"--map-by", "POLICY", "slot, node, core, package, numa or ppr:N:node; then :PE=n", map_by},
  {"-N -ppn -npernode", "COUNT", "ranks on each host",
   [](draft& to, values given) { to.policy().per_host = count_in(given[0]); }},
  {"--bind-to", "UNIT", "core, none, hwthread, package or numa (default: an even share of the cores)",
   bind_to},
  {"--report-bindings", "", "print each rank's host and processors",
   [](draft& to, values) { to.job.report_bindings = true; }},
  {"--dry-run", "", "print the map, and start nothing", [](draft& to, values) { to.wanted = action::dry_run; }},
  {"-usize", "COUNT", "MPI_UNIVERSE_SIZE (default: the number of slots)",
   [](draft& to, values given) {
     const bool by_slots = os::lower_case(given[0]) == "system" || os::lower_case(given[0]) == "infinite";
     to.job.first_world.universe_size = by_slots ? 0 : count_in(given[0]);
   }},

  {"--heal", "", "take checkpoints of any program, and go back to the latest when a rank or host is lost",
   [](draft& to, values) { to.job.settings.heal.emplace(); }},
  {"--checkpoint-every", "SECONDS", "with --heal (default: so that checkpoints take 2% of the time)",
   [](draft& to, values given) { to.job.heal.interval = seconds_in(given[0], 0.001); }},
  {"--checkpoint-dir", "DIRECTORY", "keep checkpoints there, for the same command to resume from",
   [](draft& to, values given) {
     if (given[0].empty()) refuse(given[0], "a directory");
     to.checkpoint_directory = given[0];
   }},
  {"--detach", "DIRECTORY", "return once the job has started; it writes there, and outlives any one host",
   [](draft& to, values given) {
     if (given[0].empty()) refuse(given[0], "a directory");
     to.job.settings.directory = std::filesystem::absolute(given[0]).lexically_normal();
   }},
  {"--with-ft", "ulfm|no", "go on, or end, after a death (default: go on if the program handles errors)",
   with_ft},
  {"-disable-auto-cleanup", "", "the same as --with-ft ulfm",
   [](draft& to, values) { to.job.settings.on_death = fault_policy::go_on; }},
  {"--initial-errhandler", "HANDLER", "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
   initial_error_handler},
  {"--timeout", "SECONDS", "after this long, say who waits for whom and end with status 124 (0: never)",
   [](draft& to, values given) {
     const auto limit = seconds_in(given[0], 0);
     to.job.time_limit = limit.count() > 0 ? std::optional(limit) : std::nullopt;
   }},
  {"--journal", "FILE", "keep the job's events, for troupe tree, events and report",
   [](draft& to, values given) { to.journal = given[0]; }},
  {"--chaos", "SECONDS", "kill a random rank this often, to test the program's recovery",
   [](draft& to, values given) { to.job.inspection.chaos = seconds_in(given[0], 0.001); }},
  {"--seed", "NUMBER", "makes --chaos choose the same ranks in each run", seed},
  {"--tag-output -l -prepend-rank", "", "start each line with its world, rank and stream",
   [](draft& to, values) { to.job.tag_output = true; }},

  {"--launcher", "ssh|slurm", "how other hosts are reached (default: slurm inside an allocation)",
   [](draft& to, values given) {
     using spawner::launcher;
     to.job.agents.kind = choose<launcher>(given[0], {{"ssh", launcher::ssh}, {"slurm", launcher::slurm}});
     to.launcher_given = true;
   }},
  {"--ssh -launcher-exec", "COMMAND", "the ssh command, with any arguments",
   [](draft& to, values given) { to.job.agents.ssh_command = os::shell_split(given[0]); }},
  {"--interface -iface", "NAME|SUBNET,...", "use only these network interfaces",
   [](draft& to, values given) { to.job.settings.network.included = os::split(given[0], ","); }},
  {"--port-range", "FIRST-LAST", "listen only on these ports", port_range},
  {"--display-comm", "", "print the routes between ranks in MPI_Init",
   [](draft& to, values) { to.job.settings.routes.display_at_init = true; }},
  {"--display-comm-finalize", "", "print them in MPI_Finalize",
   [](draft& to, values) { to.job.settings.routes.display_at_finalize = true; }},

  {"--mca --gmca --prtemca --pmixmca", "KEY VALUE", "a setting of Open MPI, if it has a meaning here", set_mca},
  {"--oversubscribe --allow-run-as-root -genvall -envall", "", "accepted, and not needed", do_nothing},
  {"-h --help", "", "print this", [](draft& to, values) { to.wanted = action::help; }},
  {"-V --version", "", "print the version", [](draft& to, values) { to.wanted = action::version; }},
};
// clang-format on

}  // namespace

std::span<const option> options() { return table; }

}  // namespace troupe::mpiexec
