#include "tools/mpiexec/options/options.hpp"

#include <charconv>

#include "tools/mpiexec/options/environment_options.hpp"
#include "tools/mpiexec/options/host_options.hpp"
#include "tools/mpiexec/options/intel_pinning.hpp"
#include "tools/mpiexec/options/launcher_options.hpp"
#include "tools/mpiexec/options/option_reader.hpp"
#include "tools/mpiexec/options/output_options.hpp"
#include "tools/mpiexec/options/placement_options.hpp"

namespace troupe::mpiexec {
namespace {

using protocol::fault_policy;
using spawner::bare_host;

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

/// Not from variables, which sites set for the networks that Open MPI was built for.
void choose_pml(draft& to, values given) {
  if (to.is_reading_variables()) return;
  if (given[0] == "ucx") {
    to.choose(setting::transport, "ucx", "pml");
  } else if (!is_among(given[0], "ob1 ^ucx")) {
    to.ignored_settings.emplace_back("pml");
  } else if (to.value_of(setting::transport) == 0) {
    to.choose(setting::transport, "tcp", "pml");
  }
}

/// Ranks of one host always share memory, and nothing else can be turned off.
void choose_btl(draft& to, values given) {
  const bool lists_tcp =
      !given[0].starts_with('^') && std::ranges::count(os::split(given[0], ","), "tcp") > 0;
  if (lists_tcp && !to.is_reading_variables() && to.value_of(setting::transport) == 0)
    to.choose(setting::transport, "tcp", "btl");
}

void choose_mapper(draft& to, values given) {
  if (const auto* policy = choose<const char*>(
          given[0], {{"seq", "seq"}, {"rank_file", "rankfile"}, {"round_robin ppr", nullptr}}))
    map_by(to, policy);
}

void set_timeout(draft& to, values given) {
  const auto limit = seconds_in(given[0], 0);
  to.job.time_limit = limit.count() > 0 ? std::optional(limit) : std::nullopt;
}

void runtime_options(draft& to, values given) {
  for (const std::string& word : os::split(given[0], ",")) {
    const auto [key, value] = key_and_value(word);
    const bool is_on = key == "timeout" || value.empty() || truth_in(value);
    if (key == "timeout") {
      set_timeout(to, {&value, 1});
    } else if (key == "recoverable") {
      to.job.settings.on_death = is_on ? fault_policy::go_on : fault_policy::stop;
    } else if (key == "donotlaunch") {
      to.wanted = is_on ? action::dry_run : action::run;
    } else if (!is_among(key, "get-stack-traces report-state-on-timeout fwd-environment") || !is_on) {
      refuse(word,
             "one of timeout=SECONDS, recoverable, donotlaunch, get-stack-traces, report-state-on-timeout, "
             "fwd-environment");
    }
  }
}

void set_umask(draft& to, values given) {
  const char* const end = given[0].data() + given[0].size();
  const auto [rest, error] = std::from_chars(given[0].data(), end, to.umask.emplace(), 8);
  if (error != std::errc() || rest != end || to.umask > 0777U) refuse(given[0], "a mask like 022");
}

void seed(draft& to, values given) {
  const char* const end = given[0].data() + given[0].size();
  const auto [rest, error] = std::from_chars(given[0].data(), end, to.job.inspection.seed.emplace());
  if (error != std::errc() || rest != end) refuse(given[0], "a whole number from 0 to 2^64 - 1");
}

void do_nothing(draft& /*to*/, values /*given*/) {}

constexpr option heading(std::string_view title) { return {.help = title}; }

// clang-format off
constexpr option table[] = {
  heading("Programs"),
  {"-n -np -c", "COUNT", "how many ranks run this program (default: one for each slot)",
   [](draft& to, values given) { to.current().count = count_in(given[0]); }},
  {"-wdir -wd", "DIRECTORY", "where they start", [](draft& to, values given) { to.current().directory = given[0]; }},
  {"-gwdir", "DIRECTORY", "the same for all programs", [](draft& to, values given) { to.common_directory = given[0]; }},
  {"-path", "DIRECTORY:...", "look for this program there first",
   [](draft& to, values given) { to.current().search_path = given[0]; }},
  {"-gpath", "DIRECTORY:...", "the same for all programs", [](draft& to, values given) { to.common_path = given[0]; }},
  {"-umask", "MASK", "the ranks' umask", set_umask},
  {"--app -configfile", "FILE", "read the programs from a file, each with its options on a line",
   [](draft& to, values given) { to.program_file = given[0]; }},
  {"--tune -am --amca", "FILE,...", "read options, or lines like KEY = VALUE for --mca", read_option_files,
   "HYDRA_CONFIG_FILE mca_base_envar_file_prefix"},
  {"--mca --gmca --omca --gomca --prtemca --pmixmca", "KEY VALUE", "a parameter of Open MPI, if it has a meaning here", set_mca},
  {"-usize", "COUNT", "MPI_UNIVERSE_SIZE (default: the number of slots)",
   [](draft& to, values given) {
     to.job.first_world.universe_size = is_among(os::lower_case(given[0]), "system infinite") ? 0 : count_in(given[0]);
   }, "MPIEXEC_UNIVERSE_SIZE"},

  heading("Variables of the ranks"),
  {"-x", "NAME[=VALUE]", "set a variable, for this program and those after it; NAME* passes several",
   [](draft& to, values given) { std::ranges::move(exported(given[0]), std::back_inserter(to.exported)); }},
  {"-env", "NAME VALUE", "set a variable for this program",
   [](draft& to, values given) { to.current().environment.push_back(assignment(given)); }},
  {"-genv --set-env", "NAME VALUE", "set a variable for all programs",
   [](draft& to, values given) { to.global_environment.push_back(assignment(given)); }},
  {"", "LIST", "set variables for all programs, as in A=1;B",
   [](draft& to, values given) { to.variable_list = given[0]; }, "mca_base_env_list"},
  {"", "CHARACTER", "what parts them", [](draft& to, values given) { to.list_separator = given[0]; }, "mca_base_env_list_delimiter"},
  {"--prepend-env", "NAME[:] TEXT", "put text before a variable's value",
   [](draft& to, values given) { extend_variable(to, given, true); }},
  {"--append-env", "NAME[:] TEXT", "put text after it", [](draft& to, values given) { extend_variable(to, given, false); }},
  {"--prefix --app-prefix", "DIRECTORY", "put its bin before PATH, and its lib before LD_LIBRARY_PATH", add_prefix},
  {"-genvlist", "NAME,...", "of mpiexec's variables, pass only these, and HOME, LOGNAME, PATH, SHELL and USER",
   [](draft& to, values given) { to.variables.passed = names_in(given[0]); }},
  {"-genvnone", "", "pass only those five", [](draft& to, values) { to.variables.passed.emplace(); }},
  {"-genvall -genvuser", "", "pass all (the default)", [](draft& to, values) { to.variables.passed.reset(); }},
  {"", "all|none", "all or none, for -genvall or -genvnone",
   [](draft& to, values given) { if (choose<bool>(given[0], {{"all", false}, {"none", true}})) to.variables.passed.emplace(); },
   "HYDRA_ENV I_MPI_HYDRA_ENV"},
  {"-genvexcl --unset-env", "NAME,...", "do not pass these", unset_variable},
  {"-envlist", "NAME,...", "as -genvlist, for this program",
   [](draft& to, values given) { to.current_section().variables = variable_filter{names_in(given[0])}; }},
  {"-envnone", "", "as -genvnone, for this program",
   [](draft& to, values) { to.current_section().variables.emplace().passed.emplace(); }},
  {"-envall -envuser", "", "as -genvall, for this program", [](draft& to, values) { to.current_section().variables.emplace(); }},
  {"-envexcl", "NAME,...", "as -genvexcl, for this program",
   [](draft& to, values given) { std::ranges::move(names_in(given[0]), std::back_inserter(to.current().environment)); }},

  heading("Hosts"),
  {"-H --host -hosts -hostlist", "HOST[:SLOTS],...", "the hosts, in the order of the ranks; with a file, those of its hosts", name_hosts},
  {"--default-hostfile", "FILE", "as --hostfile, if no other option names hosts",
   [](draft& to, values given) { to.hosts.default_file = {given[0], bare_host::slot_for_each_core}; },
   "I_MPI_HYDRA_HOST_FILE prte_default_hostfile orte_default_hostfile"},
  {"--hostfile -machinefile -machine -machines -machinelist", "FILE", "the hosts from a file; a bare host has a slot for each core",
   [](draft& to, values given) { add_host_file(to, given[0], bare_host::slot_for_each_core); }},
  {"-f", "FILE", "the same; a bare host has one slot",
   [](draft& to, values given) { add_host_file(to, given[0], bare_host::one_slot); }, "HYDRA_HOST_FILE"},
  {"-hosts-group", "RANGES", "the hosts as in node[01-04], each with a slot for each core", add_host_ranges},
  {"", "COUNT", "the slots of a bare host: a number, cores, hwthreads, numas or packages",
   [](draft& to, values given) { default_slots(to, given[0]); }, "orte_set_default_slots prte_set_default_slots"},
  {"-rmk", "SYSTEM", "whose allocation gives the hosts: slurm, pbs, lsf, sge, or user for none", choose_allocation,
   "HYDRA_RMK I_MPI_HYDRA_RMK ras"},
  {"--nolocal -skip-launch-node", "", "put no rank on this host", [](draft& to, values) { to.hosts.skips_this_host = true; },
   "rmaps_base_no_schedule_local"},
  {"--spare-hosts", "HOST[:SLOTS],...", "further hosts, for the ranks of one that is lost or drained",
   [](draft& to, values given) { std::ranges::copy(spawner::parse_host_list(given[0]), std::back_inserter(to.job.spare_hosts)); }},
  {"--discover-hosts --host-discovery-script", "COMMAND", "add and drain hosts to follow the HOST:SLOTS lines that it prints",
   [](draft& to, values given) {
     if (given[0].empty()) refuse(given[0], "a command");
     to.job.discovery_command = given[0];
   }},

  heading("Placement"),
  {"--map-by --mapby", "POLICY", "slot, node, a PART, ppr:N:node, ppr:N:PART, seq, rankfile or pe-list=LIST; then :PE=n and others",
   [](draft& to, values given) { map_by(to, given[0]); },
   "HYDRA_MAPPING rmaps_base_mapping_policy rmaps_default_mapping_policy"},
  {"--rank-by --rankby", "POLICY", "number the ranks by slot, node, fill, span or a PART",
   [](draft& to, values given) { rank_by(to, given[0]); }, "rmaps_base_ranking_policy rmaps_default_ranking_policy"},
  {"--bind-to --bindto", "PART[:COUNT]",
   "hwthread, core, l1cache to l3cache, numa or package; or none, rr or user:LIST (default: an even share of the cores)",
   [](draft& to, values given) { bind_to(to, given[0]); },
   "HYDRA_BINDING hwloc_base_binding_policy hwloc_default_binding_policy"},
  {"-binding", "KEY=VALUE;...", "pin, cell, map, domain and order, as the I_MPI_PIN variables; or as --bind-to",
   [](draft& to, values given) {
     given[0].find('=') == std::string::npos ? bind_to(to, given[0]) : read_intel_binding(to, given[0]);
   }},
  {"-N -ppn -npernode -perhost -grr", "COUNT", "ranks on each host",
   [](draft& to, values given) { ranks_per_host(to, given[0]); }, "rmaps_base_n_pernode rmaps_ppr_n_pernode"},
  {"-pernode -rr", "", "one rank on each host", [](draft& to, values) { ranks_per_host(to, "1"); },
   "rmaps_base_pernode rmaps_ppr_pernode"},
  {"-npersocket", "COUNT", "ranks on each package",
   [](draft& to, values given) { map_by(to, "ppr:" + given[0] + ":package"); }, "rmaps_base_n_persocket rmaps_ppr_n_persocket"},
  {"--ppr", "COUNT:PART", "ranks on each such part", [](draft& to, values given) { map_by(to, "ppr:" + given[0]); }, "rmaps_ppr_pattern"},
  {"--cpus-per-proc --cpus-per-rank", "COUNT", "cores for each rank, as :PE=",
   [](draft& to, values given) { to.placement.cores_each = count_in(given[0]); }, "rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank"},
  {"--cpu-set --cpu-list", "LIST", "use only these cores of each host, such as 0,4-7",
   [](draft& to, values given) { choose_cpus(to, given[0]); }, "hwloc_base_cpu_set hwloc_base_cpu_list hwloc_default_cpu_list"},
  {"--use-hwthread-cpus", "", "count hardware threads wherever cores are counted",
   [](draft& to, values) { to.policy().processors.counts_threads = true; }, "hwloc_base_use_hwthreads_as_cpus"},
  {"--rankfile -rf", "FILE", "each rank's host and cores, in lines like rank 0=node1 slot=1:0-2",
   [](draft& to, values given) { to.placement.rank_file = given[0]; }, "orte_rankfile rmaps_rank_file_path"},
  {"-rankmap", "LIST", "for each rank, the place of its host in the list, from 0", read_rank_map},
  {"", "MAPPER", "seq or rank_file, as --map-by", choose_mapper, "rmaps"},
  {"--oversubscribe", "", "allow more ranks than slots (the default), and let ranks share cores",
   [](draft& to, values) { to.placement.may_oversubscribe = true; }, "rmaps_base_oversubscribe"},
  {"--nooversubscribe", "", "refuse more ranks than slots",
   [](draft& to, values) { to.placement.may_oversubscribe = false; }, "rmaps_base_no_oversubscribe"},
  {"--bynode --loadbalance", "", "--map-by node", [](draft& to, values) { map_by(to, "node"); }, "rmaps_base_bynode"},
  {"--byslot", "", "--map-by slot", [](draft& to, values) { map_by(to, "slot"); }, "rmaps_base_byslot"},
  {"--bycore", "", "--map-by core", [](draft& to, values) { map_by(to, "core"); }, "rmaps_base_bycore"},
  {"--bysocket", "", "--map-by package", [](draft& to, values) { map_by(to, "package"); }},
  {"--bind-to-core", "", "--bind-to core", [](draft& to, values) { bind_to(to, "core"); }, "hwloc_base_bind_to_core mpi_paffinity_alone"},
  {"--bind-to-socket", "", "--bind-to package", [](draft& to, values) { bind_to(to, "package"); }, "hwloc_base_bind_to_socket"},
  {"--bind-to-none", "", "--bind-to none", [](draft& to, values) { bind_to(to, "none"); }},
  {"-membind", "none|firsttouch", "what Linux does anyway; for other policies, run the program under numactl",
   [](draft&, values given) { choose<bool>(given[0], {{"none", true}, {"firsttouch", true}}); },
   "HYDRA_MEMBIND hwloc_base_mem_alloc_policy hwloc_default_mem_alloc_policy"},

  heading("Input and output"),
  {"--stdin -s", "RANK|none", "who reads the input (default: rank 0)", choose_input_rank},
  {"--tag-output", "", "start each line with its world, rank and stream", [](draft& to, values) { tag_output(to); }, "orte_tag_output"},
  {"-l -prepend-rank", "", "start each line with [RANK]", [](draft& to, values) { to.job.output.prefix = "[%r] "; }},
  {"-prepend-pattern", "PATTERN", "start each line with that; %r is the rank, %h its host, %g its world and %t the seconds",
   [](draft& to, values given) { to.job.output.prefix = checked_pattern(given[0]); }},
  {"--timestamp-output -prepend-timestamp", "", "start each line with the time",
   [](draft& to, values) { to.has_timestamps = true; }, "orte_timestamp_output"},
  {"--merge-stderr-to-stdout", "", "make each rank's stderr its stdout",
   [](draft& to, values) { to.job.settings.streams.merges_errors = true; }, "iof_base_redirect_app_stderr_to_stdout"},
  {"-outfile-pattern -outfile", "PATTERN", "write stdout to these files instead",
   [](draft& to, values given) { to.job.output.output_file = checked_pattern(given[0]); }},
  {"-errfile-pattern -errfile", "PATTERN", "the same for stderr",
   [](draft& to, values given) { to.job.output.error_file = checked_pattern(given[0]); }},
  {"--output-filename --output-directory", "DIRECTORY", "also write both to DIRECTORY/1/rank.RANK/",
   [](draft& to, values given) { write_to_directory(to, given[0]); }, "orte_output_filename"},
  {"--output", "WORD,...", "tag, rank, timestamp, merge-stderr-to-stdout, dir=PATH or file=PATH; then :nocopy", direct_output},

  heading("What mpiexec shows"),
  {"--report-bindings --display-map --display-devel-map -print-rank-map -v --verbose", "", "print each rank's host and processors",
   [](draft& to, values) { to.job.report_bindings = true; },
   "HYDRA_TOPO_DEBUG hwloc_base_report_bindings rmaps_base_display_map"},
  {"--display-allocation --display-devel-allocation", "", "print the hosts and their slots",
   [](draft& to, values) { to.shows_hosts = true; }, "orte_display_alloc"},
  {"--display", "WORD,...", "map, bindings or allocation", display},
  {"--dry-run --do-not-launch", "", "print the map, and start nothing", [](draft& to, values) { to.wanted = action::dry_run; }},
  {"--display-comm", "", "print the routes between ranks in MPI_Init",
   [](draft& to, values) { to.job.settings.routes.display_at_init = true; }},
  {"--display-comm-finalize", "", "print them in MPI_Finalize",
   [](draft& to, values) { to.job.settings.routes.display_at_finalize = true; }},
  {"-print-all-exitcodes", "", "say how each rank ends", [](draft& to, values) { to.job.reports_ends = true; }},
  {"--report-pid", "FILE|-|+", "write mpiexec's pid there, or to stdout or stderr", [](draft& to, values given) { to.pid_file = given[0]; }},
  {"-q --quiet", "", "say nothing of --mca parameters that are ignored", [](draft& to, values) { to.is_quiet = true; }},
  {"-h --help", "", "print this", [](draft& to, values) { to.wanted = action::help; }},
  {"-V --version -info", "", "print the version", [](draft& to, values) { to.wanted = action::version; }},

  heading("Failures"),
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
  {"-disable-auto-cleanup --enable-recovery", "", "the same as --with-ft ulfm",
   [](draft& to, values) { to.job.settings.on_death = fault_policy::go_on; }, "mpi_ft_enable orte_enable_recovery prte_enable_recovery"},
  {"-enable-auto-cleanup --disable-recovery", "", "the same as --with-ft no",
   [](draft& to, values) { to.job.settings.on_death = fault_policy::stop; }},
  {"--initial-errhandler", "HANDLER", "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
   initial_error_handler},
  {"--timeout", "SECONDS", "after this long, say who waits for whom and end with status 124 (0: never)", set_timeout,
   "I_MPI_MPIEXEC_TIMEOUT I_MPI_JOB_TIMEOUT MPIEXEC_TIMEOUT"},
  {"--runtime-options --rtos", "WORD,...", "timeout=SECONDS, recoverable or donotlaunch", runtime_options},
  {"--journal", "FILE", "keep the job's events, for troupe tree, events and report",
   [](draft& to, values given) { to.journal = given[0]; }},
  {"--chaos", "SECONDS", "kill a random rank this often, to test the program's recovery",
   [](draft& to, values given) { to.job.inspection.chaos = seconds_in(given[0], 0.001); }},
  {"--seed", "NUMBER", "makes --chaos choose the same ranks in each run", seed},

  heading("Reaching other hosts"),
  {"--launcher -bootstrap", "NAME", "ssh, slurm, pbs, lsf, sge, rsh or fork (default: the batch system's, or ssh)", choose_launcher,
   "I_MPI_HYDRA_BOOTSTRAP HYDRA_BOOTSTRAP HYDRA_LAUNCHER"},
  {"", "NAME", "the same, where rsh means ssh",
   [](draft& to, values given) { choose_launcher(to, std::array{is_among(given[0], "rsh isolated") ? "ssh" : given[0]}); }, "plm"},
  {"--ssh -launcher-exec -bootstrap-exec", "COMMAND", "the ssh command, with any arguments", set_remote_shell,
   "I_MPI_HYDRA_BOOTSTRAP_EXEC HYDRA_BOOTSTRAP_EXEC HYDRA_LAUNCHER_EXEC orte_rsh_agent plm_ssh_agent plm_rsh_agent TROUPE_SSH"},
  {"-bootstrap-exec-args", "ARGUMENTS", "more arguments for it", set_remote_shell_arguments,
   "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS HYDRA_LAUNCHER_EXTRA_ARGS HYDRA_LAUNCH_EXTRA_ARGS plm_ssh_args plm_rsh_args"},
  {"", "", "use ssh under Grid Engine", [](draft& to, values) { to.launcher = launch_method::ssh; },
   "plm_rsh_disable_qrsh plm_ssh_disable_qrsh"},
  {"--interface -iface", "NAME|SUBNET,...", "use only these network interfaces",
   [](draft& to, values given) { to.job.settings.network.included = os::split(given[0], ","); },
   "I_MPI_HYDRA_IFACE HYDRA_IFACE prte_if_include oob_tcp_if_include btl_tcp_if_include"},
  {"", "NAME|SUBNET,...", "use all but these", [](draft& to, values given) { to.job.settings.network.excluded = os::split(given[0], ","); },
   "prte_if_exclude oob_tcp_if_exclude btl_tcp_if_exclude"},
  {"--port-range", "FIRST-LAST", "listen only on these ports", port_range,
   "I_MPI_PORT_RANGE MPIR_CVAR_CH3_PORT_RANGE MPICH_PORT_RANGE MPIEXEC_PORTRANGE MPIEXEC_PORT_RANGE"},
  {"", "NAME", "ucx or ob1 choose the --transport; not read from a variable", choose_pml, "pml"},
  {"", "NAME,...", "tcp does so too", choose_btl, "btl"},

  heading("Accepted, and not needed"),
  {"--allow-run-as-root --noprefix --no-app-prefix --novm --hetero-nodes --do-not-resolve --leave-session-attached --fwd-mpirun-port "
   "--hetero-apps --no-daemonize --show-progress --debug-daemons", "",
   "of Open MPI", do_nothing},
  {"--get-stack-traces --report-state-on-timeout", "", "--timeout says who waits for whom", do_nothing},
  {"-disable-x -disable-hostname-propagation -enable-hostname-propagation -pmi-port", "", "of MPICH", do_nothing},
  {"-demux -topolib -localhost --tmpdir --personality -branch-count -memory-alloc-kinds", "VALUE", "for the other launchers' own workings", do_nothing,
   "plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn plm_rsh_num_concurrent orte_keep_fqdn_hostnames rmaps_base_inherit "
   "rmaps_default_inherit hwloc_base_mem_bind_failure_action"},

  heading("Refused"),
  {"--xml --xml-file --xterm --stream-buffering -output-from -ordered-output", "", "output comes in whole lines of text, from all ranks",
   nullptr, "orte_xml_output orte_xml_file orte_xterm"},
  {"--preload-binary --preload-files --set-cwd-to-session-dir -hybrid-hosts", "", "each host needs the files at the same paths"},
  {"--debug -d --debugger -tv -gdb -gdba -gtool -gtoolfile -aps -mps -trace -check_mpi --launch-agent", "",
   "put the tool before the program, as in: mpiexec -n 2 valgrind ./program", nullptr, "I_MPI_GTOOL orte_launch_agent orte_fork_agent"},
  {"-enable-x", "", "give -x DISPLAY, with a display that the hosts can reach"},
  {"-gpus-per-proc -gpu-subdevs-per-proc", "", "set CUDA_VISIBLE_DEVICES in a wrapper script, from TROUPE_LOCAL_RANK"},
  {"-cpu-bind -order-nodes --cartofile", "", "use --bind-to, --map-by or --rankfile", nullptr,
   "rmaps_rank_file_physical I_MPI_PIN_AFFINITY_LIST I_MPI_HYDRA_HOSTS_GROUP"},
  {"", "", "run the program under numactl", nullptr, "I_MPI_BIND_NUMA I_MPI_BIND_ORDER I_MPI_HBW_POLICY"},
  {"--max-restarts --continuous", "", "use --heal"},
  {"--output-proctable", "", "troupe tree shows the ranks' pids"},
  {"--dvm --hnp --ompi-server --report-uri -nameserver", "", "jobs find one another without a server"},
  {"-ilp64", "", "INTEGER has 4 bytes in Troupe's Fortran"},
};
// clang-format on

}  // namespace

std::span<const option> options() { return table; }

}  // namespace troupe::mpiexec
