// The troupe command, the journal and --chaos, on real jobs. Commands that look for the user's jobs by
// themselves run on test hosts, where there are no others.
#include <fmt/core.h>

#include <list>

#include "tests/support/inspection_script.hpp"

using namespace troupe::test;
using boost::unit_test::precondition;

BOOST_AUTO_TEST_SUITE(inspecting)

using namespace inspection_script;

namespace {

struct standstill {
  const char *scenario, *verdict, *culprits, *sentence;
};

void expect_diagnoses(std::initializer_list<standstill> programs) {
  std::list<job> runs;
  for (const standstill& each : programs) {
    runs.emplace_back(here(fmt::format(R"(start -n 4 standstills {}
      sentence="{}"
      await 'troupe why $job --json >why && grep -qF "$sentence" why && jq .verdict why | grep -q "{}"'
      jq -c '[.verdict, [.culprits[].rank]]' why; cat why)",
                                       each.scenario, each.sentence, each.verdict)));
  }
  for (auto next = runs.begin(); const standstill& each : programs) {
    const ending result = (next++)->finish();
    BOOST_TEST(result.out.starts_with(fmt::format("[\"{}\",[{}]]\n", each.verdict, each.culprits)),
               each.scenario << ": " << result);
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(why_names_the_culprits) {
  expect_diagnoses({
      {"ring_of_receives", "deadlock", "0,1,2,3", "rank 0 -> rank 1 -> rank 2 -> rank 3 -> rank 0"},
      {"large_sends_cross", "deadlock", "1,2", "rank 1 -> rank 2 -> rank 1"},
      {"one_skips_a_barrier", "deadlock", "0,2", "rank 2 has not entered MPI_Barrier"},
      {"one_enters_another_collective", "deadlock", "3",
       "rank 3 called MPI_Bcast and ranks 0-2 called MPI_Gather"},
      {"wrong_tag", "stuck", "0,1", "from rank 0 with tag 41 on MPI_COMM_WORLD, but asks for another tag"},
      {"wrong_communicator", "deadlock", "0,1", "on twin, but asks for another communicator"},
      {"sender_has_finalized", "stuck", "3", "rank 3 has finalized"},
  });
  expect_diagnoses({
      {"all_probe_for_anybody", "deadlock", "0,1,2,3", "in MPI_Probe for a message from any rank"},
      {"waitall_needs_one_that_waits", "deadlock", "0,1", "rank 0 -> rank 1 -> rank 0"},
      {"threads_wait_and_are_joined", "deadlock", "0,1", "rank 0 -> rank 1 -> rank 0"},
      {"one_skips_a_fence", "deadlock", "0,1", "in MPI_Win_fence for rank 1"},
      {"one_skips_an_agreement", "deadlock", "0,1", "rank 1 has not entered MPIX_Comm_agree, agreement 1"},
      {"two_poll_for_each_other", "deadlock", "0,1", "in a deadlock, unless a rank that polls gives up"},
  });
}

BOOST_AUTO_TEST_CASE(why_accuses_nobody_in_a_job_that_is_busy_or_slow) {
  expect_diagnoses({
      {"busy", "running", "", "The job is running"},
      {"two_compute_between_tests", "running", "", "The job is running"},
      {"one_is_late_for_a_barrier", "waiting", "", "rank 2 has not entered MPI_Barrier"},
      {"waitany_has_a_way_out", "waiting", "", ", or a message from rank 2"},
      {"another_thread_may_still_send", "waiting", "", "ranks 0-1 have other threads"},
      {"a_blocked_rank_relays_a_collective", "waiting", "", "rank 3 has not entered"},
  });
}

BOOST_AUTO_TEST_CASE(a_stopped_rank_is_named_and_its_stack_is_merged_with_the_others) {
  expect_all(run(here(R"(start -n 4 standstills busy
    kill -STOP $(field=.pid ranks $job | jq '.[2]')
    await 'troupe why $job --json | jq -c "[.verdict, .culprits]" | grep stuck'
    troupe why $job --stacks; field=.state ranks $job; troupe kill $job --rank 2)")),
             {R"(["stuck",[{"world":1,"rank":2}]])", "rank 2 is stopped", "  [ranks 0-3]\n", "busy_body (",
              R"(["waiting","waiting","stopped","waiting"])", "Killed rank 2 on "});
}

// The absent rank posts no wait report, and is inside MPI nearly all the time.
BOOST_AUTO_TEST_CASE(why_names_the_rank_that_is_absent_from_a_shrink) {
  expect_all(run(here(R"(start -n 4 standstills one_is_busy_instead_of_shrinking
    absent() { troupe why $job --json | jq -c '[.verdict, [.findings[] | select(.kind == "not_entered").ranks[].rank], [.culprits[].rank]]'; }
    await 'troupe why $job | grep "rank 1 is busy in MPI calls"'; troupe why $job
    for look in 1 2 3; do absent; done
    kill -STOP $(field=.pid ranks $job | jq '.[1]'); await 'absent | grep stuck'; troupe kill $job --rank 1)")),
             {"rank 1 has not entered MPIX_Comm_shrink, agreement 1 on MPI_COMM_WORLD",
              "[\"waiting\",[1],[]]\n[\"waiting\",[1],[]]\n[\"waiting\",[1],[]]\n[\"stuck\",[1],[1]]"});
}

BOOST_AUTO_TEST_CASE(a_spawned_process_has_one_name_in_all_messages) {
  expect_all(run(here(R"(mpiexec --report-bindings --journal j -n 2 standstills a_child_dies
    troupe events --journal j; troupe tree --journal j; field=.name ranks --journal j)")),
             {"mpiexec: rank 1 of world 2 on ",
              "remote rank 1 of the communicator has failed: it is rank 1 of world 2",
              "s  rank 1 of world 2 on ", "─ rank 1 of world 2  failed", "─ spawn coordinator  finished",
              R"(["rank 0","rank 1","rank 0 of world 2","rank 1 of world 2"])"});
  expect_all(run(here("mpiexec -n 3 standstills errors_on_a_reversed_communicator")),
             {"aborted: MPI_Recv: rank 0 of the communicator has failed: it is rank 2"});
  expect_all(run(here("mpiexec -n 3 standstills errors_on_a_reversed_communicator truncation")),
             {"aborted: MPI_Recv: rank 2 sent 8 bytes, but the buffer holds 4"});
}

BOOST_AUTO_TEST_CASE(the_time_limit_brings_the_same_report) {
  expect_all(run(here(R"(
    for limit in 1 2 4 8 16; do
      mpiexec --timeout $limit --journal j -n 2 standstills ring_of_receives 2>err; echo "status $?"
      grep deadlock err && break
    done; troupe events --journal j)")),
             {"status 124", "mpiexec: The job is in a deadlock", "rank 0 -> rank 1 -> rank 0"});
}

BOOST_AUTO_TEST_CASE(a_crash_comes_with_its_call_stack) {
  expect_all(
      run(here(R"(
    mpiexec --with-ft no --journal j -n 2 standstills one_crashes; echo "status $?"
    mpiexec --with-ft no -n 2 standstills one_overflows_its_stack
    field='[.state, .stack[0][:16]]' ranks --journal j)")),
      {"was killed by signal 11", "the call stack of rank 1 was:\nmpiexec:   #0 one_crashes_body (",
       " main (", "status 139", "#9 descend", R"([["terminated",null],["failed","one_crashes_body"]])"});
}

BOOST_AUTO_TEST_CASE(kill_follows_a_rank_through_its_replacements) {
  expect_all(run(here(R"(: >out; mpiexec --journal j -n 3 standstills heals >>out 2>err & job=$!
    await 'grep -q whole out'
    troupe events $job --follow --json >followed & follower=$!
    await 'test -s followed'
    for round in 2 3; do
      troupe kill $job --rank 1
      await '[ $(troupe events $job | grep -c "has replaced rank 1") = $((round - 1)) ]'
      await '[ $(grep -c whole out) = $round ]'
    done
    field='[.world, .rank, .state == "failed", .restarts // .replaces]' ranks $job
    troupe tree $job; troupe tree $job --dot | grep -c -- '->'
    # The text folds those that fall in the same tenth of a second.
    troupe tree $job --json | jq -j '.. | objects | select(.name == "communicator of 3") | .state + ";"'
    troupe kill $job --rank 3; troupe kill $job --world 2 --rank 0; troupe kill $job --host nowhere
    kill $job; wait $follower; wait $job
    tail -n +2 j | cmp - followed && jq -j '.event + " "' followed)")),
             {"Killed rank 1 on ", "Killed rank 0 of world 2 on ",
              "[[1,0,false,null],[1,1,true,2],[1,2,false,null],[2,0,true,1],[3,0,false,1]]",
              "was killed by troupe kill, 2 restarts, replaced by rank 0 of world 3", "  revoked  by rank",
              "  shrunk  to 2 ranks", "revoked;shrunk;revoked;shrunk;", "troupe: the job has no rank 3",
              "rank 0 of world 2 has ended already", "no host named nowhere",
              "kill_ordered failed revoked shrunk world_started initialized replaced ", " job_ended "});
}

BOOST_AUTO_TEST_CASE(users_actors_are_in_the_tree_with_their_restarts) {
  expect_all(run(here(R"(mpiexec --journal j -n 1 supervision a_restarted_child_stays_on_show & job=$!
    await 'troupe tree $job 2>&1 | grep "running.* 1 restart"'; await 'grep -q restarted j'
    troupe tree $job --json | jq -c '.. | objects | select(.kind == "supervisor") | [.name, .children[0].restarts]'
    kill $job; wait; troupe tree --journal j)")),
             {"lead  running  ", "runtime_error", R"(["services",1])", "lead  restarted  "});
}

BOOST_AUTO_TEST_CASE(chaos_repeats_with_its_seed_and_spares_the_last_rank) {
  const ending result = run(here(R"(
    victims() {
      : >err; mpiexec --with-ft ulfm --chaos 0.02 --seed $1 -n 8 sleep 600 2>>err & job=$!
      await '[ $(grep -c "signal 9" err) = 7 ]'; troupe why $job >/dev/null
      kill $job; wait $job; sed -n 's/.*kills rank //p' err | tr -d '\n'; echo
    }
    victims 5; victims 5; victims 6)"));
  BOOST_TEST_REQUIRE(result.out.size() == 24U, result);
  BOOST_TEST(result.out.substr(0, 8) == result.out.substr(8, 8));
  BOOST_TEST(result.out.substr(0, 8) != result.out.substr(16, 8));
}

BOOST_AUTO_TEST_CASE(a_journal_outlives_a_killed_supervisor_and_bad_ones_are_refused) {
  expect_all(run(here(R"(start --journal j -n 4 standstills ring_of_receives
    await '[ $(grep -c initialized j) = 4 ]'; kill -KILL $job; wait $job 2>/dev/null
    troupe tree $job; field=.state ranks --journal j
    head -c -9 j >cut; troupe events --journal cut | grep -c 'started MPI'
    sed 's/$/\r\n/' j >crlf; troupe events --journal crlf | grep -c 'started MPI'
    sed 's/"initialized"/"novelty"/' j >later; troupe events --journal later --json | grep -c novelty
    sed '1s/"version":1/"version":2/' j >newer; troupe tree --journal newer; echo "status $?"
    sed '3s/.*/nonsense/' j >damaged; troupe report --journal damaged
    sed 's/"rank":3/"rank":99/' j >odd; troupe tree --journal odd
    { head -2 j; for world in 1 2 3; do sed -n 3p j | jq -c ".world = $world | .placement[0].ranks = 1000000"; done; } >vast
    troupe events --journal vast >/dev/null
    troupe events --journal out; troupe events --journal absent; troupe report --journal j -o j
    mpiexec --journal out true; grep -c ready out; mpiexec --journal /dev/full -n 1 true; echo "full $?")")),
             {"it may have ended", R"(["unknown","unknown","unknown","unknown"])",
              "is cut off, and left out\n3\n4\n4\n", "version 2, which is newer", "status 1",
              "line 3 of damaged is damaged", "its rank is unknown",
              "line 5 of vast is damaged: it starts too many ranks", "out is not a journal",
              "cannot read absent", "would replace its own journal", "out exists, and is not a journal\n4\n",
              "No space left on device\nfull 0"});
}

BOOST_AUTO_TEST_CASE(the_command_line_explains_itself) {
  expect_all(
      run(here(R"(troupe --help; troupe why --help; troupe nonsense; troupe tree --stacks; troupe tree x
    troupe kill 1; troupe kill 1 --rank x; mpiexec --chaos 0 true; mpiexec --seed -1 true
    TROUPE_SPIN_TIME=7 troupe info --json | jq -c '[.version != null, .transports[1].name,
                                                    (.settings[] | select(.name == "spin_time") | .value)]'
    source <(troupe completion bash)
    COMP_WORDS=(troupe t) COMP_CWORD=1; _troupe; echo "${COMPREPLY[*]}"
    COMP_WORDS=(troupe why --s) COMP_CWORD=2; _troupe; echo "<${COMPREPLY[*]}>")")),
      {"say who waits for whom", "add the ranks' call stacks", "unknown command nonsense",
       "option '--stacks'", "'x' is not a job's number", "either --rank N or --host NAME",
       "--rank: 'x' is not", "--chaos: '0' is not", "--seed: '-1' is not", R"([true,"tcp","7"])",
       "tree top\n", "<--stacks>"});
}

BOOST_AUTO_TEST_SUITE(on_test_hosts, *precondition(hosts_allowed{}))

BOOST_AUTO_TEST_CASE(jobs_are_found_and_only_their_user_is_let_in) {
  expect_all(
      run(on_hosts(1, preamble + R"--(troupe ps; troupe ps --json; troupe why
    start -n 4 standstills ring_of_receives; first=$job
    troupe tree | grep -c "^job $job  running"
    python3 -c "if 1:
      import os, socket, sys
      for user in (0, 65534):
        os.setuid(user); client = socket.socket(socket.AF_UNIX); client.connect('\0' + sys.argv[1])
        print('user', user, 'is greeted' if client.recv(9) else 'is turned away')" $(grep -om 1 'troupe-job.*' /proc/net/unix)
    start -n 4 standstills busy; troupe tree; troupe ps --json | jq -c 'map([.ranks, .command])'
    kill -STOP $first; troupe ps; kill -KILL $first $job; wait 2>/dev/null; await '! grep -q troupe /proc/net/unix')--")),
      {"You have no job running on node1.\n[]\ntroupe: you have no job running on node1\n1\n",
       "user 0 is greeted", "user 65534 is turned away", "you have several jobs",
       R"([[4,"standstills ring_of_receives"],[4,"standstills busy"]])", " not answering ", " running "});
}

BOOST_AUTO_TEST_CASE(hosts_are_seen_frozen_and_killed) {
  expect_all(run(on_hosts(3, preamble + R"--(
    start --failure-timeout 600 -H node1:2,node2,node3 standstills ring_of_receives
    await 'troupe why | grep "rank 0 -> rank 1 -> rank 2 -> rank 3 -> rank 0"'
    troupe why --stacks | grep ' main '; field='[.host, .pid > 0]' ranks
    supervisor=$(troupe tree --json | jq '.children[] | select(.host == "node3") | .pid')
    ssh node3 kill -STOP $supervisor; troupe tree; troupe why; ssh node3 kill -CONT $supervisor
    await '! troupe tree | grep -q "not answering"'; kill $job; wait $job
    start --with-ft ulfm --failure-timeout 600 -H node1:3,node2 standstills one_is_late_for_a_barrier
    troupe kill --host node2; troupe tree; troupe events)--")),
             {"  [ranks 0-3]\n", R"([["node1",true],["node1",true],["node2",true],["node3",true]])",
              "host node3  not answering", "rank 3  unknown", "rank 2  waiting  in MPI_Recv",
              "Host node3 is not answering, so nothing is known of rank 3", "Killed host node2.",
              "host node2  lost  it was killed by troupe kill", "rank 3  failed  was lost with its host"});
}

BOOST_AUTO_TEST_CASE(top_is_browsed_sorted_filtered_and_resized) {
  expect_all(
      run(on_hosts(2, preamble + R"--(start -H node1:2,node2:2 standstills two_compute_between_tests $'\e[31m'
    term() { tmux -u -S socket -f /dev/null "$@"; }
    shows() { await "term capture-pane -p | grep -Eq -- '$1'"; }
    hides() { await "! term capture-pane -p | grep -Eq -- '$1'"; }
    term new-session -d -x 130 -y 30 'troupe top; NO_COLOR=1 troupe tree; troupe tree; sleep 600'
    shows 'rank 3 +finalizing +MPI_Finalize .* 0 +[0-9.]+M +100 '; shows 'OUT B/s'; shows 'x1b\[31m'; shows 'entered MPI_Finalize'
    term send-keys Down Down Down Down Left; shows 'host node1 \[\+\]'; hides '─ rank 0'
    term send-keys Right; shows '─ rank 0'
    term send-keys s; shows 'sort \(CPU%\)'; await 'term capture-pane -p | grep -A 1 "─ host node1" | grep -q "─ rank"'
    term send-keys / final Enter; hides '─ rank 0'; shows '─ rank 2'
    term send-keys w; shows 'The job is running'
    term resize-window -x 60 -y 10; hides 'OUT B/s'; shows 'CPU'
    term resize-window -x 130 -y 30; term send-keys q
    await '[ $(term capture-pane -p | grep -c "─ host node2") = 2 ]'
    echo "coloured: $(term capture-pane -ep | grep spawner | grep -c $'\e.32m')"; term kill-server
    troupe top; troupe top --json | jq -c 'map([.rank, .posted_receives + 0, .resident_bytes > 0]) | .[0]')--")),
      {"coloured: 1\n", "top needs a terminal", "[0,1,true]"});
}

BOOST_AUTO_TEST_CASE(a_browser_shows_the_report_and_odd_arguments_stay_text) {
  const ending result = run(on_hosts(2, preamble + R"--(: >out
    mpiexec --journal j -H node1:2,node2 standstills heals $'<img src=x onerror="f()">\e[2J\xc2\x9b\xff' >>out 2>err &
    await 'grep -q whole out'; troupe kill --rank 2; await 'troupe events | grep -q "has replaced"'
    troupe ps; troupe tree; troupe tree --dot; troupe events; troupe report | grep -c 'class="death"'
    troupe report --json | jq -c '[.tree.kind, .events[0].event]'; kill %%; wait
    troupe report --journal j --output report.html
    chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile --dump-dom "file://$PWD/report.html" 2>log)--"));
  expect_all(result, {"<svg id=\"timeline\"", "<title>rank 2 on node2 was killed by troupe kill at ",
                      "revoked a communicator of 3 ranks at ", "shrunk from 3 ranks to 2 at ",
                      "has replaced rank 2 at ", "&lt;img src=x onerror=\"f()\"&gt;\\x1b[2J",
                      "\n2\n[\"job_supervisor\",\"host_added\"]"});
  BOOST_TEST(!contains(result.out.substr(result.out.find("<html") + 1), "<img"));
  BOOST_TEST((!contains(result.out, "\033") && !contains(result.out, "\xc2\x9b")));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()
