// What was written for Troupe 0.1.0, or by it, still works. checkpoints.cpp resumes its checkpoints.
#include <boost/test/unit_test.hpp>

#include "tests/support/job.hpp"

using namespace troupe::test;

namespace {

const std::string first_release = "aac815e";

boost::test_tools::assertion_result has_history(boost::unit_test::test_unit_id /*test*/) {
  boost::test_tools::assertion_result found(
      run({"git", "-c", "safe.directory=*", "-C", source("."), "cat-file", "-e", first_release}).status == 0);
  found.message() << "the sources have no git history";
  return found;
}

/// Unpacks the release. `works NAME RANKS TEXT [ARGUMENT]` runs a program that was built here.
ending with_first_release(const std::string& script) {
  return run({"bash", "-c",
              R"--(set -e; cd "$(mktemp -d)"; trap 'rm -r "$PWD"' EXIT; prefix=$1; PATH=$prefix/bin:$PATH
    git -c 'safe.directory=*' -C "$0" archive "$2" samples include mpi_api | tar -x
    works() { mpiexec -n $2 ./$1 ${4:-} >out 2>&1 && grep -q "$3" out || { echo "$1: $(cat out)"; false; }; }
    all_work() {
      works hello 3 'of 3 on'; works ring 5 'as 10'; works shrink 4 'gave 499500'; works checkpoint 4 'the sum is 5000' array
      works master_worker 4 'sum is 4999950000'; works work_counter 4 'workers lost: 0'; works replace 4 'on 4 ranks'
      works heat 3 'checksum 15004583041967487942' 3000; works primes 3 'primes 78498' 1000000; works service 2 total
    }
  )--" + script,
              source("."), built("."), first_release});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(release_0_1_0)

BOOST_AUTO_TEST_CASE(its_samples_build_and_run, *boost::unit_test::precondition(has_history)) {
  const ending result = with_first_release(R"--(
    for file in samples/*.c; do mpicc $file -o $(basename $file .c) -lm; done
    for file in samples/*.cpp; do mpicxx $file -o $(basename $file .cpp); done
    all_work)--");
  BOOST_TEST(result.status == 0, result);
}

// A program's binary holds nothing of Troupe but what the headers put there, and the libraries' names.
BOOST_AUTO_TEST_CASE(programs_that_were_compiled_with_its_headers_run,
                     *boost::unit_test::precondition(has_history)) {
  const ending result = with_first_release(R"--(
    python3 -B mpi_api/generator/generate.py standard generated include/mpi.h
    cp mpi_api/include/mpi-ext.h include
    links=(-L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -l:libmpi_abi.so.1)
    for file in samples/*.c; do cc -Iinclude $file -o $(basename $file .c) "${links[@]}" -lm; done
    for file in samples/*.cpp; do
      c++ -Iinclude $file -o $(basename $file .cpp) "${links[@]}" -l:libtroupe_actors.so.1 -lcaf_core
    done
    all_work)--");
  BOOST_TEST(result.status == 0, result);
}

// The release wrote it, for a run of samples/heat.c under --chaos. Its first line is the header.
BOOST_AUTO_TEST_CASE(its_journal_opens_whole) {
  const ending result = run({"bash", "-c", R"--(set -e -o pipefail
    "$0" events --json --journal "$1" | diff - <(tail -n +2 "$1")
    "$0" report --journal "$1" | grep -c '</html>')--",
                             built("bin/troupe"), source("tests/jobs/journal_of_format_1.jsonl")});
  BOOST_TEST(result.status == 0, result);
}

BOOST_AUTO_TEST_SUITE_END()
