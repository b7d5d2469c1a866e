// Hosts that join and leave a running job.
#include "tests/support/detached_job.hpp"

using namespace troupe::test;

namespace {

const std::string host_functions = R"sh(
  host() { troupe host "$@" $job >/dev/null; }
  ranks_on() { processes $1 'saved_mpi|healing'; }
)sh";

void check_hosts(int count, const std::string& script) {
  check_healed_job_on_hosts(count, host_functions + script);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(host_changes, *boost::unit_test::precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(a_drain_loses_no_work_and_leaves_nothing_that_is_needed) {
  check_hosts(3, R"sh(
    start --failure-timeout 1.5 -H node1:1,node2:2 saved_mpi with_an_mpi_file; to_second_gate
    host add node3:2; host drain node2; same "$(ranks_on node2)" 0; same "$(ranks_on node3)" 2
    cluster crash node2; kill_rank 0; restored 2
    pass second; ends_with 0; same "$(count 'at second' out) $(count lost err)" '1 0')sh");
}

BOOST_AUTO_TEST_CASE(a_job_on_one_host_gains_others) {
  check_hosts(3, R"sh(
    start -n 2 saved_mpi in_traffic; reach first
    host add node2; host add node3; fails host drain node1; says 'started with --detach' refusal
    checkpoint; troupe kill $job --host node1 >/dev/null; restored
    pass first second; ends_with 0; says 'going back .* to checkpoint')sh");
}

BOOST_AUTO_TEST_CASE(a_lost_host_is_added_again) {
  check_hosts(3, R"sh(
    start -H node2,node3 saved_mpi in_traffic; reach first; checkpoint
    troupe kill $job --host node2 >/dev/null; restored
    host add node2; host drain node3; same "$(ranks_on node2)" 2
    pass first second; ends_with 0)sh");
}

BOOST_AUTO_TEST_CASE(the_ranks_of_a_healing_body_move_at_its_next_checkpoint) {
  check_hosts(3, R"sh(
    export ATTEMPTS=$PWD/attempts; mkdir attempts
    mpiexec --spares 1 -H node2:2,node1 healing runs_until_the_end >out 2>err & job=$!
    await 'grep -q "to checkpoint 3" out'; host add node3:2; host drain node2; same "$(ranks_on node2)" 0
    cluster crash node2; pass end; ends_with 0
    same "$(count 'from checkpoint' out) $(grep 'to checkpoint' out | sort | uniq -d | wc -l)" '2 0')sh");
}

BOOST_AUTO_TEST_CASE(a_change_that_cannot_be_made_says_why_and_harms_nothing) {
  check_hosts(3, R"sh(
    mpiexec -H node2 saved_mpi sums >out 2>err & job=$!
    reach first
    fails host drain node2; says "last host" refusal
    fails host add NODE2; says 'part of the job already' refusal
    fails host add nowhere; says 'cannot start on nowhere' refusal
    fails host add 'node3;touch x'; fails host add node3:0; fails host add node1,node3; fails host move node3
    fails host drain node3; says 'no host named node3' refusal
    host add node3; fails host drain node2; says 'only under --heal or in troupe_heal' refusal
    host drain node3; pass first second third; ends_with 0)sh");
}

BOOST_AUTO_TEST_CASE(a_spare_host_takes_the_ranks_of_a_lost_one) {
  check_hosts(3, R"sh(
    start -H node1:2,node2:2 --spare-hosts node3:2 saved_mpi sums; to_second_gate; same "$(ranks_on node3)" 0
    troupe kill $job --host node2 >/dev/null; restored; same "$(ranks_on node3)" 2; ends_healed)sh");
}

BOOST_AUTO_TEST_CASE(a_host_that_is_down_at_launch_is_left_out_if_the_ranks_fit) {
  check_hosts(3, R"sh(
    where() { mpiexec "$@" hostname 2>err | sort | xargs; }
    for flag in --heal '--with-ft ulfm'; do
      same "$(where $flag -n 2 -H nowhere:2,node2,node1)" 'node1 node2'; same "$(count 'nowhere is left out' err)" 1
    done
    same "$(where --heal -H nowhere,node1 --spare-hosts node3)" 'node1 node3'
    fails mpiexec --heal -n 3 -H nowhere:2,node2,node1 hostname; says 'without nowhere, 3 ranks do not fit' refusal
    fails mpiexec -n 2 -H nowhere:2,node2,node1 hostname; says 'cannot start on nowhere' refusal)sh");
}

BOOST_AUTO_TEST_CASE(the_job_follows_a_changing_list) {
  check_hosts(3, R"sh(
    list() { printf "$1" >draft; mv draft list; }
    list 'node1:1\r\n\nnode2:2\r\n'; start --discover-hosts 'cat list' saved_mpi in_traffic; reach first
    rm list; await 'grep -q "hosts stay as they are" err'; same "$(ranks_on node2)" 2
    list 'node1:1\nnode3:2\n'; await 'grep -q "node2 is drained" err'; same "$(ranks_on node3)" 2
    pass first second; ends_with 0; same "$(count PASS out) $(count lost err)" '3 0'
    fails mpiexec --discover-hosts 'echo broken >&2; exit 3' true; says 'discover-hosts .*3: broken' refusal)sh");
}

BOOST_AUTO_TEST_CASE(a_detached_job_leaves_the_host_of_its_supervisor) {
  check_detached_job(3, R"sh(
    detach node2 --heal --checkpoint-every 1000 -H node2:2 saved_mpi with_windows; to_second_gate
    troupe host add node3:2 job >said; troupe host drain node2 job >said
    same "$(supervisor host)" node3; cluster crash node2
    troupe host add node1 job >said
    pass second; ends_with 0; same "$(count 'at second' out) $(count lost err)" '1 0'; clean node1 node3)sh");
}

BOOST_AUTO_TEST_SUITE_END()
