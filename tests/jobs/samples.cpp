// The samples, as the docs run them.
#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(samples)

BOOST_AUTO_TEST_CASE(hello_runs_with_and_without_mpiexec) {
  const ending three = run(mpiexec({"-n", "3", built("samples/hello")}));
  BOOST_TEST((three.status == 0 && occurrences(three.out, " of 3 on ") == 3), three);
  const ending alone = run({built("samples/hello")});
  BOOST_TEST((alone.status == 0 && contains(alone.out, "rank 0 of 1")), alone);
}

BOOST_AUTO_TEST_CASE(the_ring_sums_the_ranks) {
  const ending result = run(mpiexec({"-n", "5", built("samples/ring")}));
  BOOST_TEST(result.status == 0);
  BOOST_TEST(result.out == "The token came back from 5 ranks as 10\n");
}

BOOST_AUTO_TEST_CASE(the_array_in_a_file_outlives_a_rank) {
  const std::string name = "troupe-test-checkpoint-" + std::to_string(::getpid());
  const ending result = run(mpiexec({"-n", "4", built("samples/checkpoint"), name}));
  BOOST_TEST(::unlink(name.c_str()) == 0);
  BOOST_TEST((result.status == 0 && occurrences(result.out, "After step") == 5), result);
  BOOST_TEST((contains(result.out, "step 5 the sum is 5000\n") && contains(result.err, "rank 3")), result);
}

BOOST_AUTO_TEST_CASE(the_master_outlives_any_number_of_workers) {
  command words = mpiexec({"-n", "4", built("samples/master_worker")});
  for (std::size_t deaths = 0; deaths < 4; words.push_back(std::to_string(++deaths))) {
    const ending result = run(words);
    BOOST_TEST((result.status == 0 && contains(result.out, "The sum is 4999950000")), result);
    BOOST_TEST(occurrences(result.out, "died") == deaths);
  }
}

BOOST_AUTO_TEST_CASE(every_step_is_right_after_a_shrink) {
  const ending result = run(mpiexec({"-n", "4", built("samples/shrink")}));
  BOOST_TEST((result.status == 0 && occurrences(result.out, "gave 499500\n") == 5), result);
}

BOOST_AUTO_TEST_SUITE_END()
