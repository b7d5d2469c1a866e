// The job that another launcher's tasks make up, as its supervisor is to run it.
#pragma once

#include "actors/supervisor/job/job_supervisor.hpp"

namespace troupe::join {

/// What each task tells rank 0.
struct task_card {
  std::string host_name;
  std::uint64_t host_identity;
  std::int32_t appnum;
  std::vector<std::string> arguments;  ///< empty if rank 0 runs the same program
  std::string public_key;
};

struct direct_job {
  supervisor::job_request request;
  std::vector<std::uint64_t> host_identities;  ///< by host index
  os::descriptor journal;
};

/// `tasks` are in the order of their ranks. Throws std::invalid_argument if the environment has a bad
/// setting.
direct_job describe_job(const std::vector<task_card>& tasks);

}  // namespace troupe::join
