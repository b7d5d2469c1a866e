// Which transports a job uses, and what it says of them.
#include "tests/support/cluster.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(routes)

BOOST_AUTO_TEST_CASE(one_host_uses_shared_memory_and_loads_no_ucx) {
  const ending result = run(mpiexec({"--transport", "ucx", "--display-comm", "-x", "LD_DEBUG=files", "-n",
                                     "4", program("point_to_point"), "every_size_arrives_whole"}));
  BOOST_TEST((result.status == 0 && contains(result.out, " reaches 0,2-3 by shm\n")), result);
  BOOST_TEST((contains(result.err, "libmpi_abi") && !contains(result.err, "libucp")));
}

BOOST_AUTO_TEST_CASE(the_plan_and_the_routes_taken_are_displayed,
                     *boost::unit_test::precondition(hosts_allowed{})) {
  const ending result = run(on_hosts(2, R"(
    play() { mpiexec -H node1:2,node2:2 --bind-to none "$@" point_to_point every_size_arrives_whole; }
    play --transport ucx --display-comm && play --transport tcp --display-comm-finalize)"));
  BOOST_TEST_CONTEXT(result) {
    BOOST_TEST(result.status == 0);
    BOOST_TEST(contains(result.out, "troupe: rank 2 on node2 reaches 3 by shm, 0-1 by ucx\n"));
    BOOST_TEST(contains(result.out, "troupe: rank 1 on node1 sent to 0 by shm, 2 by tcp\n"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
