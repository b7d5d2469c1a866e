// mpiexec --heal, on programs that know nothing of failures. They check their own results.
#include "tests/support/healed_job.hpp"

using namespace troupe::test;

namespace {

void check_put_off(const std::string& scenario, const std::string& cause) {
  check_healed_job("scenario=" + scenario + " cause='" + cause + "'" + R"sh(
    start -n 1 saved_process $scenario; reach first
    fails checkpoint; says "rank 0.* $cause" refusal
    troupe tree $job >tree; says "put off" tree
    pass first; reach second; checkpoint; kill_rank 0; restored; pass second; ends_with 0
    says "the checkpoint is put off: rank 0.* $cause"; same "$(count 'put off' err)" 1)sh");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(process_images)

BOOST_AUTO_TEST_CASE(before_the_first_checkpoint_the_job_starts_again) {
  check_healed_job(R"sh(
    start -n 3 saved_mpi sums; reach first; kill_rank 1; reach first 2
    pass first second third; ends_with 0; says 'going back .* to the start; output since then may come again')sh");
}

BOOST_AUTO_TEST_CASE(a_restored_job_is_saved_and_restored_again) {
  check_healed_job(R"sh(
    start -n 3 saved_mpi sums; to_second_gate
    kill_rank 2; reach second 2; kill_rank 0; reach second 3
    checkpoint; pass second; reach third; kill_rank 1; reach third 2; pass third; ends_with 0
    same "$(count 'to checkpoint 1' err) $(count 'to checkpoint 2' err) $(count 'at second' out)" '2 1 3')sh");
}

BOOST_AUTO_TEST_CASE(in_computation) { check_healed_job("survives -n 2 saved_process in_computation"); }

BOOST_AUTO_TEST_CASE(in_a_collective) {
  check_healed_job(R"sh(
    start -n 3 saved_mpi in_a_collective; reach first
    await '[ $(troupe why $job | count MPI_Allreduce -) -gt 0 ]'
    to_second_gate; kill_rank 2; ends_healed)sh");
}

BOOST_AUTO_TEST_CASE(in_traffic) { check_healed_job("survives -n 3 saved_mpi in_traffic"); }

BOOST_AUTO_TEST_CASE(with_pending_requests) {
  check_healed_job("survives -n 3 saved_mpi with_pending_requests");
}

BOOST_AUTO_TEST_CASE(with_windows) { check_healed_job("survives -n 3 saved_mpi with_windows"); }

BOOST_AUTO_TEST_CASE(with_an_mpi_file) {
  check_healed_job(R"sh(
    survives -n 2 saved_mpi with_an_mpi_file
    same "$(od -An -v -td8 counters | xargs)" '1101 1102 1 2 101 102 1101 1102')sh");
}

BOOST_AUTO_TEST_CASE(with_threads) { check_healed_job("survives -n 2 saved_process with_threads"); }

BOOST_AUTO_TEST_CASE(no_system_call_is_interrupted) {
  check_healed_job(R"sh(
    start -n 2 saved_process in_system_calls; reach first; checkpoint; checkpoint
    to_second_gate; kill_rank 1; reach second 2; checkpoint; ends_healed)sh");
}

BOOST_AUTO_TEST_CASE(handlers_directory_umask_heap_and_stack_come_back) {
  check_healed_job("survives -n 2 saved_process with_process_settings");
}

BOOST_AUTO_TEST_CASE(descriptors_and_locks_come_back) {
  check_healed_job("survives -n 2 saved_process with_descriptors");
}

BOOST_AUTO_TEST_CASE(input_is_replayed) {
  check_healed_job("survives -n 2 saved_process reads_input < <(seq 90000)");
}

BOOST_AUTO_TEST_CASE(input_is_replayed_to_a_chosen_rank_whose_streams_are_merged) {
  check_healed_job(
      "READER=1 survives --stdin 1 --merge-stderr-to-stdout -n 2 saved_process reads_input < <(seq 90000)");
}

BOOST_AUTO_TEST_CASE(input_is_replayed_from_its_start) {
  check_healed_job(R"sh(
    pass first; start -n 2 saved_process reads_input < <(seq 90000)
    reach second; kill_rank 1; reach second 2; pass second; ends_with 0)sh");
}

BOOST_AUTO_TEST_CASE(files_go_back_and_end_as_in_an_unhurt_run) {
  check_healed_job(R"sh(
    mkdir -p unhurt/data; cd unhurt/data
    mkdir -p folder/inner tree/deep empty
    for name in log reopened mapped cut rewritten draft final removed edited folder/inner/file tree/deep/file; do
      echo "old $name" >$name
    done
    seq 60000 >table; chmod 604 removed; chmod 711 tree/deep; ln -s log link
    cd ../..; cp -a unhurt/data data
    state() { (cd "$1"; find . -printf '%p %y %m %l\n' | sort; find . -type f | sort | xargs cksum); }
    (cd unhurt; pass first second; GATES=$PWD mpiexec -n 1 saved_process changes_files >/dev/null)

    start -n 1 saved_process changes_files; reach first; state data >at_checkpoint
    to_second_gate; rm first; kill_rank 0; restored
    state data | diff at_checkpoint -
    pass first; ends_healed
    state unhurt/data >expected; state data | diff expected -)sh");
}

BOOST_AUTO_TEST_CASE(a_socket_puts_the_checkpoint_off) { check_put_off("has_a_socket", "has a socket open"); }

BOOST_AUTO_TEST_CASE(a_child_puts_the_checkpoint_off) {
  check_put_off("has_a_child", "has the child process sh");
}

BOOST_AUTO_TEST_CASE(a_writable_mapping_puts_the_checkpoint_off) {
  check_put_off("has_a_writable_mapping", "writes .*/mapped through mmap");
}

BOOST_AUTO_TEST_CASE(vast_address_space_puts_the_checkpoint_off_unless_it_is_only_reserved) {
  check_put_off("has_vast_address_space", "uses 32 TiB");
}

BOOST_AUTO_TEST_CASE(a_held_recursive_mutex_puts_the_checkpoint_off) {
  check_put_off("has_a_recursive_mutex", "holds a lock");
}

BOOST_AUTO_TEST_CASE(a_wrapper_must_exec) {
  check_healed_job(R"sh(
    survives -n 2 sh -c 'exec saved_mpi sums'; rm first second
    start -n 2 sh -c 'saved_mpi sums; true'; reach first
    fails checkpoint; says 'is the child of a wrapper' refusal
    pass first second; ends_with 0)sh");
}

BOOST_AUTO_TEST_CASE(a_port_is_refused) {
  check_healed_job(R"sh(
    start -n 2 saved_mpi with_a_port; reach first
    fails checkpoint; says 'has used a port or a published name' refusal
    kill_rank 1; ends_with 137; says 'the job cannot be healed')sh");
}

BOOST_AUTO_TEST_CASE(a_changed_executable_is_refused) {
  check_healed_job(R"sh(
    cp "$(command -v saved_mpi)" program
    start -n 2 ./program sums; to_second_gate
    cp program rebuilt; echo >>rebuilt; mv rebuilt program
    kill_rank 0; ends_with 1; says '/program has changed since the checkpoint')sh");
}

BOOST_AUTO_TEST_CASE(a_file_that_another_has_shortened_is_refused) {
  check_healed_job(R"sh(
    start -n 2 saved_process with_descriptors; reach first; checkpoint
    : >file-1; kill_rank 0; ends_with 1; says '/file-1 is shorter than it was at the checkpoint')sh");
}

BOOST_AUTO_TEST_CASE(a_crash_that_recurs_ends_the_job_with_its_stack) {
  check_healed_job(R"sh(
    ulimit -c 0
    start --crash-limit 3 -n 2 saved_mpi ends crash; reach first; checkpoint; pass first; ends_with 139
    same "$(count 'to checkpoint 1' err)" 2; says 'has crashed 3 times'
    says 'the call stack of rank 1 was'; says '#0 ends ')sh");
}

BOOST_AUTO_TEST_CASE(an_abort_and_an_exit_are_not_healed) {
  check_healed_job(R"sh(
    for way in abort:7 exit:3; do
      start -n 2 saved_mpi ends ${way%:*}; reach first; checkpoint; pass first; ends_with ${way#*:}
      same "$(count 'going back' err)" 0; rm first
    done)sh");
}

BOOST_AUTO_TEST_CASE(a_program_that_uses_ulfm_keeps_its_way) {
  check_healed_job(R"sh(
    start -n 3 with_ulfm shrinks; ends_with 0
    says 'the program handles failures itself'; same "$(count 'going back' err) $(count '2 are left' out)" '0 2')sh");
}

BOOST_AUTO_TEST_CASE(the_tree_and_the_journal_show_checkpoints_and_rollbacks) {
  check_healed_job(R"sh(
    start --journal journal -n 2 saved_mpi sums; to_second_gate; kill_rank 1; restored
    troupe tree $job >tree; ends_healed
    says 'checkpoint 1 +whole .* MiB in .* ms.*1 rollback with .* lost' tree
    says 'rollback +done +to checkpoint 1, losing' tree
    troupe events --journal journal >events
    same "$(grep -o -E 'checkpoint 1 is whole|goes back to checkpoint 1|are restored' events | paste -s -d ,)" \
         'checkpoint 1 is whole,goes back to checkpoint 1,are restored'
    troupe report --journal journal >report; says 'checkpoint 1' report)sh");
}

BOOST_AUTO_TEST_CASE(checkpoints_come_by_themselves) {
  check_healed_job(R"sh(
    start --checkpoint-every 0.05 -n 2 saved_mpi in_traffic
    await '[ $(troupe events $job 2>&1 | count "is whole" -) -ge 3 ]'
    kill_rank 1; restored; pass first second; ends_with 0)sh");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(process_images_on_disk)

BOOST_AUTO_TEST_CASE(a_run_spans_a_stop_a_sigterm_and_a_killed_mpiexec) {
  check_healed_job(R"sh(
    umask 0
    again() { start --checkpoint-dir saved -n 2 saved_mpi with_an_mpi_file; }
    again; reach first; checkpoint --stop; ends_with 143; says 'the same command resumes it'
    same "$(stat -c %a saved/images) $(find saved/images ! -type l -perm /077)" '700 '

    again; restored; kill -TERM $job; ends_with 143
    says 'resuming from checkpoint 1'; says 'stops at checkpoint 2'
    same "$(ls saved/images | count .image -)" 2

    pass first; again; reach second; kill -KILL $job; ends_with 137 2>/dev/null
    flock saved/images/lock true
    pass second; again; ends_with 0; says 'resuming from checkpoint 2'; same "$(count 'at first' out)" 0
    same "$(od -An -v -td8 counters | xargs)" '1101 1102 1 2 101 102 1101 1102'
    same "$(ls -A saved)" '')sh");
}

BOOST_AUTO_TEST_CASE(a_resumed_job_skips_the_input_that_it_has_read) {
  check_healed_job(R"sh(
    again() { start --checkpoint-dir saved -n 1 saved_process reads_input < <(seq $1); }
    again 90000; reach first; checkpoint --stop; ends_with 143
    again 10; ends_with 1; says 'the standard input is shorter than it was'
    pass first second; again 90000; ends_with 0; says 'resuming from checkpoint 1')sh");
}

BOOST_AUTO_TEST_CASE(a_job_without_a_directory_does_not_stop) {
  check_healed_job(R"sh(
    start -n 1 saved_mpi sums; reach first
    fails checkpoint --stop; says 'without --checkpoint-dir' refusal
    pass first second third; ends_with 0)sh");
}

BOOST_AUTO_TEST_CASE(what_cannot_resume_is_refused_and_nothing_is_lost) {
  check_healed_job(R"sh(
    heal() { mpiexec --heal --checkpoint-dir saved "$@"; }
    start --checkpoint-dir saved -n 2 saved_mpi sums; reach first
    fails heal -n 2 saved_mpi sums; says 'another job is using the checkpoint directory saved' refusal
    checkpoint --stop; ends_with 143; pass first second third

    fails heal -n 2 saved_mpi in_traffic; says 'holds a run of another command: .*saved_mpi sums' refusal
    fails heal -n 3 saved_mpi sums; says 'it has 2 ranks, and this job has 3' refusal
    images=(saved/images/*.image); image=${images[0]}; cp $image whole
    printf damage | dd of=$image bs=1 seek=$(($(stat -c %s whole) / 2)) conv=notrunc status=none
    fails heal -n 2 saved_mpi sums; says 'its image .*is damaged' refusal
    head -c 10000 whole >$image
    fails heal -n 2 saved_mpi sums; says 'its image .*is damaged' refusal
    cp whole $image
    heal -n 2 saved_mpi sums >out 2>err; says 'resuming from checkpoint 1')sh");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(process_images_on_hosts, *boost::unit_test::precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(messages_between_hosts_arrive_once_whenever_a_checkpoint_falls) {
  check_healed_job_on_hosts(2, R"sh(
    start --map-by node -H node1:2,node2:2 saved_mpi in_traffic; reach first
    for _ in 1 2 3 4 5; do checkpoint; done
    to_second_gate; kill_rank 2; ends_healed; rm first second
    survives -H node1:1,node2:2 saved_mpi with_pending_requests)sh");
}

BOOST_AUTO_TEST_CASE(ucx_is_used_again_after_checkpoints_and_restores) {
  check_healed_job_on_hosts(2, R"sh(
    start --transport ucx --display-comm-finalize --map-by node -H node1:2,node2:2 saved_mpi in_traffic
    reach first; for _ in 1 2 3 4 5; do checkpoint; done
    to_second_gate; kill_rank 2; reach second 2; checkpoint; ends_healed
    same "$(count 'by ucx' out) $(count 'by tcp' out) $(count 'put off' err)" '4 0 0')sh");
}

BOOST_AUTO_TEST_CASE(ranks_that_wait_in_a_window_constructor_are_saved) {
  check_healed_job_on_hosts(2, R"sh(
    start -H node1:2,node2:2 saved_mpi in_window_creation; reach first
    await '[ $(troupe why $job | count MPI_Win_allocate -) -gt 0 ]'
    to_second_gate; kill_rank 2; ends_healed)sh");
}

BOOST_AUTO_TEST_CASE(the_ranks_of_a_lost_host_go_on_elsewhere) {
  check_healed_job_on_hosts(3, R"sh(
    start --failure-timeout 1 -H node1:1,node2:2,node3:1 saved_mpi with_windows; to_second_gate
    cluster crash node2; ends_healed; says node2)sh");
}

// It is cut off too, so that only its own clock can tell it that it is lost.
BOOST_AUTO_TEST_CASE(a_frozen_host_that_wakes_after_its_loss_changes_no_file) {
  check_healed_job_on_hosts(2, R"sh(
    printf '%s\n' '#!/bin/sh' 'host=$(hostname); until [ -e enough ]; do echo $host >>log; done' >appender
    printf '%s\n' '#!/bin/sh' 'all="$(pgrep -x appender) $(pgrep -x troupe-node)"; kill -STOP $all' \
      'until [ -e thaw ]; do sleep 0.01; done; kill -CONT $all' \
      'while pgrep -r D,R,S,T -x appender; do sleep 0.01; done; touch ended' >freezer
    chmod +x appender freezer; touch log
    start --failure-timeout 1 -H node1,node2 ./appender; await 'grep -q node2 log'
    ssh -n node2 "cd $PWD; ./freezer >/dev/null 2>&1 &"
    await '[ $(processes node2 appender) = 1 ] && ssh -n node2 pgrep -r T troupe-node >/dev/null'
    cluster cut node2; await '[ $(troupe events $job | count "world 1 started" -) = 2 ]'
    touch thaw; await '[ -e ended ]'; touch enough; ends_with 0
    same "$(sort -u log)" node1)sh");
}

// It freezes in a rollback, while idle, and the order to remove the next file then waits in its socket.
BOOST_AUTO_TEST_CASE(a_frozen_host_that_wakes_after_its_loss_undoes_no_change) {
  check_healed_job_on_hosts(2, R"sh(
    printf '%s\n' '#!/bin/bash' 'if [ $TROUPE_RANK = 1 ]; then touch files/{1..3000}; echo at made; fi' \
      'until [ -e enough ]; do sleep 0.01; done' >maker
    printf '%s\n' '#!/bin/bash' 'node=$(pgrep -x troupe-node); until [ -e freeze ]; do sleep 0.01; done' \
      'while ps -L -o stat= -p $node | grep -qv ^S; do :; done; kill -STOP $node; touch frozen' \
      'until [ -e thaw ]; do sleep 0.01; done; kill -CONT $node' \
      'while pgrep -r D,R,S,T -x troupe-node; do sleep 0.01; done; touch ended' >freezer
    chmod +x maker freezer; mkdir files
    start --failure-timeout 2 -H node1,node2 ./maker; reach made
    ssh -n node2 "cd $PWD; ./freezer >/dev/null 2>&1 &"
    kill_rank 0 & while [[ -e files/3000 && $(<err) != *'going back'* ]]; do :; done
    kill -STOP $job; touch freeze; await '[ -e frozen ]'; kill -CONT $job; cluster cut node2
    await "grep -q 'host node2 is lost' err && [ -e files/3000 ]"
    touch thaw; await '[ -e ended ]'; touch enough; ends_with 0
    same "$(ls files | wc -l)" 3000)sh");
}

BOOST_AUTO_TEST_CASE(a_job_resumes_on_fewer_hosts) {
  check_healed_job_on_hosts(2, R"sh(
    start --checkpoint-dir saved -H node1:2,node2:2 saved_mpi with_windows; reach first
    checkpoint --stop; ends_with 143; pass first second
    start --checkpoint-dir saved -n 4 saved_mpi with_windows; ends_with 0
    says 'resuming from checkpoint 1'; same "$(count 'at first' out)" 0)sh");
}

BOOST_AUTO_TEST_CASE(the_loss_of_all_copies_is_named) {
  check_healed_job_on_hosts(2, R"sh(
    start --checkpoint-copies 0 -H node1,node2 saved_mpi sums; to_second_gate
    troupe kill $job --host node2; ends_with 1; says 'all copies of the image of rank 1 are lost')sh");
}

BOOST_AUTO_TEST_SUITE_END()
