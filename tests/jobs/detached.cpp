// mpiexec --detach, and the loss of the job supervisor.
#include "tests/support/detached_job.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(detached, *boost::unit_test::precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(the_directory_gets_the_output_the_journal_and_the_status) {
  check_detached_job(2, R"sh(
    echo input >input
    detach node1 -H node1,node2 sh -c 'cat; echo warning >&2; until [ -e end ]; do sleep 0.02; done; exit 0' <input
    [ ! -e job/status ]; same "$(stat -c %a job/state)" 700
    pass end; ends_with 0; clean node1 node2
    same "$(cat out err | xargs)" 'input warning warning'
    same "$(troupe events job --json | tail -n 1 | jq -r .event) $(troupe tree job --json | jq -r .state)" 'job_ended finished'
    detach node1 -H node2 sh -c 'until [ -e end ]; do sleep 0.02; done; exit 7'; pass end; ends_with 7)sh");
}

BOOST_AUTO_TEST_CASE(a_job_that_cannot_start_says_so_at_the_terminal) {
  check_detached_job(2, R"sh(
    fails detach node1 -H node1,node2 no-such-program; says 'cannot find the program' refusal; clean node1 node2
    fails detach node1 -H node1,nowhere true; says 'cannot start on nowhere' refusal
    fails mpiexec --detach=job true; says "another job's" refusal
    fails mpiexec --detach=/proc/job true; says 'cannot make /proc/job' refusal
    fails detach node1 --journal journal true; says 'leave out --journal' refusal
    fails troupe attach /tmp; says 'not the directory of a job' refusal)sh");
}

BOOST_AUTO_TEST_CASE(attach_follows_from_any_host_and_passes_signals_on) {
  check_detached_job(2, R"sh(
    detach node2 -H node2 bash -c 'trap "echo signalled; exit 5" USR1; echo ready; while :; do sleep 0.02; done'
    troupe attach job >seen & follower=$!
    await 'grep -q ready seen'; kill -USR1 $follower
    status=0; wait $follower || status=$?; same "$status $(xargs <seen)" '5 ready signalled'
    status=0; troupe attach job >seen || status=$?; same "$status $(xargs <seen)" '5 ready signalled')sh");
}

BOOST_AUTO_TEST_CASE(every_command_takes_the_directory_and_only_the_user_gets_in) {
  check_detached_job(2, R"sh(
    detach node2 --with-ft ulfm -H node2:2,node1 failover agrees; agreeing 3
    troupe why job >said; troupe top job --json >said; troupe report job >said
    troupe kill job --rank 1 >said; agreeing 2
    chmod a+x .; exec 3<"$(which troupe)"
    fails setpriv --reuid nobody --clear-groups --regid nogroup /proc/self/fd/3 stop job; says 'state.*Permission denied' refusal
    troupe stop job >said; ends_with 143; clean node1 node2)sh");
}

BOOST_AUTO_TEST_CASE(agreements_and_spawns_outlive_one_supervisor_after_another) {
  check_detached_job(3, R"sh(
    for spawns in '' spawns; do
      detach node1 --with-ft ulfm -H node1,node2:2,node3 failover agrees $spawns; agreeing 4
      for signal in KILL KILL TERM KILL KILL KILL; do kill_supervisor $signal; done
      troupe why job >said; ends_agreed 4; same "$(count 'is lost' err)" 0; clean node1 node2 node3
    done)sh");
}

BOOST_AUTO_TEST_CASE(an_accept_that_a_takeover_interrupts_has_an_error_of_its_own_class) {
  check_detached_job(2, R"sh(
    detach node1 -H node1,node2 failover accepts
    await '[ "$(troupe tree job | grep -c MPI_Comm_accept)" -ge 2 ] || troupe why job | grep -q "ranks 0-1.*MPI_Comm_accept"'
    kill_supervisor; ends_with 0)sh");
}

BOOST_AUTO_TEST_CASE(output_is_neither_lost_nor_repeated) {
  check_detached_job(2, R"sh(
    detach node1 -H node2,node1 failover prints; await '[ -s out ]'
    for _ in $(seq 6); do kill_supervisor; done
    pass end; ends_with 0; grep -v PASS out >lines; seq "$(wc -l <lines)" | cmp - lines
    troupe events job --json | jq .number >numbers; seq "$(head -n 1 numbers)" "$(tail -n 1 numbers)" | cmp - numbers)sh");
}

BOOST_AUTO_TEST_CASE(hosts_are_lost_one_after_another_down_to_the_last) {
  check_detached_job(4, R"sh(
    detach node2 --with-ft ulfm -H node2,node3,node4,node1 failover agrees; agreeing 4
    troupe attach job >seen 2>notes & follower=$!
    for host in 2 3 4; do cluster crash node$host; agreeing $((5 - host)); done
    ends_agreed 1; wait $follower; cmp out seen; clean node1)sh");
}

BOOST_AUTO_TEST_CASE(the_majority_goes_on_and_the_supervisors_side_ends_itself) {
  check_detached_job(3, R"sh(
    detach node2 --with-ft ulfm -H node2,node1,node3 failover agrees spawns; agreeing 3
    cluster cut node2; agreeing 2; cluster heal node2; clean node2
    ends_agreed 2; same "$(count '1 ranks agree' out)" 0; clean node1 node3)sh");
}

BOOST_AUTO_TEST_CASE(of_two_hosts_that_lose_each_other_one_goes_on) {
  check_detached_job(3, R"sh(
    detach node2 --with-ft ulfm -H node2,node3 failover agrees; agreeing 2
    cluster sever node2 node3; ends_agreed 1; same "$(count '1 ranks agree' out)" 1; clean node2 node3)sh");
}

BOOST_AUTO_TEST_CASE(a_supervisor_that_was_stopped_is_replaced_and_then_ends) {
  check_detached_job(2, R"sh(
    detach node1 --with-ft ulfm -H node1,node2 failover agrees; agreeing 2
    stopped=$(supervisor pid); kill -STOP $stopped; await 'grep -q "now runs on" err'
    kill -CONT $stopped; await "! pgrep -r D,R,S,T -x mpiexec >/dev/null"
    ends_agreed 2; clean node1 node2)sh");
}

BOOST_AUTO_TEST_CASE(a_short_outage_changes_nothing) {
  check_detached_job(3, R"sh(
    detach node2 --failure-timeout 4 --with-ft ulfm -H node2,node1,node3 failover agrees; agreeing 3
    cluster cut node2; sleep 2; cluster heal node2; sleep 3
    ends_agreed 3; same "$(cat err)" '')sh");
}

BOOST_AUTO_TEST_CASE(an_unmodified_program_outlives_its_first_host) {
  check_detached_job(3, R"sh(
    detach node2 --heal --checkpoint-every 1000 -H node2,node1:2 saved_mpi with_an_mpi_file; to_second_gate
    cluster crash node2; ends_healed; clean node1
    detach node3 --heal --checkpoint-every 1000 --checkpoint-dir saved -H node3,node1 saved_mpi in_traffic; to_second_gate
    kill_supervisor; checkpoint; kill_supervisor; cluster crash node3
    await 'grep -q "going back" err'; pass second; ends_with 0; same "$(ls saved)" '')sh");
}

BOOST_AUTO_TEST_CASE(a_healing_body_outlives_its_first_host) {
  check_detached_job(3, R"sh(
    detach node2 -H node2,node1,node3 healing runs_until_the_end; await 'grep -q "to checkpoint 3" out'
    kill_supervisor; troupe why job >said; cluster crash node2; await '[ $(count "from checkpoint" out) = 2 ]'
    pass end; ends_with 0; same "$(count 'from checkpoint 0' out)" 1; clean node1 node3)sh");
}

BOOST_AUTO_TEST_SUITE_END()
