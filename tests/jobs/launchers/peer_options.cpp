// The options of Open MPI, MPICH and Intel MPI for variables, streams and files of options.
#include <boost/test/unit_test.hpp>
#include <set>

#include "os/text.hpp"
#include "tests/support/scripts.hpp"

using namespace troupe::test;

namespace {

void expect_printed(const std::string& text, const std::string& output) {
  const ending result = run(script(text));
  BOOST_TEST(result.out == output, text << "\n" << result);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(peer_options)

BOOST_AUTO_TEST_CASE(no_name_is_in_the_table_twice) {
  std::set<std::string> names;
  for (const std::string& line : troupe::os::split(run(mpiexec({"--help"})).out, "\n")) {
    if (!line.starts_with("  -")) continue;
    for (const std::string& word : troupe::os::split(line.substr(0, line.find("  ", 2)), ", ")) {
      if (word.starts_with('-'))
        BOOST_TEST(names.insert(word.substr(word.find_first_not_of('-'))).second, word);
    }
  }
  BOOST_TEST(names.contains("bind-to"));
}

BOOST_AUTO_TEST_CASE(options_choose_the_variables_that_ranks_get) {
  expect_printed(R"(export A=1 B=2 BB=3
    show() { mpiexec -n 1 "$@" sh -c 'echo ${A--} ${B--} ${BB--}'; }
    show -genvnone; show -genvlist B -genv A 0; show -genvnone -x 'B*'; show -genvnone -envall
    show -genvexcl A,BB; show --unset-env 'B*'; show --mca mca_base_env_list 'A=4;B=5'
    show --prepend-env A 0 --append-env 'B[,]' 3; HYDRA_ENV=none show)",
                 "- - -\n0 2 -\n- 2 3\n1 2 3\n- 2 -\n1 - -\n4 5 3\n0:1 2,3 3\n- - -\n");
  expect_printed(R"(mkdir -p p/bin; printf '#!/bin/sh\numask\n' >p/bin/mask; chmod +x p/bin/mask
    mpiexec -n 1 --prefix p -umask 027 mask; mpiexec -n 1 -path "$PWD/p/bin" -umask 077 mask)",
                 "0027\n0077\n");
  expect_printed(
      R"(mpiexec -H localhost:3 -n 1 true : -n 1 printenv OMPI_COMM_WORLD_NODE_RANK OMPI_UNIVERSE_SIZE OMPI_NUM_APP_CTX)",
      "1\n3\n2\n");
}

BOOST_AUTO_TEST_CASE(files_hold_programs_and_options) {
  expect_printed(
      R"(printf '%s\r\n' '# two programs' '-genv A 1' '-n 1 printenv A # first' '' '-n 1 -env B "x #y" \' ' printenv B' >both
    mpiexec -l -configfile both | sort
    mpiexec --app both true 2>&1; echo '-n 1 --frobnicate true' >bad; mpiexec --app bad 2>&1
    printf '%s\n' '-x A=2' 'mca_base_env_list = B=3' >tuned; mpiexec -n 1 --tune tuned printenv A B
    echo --tune loop >loop; mpiexec --tune loop true 2>&1 | grep -c 'name one another')",
      "[0] 1\n[1] x #y\nmpiexec: the programs are in both, so give none here\n"
      "mpiexec: bad:1: unknown option --frobnicate (--help lists them)\n2\n3\n1\n");
}

BOOST_AUTO_TEST_CASE(a_file_of_programs_has_a_shells_quotes) {
  expect_printed(R"(cat >quoted <<'END'
-n 1 printf [%s] "it's here" '' 'a\d' # it's a comment
END
    mpiexec --app quoted; echo; echo "-n 1 echo it's" >open; mpiexec --app open 2>&1 || echo refused)",
                 "[it's here][][a\\d]\nmpiexec: open:1: a ' is not closed in: -n 1 echo it's\nrefused\n");
}

BOOST_AUTO_TEST_CASE(lines_get_prefixes) {
  expect_printed(R"--(say() { mpiexec -n 1 true : -n 1 "$@" echo a; }
    say -prepend-pattern '%r/%g %% '; say --output rank; say -prepend-pattern %h | grep -cx "$(hostname)a"
    say --output tag,timestamp | sed -E 's/^\[\w+ \w+ +[0-9]+ [0-9:]{8} [0-9]{4}\]/T/'
    say -prepend-pattern %q 2>&1 | cut -c 1-31)--",
                 "1/0 % a\n[1]<stdout>: a\n1\nT[1,1]<stdout>: a\nmpiexec: -prepend-pattern: '%q'\n");
}

BOOST_AUTO_TEST_CASE(output_goes_to_files_or_to_one_stream) {
  expect_printed(R"(both() { mpiexec "$@" sh -c 'echo e$TROUPE_RANK >&2; echo o$TROUPE_RANK'; }
    echo stale >out.1; both -n 2 -outfile-pattern out.%r -errfile-pattern all; cat out.0 out.1; sort all
    both -n 1 --output-filename 'a%r/b' 2>&1 | sort; cat 'a%r'/b/1/rank.0/std{out,err}
    mpiexec -n 11 --output dir=d:nocopy echo x; cat d/1/rank.{00,10}/std{out,err}
    both -n 1 --merge-stderr-to-stdout 2>/dev/null
    both -n 1 -outfile-pattern /dev/full 2>/dev/null; echo $?)",
                 "o0\no1\ne0\ne1\ne0\no0\no0\ne0\nx\nx\ne0\no0\n1\n");
}

BOOST_AUTO_TEST_CASE(input_goes_to_the_chosen_rank) {
  expect_printed(R"(for rank in 1 none 2 all; do echo text | mpiexec -l -n 2 --stdin $rank cat 2>&1; done)",
                 "[1] text\nmpiexec: the input is for rank 2, but the last rank is 1\n"
                 "mpiexec: --stdin: 'all' is not one rank, or none\n");
}

BOOST_AUTO_TEST_CASE(mpiexec_tells_its_pid_and_how_ranks_end) {
  expect_printed(
      R"(mpiexec -l --report-pid pid -print-all-exitcodes -n 2 sh -c 'exit $TROUPE_RANK' 2>said & wait
    [ $(cat pid) = $! ] && cut -d ' ' -f 3,6- said | sort)",
      "0 exited with status 0\n1 exited with status 1\n");
}

BOOST_AUTO_TEST_CASE(mpiexec_displays_the_hosts_and_the_map) {
  expect_printed(
      R"--(mpiexec -H localhost:2 -n 1 --bind-to none --display allocation,map true 2>&1 | sed "s/ $(hostname)/ HOST/")--",
      "mpiexec: HOST has slots=2\nmpiexec: rank 0 on HOST, not bound\n");
}

BOOST_AUTO_TEST_CASE(a_host_files_user_and_port_go_to_ssh) {
  expect_printed(
      R"(echo 'far user=me port=2222' >hosts; mpiexec --ssh echo --hostfile hosts -H far true 2>&1 | grep -o -e '-p .*far')",
      "-p 2222 me@far\n");
}

BOOST_AUTO_TEST_CASE(scripts_find_the_commands_that_they_probe_for) {
  expect_printed(
      R"(mpiexec.hydra -info | head -c 16; orterun -n 1 echo; mpichversion --version | cut -d ' ' -f 1
    ompi_info --parsable --all | grep mpi_built_with_cuda_support:value | cut -d: -f 7)",
      "mpiexec (Troupe)\nTroupe\nfalse\n");
}

BOOST_AUTO_TEST_CASE(what_cannot_be_done_is_refused_by_name) {
  expect_printed(R"(try() { "$@" true 2>&1 | cut -d: -f2; }
    try mpiexec --xml; try env I_MPI_BIND_NUMA=1 mpiexec; try mpiexec --mca iof_base_output_limit 1)",
                 " --xml is not supported\n I_MPI_BIND_NUMA is not supported\n --mca\n");
}

BOOST_AUTO_TEST_SUITE_END()
