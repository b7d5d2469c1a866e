// Users' programs under valgrind and AddressSanitizer, with a Troupe that was built for neither.
#include "tests/support/cluster.hpp"
#include "tests/support/steps.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(memory_checkers)

namespace {

const std::string with_valgrind = R"sh(
  checked() { mpiexec "${@:2}" valgrind -q --leak-check=full --error-exitcode=9 "$BUILT/tests/programs/checked_memory" $1; }
)sh";

const std::string with_sanitizer = R"sh(
  mpicc -fsanitize=address "$SOURCE"/tests/programs/{checked_memory,scenario}.c -o program
  checked() { mpiexec "${@:2}" ./program $1; }
)sh";

void expect_silence(const command& words, std::size_t ranks) {
  const ending result = run(words);
  BOOST_TEST((result.status == 0 && result.err.empty() && occurrences(result.out, "PASS\n") == ranks),
             result);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_sound_program_runs_clean) {
  expect_silence(steps(with_valgrind + "checked a_sound_program -n 2"), 2);
  expect_silence(steps(with_sanitizer + R"sh(
    for way in "" env "--abi standard"; do checked a_sound_program -n 2 $way; done)sh"),
                 6);
}

BOOST_AUTO_TEST_CASE(it_does_so_across_hosts, *boost::unit_test::precondition(hosts_allowed{})) {
  for (const std::string& checker : {with_valgrind, with_sanitizer}) {
    command words =
        steps(checker + "checked a_sound_program -H node1,node2:2 --bind-to none --transport tcp");
    words.insert(words.begin(), {source("tests/support/cluster"), "run", "2"});
    expect_silence(words, 3);
  }
}

BOOST_AUTO_TEST_CASE(a_programs_own_mistake_is_seen) {
  const std::string mistake = "checked a_receive_buffer_is_too_short -n 1";
  const ending watched = run(steps(with_valgrind + mistake));
  BOOST_TEST((watched.status == 9 && contains(watched.err, "Invalid write")), watched);
  const ending sanitized = run(steps(with_sanitizer + "unset ASAN_OPTIONS\n" + mistake));
  BOOST_TEST((sanitized.status != 0 && contains(sanitized.err, "heap-buffer-overflow")), sanitized);
}

BOOST_AUTO_TEST_SUITE_END()
