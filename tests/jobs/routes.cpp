// Which transports a job uses, and what it says of them.
#include "tests/support/cluster.hpp"

using namespace troupe::test;

namespace {

/// Each of these sets $broken, a flag for mpiexec that keeps UCX from connecting.
const std::array ways_to_break_ucx{
    std::pair{"broken='-x UCX_NET_DEVICES=none0'", "UCX does not work on node"},
    std::pair{"broken='-x UCX_NET_DEVICES=lo'", "UCX cannot connect from node"},
    std::pair{R"(broken='-x UCX_TCP_PORT_RANGE=7000-7099'
       for host in node1 node2; do
         nsenter --net=/run/netns/$host nft 'table ip wall { chain in { type filter hook input priority 0; tcp dport 7000-7099 drop; }; }'
       done)",
              "no connection after 3 s"}};

const std::string short_job = R"(
  mpiexec --with-ft ulfm -H node1:2,node2:2 --map-by node --bind-to none $broken $choice requests \
    one_short_exchange)";

}  // namespace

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

BOOST_AUTO_TEST_CASE(ucx_that_was_asked_for_and_cannot_connect_fails_the_shortest_job,
                     *boost::unit_test::precondition(hosts_allowed{})) {
  for (const auto& [breakage, cause] : ways_to_break_ucx) {
    const ending result = run(on_hosts(2, std::string("choice='--transport ucx'\n") + breakage + short_job));
    BOOST_TEST((result.status == 1 && occurrences(result.err, cause) == 1), result);
  }
  const ending sound = run(on_hosts(2, "choice='--transport ucx --display-comm-finalize'" + short_job));
  BOOST_TEST((sound.status == 0 && sound.err.empty() && occurrences(sound.out, " by ucx") == 4), sound);
}

BOOST_AUTO_TEST_CASE(ucx_that_times_out_in_an_outage_connects_afterwards,
                     *boost::unit_test::precondition(hosts_allowed{})) {
  // The wall holds UCX's attempts until the network is cut, and they time out before it is back.
  const ending result = run(on_hosts(2, std::string(ways_to_break_ucx.back().first) + R"sh(
    connecting() { for host in node1 node2; do nsenter --net=/run/netns/$host ss -Htn state syn-sent; done | grep -c ':70..\b'; }
    for host in node1 node2; do nsenter --net=/run/netns/$host sysctl -qw net.ipv4.tcp_syn_retries=1; done
    mpiexec -H node1,node2 --bind-to none --transport ucx $broken -x UCX_TCP_MAX_CONN_RETRIES=1 \
      --display-comm-finalize requests one_short_exchange & job=$!
    until (($(connecting) >= 2)); do kill -0 $job || exit; sleep 0.02; done
    cluster cut node2
    while (($(connecting) > 0)); do sleep 0.1; done
    for host in node1 node2; do nsenter --net=/run/netns/$host nft delete table ip wall; done
    cluster heal node2; wait $job)sh"));
  BOOST_TEST((result.status == 0 && occurrences(result.out, " by ucx") == 2), result);
}

BOOST_AUTO_TEST_CASE(ucx_that_was_chosen_and_cannot_connect_costs_the_job_one_line,
                     *boost::unit_test::precondition(hosts_allowed{})) {
  // The folder is all that shows RDMA hardware. Each host has its own mounts.
  const std::string pretend = R"(
    pretend() {
      ssh "$1" 'mkdir -p /run/$HOSTNAME/{changes,work} &&
        mount -t overlay -o lowerdir=/dev,upperdir=/run/$HOSTNAME/changes,workdir=/run/$HOSTNAME/work overlay /dev &&
        mkdir /dev/infiniband && mount -t tmpfs shm /dev/shm' || exit
    }
    pretend node1
  )";
  for (const auto& [breakage, cause] :
       {std::pair{"", "the latter has no RDMA device"},
        {"pretend node2\nbroken='-x UCX_NET_DEVICES=none0'", "UCX does not work"}}) {
    const ending result = run(on_hosts(2, std::string(pretend).append(breakage).append(short_job)));
    BOOST_TEST((result.status == 0 && occurrences(result.out, "PASS") == 4 && contains(result.err, cause) &&
                occurrences(result.err, "\n") == 1),
               result);
  }
}

BOOST_AUTO_TEST_SUITE_END()
