// Windows in whole jobs: deaths at random instants, and the sample.
#include <boost/test/unit_test.hpp>

#include "tests/support/many_cores.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(windows)

BOOST_AUTO_TEST_CASE(every_kind_of_epoch_survives_random_deaths) {
  for (int seed = 1; seed <= 6; ++seed) {
    const ending result =
        run(mpiexec({"-n", "8", program("window_faults"), "random_deaths", std::to_string(seed)}));
    BOOST_TEST((result.status == 0 && occurrences(result.out, "PASS\n") == 2),
               "seed " << seed << ": " << result);
  }
}

// Only ranks with a core each offer their accesses to the target.
BOOST_AUTO_TEST_CASE(offered_accesses_keep_the_rules) {
  play_on_many_cores({"own_memory", "a_target_inside_mpi_spares_the_origin_its_system_calls"}, 2);
  play_on_many_cores({"window_accesses", "updates_of_all_sizes_are_atomic"}, 4);
  play_on_many_cores({"window_accesses", "locks_exclude"}, 5);
  play_on_many_cores({"window_accesses", "threads_share_an_epoch"}, 3);
  play_on_many_cores({"window_faults", "random_deaths", "7"}, 8, 6);
}

BOOST_AUTO_TEST_CASE(the_work_counter_outlives_any_number_of_workers) {
  command words = mpiexec({"-n", "4", built("samples/work_counter")});
  for (int deaths = 0; deaths < 4; words.push_back(std::to_string(++deaths))) {
    const ending result = run(words);
    BOOST_TEST(result.status == 0, result);
    BOOST_TEST(result.out == "The sum is 4999950000; workers lost: " + std::to_string(deaths) + "\n");
  }
}

BOOST_AUTO_TEST_SUITE_END()
