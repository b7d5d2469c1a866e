// Troupe as a user installs it.
#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(installation)

BOOST_AUTO_TEST_CASE(it_can_be_moved_and_then_builds_and_runs_programs) {
  const char* const steps = R"sh(
    set -eu
    cd "$(mktemp -d)"
    trap 'rm -r "$PWD"' EXIT
    cmake --install "$1" --prefix first >/dev/null
    mv first 'moved here'
    PATH="$PWD/moved here/bin:$PATH"
    mpic++ -x c++ "$2" -o with_path
    ./with_path
    mpirun -n 2 ./with_path
    # As another MPI of the standard ABI would have linked it.
    cc -I'moved here/include' "$2" -L'moved here/lib' -lmpi_abi -Wl,-rpath,/nowhere -o foreign
    mpiexec -n 3 ./foreign)sh";
  const ending result = run({"bash", "-c", steps, "steps", built(""), source("samples/hello.c")});
  BOOST_TEST(result.status == 0, result);
  for (const std::size_t size : {1, 2, 3}) {
    BOOST_TEST(occurrences(result.out, " of " + std::to_string(size) + " on ") == size);
  }
}

BOOST_AUTO_TEST_CASE(the_library_exports_the_api_in_pairs_and_nothing_else) {
  const ending symbols = run({"nm", "--dynamic", "--defined-only", built("lib/libmpi_abi.so.1")});
  const std::size_t pairs = occurrences(symbols.out, " T PMPI");
  BOOST_TEST(pairs >= 672U);
  BOOST_TEST(occurrences(symbols.out, " W MPI") == pairs);
  BOOST_TEST(occurrences(symbols.out, "\n") == 2 * pairs);
}

BOOST_AUTO_TEST_SUITE_END()
