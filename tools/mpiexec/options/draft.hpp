// An invocation while it is being read. Options come in any order, so what depends on several of them is only
// noted here, and completed at the end.
#pragma once

#include "tools/mpiexec/command_line.hpp"
#include "tools/mpiexec/options/values.hpp"

namespace troupe::mpiexec {

/// Which of mpiexec's variables ranks inherit.
struct variable_filter {
  std::optional<std::vector<std::string>> passed;  ///< absent: all
};

/// A program and its own options.
struct section {
  spawner::host_list host_file;
  std::vector<std::string> named_hosts;
  std::optional<variable_filter> variables;
};

enum class batch_system : std::uint8_t { none, slurm, pbs, lsf, grid_engine };

struct host_options {
  std::optional<std::pair<std::string, spawner::bare_host>> default_file;
  std::optional<batch_system> allocation;  ///< absent: the one that mpiexec runs in
  bool skips_this_host = false;
  /// For each rank in turn, in place of the programs' hosts.
  std::vector<std::string> sequence;
};

enum class launch_method : std::uint8_t { ssh, rsh, fork, slurm, pbs, lsf, grid_engine };

/// What one --map-by says.
struct mapping_options {
  enum class source : std::uint8_t { policy, sequence, rank_file };

  source taken_from = source::policy;
  std::string file;
  spawner::mapping order = spawner::mapping::slot;
  std::optional<spawner::extent> to;
  bool is_by_slot = false;
  std::int32_t per_host = 0, per_part = 0;
  std::optional<std::int32_t> cores_each;
};

struct placement_options {
  mapping_options mapping;
  std::optional<std::int32_t> cores_each;
  std::optional<bool> may_oversubscribe, may_overload;
  std::string rank_file;
  bool binds_to_chosen = false, binds_in_order = false;
  /// Intel MPI's variables, as its options set them.
  std::map<std::string, std::string> pinning;
  /// By option: how many programs there were when it was given, and its value.
  std::map<std::string_view, std::pair<std::size_t, std::string>> given;
};

struct draft : invocation {
  std::vector<section> sections;  ///< one for each program; the last is the one at hand
  std::string program_file, common_directory, common_path;
  std::vector<std::string> global_environment;
  std::vector<std::string> exported;  ///< by -x, for the program at hand
  variable_filter variables;
  std::string variable_list, list_separator = ";";  ///< Open MPI's mca_base_env_list
  host_options hosts;
  placement_options placement;
  std::optional<launch_method> launcher;
  bool has_timestamps = false, is_quiet = false;
  int open_files = 0;  ///< of options, within one another

  void choose(setting which, std::string_view text, std::string_view source) {
    chosen[which] = definition_of(which).parse(text, source);
  }
  [[nodiscard]] std::int64_t value_of(setting which) const {
    return chosen.contains(which) ? chosen.at(which) : definition_of(which).initial;
  }

  [[nodiscard]] bool is_reading_variables() const { return sections.empty(); }
  /// These two throw while mpiexec's variables are being read.
  section& current_section() {
    if (sections.empty()) throw std::invalid_argument("it must stand before a program");
    return sections.back();
  }
  protocol::program& current() {
    current_section();
    return job.first_world.programs.back().program;
  }
  spawner::placement_policy& policy() { return job.first_world.policy; }
};

}  // namespace troupe::mpiexec
