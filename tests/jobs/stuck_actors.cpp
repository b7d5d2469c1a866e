// What `troupe why`, the time limit, the tree and the journal say of actors that are stuck or fail.
#include "tests/support/inspection_script.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(stuck_actors)

using namespace inspection_script;

namespace {

/// `begin RANKS SCENARIO...` starts the job. `says TEXT` waits until `why` does, and prints its report in
/// both forms.
ending look_at(const std::string& script) {
  return run(here(R"--(
    begin() { mpiexec --journal j -n $1 stuck_actors "${@:2}" >out 2>err & job=$!; }
    says() {
      text=$1; await 'troupe why $job --json >why 2>&1 && grep -qF -- "$text" why'
      jq -c '[.verdict, [.culprits[] | .world, .rank], [.findings[].kind]]' why; jq -r '.findings[].text' why
    }
  )--" + script));
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_name_that_nobody_will_register_is_named) {
  expect_all(
      look_at("begin 3 a_name_is_misspelt never; says 'The job is stuck'"),
      {R"(["stuck",[1,1],["unknown_name","idle_actors"]])", "Messages from rank 1 have waited ",
       "for an actor named 'countr'. No actor has that name; the names in use are 'counter' and 'archive'.",
       "Nothing can wake ranks 0-2"});
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_name_that_can_still_end_blames_nobody) {
  expect_all(look_at(R"(begin 2 a_name_is_misspelt; says "'archive'"; touch go; says 'The job is running'
    touch end; wait $job; echo "status $?")"),
             {R"(["waiting",[],["unknown_name"]])", R"(["running",[],[]])", "status 0"});
  expect_all(look_at("begin 1 a_timer_will_end_the_wait_for_a_name; says nobody; says nobody"),
             {"No actor has that name, or any other.\n[\"waiting\",[],[\"unknown_name\"]]"});
}

BOOST_AUTO_TEST_CASE(a_task_that_hangs_is_named_with_its_input_and_its_worker) {
  expect_all(
      look_at("begin 2 a_task_is_odd locks; says 'The job is stuck'; troupe tree $job"),
      {R"(["stuck",[2,0],["long_task","idle_actors"]])",
       R"(rank 0 of world 2 has been in the task solve({70, 71}, "locks") for )", ", as worker 0 of solvers.",
       "worker 0  running  in rank 0 of world 2 on ", "─ rank 0 of world 2  running"});
}

BOOST_AUTO_TEST_CASE(a_slow_task_is_named_only_while_it_runs) {
  expect_all(
      look_at("begin 1 a_task_is_odd 'is late'; says 'solve({70'; touch go; says 'The job is running'"),
      {R"(["waiting",[],["long_task"]])", R"(["running",[],[]])"});
}

BOOST_AUTO_TEST_CASE(the_time_limit_names_the_task) {
  expect_all(look_at(R"(for limit in 2 4 8 16; do
      mpiexec --timeout $limit -n 1 stuck_actors a_task_is_odd locks 2>&1 | grep 'in the task' && break
    done)"),
             {R"(mpiexec:   rank 0 of world 2 has been in the task solve({70, 71}, "locks"))"});
}

BOOST_AUTO_TEST_CASE(a_task_that_keeps_killing_workers_is_named_with_its_input) {
  expect_all(
      look_at("begin 1 a_task_is_odd dies; says 'runs it again'; troupe events $job | grep restarted"),
      {R"(["waiting",[],["failing_task"]])", "In rank 0, the pool 'solvers' has lost ",
       R"( workers with the task solve({70, 71}, "dies"), and runs it again; the last time, rank 0 of world )",
       R"( was lost, with the task solve({70, 71}, "dies"))"});
}

BOOST_AUTO_TEST_CASE(a_task_that_is_given_up_is_told_of_and_its_input_is_cut_short) {
  const ending result = look_at(R"(begin 1 a_task_with_a_long_input_is_given_up; wait $job; cat err
    jq -r 'select(.event == "gave_up") | "journal: " + .name' j)");
  expect_all(
      result,
      {"troupe: the task crash([1.5, 1.5, ", R"(1.5, ...], "a\x1b[2Jxxx)", "xxx...xxx",
       R"(xxz", an actor, [1, [2, 3]]) is given up, as 3 workers were lost with it; the last time, rank 0 of world 4 on )",
       "mpiexec: rank 0 of world 4 on ", "journal: crash([1.5, "});
  BOOST_TEST(result.out.size() < 2000U);
}

BOOST_AUTO_TEST_CASE(a_client_of_a_supervisor_that_gave_up_is_told_why_it_waits) {
  expect_all(look_at(R"(begin 2 a_supervisor_gives_up a_client_that_waits; says 'The job is stuck'
    troupe tree $job; kill $job; wait $job; troupe events --journal j; troupe tree --journal j | sed 's/^/stored /')"),
             {R"(["stuck",[1,0],["gave_up","unknown_name","idle_actors"]])",
              ("In rank 0, the supervisor service gave up after 0 restarts in 5000 ms; the last to end was "
               "counter: rank 0 of world 2 on "),
              "named 'counter'. It was a child of the supervisor service in rank 0, which gave up.",
              "─ service  failed  the supervisor service gave up", "), the supervisor service gave up",
              "stored    │  └─ service  failed"});
}

BOOST_AUTO_TEST_CASE(a_supervisor_that_gives_up_fails_the_job_unless_the_program_hears_of_it) {
  for (const std::string who : {"nobody", "nobody_who_stops_it", "nobody_in_a_new_process", "a_monitor",
                                "a_link", "a_late_monitor", "another_rank"}) {
    const ending result = look_at("begin 2 a_supervisor_gives_up " + who +
                                  "; wait $job; echo status $?; cat last_words out err");
    const bool fails = who.starts_with("nobody");
    BOOST_TEST(
        result.out.starts_with(std::string(fails ? "status 1" : "status 0") + "\nwritten\nPASS\nPASS\n"),
        who << ": " << result);
    BOOST_TEST(contains(result.out, "the supervisor service gave up and nothing monitored it") == fails,
               who << ": " << result);
  }
}

BOOST_AUTO_TEST_SUITE_END()
