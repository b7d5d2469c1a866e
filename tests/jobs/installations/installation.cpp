// Troupe as a user installs it.
#include <boost/test/unit_test.hpp>

#include "tests/support/steps.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(installation)

BOOST_AUTO_TEST_CASE(it_can_be_moved_and_then_builds_and_runs_programs) {
  const ending result = run(steps(R"sh(
    cmake --install "$BUILT" --prefix first >/dev/null
    mv first 'moved here'
    PATH="$PWD/moved here/bin:$PATH"
    mpic++ -x c++ "$SOURCE/samples/hello.c" -o with_path
    ./with_path
    mpirun -n 2 ./with_path
    # As another MPI of the standard ABI would have linked it.
    mkdir other && cc -shared -x c /dev/null -o other/libmpi_abi.so.1
    cc -I'moved here/include' "$SOURCE/samples/hello.c" -L'moved here/lib' -lmpi_abi -o foreign \
      "-Wl,--disable-new-dtags,-rpath,$PWD/other"
    mpiexec -n 3 ./foreign
    mpicc.mpich "$SOURCE/samples/hello.c" -o for_mpich
    mpiexec --abi mpich -n 4 ./for_mpich)sh"));
  BOOST_TEST(result.status == 0, result);
  for (const std::size_t size : {1, 2, 3, 4}) {
    BOOST_TEST(occurrences(result.out, " of " + std::to_string(size) + " on ") == size);
  }
}

BOOST_AUTO_TEST_CASE(mpi_h_is_enough_for_what_other_headers_give) {
  const ending result = run(steps(R"sh(
    echo '#include <mpi.h>
      size_t offset = offsetof(MPI_Status, MPI_TAG); ptrdiff_t distance; int64_t wide;
      struct MPI_ABI_T_enum** as_in_the_standard_abi = (MPI_T_enum*)NULL;' >alone.c
    mpicc -std=c99 -pedantic -Werror -c alone.c
    mpicxx -x c++ -Werror -c alone.c)sh"));
  BOOST_TEST(result.status == 0, result);
}

BOOST_AUTO_TEST_CASE(build_systems_find_it) {
  const ending result = run(steps(R"sh(
    cmake -S "$SOURCE/tests/foreign" -B cmake -G Ninja && cmake --build cmake
    meson setup meson "$SOURCE/tests/foreign" && meson compile -C meson
    cc "$SOURCE/samples/hello.c" $(PKG_CONFIG_PATH=$BUILT/lib/pkgconfig pkg-config --cflags --libs troupe) -o by_pkg_config
    VPATH=$SOURCE/samples make CC=mpicc hello
    for program in cmake/by_find_mpi cmake/by_package meson/by_meson by_pkg_config hello; do
      # mpiexec would also run a program that had found Debian's MPICH.
      ldd "$program" | grep -F "$BUILT/" | grep -q libmpi_abi
      mpiexec -n 2 "$program"
    done)sh"));
  BOOST_TEST((result.status == 0 && occurrences(result.out, " of 2 on ") == 10), result);
}

BOOST_AUTO_TEST_CASE(the_wrappers_take_a_compiler_as_other_wrappers_do) {
  const ending result = run(steps(R"sh(
    unset {TROUPE,OMPI,MPICH}_{CC,CXX}
    MPICH_CC=one mpicc --showme:command
    MPICH_CXX=no OMPI_CXX='two words' mpicxx -showme:command
    TROUPE_CC=no mpicc -cc=three -show -c file.c)sh"));
  BOOST_TEST(result.out.starts_with("one\ntwo words\nthree -I"), result);
  BOOST_TEST(result.out.ends_with(" -c file.c\n"), result);
}

BOOST_AUTO_TEST_CASE(the_tarball_and_the_debian_package_run_the_demo) {
  const ending result = run(steps(R"sh(
    cpack --config "$BUILT/CPackConfig.cmake" -B . >/dev/null
    mkdir unpacked && tar -xf troupe-*.tar.gz -C unpacked --strip-components 1
    # A kill just after the answer makes it come again.
    demo() { "$SOURCE/scripts/demo" "$1" >answers; uniq answers; }
    demo unpacked

    dpkg-deb --field troupe_*.deb Depends | grep -q libhwloc
    mkdir -p root/var/lib/dpkg root/usr/bin root/usr/share/man/man1
    dpkg=(dpkg --root "$PWD/root" --log log --force-script-chrootless,depends,not-root,bad-path)
    "${dpkg[@]}" --install troupe_*.deb
    demo root/opt/troupe
    for command in root/usr/bin/*; do
      page=root/opt/troupe/share/man/man1/${command##*/}.1
      [[ $(groff -man -ww -z "$page" 2>&1) == '' && -e $page ]]
    done
    [[ $(readlink root/etc/alternatives/mpiexec) == /opt/troupe/bin/mpiexec ]]
    groff -man -Tascii -P-cbou root/opt/troupe/share/man/man1/mpirun.1
    "${dpkg[@]}" --purge troupe
    [[ $(ls root/usr/bin) == '' ]])sh"));
  BOOST_TEST((result.status == 0 && occurrences(result.out, "8400511, and takes 685 steps") == 2), result);
  BOOST_TEST((contains(result.out, "--mapby POLICY") && contains(result.out, "--failure-timeout SECONDS")));
}

BOOST_AUTO_TEST_CASE(a_clone_builds_and_installs_and_then_runs_the_demo_without_it) {
  const ending result = run(steps(R"sh(
    # The files as they are now, whether committed or not.
    git init -q --bare origin
    echo "/$(realpath --relative-to "$SOURCE" "$BUILT")" >>origin/info/exclude
    git=(git --git-dir origin --work-tree "$SOURCE" -c user.name=test -c user.email=test@localhost)
    "${git[@]}" add --all && "${git[@]}" commit -qm 'All files'
    git clone -q "file://$PWD/origin" clone
    cmake -S clone -B clone/build -G Ninja -DBUILD_TESTING=OFF \
      "-DCMAKE_CXX_COMPILER_LAUNCHER=$SOURCE/tests/support/reuse-object;$BUILT"
    cmake --build clone/build
    cmake --install clone/build --prefix installed
    rm -rf clone
    "$SOURCE/scripts/demo" installed)sh"));
  BOOST_TEST((result.status == 0 && contains(result.out, "8400511, and takes 685 steps")), result);
}

BOOST_AUTO_TEST_CASE(the_library_exports_the_api_in_pairs_and_nothing_else) {
  const ending symbols = run({"nm", "--dynamic", "--defined-only", built("lib/libmpi_abi.so.1")});
  const std::size_t pairs = occurrences(symbols.out, " T PMPI");
  BOOST_TEST(pairs >= 674U);
  BOOST_TEST(occurrences(symbols.out, " W MPI") == pairs);
  const std::array own{"heal", "keep", "keep_shared", "keep_block", "checkpoint", "scratch", "give_up"};
  for (const char* name : own) BOOST_TEST(contains(symbols.out, std::string(" T troupe_") + name + "\n"));
  BOOST_TEST(occurrences(symbols.out, "\n") ==
             2 * pairs + own.size() + occurrences(symbols.out, " T troupe_fortran_"));
}

BOOST_AUTO_TEST_SUITE_END()
