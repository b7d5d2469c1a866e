// Jobs in containers, under other launchers and on unusual kernels: each gives its right result, or fails.
#include "tests/support/cluster.hpp"

using namespace troupe::test;
using boost::unit_test::precondition;

namespace {

/// `try COMMAND...` prints the first word of each line of output, once, and whether the command succeeded.
ending run_script(const std::string& script) {
  return run(on_hosts(1, R"--(cd /run/cluster
    size=(surroundings print_the_size) share=(surroundings share_long_messages_and_windows)
    try() { "$@" >out 2>err; status=$?; echo $(grep -v PASS out | sort -u) $(grep -c PASS out) $status; cat err >&2; }
    )--" + script));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(surroundings, *precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(a_rank_of_another_launcher_is_refused_and_a_lone_task_is_not) {
  const ending result = run_script(R"--(
    for variable in SLURM_STEP_NUM_TASKS OMPI_COMM_WORLD_SIZE PMI_SIZE; do
      try env $variable=2 "${size[@]}"; try env $variable=1 "${size[@]}"
    done
    try env PMI_SIZE=2 sh -c 'env -i $0 $1; exit $?' $(which surroundings) print_the_size
    try env SLURM_JOB_ID=1 SLURM_NTASKS=4 "${size[@]}"
    try env PMI_SIZE=2 TROUPE_SUPERVISOR=none "${size[@]}")--");
  BOOST_TEST(result.out == "0 1\nsize 1 1 0\n0 1\nsize 1 1 0\n0 1\nsize 1 1 0\n0 1\nsize 1 1 0\nsize 1 1 0\n",
             result);
  BOOST_TEST(occurrences(result.err, "Run it with Troupe's mpiexec") == 4U, result);
}

BOOST_AUTO_TEST_CASE(a_wrapper_that_clears_the_environment_is_refused) {
  const ending result = run_script(R"--(
    size[0]=$(which surroundings)
    try mpiexec -n 2 env -i "${size[@]}"
    try mpiexec -n 2 unshare --pid --fork --mount-proc env -i "${size[@]}"
    try mpiexec -n 2 sh -c 'exec env -i $0 $1 2>/dev/null' "${size[@]}")--");
  BOOST_TEST(result.out == "0 1\n0 1\n0 1\n", result);
  BOOST_TEST(occurrences(result.err, "has cleared the environment") == 4U, result);
}

BOOST_AUTO_TEST_CASE(a_program_that_a_rank_starts_is_a_world_of_one_with_any_environment) {
  const ending result = run_script(R"--(
    size="$(which surroundings) print_the_size"
    try mpiexec -n 2 surroundings run_a_command "$size"
    try mpiexec -n 2 surroundings run_a_command "env -i $size"
    try mpiexec -n 2 sh -c 'surroundings run_a_command "TROUPE_SUPERVISOR=\"$TROUPE_SUPERVISOR\" $0"' "$size")--");
  BOOST_TEST(result.out == "size 1 4 0\nsize 1 4 0\nsize 1 4 0\n", result);
}

BOOST_AUTO_TEST_CASE(ranks_in_namespaces_of_their_own_share_messages_and_windows) {
  const ending result = run_script(R"--(
    for own in '-pf --mount-proc' -pf -Uc -Ur -Urpfi; do
      try mpiexec -n 3 unshare $own "${share[@]}"
      try mpiexec -n 1 unshare $own "${share[@]}" : -n 2 "${share[@]}"
    done | uniq -c)--");
  BOOST_TEST(result.out == "     10 3 0\n", result);
}

BOOST_AUTO_TEST_CASE(a_limit_on_file_size_stops_no_job_that_has_room_for_its_rings) {
  const ending result = run_script(R"--(
    try prlimit -f1000000000 mpiexec -n 8 "${share[@]}"
    try prlimit -f1048576 mpiexec -n 4 "${share[@]}"
    try prlimit -f4096: mpiexec -n 4 "${share[@]}"
    try prlimit -f8000000 limits use_some_of_everything
    try prlimit -f8000000 mpiexec --with-ft ulfm -n 4 endings survivors_agree_on_the_dead 1 'kill -9 $(pgrep -n endings)'
    prlimit -f1048576 mpiexec -n 70 "${size[@]}" 2>&1 | grep -c -m 1 'ulimit -f'
    prlimit -f4096 mpiexec -n 1 true 2>&1 | grep -c 'ulimit -f'
    prlimit -f2000000 mpiexec -n 1 head -c 3000000 /dev/zero 2>&1 >out | grep -c 'ulimit -f')--");
  BOOST_TEST(result.out == "8 0\n4 0\n4 0\n2 0\n3 0\n1\n1\n1\n", result);
}

BOOST_AUTO_TEST_CASE(a_failed_rank_fails_the_job_where_waitid_takes_no_pidfd) {
  const ending result = run_script(R"--(
    old=(surroundings without_waiting_by_pidfd mpiexec -n 2)
    try "${old[@]}" sh -c 'exit 3'; try "${old[@]}" endings one_complains_after_finalize; try "${old[@]}" "${size[@]}")--");
  BOOST_TEST(result.out == "0 3\n0 5\nsize 2 2 0\n", result);
}

BOOST_AUTO_TEST_CASE(a_kernel_that_is_too_old_is_refused_by_name) {
  const ending result = run_script("surroundings without_pidfds mpiexec -n 2 true");
  BOOST_TEST((result.status == 1 && contains(result.err, "Troupe needs Linux 5.3 or later")), result);
}

BOOST_AUTO_TEST_SUITE_END()
