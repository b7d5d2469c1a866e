// Jobs on several test hosts, over a real sshd and a real Slurm.
#include "tests/support/cluster.hpp"

using namespace troupe::test;
using boost::unit_test::precondition;

namespace {

/// `clean HOST...` waits until nothing of a job is left there, and `await TEST` until the test holds.
const std::string tools = R"--(cd /run/cluster
  await() { for _ in $(seq 600); do eval "$*" && return; sleep 0.05; done; echo "never: $*"; return 1; }
  left() { ssh $1 "pgrep -c -r D,R,S,T 'troupe-node|endings|sleep|srun'"; }
  clean() { for host; do await '[ "$(left $host)" = 0 ]'; done; }
)--";

ending play(int hosts, const std::string& script, bool with_slurm = false) {
  return run(on_hosts(hosts, tools + script, with_slurm));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(over_ssh, *precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(ranks_follow_the_list_wherever_the_launcher_stands) {
  const ending result = play(3, R"(
    map() { mpiexec "$@" sh -c 'echo $TROUPE_RANK $(hostname)' | sort | cut -c 7 | tr -d '\n'; echo; }
    map --bind-to core --map-by node -H node2,node1 -np 2
    map -hosts node3:2,10.9.0.2
    map -ppn 2 -H root@node2.test,10.9.0.1
    printf 'node3:1\r\nnode1 slots=2' >list && HYDRA_HOST_FILE=list map -n 4)");
  BOOST_TEST(result.out == "21\n332\n2211\n3113\n", result);
}

BOOST_AUTO_TEST_CASE(a_rank_has_more_remote_peers_than_its_soft_limit_on_descriptors) {
  const ending result =
      play(2, "ulimit -Sn 32; mpiexec -H node1:1,node2:40 '" + built("samples/master_worker") + "'");
  BOOST_TEST((result.status == 0 && contains(result.out, "which is right")), result);
}

BOOST_AUTO_TEST_CASE(a_job_may_end_while_its_ranks_are_moving_to_ucx) {
  const ending result = play(2, "for _ in $(seq 25); do mpiexec --transport ucx -H node1,node2 '" +
                                    built("samples/ring") + "' || exit; done");
  BOOST_TEST((result.status == 0 && occurrences(result.out, "came back") == 25), result);
}

BOOST_AUTO_TEST_CASE(arguments_environment_directory_and_input_arrive_unchanged) {
  const ending result = play(2, R"--(
    odd=$' a\'b"c $(d) `e` \\ \n*;\xff'
    mkdir "$odd" && cd "$odd" && export ODD=$odd
    look=(sh -c 'printf "[%s]" "$0" "$1" "$ODD" "$(pwd)" "$(cat)"' "$odd" "")
    diff <(echo "$odd" | "${look[@]}") <(echo "$odd" | mpiexec -H node2 "${look[@]}") && echo same)--");
  BOOST_TEST(result.out == "same\n", result);
}

BOOST_AUTO_TEST_CASE(other_hosts_get_the_umask_limits_and_ignored_signals_but_not_this_hosts_devices) {
  const ending result = play(2, R"--(
    umask 027; ulimit -S -s 32768 -n 200 -c 77; trap '' HUP
    export CUDA_VISIBLE_DEVICES=1 SLURMD_NODENAME=node1 SLURM_NODEID=0 SLURM_JOB_NAME=mine
    look='echo $(umask) $(ulimit -s) $(ulimit -n) $(ulimit -c) $CUDA_VISIBLE_DEVICES $SLURMD_NODENAME $SLURM_NODEID $SLURM_JOB_NAME; kill -HUP $$'
    mpiexec -H node1 bash -c "$look" && mpiexec -H node2 bash -c "$look" && mpiexec -x CUDA_VISIBLE_DEVICES -H node2 bash -c "$look")--");
  BOOST_TEST(
      result.out == "0027 32768 200 77 1 node1 0 mine\n0027 32768 200 77 mine\n0027 32768 200 77 1 mine\n",
      result);
}

BOOST_AUTO_TEST_CASE(a_host_that_cannot_start_is_named_and_nothing_is_left) {
  const ending result = play(3, R"--(
    try() { mpiexec "$@" 2>&1; echo "status $?"; }
    try -H node1,node2,nowhere sleep 600
    try -H node2,nobody-at-all@node3 sleep 600
    try -H node1,node2 sleep 600 : -H node3 no-such-program
    try -H node2 --interface eth9 true
    printf '#!/bin/sh\nsed 1s/.*/9.9/ | ssh "$@"\n' >other-version && chmod +x other-version
    try -H node2 --ssh ./other-version true
    clean node1 node2 node3)--");
  BOOST_TEST_CONTEXT(result) {
    for (const char* part :
         {"cannot start on nowhere: ssh", "cannot start on node3: ssh", "Permission denied",
          "on node3: cannot find the program", "no network interface", "mpiexec is of version 9.9"}) {
      BOOST_TEST(occurrences(result.out, part) == 1U, part);
    }
    BOOST_TEST((occurrences(result.out, "\n") == 10 && !contains(result.out, "status 0")));
  }
}

BOOST_AUTO_TEST_CASE(ports_keep_to_their_range_and_strangers_harm_nothing) {
  const ending result = play(2, R"--(
    mpiexec -n 2 ss -Hltn 'sport != 22' | wc -l
    mpiexec --port-range 5000-5001 -H node1,node2 sh -c 'touch up$TROUPE_RANK; until [ -e go ]; do sleep 0.05; done' &
    await '[ -e up0 -a -e up1 ]'
    for port in node1/5000 node1/5001 node2/5000; do
      exec {silent}<>/dev/tcp/$port || echo closed
      head -c 100000 /dev/urandom 2>/dev/null >/dev/tcp/$port
    done
    touch go; wait $!; echo "status $?")--");
  BOOST_TEST(result.out == "0\nstatus 0\n", result);
}

BOOST_AUTO_TEST_CASE(rule_19_nothing_is_left_on_any_host_whoever_is_killed) {
  const ending result = play(2, R"--(
    for victim in 'kill -9 $!' 'ssh node2 kill -9 $(cat node)' 'ssh node2 kill -9 $(cat keeper)'; do
      rm -f node
      mpiexec -H node2 sh -c 'setsid sleep 600 & ps -o ppid= $PPID >keeper; echo $PPID >node; sleep 600' &
      await '[ -s node ]'; eval "$victim"; wait $!; echo "status $?"
      clean node1 node2
    done)--");
  BOOST_TEST(result.out == "status 137\nstatus 137\nstatus 137\n", result);
}

BOOST_AUTO_TEST_CASE(rule_21_lost_hosts_are_survived_and_one_that_is_cut_off_ends_itself) {
  const ending result = play(4, R"--(
    mpiexec --with-ft ulfm -H node1,node2:2,node3,node4 endings survivors_agree_on_the_dead 3 \
      'cluster cut node2 && cluster crash node4'
    echo "status $?"
    nsenter --net=/run/netns/node2 ss -Htn state established 'sport != 22' | wc -l
    cluster heal node2; clean node1 node2 node3)--");
  BOOST_TEST(result.out == "PASS\nPASS\nstatus 0\n0\n", result);
  BOOST_TEST((occurrences(result.err, "is lost: it has been silent") == 2 &&
              occurrences(result.err, "with its host") == 3),
             result);
}

// With a fan-out of 1 the tree is a chain, so at least two of the three that are lost have a child.
BOOST_AUTO_TEST_CASE(a_relay_tree_links_the_hosts_and_survives_the_loss_of_its_relays) {
  const ending result = play(5, R"--(
    hosts=node1,node2,node3,node4,node5
    links() { for host in ${hosts//,/ }; do
      nsenter --net=/run/netns/$host ss -Htn state established 'sport != 22 and dport != 22'; done | wc -l; }
    mpiexec --fan-out 1 -H $hosts sh -c 'until [ -e go ]; do sleep 0.05; done' &
    await '[ $(links) = 16 ]'  # both ends of four links to mpiexec, and of four in the chain
    touch go; wait $!
    mpiexec --with-ft ulfm --fan-out 1 -H $hosts:2 endings survivors_agree_on_the_dead 3 \
      'cluster cut node2 && cluster crash node3 && cluster crash node4'
    echo "status $?")--");
  BOOST_TEST(result.out == "PASS\nPASS\nPASS\nstatus 0\n", result);
}

BOOST_AUTO_TEST_CASE(rule_21_of_two_hosts_that_lose_each_other_one_is_expelled) {
  const ending result = play(3, R"--(
    mpiexec --with-ft ulfm -H node1,node2,node3 endings hosts_part_while_their_ranks_compute
    echo "status $?"; clean node1 node2 node3)--");
  BOOST_TEST(result.out == "PASS\nPASS\nstatus 0\n", result);
  BOOST_TEST(occurrences(result.err, "cannot reach each other") == 1U, result);
}

// TCP retransmits about 3.2 s and 6.5 s into the cut, so on its own it would be too late.
BOOST_AUTO_TEST_CASE(rule_21_a_cut_well_within_the_timeout_harms_nothing) {
  const ending result = play(3, R"--(
    start=(mpiexec --failure-timeout 5.5) joined=(-n 1 surroundings connect_and_talk_until_done connected)
    "${start[@]}" -H node1,node2,node3 surroundings talk_until_done talking & first=$!
    "${start[@]}" "${joined[@]}" >port & second=$!
    await '[ -s port ]'; ssh node2 "cd $PWD; PATH=$PATH ${start[*]} ${joined[*]} '$(cat port)'" & third=$!
    await '[ -e talking -a -e connected ]'; cluster cut node2; sleep 3.7; cluster heal node2; sleep 3; touch done
    wait $first && wait $second && wait $third && echo survived)--");
  BOOST_TEST(result.out == "PASS\nPASS\nPASS\nPASS\nsurvived\n", result);
}

BOOST_AUTO_TEST_CASE(rule_21_a_host_that_ends_itself_is_reported_with_that_cause) {
  const ending result = play(2, R"--(
    mpiexec --failure-timeout 1 -H node2 sh -c 'touch up; exec sleep 600' &
    await '[ -e up ]'; kill -STOP $!; cluster cut node2; sleep 2; cluster heal node2; clean node2
    await '[ -z "$(ss -Htn state established "sport != 22 and dport != 22")" ]'
    kill -CONT $!; wait -f $!; echo "status $?")--");
  BOOST_TEST((result.out == "status 137\n" &&
              contains(result.err, "did not hear from mpiexec in time, and ended itself")),
             result);
}

// The second job has more output than the connection holds.
BOOST_AUTO_TEST_CASE(rule_21_stopping_mpiexec_harms_nothing) {
  const ending result = play(2, R"--(
    for bytes in 10 30000000; do
      rm -f up* go
      mpiexec --failure-timeout 1 -H node1,node2:8 sh -c "touch up\$TROUPE_RANK; until [ -e go ]; do sleep 0.05; done; yes | head -c $bytes" >out &
      await '[ -e up0 -a -e up8 ]'; kill -STOP $!; touch go; sleep 3; kill -CONT $!; wait -f $!; echo "status $? $(wc -c <out)"
    done)--");
  BOOST_TEST(result.out == "status 0 90\nstatus 0 270000000\n", result);
}

BOOST_AUTO_TEST_CASE(rule_21_slow_file_servers_and_name_servers_are_not_failures) {
  const ending result = play(2, "slow='" + built("tests/libslow_calls.so") + R"--('
    quick=(mpiexec --failure-timeout 1 -H node1,node2)
    cp "$(which surroundings)" program; surroundings delay_an_open program >/dev/null &
    await '[ -e delaying ]'; "${quick[@]}" ./program print_the_size | grep -c 'size 2'
    echo input >input; mkdir names
    LD_PRELOAD=$slow TROUPE_NAMES=names "${quick[@]}" --journal journal surroundings spawn_and_publish node1.test <input | grep -c PASS
    tail -n 1 journal | jq .status; ls names)--");
  BOOST_TEST(result.out == "2\n3\n0\n", result);
}

BOOST_AUTO_TEST_CASE(rule_21_suspension_and_a_blocked_reader_are_not_failures) {
  const ending result = play(2, R"--(
    set -m
    mpiexec --failure-timeout 1.5 -H node1,node2 sh -c 'touch up$TROUPE_RANK; yes | head -c 9000000' \
      > >(until [ -e go ]; do sleep 0.05; done; wc -c >count) &
    job=$!
    await '[ -e up0 -a -e up1 ]'
    sleep 2; kill -TSTP $job; sleep 2; kill -CONT $job; touch go
    await '[ -s count ]'; wait -f $job; echo "status $? $(cat count)")--");
  BOOST_TEST(result.out == "status 0 18000000\n", result);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(under_slurm, *precondition(hosts_allowed{"--slurm"}))

BOOST_AUTO_TEST_CASE(salloc_gives_the_hosts_and_slots) {
  const ending result = play(
      3,
      R"(salloc -Q -w node2,node3 -N 2 -n 4 mpiexec --ssh false sh -c 'echo $TROUPE_RANK $(hostname)' | sort)",
      true);
  BOOST_TEST(result.out == "0 node2\n1 node2\n2 node3\n3 node3\n", result);
}

BOOST_AUTO_TEST_CASE(cpus_per_task_bound_a_rank_and_srun_without_pmi_is_refused) {
  const ending result = play(2, R"--(
    cpus() { salloc -Q -N 2 -n 2 -c $1 mpiexec sh -c 'echo $(nproc) $CUDA_VISIBLE_DEVICES' | sort | xargs; }
    CUDA_VISIBLE_DEVICES=7 cpus 1
    [ "$(cpus 2)" = "$(nproc | awk '{ print ($1 > 1 ? "2 2" : "1 1") }')" ] && echo shared
    srun -N 2 surroundings print_the_size 2>&1 | grep -c 'give srun --mpi'
    srun -n 1 surroundings print_the_size)--",
                             true);
  BOOST_TEST(result.out == "1 1 7\nshared\n2\nsize 1\nPASS\n", result);
}

BOOST_AUTO_TEST_CASE(a_batch_job_survives_a_rank_and_a_node_and_leaves_the_queue) {
  const ending result = play(3, R"--(
    batch() {
      rm -f out; sbatch -Q --no-kill -N 3 -n 6 -o out --wrap "mpiexec --with-ft ulfm endings survivors_agree_on_the_dead $1; echo status \$?" >/dev/null
      await 'grep -qs ^status out'; echo $(grep -c PASS out) $(grep ^status out); cat out >&2
    }
    batch "1 'ssh node2 kill -9 \\\$\\(pgrep -n endings\\)'"
    await '[ -z "$(squeue -h)" ]'; clean node1 node2 node3
    batch "2 'cluster crash node3'"
    await '[ -z "$(squeue -h -t running)" ]'; clean node1 node2)--",
                             true);
  BOOST_TEST(result.out == "5 status 0\n4 status 0\n", result);
}

BOOST_AUTO_TEST_SUITE_END()
