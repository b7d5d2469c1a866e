// Programs that were built against other MPIs. Debian's MPICH and Open MPI build those of tests/foreign.
#include <unistd.h>

#include <boost/test/unit_test.hpp>

#include "tests/support/cluster.hpp"
#include "tests/support/steps.hpp"

using namespace troupe::test;

namespace {

/// With an RPATH, as conda's programs have, so that the library path cannot move it from MPICH.
const std::string build_from_c = R"sh(
  mpich=$(dirname "$(cc -print-file-name=libmpich.so)")
  mpicc.mpich "$SOURCE/tests/foreign/from_c.c" -o from_c "-Wl,--disable-new-dtags,-rpath,$mpich"
)sh";

/// Debian 13 has neither a static MPICH nor Open MPI's C++ bindings.
struct has_library {
  std::string file;

  boost::test_tools::assertion_result operator()(boost::unit_test::test_unit_id /*test*/) const {
    boost::test_tools::assertion_result found(run({"cc", "-print-file-name=" + file}).out.starts_with('/'));
    found.message() << "this system has no " << file;
    return found;
  }
};

void expect_lines(const command& words, std::string_view line, std::size_t times) {
  const ending result = run(words);
  BOOST_TEST((result.status == 0 && occurrences(result.out, line) == times), result);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(foreign)

BOOST_AUTO_TEST_CASE(a_program_for_mpich_runs_however_it_is_started) {
  expect_lines(steps(build_from_c + R"sh(
    mpiexec -n 3 ./from_c
    mpiexec -n 3 env -u LD_LIBRARY_PATH sh -c ./from_c
    mpiexec --abi mpich -n 3 ./from_c
    mpiexec -n 4 ./from_c and-lose-one
    mpicc.mpich "$SOURCE/tests/foreign/from_c.c" -o plain
    mpiexec -n 1 ./plain
    LD_LIBRARY_PATH=$BUILT/lib/troupe ./plain)sh"),
               "PASS on Troupe\n", 20);
}

BOOST_AUTO_TEST_CASE(it_runs_on_other_hosts, *boost::unit_test::precondition(hosts_allowed{})) {
  expect_lines(steps(build_from_c + R"sh(
    "$SOURCE/tests/support/cluster" run 2 "$BUILT/bin/mpiexec" -H node1,node2:3 -n 3 -wdir "$PWD" ./from_c)sh"),
               "PASS on Troupe\n", 4);
}

BOOST_AUTO_TEST_CASE(fortran_and_cxx_run_through_mpichs_own_bindings) {
  expect_lines(steps(R"sh(
    mpifort.mpich "$SOURCE/tests/foreign/from_fortran.F90" -o from_fortran
    mpicxx.mpich "$SOURCE/tests/foreign/from_cxx.cxx" -o from_cxx
    export LD_BIND_NOW=1
    mpiexec -n 3 ./from_fortran
    mpiexec -n 3 ./from_cxx)sh"),
               "PASS on Troupe\n", 6);
}

BOOST_AUTO_TEST_CASE(our_constants_are_those_of_mpichs_header) {
  const ending result = run(steps(R"sh(
    echo '#include <mpi.h>' | mpicc.mpich -E -dD -x c - | grep -ow 'MPI[A-Z0-9_]*' >names
    # Left out: what MPI 5.0 has changed, and datatypes that Debian's build lacks.
    awk 'BEGIN { print "#include <mpi.h>\n#include <stdio.h>\nint main(void) {" }
         NR == FNR { known[$1]; next }
         $1 in known && $1 !~ /^MPI_(VERSION|SUBVERSION|INTEGER16)$/ {
           printf "puts((int)(long)(%s) == (int)(long)(%s) ? \"same\" : \"%s differs\");\n", $1, $2, $1 }
         END { print "}" }' names "$SOURCE/mpi_api/abi/mpich.constants" >compare.c
    mpicc.mpich compare.c -o compare
    ./compare)sh"));
  BOOST_TEST(
      (result.status == 0 && occurrences(result.out, "same") > 300 && !contains(result.out, "differs")),
      result);
}

BOOST_AUTO_TEST_CASE(a_program_for_open_mpi_runs_however_it_is_linked) {
  // An executable has its own copies of the predefined objects, and a shared library has none.
  expect_lines(steps(R"sh(
    mpicc.openmpi "$SOURCE/tests/foreign/from_c.c" -o program -no-pie
    mpicc.openmpi "$SOURCE/tests/foreign/from_c.c" -o whole.so -shared -fPIC
    cc ./whole.so -o shared
    mpiexec -n 3 ./program
    mpiexec --abi openmpi -n 3 ./program
    mpiexec -n 3 env -u LD_LIBRARY_PATH sh -c ./shared
    mpiexec -n 4 ./shared and-lose-one)sh"),
               "PASS on Troupe\n", 16);
}

BOOST_AUTO_TEST_CASE(fortran_runs_as_built_for_open_mpi) {
  expect_lines(steps(R"sh(
    mpifort.openmpi -DOPEN_MPI "$SOURCE/tests/foreign/from_fortran.F90" -o from_fortran
    export LD_BIND_NOW=1
    mpiexec -n 3 ./from_fortran
    mpiexec --abi openmpi -n 3 ./from_fortran)sh"),
               "PASS on Troupe\n", 6);
}

BOOST_AUTO_TEST_CASE(cxx_runs_as_built_for_open_mpi,
                     *boost::unit_test::precondition(has_library{"libmpi_cxx.so.40"})) {
  expect_lines(steps(R"sh(
    mpicxx.openmpi "$SOURCE/tests/foreign/from_cxx.cxx" -o from_cxx
    LD_BIND_NOW=1 mpiexec -n 3 ./from_cxx)sh"),
               "PASS on Troupe\n", 3);
}

BOOST_AUTO_TEST_CASE(our_constants_are_those_of_open_mpis_headers) {
  const ending result = run(steps(R"sh(
    echo '#include <mpi.h>' | mpicc.openmpi -E -dD -x c - | grep -ow 'MPI[A-Z0-9_]*' >names
    awk 'BEGIN { print "#include <mpi.h>\n#include <stdio.h>\nint main(void) { MPI_Init(0, 0);" }
         /^\[/ { kind = $1; gsub(/[][]/, "", kind); sub("Datatype", "Type", kind) }
         NR == FNR { known[$1]; next }
         !($1 in known) || $1 ~ /_FN$|VERSION$|^MPI_(REAL2|COMPLEX4|INTEGER16|[LU]B)$/ || kind == "extra" { next }
         $2 ~ /^MPIX_/ && !($2 in known) { next }
         { same = NF == 3 ? "(void*)" $1 " == (void*)&" $3 : "(long)(" $1 ") == (long)(" $2 ")"
           printf "puts(%s ? \"same\" : \"%s differs\");\n", same, $1 }
         END { print "return MPI_Finalize(); }" }' names "$SOURCE/mpi_api/abi/openmpi.constants" >compare.c
    mpicc.openmpi compare.c -o compare
    mpiexec -n 1 ./compare
    # Its Fortran handles.
    header=$(mpicc.openmpi --showme:incdirs | cut -d' ' -f1)/mpif-handles.h
    sed -n 's/^ *parameter (\(.*\)=\(.*\))/\1 \2/p' "$header" | while read -r name value; do
      read -r _ number variable < <(grep "^$name " "$SOURCE/mpi_api/abi/openmpi.constants") || continue
      [[ -z $variable ]] || { ((number % 256 == value)) && echo same || echo "$name differs"; }
    done)sh"));
  BOOST_TEST(
      (result.status == 0 && occurrences(result.out, "same") > 400 && !contains(result.out, "differs")),
      result);
}

BOOST_AUTO_TEST_CASE(a_link_without_a_version_gives_the_abi_that_it_leads_to) {
  expect_lines(steps(R"sh(
    ln -s "$(mpicc.openmpi --showme:libdirs | cut -d' ' -f1)/libmpi.so" .
    mpiexec -n 2 python3 -c 'import ctypes; print(hasattr(ctypes.CDLL("./libmpi.so"), "ompi_mpi_comm_world"), end="")
print(hasattr(ctypes.CDLL("libmpi.so"), "troupe_predefined_object"))')sh"),
               "TrueTrue\n", 2);
}

BOOST_AUTO_TEST_CASE(an_mpi_that_is_loaded_late_is_replaced_too) {
  expect_lines(steps(R"sh(
    for name in libmpich.so.12 "$(cc -print-file-name=libmpich.so)" /nowhere/libmpi.so.12; do
      mpiexec -n 2 python3 "$SOURCE/tests/foreign/loads_late.py" "$name"
    done)sh"),
               "one of 2, with the ABI version -1\n", 6);
}

BOOST_AUTO_TEST_CASE(all_abis_can_share_a_world) {
  expect_lines(steps(R"sh(
    mpicc.mpich "$SOURCE/samples/ring.c" -o for_mpich
    mpicc.openmpi "$SOURCE/samples/ring.c" -o for_openmpi
    mpiexec -n 2 ./for_mpich : -n 1 ./for_openmpi : -n 2 "$BUILT/samples/ring")sh"),
               "came back from 5 ranks as 10\n", 1);
}

BOOST_AUTO_TEST_CASE(a_library_of_another_name_is_replaced_on_request) {
  expect_lines(steps(R"sh(
    for name in Init Comm_rank Comm_size Get_processor_name Finalize; do echo "int MPI_$name() { return 1; }"; done |
      cc -shared -fPIC -x c - -o libvendor.so
    cc -I"$BUILT/include" "$SOURCE/samples/hello.c" ./libvendor.so -o hello
    mpiexec --abi standard -n 2 ./hello)sh"),
               " of 2 on ", 2);
}

BOOST_AUTO_TEST_CASE(a_program_for_an_old_open_mpi_is_refused) {
  // A library is known by its name, so one that has only that name stands for it.
  const std::string build = R"sh(
    echo 'void MPI_Init() {}' | cc -shared -fPIC -x c - -Wl,-soname,libmpi.so.20 -o libmpi.so.20
    echo 'void MPI_Init(); int main() { MPI_Init(); }' | cc -x c - -x none libmpi.so.20 "-Wl,-rpath,$PWD" -o program
  )sh";
  for (const auto& [start, messages] :
       {std::pair{"./program", 1U},
        {"env ./program", 2U},
        {R"(python3 "$SOURCE/tests/foreign/loads_late.py" ./libmpi.so.20)", 2U}}) {
    const ending result = run(steps(build + "mpiexec -n 2 " + start));
    BOOST_TEST((result.status == 126 && occurrences(result.err, "a version of Open MPI") == messages),
               result);
  }
}

BOOST_AUTO_TEST_CASE(a_program_with_a_static_mpich_is_refused_even_if_it_is_stripped,
                     *boost::unit_test::precondition(has_library{"libmpich.a"})) {
  const ending result = run(steps(R"sh(
    cc $(pkg-config --cflags mpich) "$SOURCE/samples/hello.c" -s -o program -l:libmpich.a -Wl,--unresolved-symbols=ignore-all
    mpiexec -n 2 ./program)sh"));
  BOOST_TEST((result.status == 126 && contains(result.err, "linked into it statically")), result);
}

BOOST_AUTO_TEST_CASE(a_profiler_sees_the_calls_of_each_abi) {
  expect_lines(steps(R"sh(
    for wrapper in mpicc mpicc.openmpi mpicc.mpich; do
      $wrapper "$SOURCE/samples/hello.c" "$SOURCE/tests/foreign/profiler.c" -o linked
      $wrapper "$SOURCE/samples/hello.c" -o plain
      $wrapper -shared -fPIC "$SOURCE/tests/foreign/profiler.c" -o profiler.so
      mpiexec -n 2 ./linked
      mpiexec -n 2 -x LD_PRELOAD=./profiler.so ./plain
    done
    mpiexec --abi mpich -n 2 -x LD_PRELOAD=./profiler.so ./plain)sh"),
               "profiled\n", 14);
}

BOOST_AUTO_TEST_CASE(the_redirector_is_light_and_only_where_it_is_needed) {
  const ending result = run(steps(R"sh(
    [[ $(uname -m) != x86_64 ]] || readelf --dynamic "$BUILT/lib/troupe/redirector.so"
    # ThreadSanitizer needs more thread-local storage than glibc has for it under an auditor.
    mpicc -fsanitize=thread "$SOURCE/samples/hello.c" -o hello
    mpiexec -n 1 -x LD_TRACE_LOADED_OBJECTS=1 ./hello
    echo '__thread char cache[4000] __attribute__((tls_model("initial-exec"))); char* get() { return cache; }' |
      cc -shared -fPIC -x c - -o allocator.so
    mpiexec -n 1 -x LD_PRELOAD=./allocator.so sh -c 'echo loaded')sh"));
  BOOST_TEST((result.status == 0 && !contains(result.out, "NEEDED") && contains(result.out, "loaded\n")),
             result);
}

BOOST_AUTO_TEST_SUITE_END()
