// Spawning and connecting, where it takes more than one plain job.
#include <csignal>

#include "tests/support/cluster.hpp"

using namespace troupe::test;

namespace {

/// The scenario under mpiexec, or alone if `ranks` is 0. Its ports are on the loopback interface.
command job_of(const char* name, int ranks, const command& scenario, const command& flags = {}) {
  command words{"env", "OMPI_MCA_btl_tcp_if_include=lo"};
  if (ranks > 0) words.insert(words.end(), {built("bin/mpiexec"), "-n", std::to_string(ranks)});
  words.insert(words.end(), flags.begin(), flags.end());
  words.push_back(program(name));
  words.insert(words.end(), scenario.begin(), scenario.end());
  return words;
}

void expect_passes(const ending& result, std::size_t count) {
  BOOST_TEST(
      (result.status == 0 && !contains(result.out, "FAIL") && occurrences(result.out, "PASS\n") == count),
      result);
}

std::string own_service() { return "service " + std::to_string(::getpid()); }

void outlive_client(int signal) {
  job server(job_of("ports", 2, {"server", own_service()}, {"--failure-timeout", "2"}));
  job doomed(job_of("ports", 2, {"doomed_client", own_service()}));
  doomed.await_output("ready to be killed");
  ::kill(doomed.pid(), signal);
  expect_passes(run(job_of("ports", 0, {"client", own_service()})), 1);
  expect_passes(server.finish(), 2);
  ::kill(doomed.pid(), SIGKILL);
  doomed.finish();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(dynamic)

BOOST_AUTO_TEST_CASE(a_program_spawns_without_mpiexec) {
  expect_passes(run(job_of("dynamic", 0, {"children_join_their_parents"})), 4);
  expect_passes(run(job_of("dynamic", 0, {"spawns_nest_and_overlap"})), 4);
}

// The run ends only when no process holds its output open.
BOOST_AUTO_TEST_CASE(its_children_do_not_outlive_its_death) {
  BOOST_TEST(run(job_of("dynamic", 0, {"a_parent_dies_and_leaves_children"})).status == 128 + SIGKILL);
}

BOOST_AUTO_TEST_CASE(no_death_leaves_anyone_waiting) {
  for (int seed = 1; seed <= 8; ++seed) {
    const ending result =
        run(job_of("dynamic", 4, {"deaths_at_any_instant", std::to_string(seed)}, {"--with-ft", "ulfm"}));
    BOOST_TEST((!contains(result.out, "FAIL") && contains(result.out, "rank 0 is through")),
               "seed " << seed << result);
  }
}

BOOST_AUTO_TEST_CASE(spawning_leaks_nothing) {
  expect_passes(run(job_of("dynamic", 1, {"rounds_leak_nothing", "400"})), 401);
}

BOOST_AUTO_TEST_CASE(a_server_outlives_a_killed_client) { outlive_client(SIGKILL); }
BOOST_AUTO_TEST_CASE(a_server_outlives_a_silent_client) { outlive_client(SIGSTOP); }

BOOST_AUTO_TEST_CASE(a_communicator_spans_many_jobs) {
  const auto gatherer = [](const char* place) {
    return job_of("ports", 1, {"jobs_gather", own_service(), place});
  };
  job first(gatherer("0")), doomed(gatherer("1")), third(gatherer("2"));
  expect_passes(run(gatherer("3")), 2);
  expect_passes(third.finish(), 1);
  expect_passes(first.finish(), 1);
  BOOST_TEST(doomed.finish().status == 128 + SIGKILL);
}

BOOST_AUTO_TEST_CASE(the_port_of_an_ended_job_is_refused) {
  const std::string printed = run(job_of("ports", 1, {"print_port"})).out;
  BOOST_TEST_REQUIRE(printed.starts_with("troupe-"));
  expect_passes(run(job_of("ports", 2, {"stale_port", printed.substr(0, printed.find('\n') + 1)})), 2);
}

BOOST_AUTO_TEST_CASE(hosts_are_added, *boost::unit_test::precondition(hosts_allowed{})) {
  expect_passes(run(on_hosts(2, "mpiexec -n 1 dynamic hosts_are_added_and_avoided")), 4);
}

BOOST_AUTO_TEST_CASE(jobs_on_different_hosts_connect, *boost::unit_test::precondition(hosts_allowed{})) {
  expect_passes(run(on_hosts(3, R"(
    export TROUPE_NAMES=$(mktemp -d)
    on_node3() { ssh node3 "PATH=$PATH TROUPE_NAMES=$TROUPE_NAMES mpiexec -H node3,node2 ports $1 sums"; }
    mpiexec --with-ft ulfm --transport ucx -H node1,node2 ports server sums &
    server=$!
    coproc doomed { exec mpiexec -H node3,node2 ports doomed_client sums; }
    read -r _ <&"${doomed[0]}" && kill -KILL "$doomed_PID"
    on_node3 client && wait $server && rmdir "$TROUPE_NAMES")")),
                4);
}

BOOST_AUTO_TEST_CASE(the_sample_replaces_dead_ranks) {
  const ending result = run(mpiexec({"-n", "4", built("samples/replace")}));
  BOOST_TEST((result.status == 0 && occurrences(result.out, "gave 499500 on 4 ranks\n") == 6), result);
  BOOST_TEST(occurrences(result.err, "killed by signal 9") == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
