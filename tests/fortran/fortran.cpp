// Builds the programs of this folder as a user would, and runs them. TROUPE_FC chooses another compiler.
#include <boost/test/unit_test.hpp>

#include "tests/support/steps.hpp"

using namespace troupe::test;

namespace {

/// Each rank that ends well prints PASS.
ending expect_passes(const std::string& script, std::size_t ranks) {
  ending result = run(steps("HERE=$SOURCE/tests/fortran\n" + script));
  BOOST_TEST((result.status == 0 && occurrences(result.out, "PASS\n") == ranks), result);
  return result;
}

std::string in_each(const std::string& interfaces, const std::string& program, const std::string& start,
                    const std::string& compiler = "mpifort") {
  return "for interface in " + interfaces + "; do " + compiler + " -O2 -w -D$interface \"$HERE/" + program +
         ".F90\" -o program\n" + start + "\ndone";
}

const std::string all_three = "HEADER MODULE F08";

}  // namespace

BOOST_AUTO_TEST_SUITE(fortran)

BOOST_AUTO_TEST_CASE(every_function_of_the_table_is_in_each_interface) {
  expect_passes(R"sh(
    for interface in mpif.h mpi mpi_f08; do
      PYTHONPATH=$SOURCE/mpi_api/generator python3 -B "$HERE/write_calls.py" $interface >calls.f90
      mpifort -w calls.f90 -o calls
      LD_BIND_NOW=1 ./calls
    done)sh",
                3);
}

BOOST_AUTO_TEST_CASE(arguments_are_converted) {
  expect_passes(in_each(all_three, "conversions", "mpiexec -n 3 ./program"), 3 * (3 + 2));
}

BOOST_AUTO_TEST_CASE(buffers_may_be_array_sections) {
  expect_passes(in_each("MODULE F08", "sections", "mpiexec -n 2 ./program"), 2 * 2);
}

BOOST_AUTO_TEST_CASE(fixed_form_works_with_a_profiler) {
  expect_passes(R"sh(mpif77 "$HERE/fixed_form.f" -o program && mpiexec -n 2 ./program)sh", 2);
}

BOOST_AUTO_TEST_CASE(survivors_repair_the_job) {
  expect_passes(in_each(all_three, "ulfm", "mpiexec -n 4 ./program"), 3 * 3);
}

BOOST_AUTO_TEST_CASE(they_do_so_through_mpichs_bindings_too) {
  const ending result =
      expect_passes(in_each(all_three, "ulfm", "mpiexec -n 4 ./program", "mpifort.mpich -DMPICH"), 3 * 3);
  BOOST_TEST(occurrences(result.err, "Declare the flag VOLATILE") == 1U, result);
}

BOOST_AUTO_TEST_CASE(open_mpis_header_and_modules_work_too) {
  expect_passes(in_each(all_three, "conversions", "mpiexec -n 3 ./program",
                        "mpifort.openmpi -fallow-argument-mismatch -DOPEN_MPI"),
                3 * (3 + 2));
}

BOOST_AUTO_TEST_CASE(a_body_is_healed) {
  expect_passes(in_each(all_three, "healing", "mpiexec -n 2 ./program"), 3 * 2);
}

BOOST_AUTO_TEST_CASE(the_sample_gives_one_answer_on_any_number_of_ranks) {
  expect_passes(R"sh(
    mpif90 -O1 "$SOURCE/samples/heat.f90" -o heat
    [[ $(mpiexec -n 1 ./heat) == 'The hottest cell has 382.9'* ]]
    [[ $(mpiexec -n 2 ./heat) == "$(mpiexec -n 1 ./heat)" ]] && echo PASS)sh",
                1);
}

BOOST_AUTO_TEST_CASE(an_unmodified_program_is_healed) {
  const char* const start = R"sh(
    rm -f stop out
    mpiexec --heal --checkpoint-every 1000 -n 2 ./program >out &
    job=$!
    until [[ $(grep -sc started out) == 2 ]]; do kill -0 $job; sleep 0.05; done
    troupe checkpoint $job || kill $job
    kill -KILL "$(pgrep -n -x program -P "$(pgrep -d, -P $job)")"
    touch stop
    wait $job
    cat out)sh";
  const ending result = expect_passes(in_each("F08", "rollback", start), 2);
  BOOST_TEST(contains(result.err, "going back"), result);
}

BOOST_AUTO_TEST_CASE(modules_are_compiled_once_for_another_compiler) {
  expect_passes(R"sh(
    cat >other <<'END'
#!/bin/sh
case $* in --version) exec echo Another ;; *modules.f90) echo >>"$LOG" ;; esac
exec gfortran "$@"
END
    chmod +x other
    export TROUPE_FC=./other LOG=$PWD/log XDG_CACHE_HOME="$PWD/a cache"
    seq 4 | xargs -P 4 -I @ mpifort "$HERE/project/hello.f90" -o hello@
    [[ $(wc -l <log) == 1 && $(ls 'a cache/troupe/fortran' | wc -l) == 1 ]]
    ./hello4
    # With no cache that can be written.
    XDG_CACHE_HOME=/dev/null TMPDIR=$PWD mpifort "$HERE/project/hello.f90" -o hello
    ./hello
    mkdir -p shared/troupe-fortran-$UID && chmod 777 shared/*
    { ! XDG_CACHE_HOME=/dev/null TMPDIR=$PWD/shared mpifort -show 2>&1; } | grep 'is not yours alone'
    { ! mpifort -fc=missing -c any.f90 2>&1; } | grep 'cannot run missing')sh",
                2);
}

BOOST_AUTO_TEST_CASE(build_systems_find_it) {
  expect_passes(R"sh(
    unset TROUPE_FC
    cmake -S "$HERE/project" -B cmake -G Ninja && cmake --build cmake
    meson setup meson "$HERE/project" && meson compile -C meson
    gfortran "$HERE/project/hello.f90" $(PKG_CONFIG_PATH=$BUILT/lib/pkgconfig pkg-config --cflags --libs mpi-fort)
    for program in cmake/by_find_mpi meson/by_meson ./a.out; do $program; done)sh",
                3);
}

BOOST_AUTO_TEST_SUITE_END()
