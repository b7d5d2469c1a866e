// mpiexec and the compiler wrappers on one host, as their users see them.
#include <sched.h>

#include <boost/test/unit_test.hpp>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "os/text.hpp"
#include "tests/support/scripts.hpp"

using namespace troupe::test;
using troupe::os::split;

namespace {

command shell_ranks(int count, const std::string& script, command flags = {}) {
  flags.insert(flags.end(), {"-n", std::to_string(count), "sh", "-c", script});
  return mpiexec(flags);
}

command scenario(int count, const std::string& name, command flags = {}) {
  flags.insert(flags.end(), {"-n", std::to_string(count), program("endings"), name});
  return mpiexec(flags);
}

std::multiset<std::string> lines_of(const std::string& text) {
  const auto lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

/// As ps shows it, with X for a process that has ended.
char state_of(const std::string& pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), line);
  const char state = line.empty() ? 'X' : line[line.rfind(')') + 2];
  return state == 'Z' ? 'X' : state;
}

bool all_reach(char state, const std::vector<std::string>& pids) {
  const auto hang = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (const auto& pid : pids) {
    while (state_of(pid) != state) {
      if (std::chrono::steady_clock::now() > hang) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return true;
}

/// Each rank prints its supervisor's pid, its own, and that of a descendant in another session.
const std::string family = "setsid sleep 600 >/dev/null 2>&1 & echo $PPID $$ $!; ";

void expect(const ending& result, int status, std::string_view only_line) {
  BOOST_TEST(
      (result.status == status && occurrences(result.err, "\n") == 1 && contains(result.err, only_line)),
      result);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(running_jobs)

BOOST_AUTO_TEST_CASE(programs_get_their_own_ranks_variables_and_directories) {
  const std::string show = "echo $TROUPE_RANK/$TROUPE_SIZE $A $B $C $(pwd)";
  const ending result =
      run(mpiexec({"-np", "2", "-x",    "A=1",   "-env", "B", "2",      "-wdir", "/usr", "sh", "-c",
                   show,  ":", "--n=1", "-genv", "C",    "3", "--wdir", "/",     "sh",   "-c", show}));
  BOOST_TEST((lines_of(result.out) == lines_of("0/3 1 2 3 /usr\n1/3 1 2 3 /usr\n2/3 1 3 /")), result);
}

BOOST_AUTO_TEST_CASE(bad_input_gives_one_line) {
  expect(run(mpiexec({"-n", "0", "true"})), 1, "-n: '0' is not a number");
  expect(run(mpiexec({"--frobnicate", "true"})), 1, "unknown option --frobnicate");
  expect(run(mpiexec({"-n"})), 1, "-n needs COUNT");
  expect(run(mpiexec({"-n", "2"})), 1, "no program");
  expect(run(mpiexec({"true", ":"})), 1, "no program");
  expect(run(mpiexec({"--bind-to", "sky\n", "true"})), 1, "'sky\\x0a' is not one of core");
  expect(run(mpiexec({"--timeout", "nan", "true"})), 1, "seconds");
  expect(run(mpiexec({"--hostfile", "/no/such", "true"})), 1, "/no/such: No such file");
  expect(run(mpiexec({"-n", "9", "no-such-program"})), 127, "cannot find the program no-such-program");
  expect(run(mpiexec({"-n", "3", "-wdir", "/no/such", "true"})), 127, "directory /no/such");
  expect(run(mpiexec({"-n", "3", "/etc/passwd"})), 126, "Permission denied");
  expect(run(mpiexec({"--mca", "a", "1", "--mca", "btl", "self,tcp", "--mca", "b", "2", "true"})), 0,
         ": a, b\n");
  expect(run(script("ulimit -n 64; mpiexec -n 99 sleep 600")), 126, "ulimit");
}

BOOST_AUTO_TEST_CASE(a_dry_run_prints_the_map_and_starts_nothing) {
  const ending result = run(mpiexec(
      {"--dry-run", "--ssh", "false", "--bind-to", "none", "--map-by", "node", "-H", "b:2,a", "false"}));
  BOOST_TEST(result.status == 0);
  BOOST_TEST(result.out ==
             "rank 0 on b, not bound: false\nrank 1 on a, not bound: false\nrank 2 on b, not bound: false\n");
}

BOOST_AUTO_TEST_CASE(output_arrives_in_whole_lines) {
  const ending result = run(shell_ranks(4, "yes $(printf %09999d $TROUPE_RANK) | head -n 100"));
  const auto lines = lines_of(result.out);
  for (const char rank : {'0', '1', '2', '3'}) BOOST_TEST(lines.count(std::string(9998, '0') + rank) == 100U);
}

BOOST_AUTO_TEST_CASE(tags_name_the_rank_and_the_stream) {
  const ending result = run(shell_ranks(2, "printf 'a\\nb'; echo c >&2", {"--tag-output"}));
  BOOST_TEST((lines_of(result.out) ==
              lines_of("[1,0]<stdout>: a\n[1,0]<stdout>: b\n[1,1]<stdout>: a\n[1,1]<stdout>: b")),
             result);
  BOOST_TEST((lines_of(result.err) == lines_of("[1,0]<stderr>: c\n[1,1]<stderr>: c")), result);
}

BOOST_AUTO_TEST_CASE(a_prompt_shows_without_its_newline) {
  job waiting(shell_ranks(1, "printf 'name? '; sleep 600"));
  BOOST_TEST(waiting.await_output("name? ") == "name? ");
}

BOOST_AUTO_TEST_CASE(input_goes_whole_to_rank_0_only) {
  const ending result = run(shell_ranks(3, "echo $TROUPE_RANK $(wc -c)"), std::string(3'000'000, 'x'));
  BOOST_TEST((lines_of(result.out) == lines_of("0 3000000\n1 0\n2 0")), result);
  BOOST_TEST(run(script("seq 3 | mpiexec -n 2 cat; mpiexec -n 1 cat <&-; yes | mpiexec -n 1 true")).out ==
             "1\n2\n3\n");
}

BOOST_AUTO_TEST_CASE(a_slow_reader_holds_up_only_the_ranks_that_write) {
  // The reader starts only once the quiet rank has been heard on stderr.
  const ending result = run(script(R"(mkfifo errors
    mpiexec -n 1 sh -c 'yes | head -c 20000000; touch done' : -n 1 sh -c 'sleep 0.3; echo quiet >&2' 2>errors |
      { read -r word <errors; echo $word; ls done; wc -c; })"));
  BOOST_TEST(result.out == "quiet\n20000000\n", result);
}

BOOST_AUTO_TEST_CASE(output_that_cannot_be_written_ends_the_job) {
  BOOST_TEST(run(script("mpiexec -n 2 yes | head -n 1; echo ${PIPESTATUS[0]}")).out == "y\n141\n");
  expect(run(script("mpiexec -n 2 echo lost >/dev/full")), 1, "No space left");
}

BOOST_AUTO_TEST_CASE(ranks_get_the_users_limits_signals_and_descriptors) {
  const ending result = run(script(R"(ulimit -S -n 300; trap '' USR1; exec 7>passed
    look='ulimit -n; ls /proc/$$/fd; exec grep "^Sig[BI]" /proc/self/status'
    sh -c "$look" >direct; mpiexec -n 1 sh -c "$look" | diff - direct; mpiexec -n 100 true)"));
  BOOST_TEST((result.status == 0 && result.out.empty()), result);
}

BOOST_AUTO_TEST_CASE(binding_stays_inside_the_allowed_processors) {
  const std::string cpu = std::to_string(::sched_getcpu()),
                    look = " grep Cpus_allowed_list /proc/self/status";
  const ending narrowed = run(script("taskset -c " + cpu + " mpiexec --bind-to core -n 2" + look));
  BOOST_TEST(occurrences(narrowed.out, ":\t" + cpu + "\n") == 2U, narrowed);
  const auto bound = lines_of(run(script("mpiexec" + look)).out);
  BOOST_TEST((!bound.empty() && std::set(bound.begin(), bound.end()).size() == bound.size()));
  BOOST_TEST(run(script("mpiexec -n 1" + look)).out == run(script(look)).out);
  BOOST_TEST(run(script("mpiexec -n 1 --bind-to none" + look)).out == run(script(look)).out);
  const std::string slowly = "LD_PRELOAD='" + built("tests/libslow_calls.so") + "' ";
  BOOST_TEST(run(script(slowly + "mpiexec -n 1 --bind-to none" + look)).out == run(script(look)).out);
}

BOOST_AUTO_TEST_CASE(signals_act_on_the_whole_job) {
  job running(shell_ranks(
      2, "trap 'echo user' USR1; trap 'echo bye; exit' INT; echo $$; while :; do sleep 600 & wait; done"));
  auto pids = split(running.await_output("\n", 2));
  pids.push_back(std::to_string(running.pid()));
  ::kill(running.pid(), SIGTSTP);
  BOOST_TEST(all_reach('T', pids));
  ::kill(running.pid(), SIGCONT);
  BOOST_TEST(all_reach('S', pids));
  ::kill(running.pid(), SIGUSR1);
  running.await_output("user\n", 2);
  ::kill(running.pid(), SIGINT);
  const ending result = running.finish();
  BOOST_TEST((result.status == 130 && occurrences(result.out, "bye\n") == 2), result);
}

BOOST_AUTO_TEST_CASE(ranks_that_ignore_a_signal_or_outlast_the_limit_are_killed) {
  job stubborn(shell_ranks(2, "trap '' TERM; echo ready; sleep 600"));
  stubborn.await_output("ready", 2);
  ::kill(stubborn.pid(), SIGTERM);
  BOOST_TEST(stubborn.finish().status == 143);
  const ending late = run(mpiexec({"--timeout", "0.1", "-n", "2", "sleep", "600"}));
  // The second line is the report of `troupe why`.
  BOOST_TEST(
      (late.status == 124 && occurrences(late.err, "\n") == 2 && contains(late.err, "time limit of 0.1 s")),
      late);
}

BOOST_AUTO_TEST_CASE(rule_2_a_death_behind_a_lingering_wrapper_is_told) {
  const ending result =
      run(shell_ranks(2, program("endings") + " a_death_is_noticed 2>/dev/null || sleep 600"));
  BOOST_TEST((result.status == 0 && result.out == "PASS\n" && contains(result.err, "behind a wrapper")),
             result);
}

BOOST_AUTO_TEST_CASE(rule_2_an_end_before_init_is_a_failure_only_among_users_of_mpi) {
  expect(
      run(mpiexec({"-n", "1", "true", ":", "-n", "1", program("endings"), "one_complains_after_finalize"})),
      1, "exited with status 0 before MPI_Init");
  const ending plain = run(shell_ranks(2, "[ $TROUPE_RANK = 0 ] && exit 3; sleep 0.3; echo undisturbed"));
  BOOST_TEST((plain.status == 3 && plain.out == "undisturbed\n" && plain.err.empty()), plain);
}

BOOST_AUTO_TEST_CASE(rule_16_an_abort_gives_one_message_and_loses_no_output) {
  const ending result = run(scenario(6, "all_abort"));
  expect(result, 42, "MPI_Abort");
  BOOST_TEST(occurrences(result.out, "usage from") == 6U);
  const ending fatal = run(scenario(3, "one_makes_a_fatal_error"));
  BOOST_TEST((fatal.status != 0 && fatal.err.starts_with("mpiexec: rank 1 ") &&
              occurrences(fatal.err, "MPI_Send") == 1),
             fatal);
}

BOOST_AUTO_TEST_CASE(rule_18_the_status_tells_whether_deaths_were_survived) {
  const ending crash = run(scenario(3, "one_crashes_in_an_ordinary_program"));
  expect(crash, 137, ") was killed by signal 9");
  BOOST_TEST(crash.out == "last words\n");
  expect(run(scenario(3, "one_leaves_before_finalize")), 1, "exited with status 0 before MPI_Finalize");
  expect(run(scenario(3, "a_death_is_noticed")), 0, "rank 2 on ");
  expect(run(scenario(3, "a_death_is_noticed", {"--with-ft", "no"})), 137, "rank 2 on ");
  expect(run(scenario(3, "a_death_is_not_noticed")), 137, "rank 1 on ");
  expect(run(scenario(3, "a_death_is_not_noticed", {"--with-ft", "ulfm"})), 0, "rank 1 on ");
  BOOST_TEST(run(scenario(3, "one_complains_after_finalize")).status == 5);
  BOOST_TEST(run(scenario(1, "one_exits_while_its_threads_wait")).status == 3);
  const ending unhandled = run(scenario(3, "a_survivor_gives_up"));
  BOOST_TEST(
      (unhandled.status == 3 && contains(unhandled.err, "that it did not handle") && unhandled.out.empty()),
      unhandled);
  const ending stranded = run(scenario(3, "a_thread_gives_up"));
  BOOST_TEST((stranded.status == 101 && contains(stranded.err, "a thread ended after a failure")), stranded);
  expect(run(scenario(3, "the_others_go_on_without_a_thread")), 0, "rank 2 on ");
}

BOOST_AUTO_TEST_CASE(rule_19_nothing_is_left_however_a_job_ends) {
  const ending quiet = run(shell_ranks(2, family));
  for (const auto& pid : split(quiet.out)) BOOST_TEST(state_of(pid) == 'X');
  for (const bool kill_launcher : {true, false}) {
    job running(shell_ranks(2, family + "sleep 600"));
    const auto pids = split(running.await_output("\n", 2));
    ::kill(kill_launcher ? running.pid() : std::stoi(pids[0]), SIGKILL);
    BOOST_TEST(running.finish().status == 137);
    BOOST_TEST(all_reach('X', pids));
  }
}

BOOST_AUTO_TEST_CASE(the_wrappers_answer_build_systems_and_compile) {
  const std::string prefix = std::filesystem::canonical(built("")), include = "-I" + prefix + "/include";
  const auto answer = [](const std::string& question) {
    return run(script("TROUPE_CC='my cc' " + question + " | tr -d '\"'")).out;
  };
  BOOST_TEST(answer("mpicc --showme:compile") == include + "\n");
  BOOST_TEST(answer("mpicc -show -c a.c") == "my cc " + include + " -c a.c\n");
  BOOST_TEST(answer("mpic++ -show-link-info") ==
             "-L" + prefix + "/lib -Wl,-rpath," + prefix + "/lib -ltroupe -lmpi_abi\n");
  const ending result =
      run(script("mpicc '" + source("samples/hello.c") + "' -o hello && mpirun -np 2 hello"));
  BOOST_TEST(occurrences(result.out, " of 2 on ") == 2U, result);
}

BOOST_AUTO_TEST_SUITE_END()
