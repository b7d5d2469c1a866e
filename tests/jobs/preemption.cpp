// A batch system ends a job by sending SIGTERM to all of its processes. The same command must then resume it.
#include <boost/test/data/test_case.hpp>

#include "tests/support/healed_job.hpp"

using namespace troupe::test;

namespace {

const std::vector<std::string> answers_to_sigterm{"default", "exit", "finalize"};

}  // namespace

BOOST_AUTO_TEST_SUITE(preemption)

BOOST_DATA_TEST_CASE(sigterm_to_all_processes_loses_no_step_and_repeats_none, answers_to_sigterm, answer) {
  check_healed_job("export ON_SIGTERM=" + answer + R"sh(
    again() { start --checkpoint-dir saved -n 2 saved_surroundings is_terminated; }
    at_once() { kill -TERM $job $node $(pgrep -P $node); }
    mpiexec_last() { kill -TERM $node $(pgrep -P $node) 2>/dev/null || true; await 'says lost >/dev/null'; kill -TERM $job 2>/dev/null || true; }
    for order in at_once mpiexec_last; do
      for before in : checkpoint; do
        rm -f first second steps
        again; reach first; $before; pass first; reach second
        node=$(pgrep -P $job); $order 2>/dev/null || true; fails wait $job
        pass second; again; ends_with 0; same "$(xargs <steps)" 'first second'; same "$(ls -A saved)" ''
      done
    done)sh");
}

BOOST_AUTO_TEST_CASE(a_job_that_slurm_has_cancelled_resumes,
                     *boost::unit_test::precondition(hosts_allowed{"--slurm"})) {
  check_script(on_hosts(2, "cd /run/cluster\n" + healed_job_functions + R"sh(
    export ON_SIGTERM=finalize
    submit() {
      : >out
      sbatch --wait --no-kill -N 2 -o out -e err --wrap \
        'exec mpiexec --heal --checkpoint-every 1000 --checkpoint-dir saved saved_surroundings is_terminated' >/dev/null &
      job=$!
    }
    submit; reach first; troupe checkpoint >/dev/null; pass first; reach second
    scancel --me; wait $job || true; job=
    pass second; submit; ends_with 0; says 'resuming from checkpoint'; same "$(xargs <steps)" 'first second')sh",
                        true));
}

BOOST_AUTO_TEST_SUITE_END()
