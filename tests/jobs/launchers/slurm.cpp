// mpiexec inside the allocations of a real Slurm.
#include <boost/test/data/test_case.hpp>

#include "tests/jobs/launchers/script.hpp"

using namespace troupe::test;
using boost::unit_test::precondition;

namespace {

/// The first signals every process of a step. The second, like proctrack/cgroup, reaches no rank.
const std::vector<std::string> process_tracking{"linuxproc", "pgid"};

}  // namespace

BOOST_AUTO_TEST_SUITE(slurm, *precondition(hosts_allowed{"--slurm"}))

BOOST_DATA_TEST_CASE(each_signal_reaches_each_rank_once_and_sigterm_leaves_time, process_tracking, tracking) {
  check_launches(R"sh(
    cat >rank <<'END'
      for signal in USR1 USR2 ALRM TERM; do trap "echo got $signal" $signal; done
      echo ready; until [ -e go ]; do sleep 0.05 & wait; done; echo finished
END
    touch out err
    job=$(sbatch --parsable -N 2 -o out -e err --wrap 'exec mpiexec bash rank')
    await '[ $(count ready) = 2 ] && [ $(pgrep -c -f "^[^ ]*troupe-node --report-signals") = 1 ]'
    scancel --signal ALRM $job; scancel --batch --signal USR1 $job; scancel --full --signal USR2 $job
    await '[ $(count got) -ge 6 ]'
    scancel $job; await '[ $(count "got TERM") = 2 ]'
    [ $PROCTRACK = pgid ] || sleep 2.2 # Any other SIGTERM has the ranks killed by then.
    touch go; await '[ $(count finished) = 2 ]'
    same "$(grep got out | sort | uniq -c | xargs)" '2 got ALRM 2 got TERM 2 got USR1 2 got USR2'
    nothing_is_left)sh",
                 true, {"PROCTRACK=" + tracking});
}

BOOST_AUTO_TEST_CASE(each_host_has_all_of_the_jobs_gpus_and_cpus_there) {
  check_launches(R"sh(
    each() {
      gives 0 salloc -Q "$@" mpiexec sh -c 'echo $TROUPE_RANK:$CUDA_VISIBLE_DEVICES:$SLURM_NTASKS'
      sort out | xargs
    }
    same "$(each -w node2,node3 -N 2 -n 2 --gpus 3)" '0:0,1:2 1:0:2'
    same "$(each -N 2 -n 4 --gpus 4 --ntasks-per-gpu 1 | cut -d ' ' -f 3-)" '2:0,1:4 3:0,1:4'
    same "$(each -w node2,node3 -N 2 -n 4 --gpus-per-task 1)" '0:0,1:4 1:0,1:4 2:0,1:4 3:0,1:4'
    same "$(SLURM_EXACT=1 SLURM_LABELIO=1 each -N 2 -n 3)" '0::3 1::3 2::3')sh",
                 true);
}

BOOST_AUTO_TEST_CASE(all_of_the_job_is_used_from_a_step_and_when_it_is_heterogeneous) {
  check_launches(R"sh(
    hosts="mpiexec printenv SLURMD_NODENAME"
    gives 0 salloc -Q -N 3 -n 3 -c 2 srun -N 1 -n 1 $hosts; same "$(sort out | xargs)" 'node1 node2 node3'
    printf '%s\n' '#!/bin/sh' '#SBATCH -w node1 -o out -e err' '#SBATCH hetjob' '#SBATCH -N 2 -n 3' "$hosts >used" >job
    sbatch -Q job; await '[ -e used ] && [ $(wc -l <used) = 4 ]'
    same "$(sort used | xargs)" 'node1 node2 node2 node3')sh",
                 true);
}

BOOST_DATA_TEST_CASE(a_healed_job_that_is_preempted_and_requeued_gives_its_answer, process_tracking,
                     tracking) {
  check_launches(R"sh(
    export GATES=$PWD ON_SIGTERM=finalize; touch out err
    job=$(sbatch --parsable --requeue --open-mode append -N 3 -n 6 -o out -e err --wrap \
      'exec mpiexec --heal --checkpoint-every 1000 --checkpoint-dir saved saved_surroundings is_terminated')
    await '[ $(count "at first") != 0 ]'; troupe checkpoint >/dev/null || fail 'no checkpoint'
    touch first; await '[ $(count "at second") != 0 ]'
    srun -Q -p urgent -N 3 -n 6 true; says 'DUE TO PREEMPTION'
    same $(count PASS) 0; touch second
    sleep 1 # Slurm does not launch a job in the second in which it has killed it.
    await 'scontrol update job $job StartTime=now 2>/dev/null'
    await '[ $(count PASS) = 6 ]'
    says 'resuming from checkpoint'; same "$(xargs <steps)" 'first second')sh",
                 true, {"PROCTRACK=" + tracking});
}

BOOST_AUTO_TEST_SUITE_END()
