// mpiexec --heal and what lies around the ranks: the hosts' own disks, inherited descriptors and shared
// memory.
#include "tests/support/healed_job.hpp"

using namespace troupe::test;

namespace {

/// Each host has other files in own/, which has the same device number and UUID on all, as on clones.
void check_on_own_disks(const std::string& script) {
  check_healed_job_on_hosts(3, R"sh(
    mkdir own
    for host in node1 node2 node3; do
      mkdir disk-of-$host; ssh $host mount --bind $PWD/disk-of-$host $PWD/own
    done
    appends() { start "$@" saved_surroundings appends; }
    lose() { troupe kill $job --host $1 >/dev/null; }
  )sh" + script);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(healed_surroundings)

BOOST_AUTO_TEST_CASE(a_lock_in_shared_memory_puts_the_checkpoint_off) {
  check_healed_job(R"sh(
    start -n 2 saved_surroundings has_a_mutex_in_a_window; reach first
    fails checkpoint; says 'has shared memory with a held lock' refusal
    pass first; reach second; checkpoint; kill_rank 0; restored; pass second; ends_with 0)sh");
}

BOOST_AUTO_TEST_CASE(an_inherited_pipe_that_was_read_refuses_the_rollback) {
  check_healed_job(R"sh(
    for way in DIRECTLY THROUGH_A_DUPLICATE; do
      start -genv $way 1 -n 2 saved_surroundings reads_a_descriptor 7< <(printf abcd); to_second_gate
      fails checkpoint; says "has a partly read pipe from mpiexec's caller" refusal
      kill_rank 1; ends_with 1; says 'descriptor 7 is a pipe, and what has passed'; rm first
    done)sh");
}

BOOST_AUTO_TEST_CASE(an_inherited_pipe_is_saved_before_its_start_and_at_its_end) {
  check_healed_job(R"sh(
    again() { start --checkpoint-dir saved -n 2 saved_surroundings reads_a_descriptor 7< <(printf abcd); }
    again; reach first; checkpoint; kill_rank 0; restored; checkpoint --stop; ends_with 143
    pass first second; again; reach third; checkpoint
    pass third; reach fourth; kill_rank 0; reach fourth 2; checkpoint --stop; ends_with 143
    pass fourth; again; ends_with 0)sh");
}

BOOST_AUTO_TEST_CASE(a_resumed_job_does_not_read_an_ended_pipe_again) {
  check_healed_job(R"sh(
    again() { start --checkpoint-dir saved -n 2 saved_surroundings reads_a_descriptor 7< <(printf abcd); }
    pass first second; again; reach third; checkpoint --stop; ends_with 143
    pass third fourth; again; ends_with 0; says 'resuming from checkpoint 1')sh");
}

BOOST_AUTO_TEST_CASE(an_inherited_file_is_read_again_from_where_it_stood) {
  check_healed_job(R"sh(
    printf 'skipped\nabcd' >input; exec 7<input; read -r -u 7; pass first
    start -n 2 saved_surroundings reads_a_descriptor; reach second; kill_rank 1; reach second 2
    checkpoint; pass second; reach third; kill_rank 1; reach third 2; pass third fourth; ends_with 0)sh");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(healed_disks, *boost::unit_test::precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(each_host_undoes_its_own_file_of_one_name) {
  check_on_own_disks(R"sh(
    export BEFORE_0=own/log BEFORE_1=own/log BETWEEN_0=own/log BETWEEN_1=own/log
    appends -H node1,node2; to_second_gate; kill_rank 0; ends_healed
    same "$(cat disk-of-node{1,2}/log | xargs)" 'BEFORE BETWEEN BEFORE BETWEEN')sh");
}

BOOST_AUTO_TEST_CASE(a_lost_hosts_file_is_not_taken_for_that_of_its_clone) {
  check_on_own_disks(R"sh(
    export BEFORE_0=own/log BEFORE_1=own/log BETWEEN_1=own/log
    appends -H node1,node2; to_second_gate; echo mine >>own/log; lose node2; ends_with 1
    says '/own/log is on the disk of a host that is no longer in the job'; same "$(xargs <own/log)" 'BEFORE mine')sh");
}

BOOST_AUTO_TEST_CASE(ranks_that_have_made_two_files_of_one_name_do_not_come_to_share_it) {
  check_on_own_disks(R"sh(
    export BETWEEN_1=own/log BETWEEN_2=own/log
    appends -H node1,node2,node3; to_second_gate; lose node2; ends_with 1
    says '/own/log names one file on the disk of a host that is no longer in the job, and another')sh");
}

BOOST_AUTO_TEST_CASE(a_file_that_is_younger_than_the_checkpoint_is_made_again) {
  check_on_own_disks(R"sh(
    mkdir disk-of-node2/__pycache__; export BEFORE_1=own/__pycache__/module.pyc BETWEEN_1=own/log
    appends -H node1,node2; to_second_gate; lose node2; reach second 2; kill_rank 1; reach second 3; ends_healed
    same "$(xargs <own/log)" BETWEEN)sh");
}

BOOST_AUTO_TEST_CASE(a_closed_file_on_a_lost_disk_is_missed_even_after_other_checkpoints_and_a_resume) {
  check_on_own_disks(R"sh(
    export BEFORE_1=own/log AFTER_1=own/log
    again() { appends --checkpoint-dir saved -H node1,$1; }
    again node2; reach first; checkpoint; checkpoint --stop; ends_with 143
    again node2; restored; checkpoint; pass first; reach second
    cp -p disk-of-node2/log own; lose node2; ends_with 1
    says '/own/log was written on a disk of node2, and is not here'
    pass second; again node2; ends_with 0; same "$(xargs <disk-of-node2/log)" 'BEFORE AFTER')sh");
}

BOOST_AUTO_TEST_CASE(no_undo_follows_a_link_that_another_host_has_replaced) {
  check_healed_job_on_hosts(2, R"sh(
    mkdir archive; echo precious >archive/result; ln -s archive latest
    start -H node1,node2 saved_surroundings replaces_a_link; to_second_gate
    rm first; kill_rank 0; restored; kill_rank 0; restored 2
    same "$(readlink latest) $(cat archive/result)" 'archive precious'
    pass first; ends_healed; same "$(cat latest/result archive/result | xargs)" 'new precious')sh");
}

BOOST_AUTO_TEST_SUITE_END()
