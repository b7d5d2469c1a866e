// A few seconds of simulated runs. docs/reliability.md has the commands for more.
#include <boost/test/unit_test.hpp>

#include "tests/simulation/trial/trial.hpp"

using troupe::simulation::job_kind;
using troupe::simulation::run_seeds;

BOOST_AUTO_TEST_CASE(simulated_runs_keep_the_fault_rules) {
  const auto total = run_seeds(0, 1000);
  BOOST_TEST(total.problem == "");
  BOOST_TEST((total.failures > 100 && total.hosts_lost > 100 && total.recoveries > 50));
  BOOST_TEST((total.connections > 50 && total.splits > 10));
}

// In this run two ranks finalize with packets stuck in their broken connection. It hangs if they ignore
// `written_off`.
BOOST_AUTO_TEST_CASE(simulated_runs_include_a_broken_connection_between_finalizing_ranks) {
  BOOST_TEST(run_seeds(22987, 1).problem == "");
}

BOOST_AUTO_TEST_CASE(simulated_detached_jobs_keep_the_rules_through_takeovers_and_drains) {
  const auto total = run_seeds(0, 1000, {}, job_kind::detached);
  BOOST_TEST(total.problem == "");
  BOOST_TEST((total.takeovers > 300 && total.hosts_added > 50 && total.hosts_drained > 20));
}

// Each of these has found a bug.
BOOST_AUTO_TEST_CASE(simulated_runs_include_rare_orders_of_faults) {
  for (const int seed : {5124, 8592, 10135, 16495}) BOOST_TEST(run_seeds(seed, 1).problem == "");
  for (const int seed : {2150, 9654, 10130, 12920, 17268, 46716})
    BOOST_TEST(run_seeds(seed, 1, {}, job_kind::detached).problem == "");
}

// Likewise, each in a job that is connected to two or three others.
BOOST_AUTO_TEST_CASE(simulated_runs_include_rare_orders_of_news_between_jobs) {
  for (const int seed : {161, 171, 1851, 2161, 2421, 4101, 9061, 19301, 27601, 33791, 106441, 205551, 205711,
                         242761, 797841, 816741, 821831})
    BOOST_TEST(run_seeds(seed, 1).problem == "");
}

BOOST_AUTO_TEST_CASE(a_seed_replays_exactly_whatever_ran_before_it_and_whether_or_not_it_is_traced) {
  constexpr int seeds = 20;
  std::uint64_t one_by_one = 0;
  for (int seed = 0; seed < seeds; ++seed)
    one_by_one += run_seeds(seed, 1, [](const std::string&) {}).fingerprint;
  BOOST_TEST(run_seeds(0, seeds).fingerprint == one_by_one);
  BOOST_TEST(run_seeds(1, seeds).fingerprint != one_by_one);
}
