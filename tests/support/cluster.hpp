// Runs a test's script on hosts made by tests/support/cluster.
#pragma once

#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

namespace troupe::test {

/// For `boost::unit_test::precondition`: where there can be no test hosts, the test is skipped and says why.
struct hosts_allowed {
  std::string flag;  ///< empty, or --slurm

  boost::test_tools::assertion_result operator()(boost::unit_test::test_unit_id /*test*/) const {
    const ending answer = run({source("tests/support/cluster"), "check", flag});
    boost::test_tools::assertion_result allowed(answer.status == 0);
    allowed.message() << answer.out;
    if (!allowed) std::fprintf(stderr, "Skipping tests on several hosts: %s", answer.out.c_str());
    return allowed;
  }
};

/// The command that runs `script` with bash on node1. It finds `cluster`, Troupe's commands and the test
/// programs in its PATH.
inline command on_hosts(int count, const std::string& script, bool with_slurm = false) {
  command words{source("tests/support/cluster"), "run"};
  if (with_slurm) words.emplace_back("--slurm");
  words.insert(words.end(), {std::to_string(count), "bash", "-c", "PATH=$1:$2:$3:$PATH\n" + script, "script",
                             built("bin"), built("tests/programs"), source("tests/support")});
  return words;
}

}  // namespace troupe::test
