// troupe_heal, where it takes kills from outside or hosts, or ends the job.
#include "tests/support/healed_job.hpp"
#include "tests/support/packaged.hpp"

using namespace troupe::test;

namespace {

const std::string healing_functions = R"sh(
  export ATTEMPTS=$PWD/attempts
  # job STATUS ARGUMENT...
  job() {
    local wanted=$1; shift; rm -rf attempts; mkdir attempts
    mpiexec "$@" <&0 >out 2>err & job=$!
    ends_with $wanted; same "$(count 'FAIL at' out)" 0
  }
  heat() { "$BUILT/samples/heat" "$@"; }
)sh";

void check_healing(const std::string& script) { check_healed_job(healing_functions + script); }

void check_healing_on_hosts(int count, const std::string& script) {
  check_healed_job_on_hosts(count, healing_functions + script);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(healing)

BOOST_AUTO_TEST_CASE(deaths_at_any_instant_are_survived) {
  check_healing(R"sh(
    for seed in $(seq 8); do
      job 0 -n 4 --spares $((seed % 2)) healing deaths_come_at_any_instant $seed; same "$(count healed out)" 4
    done)sh");
}

BOOST_AUTO_TEST_CASE(main_runs_once_and_checkpoints_come_from_memory) {
  check_healing(R"sh(
    job 0 -n 1 healing each_rank_dies : -n 2 healing each_rank_dies "with other arguments"
    same "$(count 'in main' out) $(count 'from round 6' out) $(count resuming err)" '3 3 0'
    says 'going back .* to checkpoint 3')sh");
}

BOOST_AUTO_TEST_CASE(it_takes_over_from_the_flag) {
  check_healing(R"sh(
    job 0 --heal --checkpoint-dir saved -n 2 healing each_rank_dies
    same "$(count 'in main' out) $(count 'from round 4' out) $(count resuming err)" '2 2 0')sh");
}

BOOST_AUTO_TEST_CASE(without_images_the_program_starts_again) {
  check_healing(R"sh(
    job 0 -n 2 healing each_rank_dies socket
    same "$(count 'in main' out) $(count 'from round 4' out) $(count 'must run the program again' err)" '6 2 1'
    says 'because rank . on .* has a socket open'
    job 0 -n 2 sh -c 'healing each_rank_dies; exit $?'
    same "$(count 'from round 4' out)" 2; says 'is the child of a wrapper')sh");
}

BOOST_AUTO_TEST_CASE(a_program_that_is_rebuilt_starts_again) {
  check_healing(R"sh(
    cp "$(command -v healing)" program
    job 0 -n 2 ./program commands_end_attempts 'cp program new; touch -d 2001-01-01 new; mv new program; kill -9 $PPID'
    same "$(count 'from round 2' out)" 2; says 'has changed since'; says 'cannot be restored')sh");
}

BOOST_AUTO_TEST_CASE(a_death_before_the_body_is_healed) {
  check_healing("mkdir attempts; mpiexec -n 3 healing a_rank_dies_before_it_enters >out 2>err; test -d died");
}

BOOST_AUTO_TEST_CASE(files_go_on_from_the_checkpoint) {
  check_healing(R"sh(
    for start in '--spares 0 healed_files' '--spares 1 healed_files' healed_files_static_runtime; do
      rm -f shared mpi; job 0 -n 2 $start logs_are_opened_in_main w
      for file in c0 c1 cpp0 cpp1 wide0 wide1 derived0 derived1; do seq 0 21 | cmp - $file; done
      seq 0 21 | sed p | cmp - mpi; sort -n shared | cmp - mpi
    done)sh");
}

BOOST_AUTO_TEST_CASE(a_checkpoint_flushes_cout) {
  check_healing(R"sh(
    for program in healed_files healed_files_static_runtime; do
      job 0 -n 2 $program cout_has_a_buffer_of_its_own; grep -v PASS out | cmp - <(seq 5)
    done)sh");
}

BOOST_AUTO_TEST_CASE(without_images_files_go_on_if_main_appends) {
  check_healing(R"sh(
    job 0 -n 2 sh -c 'healed_files logs_are_opened_in_main a; exit $?'
    for file in c0 c1 cpp0 cpp1; do seq 21 | cmp - $file; done; same "$(count 'has lost' err)" 0
    job 0 -n 1 sh -c 'healed_files logs_are_opened_in_main w; exit $?'; says '/c0 has lost what was written')sh");
}

BOOST_AUTO_TEST_CASE(without_images_streams_are_flushed_under_memory_checkers) {
  check_healing(R"sh(
    for checker in 'valgrind -q --error-exitcode=9' "env LD_PRELOAD=$(gcc -print-file-name=libasan.so)"; do
      rm -f ./*0 shared mpi; job 0 -n 1 $checker healed_files logs_are_opened_in_main a
      for file in c0 cpp0 wide0 derived0; do seq 21 | cmp - $file; done
      job 0 -n 1 $checker healed_files_static_runtime cout_has_a_buffer_of_its_own
      grep -v PASS out | cmp - <(seq 5)
    done)sh");
}

BOOST_AUTO_TEST_CASE(input_comes_again_from_where_it_was_on_entry) {
  check_healing(R"sh(
    for spares in 0 1; do
      job 0 -n 2 --spares $spares healing the_body_reads_input < <(seq 100000); says '^sum 5000049999$' out
    done)sh");
}

BOOST_AUTO_TEST_CASE(a_death_that_recurs_ends_the_job) {
  check_healing(R"sh(
    recurs() { # HOW BEHAVIOUR LIMIT STATUS TRIES
      job $4 -n 3 --spares $(($5 % 2)) --crash-limit $3 healing a_death_recurs $1 "$2"; same "$(count dying out)" $5
    }
    crashed='in a row without progress: rank 1 on .* was killed by signal 10'
    recurs 10 '' 5 101 5; says "$crashed"
    recurs 10 'talks twice' 3 101 3; says "$crashed"
    recurs 10 counts 3 101 3; says "$crashed"
    recurs 10 'counts talks' 2 101 41; says "$crashed"
    recurs exit '' 3 101 3; says 'progress: rank 1 on .* exited'
    recurs 9 '' 1 101 21; says '21 times in a row'
    recurs 10 ignores 2 1 2)sh");
}

BOOST_AUTO_TEST_CASE(a_rank_that_never_enters_ends_the_job) {
  check_healing(R"sh(
    job 1 -n 3 --crash-limit 2 healing a_rank_never_enters exit; says 'cannot be healed: the program has failed'
    job 137 -n 3 --crash-limit 1 healing a_rank_never_enters kill; same "$(count leaving out)" 21
    job 1 -n 3 healing a_rank_never_enters finalize; says 'rank 1 .* has called MPI_Finalize, and not troupe_heal')sh");
}

BOOST_AUTO_TEST_CASE(with_ft_no_heals_nothing) {
  check_healing("job 137 --with-ft no -n 2 healing each_rank_dies; same $(count 'going back' err) 0");
}

BOOST_AUTO_TEST_CASE(heat_resumes_on_any_number_of_ranks) {
  check_healing(R"sh(
    unhurt=$(heat 2000)
    newest() { ls saved | sed -n 's/^checkpoint-\([0-9]*\).*-of-'$1'$/\1/p' | sort -n | tail -n 1; }
    kill_on() {
      mpiexec -n $1 --checkpoint-dir saved "$BUILT/samples/heat" 2000 >out 2>err & job=$!
      await "[ -n \"\$(newest $1)\" ]"; kill -KILL $job; ends_with 137
    }
    mkdir saved; kill_on 4; cp -r saved of_four
    for ranks in 3 7; do
      rm -r saved; cp -r of_four saved
      job 0 -n $ranks --checkpoint-dir saved "$BUILT/samples/heat" 2000
      same "$(<out) $(ls -A saved)" "$unhurt "; says 'resuming from checkpoint .*, which 4 ranks have taken'
    done
    rmdir saved; mv of_four saved; kill_on 7
    job 0 -n 2 --checkpoint-dir saved "$BUILT/samples/heat" 2000; same "$(<out) $(ls -A saved)" "$unhurt ")sh");
}

BOOST_AUTO_TEST_CASE(shared_data_that_differs_refuses_another_size) {
  check_healing(R"sh(
    export UNEQUAL=1; END='kill -9 $PPID' job 137 --with-ft no -n 3 --checkpoint-dir saved resizing may_shrink
    fails mpiexec -n 2 --checkpoint-dir saved resizing may_shrink; says '"unequal" .* differs between ranks' refusal)sh");
}

BOOST_AUTO_TEST_CASE(exceptions_come_out_of_the_wrapper) {
  check_healing(R"sh(
    cat >main.cpp <<'END'
    #include <troupe/heal.hpp>
    #include <csignal>
    #include <cstdio>
    int main() {
      MPI_Init(nullptr, nullptr);
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
      try {
        troupe::heal([&](MPI_Comm comm) {
          int rank = 0;
          std::vector<int> attempts{0}, block{0};
          MPI_Comm_rank(comm, &rank);
          troupe::keep_shared("attempts", attempts);
          troupe::keep_block("block", block, rank);
          MPI_Barrier(comm);
          if (attempts[0]++ == 1 && block[0] == 1) throw std::logic_error("my own");
          block[0] = rank;
          troupe::checkpoint();
          if (rank == 1) std::raise(SIGKILL);
        });
      } catch (const std::exception& problem) {
        std::printf("caught %s\n", problem.what());
      }
      MPI_Barrier(MPI_COMM_WORLD);
      return MPI_Finalize();
    }
END
    mpicxx main.cpp -o main; job 0 -n 2 ./main; says 'caught my own' out; says 'another rank has given up' out)sh");
}

BOOST_AUTO_TEST_SUITE(from_python, *boost::unit_test::precondition(has_mpi4py))

BOOST_AUTO_TEST_CASE(arrays_objects_and_files_come_back) {
  check_healing(R"sh(
    healed() { job $1 -n 2 "$BUILT/packaged/bin/python" -B "$SOURCE/tests/programs/faults/healed.py" "${@:2}"; }
    healed 0; same "$(count result out) $(count 'going back' err) $(cat log0 log1 | xargs)" '2 1 start 0 1 2 start 0 1 2'
    healed 1 raise; says "KeyError: 'my own'"; says 'another rank has given up')sh");
}

BOOST_AUTO_TEST_CASE(the_sample_heals) {
  check_healing(R"sh(
    heat=("$BUILT/packaged/bin/python" -B "$SOURCE/samples/heat.py" 20000)
    job 0 -n 1 "${heat[@]}"; unhurt=$(<out); says checksum out
    mpiexec -n 2 --checkpoint-dir saved "${heat[@]}" >out 2>err & job=$!
    await 'compgen -G "saved/checkpoint-*-of-2" >/dev/null'; kill_rank 0; ends_with 0
    same "$(<out) $(count 'going back' err) $(count resuming err)" "$unhurt 1 0")sh");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(across_hosts, *boost::unit_test::precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(copies_are_made_again_after_each_lost_host) {
  check_healing_on_hosts(4, R"sh(
    job 0 --failure-timeout 1 --spares 1 -H node1,node2:2,node3,node4 healing commands_end_attempts \
      'cluster crash node2' 'cluster crash node3' 'cluster cut node4'
    same "$(count 'from round 6' out) $(count 'is lost' err) $(count 'run the program again' err)" '5 3 0')sh");
}

BOOST_AUTO_TEST_CASE(one_rank_holds_the_copies_of_a_large_host) {
  check_healing_on_hosts(2, R"sh(
    job 0 -H node1:1,node2:34 healing commands_end_attempts 'kill -9 $PPID' 'troupe kill --host node2'
    same "$(count 'from round 4' out)" 35)sh");
}

BOOST_AUTO_TEST_CASE(a_frozen_host_does_not_keep_the_directory_from_its_own_job) {
  check_healing_on_hosts(2, R"sh(
    job 0 --failure-timeout 1 --checkpoint-dir saved -H node1,node2 healing commands_end_attempts \
      'ssh -n node2 kill -STOP \$\(pgrep -x troupe-node\) \$\(pgrep -x healing\)'
    same "$(count 'from round 2' out)" 2)sh");
}

BOOST_AUTO_TEST_CASE(the_loss_of_all_copies_is_an_error_everywhere) {
  check_healing_on_hosts(2, R"sh(
    lose() { job $1 --failure-timeout 1 --checkpoint-copies 0 -H node1,node2 "${@:2}" \
      healing commands_end_attempts 'troupe kill --host node2'; }
    lose 1; same "$(count 'all copies of the checkpoint of rank 1 are lost' out)" 2
    lose 0 --checkpoint-dir saved; same "$(count 'from round 2' out)" 2; says 'resuming from checkpoint 1')sh");
}

BOOST_AUTO_TEST_CASE(a_job_shrinks_only_if_no_slot_is_free) {
  check_healing_on_hosts(3, R"sh(
    export END='troupe kill --host node2'
    job 0 -n 5 -H node1:2,node2:2,node3:3 resizing may_shrink; says '^5 ranks from step 5' out
    job 0 -n 5 -H node1:2,node2:2,node3:2 resizing may_shrink; says '^4 ranks from step 5' out
    job 0 -H node1:1,node2:3,node3:2 resizing may_shrink; says '^3 ranks from step 5' out
    says 'the job goes on with 3 ranks'; same "$(count resuming err)" 0)sh");
}

BOOST_AUTO_TEST_CASE(output_is_not_lost_with_its_host) {
  check_healing_on_hosts(5, R"sh(
    for moment in printing:node3 checkpointed:node4 finished:node5; do
      job 0 --failure-timeout 1 -H node2,${moment#*:} healing results_are_printed ${moment%:*} "cluster cut ${moment#*:}"
      same "$(count 'first result' out)" 1; says 'last result' out; says 'host node. is lost'
    done)sh");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
