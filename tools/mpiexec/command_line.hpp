// What mpiexec's arguments and environment ask for.
#pragma once

#include <map>

#include "actors/supervisor/job/job_supervisor.hpp"
#include "model/settings.hpp"

namespace troupe::mpiexec {

enum class action : std::uint8_t { run, dry_run, help, version };

struct invocation {
  action wanted = action::run;
  supervisor::job_request job;
  std::map<setting, std::int64_t> chosen;  ///< ranks get these through their environment
  std::optional<std::string> journal, checkpoint_directory;
  std::vector<std::string> ignored_settings;  ///< of --mca
  std::optional<mode_t> umask;
  std::string pid_file;  ///< or - for stdout, or + for stderr
  bool shows_hosts = false, discards_input = false;
};

/// Throws std::invalid_argument, or for a setting `error`, with one line for the user.
invocation parse(const std::vector<std::string>& arguments);
/// For ranks that another launcher has started and placed. Its variables are not meant for Troupe, and are
/// not read. The world has one program, without hosts or arguments.
invocation parse_for_running_ranks(const std::vector<std::string>& arguments);

}  // namespace troupe::mpiexec
