// A short round of scripts/chaos: each kind of work over each transport, three times.
#include "tests/support/cluster.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_CASE(chaos_gives_no_hang_wrong_answer_or_leftovers,
                     *boost::unit_test::precondition(hosts_allowed{})) {
  const ending result = run({source("scripts/chaos"), "--build", built(""), "--runs", "54"});
  BOOST_TEST((result.status == 0 && contains(result.out, "54 of 54 runs went well")), result);
}

BOOST_AUTO_TEST_CASE(chaos_strikes_the_roots_of_detached_jobs,
                     *boost::unit_test::precondition(hosts_allowed{})) {
  const ending result = run({source("scripts/chaos"), "--build", built(""), "--detached", "--runs", "20"});
  BOOST_TEST((result.status == 0 && contains(result.out, "20 of 20 runs went well")), result);
}
