// Binding on two NUMA nodes of two cores, and a real cgroup's CPU quota.
#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(processors)

BOOST_AUTO_TEST_CASE(cores_are_shared_out_along_numa_nodes) {
  const auto cpus_of = [](const std::string& ranks) {
    return run({"sh", "-c",
                R"($0 -n $1 sh -c 'echo $TROUPE_RANK $(taskset -cp $$)' | sort | awk '{ print $NF }' | xargs)",
                built("bin/mpiexec"), ranks})
        .out;
  };
  BOOST_TEST(cpus_of("1") == "0-3\n");
  BOOST_TEST(cpus_of("2") == "0,1 2,3\n");
  BOOST_TEST(cpus_of("3") == "0 1 2,3\n");
}

BOOST_AUTO_TEST_CASE(hwloc_finds_the_packages_and_numa_nodes_that_options_name) {
  const ending result = run({"sh", "-c", R"(
    cpus() { $0 "$@" sh -c 'echo $TROUPE_RANK $(taskset -cp $$)' | sort | awk '{ print $NF }' | xargs; }
    cpus --map-by socket --bind-to core; cpus --map-by ppr:1:numa
    taskset -cp 1-3 $$ >/dev/null; cpus -n 2 --bind-to numa)",
                             built("bin/mpiexec")});
  BOOST_TEST(result.out == "0 2 1 3\n0,1 2,3\n1 2,3\n", result);
}

BOOST_AUTO_TEST_CASE(collectives_work_numa_node_by_numa_node) {
  const ending result = run(mpiexec({"-n", "6", "--map-by", "numa", "--allgather-algorithm", "hierarchical",
                                     program("collectives"), "short_collectives_match_the_reference"}));
  BOOST_TEST((result.status == 0 && occurrences(result.out, "PASS\n") == 6), result);
}

BOOST_AUTO_TEST_CASE(a_cpu_quota_bounds_the_default_number_of_ranks) {
  const ending result = run({"sh", "-ec", R"(
    cd /sys/fs/cgroup
    echo +cpu >cgroup.subtree_control; mkdir limited; echo 250000 100000 >limited/cpu.max
    $0 echo | wc -l; echo $$ >limited/cgroup.procs; $0 echo | wc -l)",
                             built("bin/mpiexec")});
  BOOST_TEST(result.out == "4\n2\n", result);
}

BOOST_AUTO_TEST_SUITE_END()
