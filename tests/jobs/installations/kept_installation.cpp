// A checkpoint directory resumes after Troupe has been upgraded, moved or rebuilt.
#include "tests/support/healed_job.hpp"

using namespace troupe::test;

namespace {

/// The job runs from an installation of its own, in old/.
const std::string installations = R"sh(
  built=$(dirname "$(command -v mpiexec)")/..
  install_to() { mkdir -p "$1/lib"; cp -r "$built"/{bin,libexec} "$1"; cp -r "$built"/lib/{libmpi_abi.so.1,troupe} "$1/lib"; }
  use() { PATH=$PWD/$1/bin:$PATH; }
  # Nothing of the new build can take part in a resume, but for the start of its mpiexec.
  upgrade() {
    echo >>"$1/bin/mpiexec"
    for file in "$1"/libexec/* "$1"/lib/libmpi_abi.so.1 "$1"/lib/troupe/redirector.so; do rm "$file"; echo new >"$file"; done
  }
  stop() { checkpoint --stop; ends_with 143; }
  install_to old; use old
)sh";

}  // namespace

BOOST_AUTO_TEST_SUITE(kept_installation)

BOOST_AUTO_TEST_CASE(a_job_resumes_after_an_upgrade_and_is_still_healed_and_stopped) {
  check_healed_job(installations + R"sh(
    again() { start --checkpoint-dir saved -n 2 saved_mpi with_an_mpi_file; }
    again; reach first; stop; upgrade old
    again; restored; says 'from another build of Troupe, so .*/saved/images/installation/bin/mpiexec takes over'
    pass first; reach second; kill_rank 1; reach second 2; stop
    pass second; again; ends_with 0; says 'resuming from checkpoint 2'; same "$(count 'takes over' err)" 1
    same "$(od -An -v -td8 counters | xargs)" '1101 1102 1 2 101 102 1101 1102'
    same "$(ls -A saved)" '')sh");
}

BOOST_AUTO_TEST_CASE(the_same_build_resumes_by_itself_wherever_it_and_the_directory_are) {
  check_healed_job(installations + R"sh(
    start --checkpoint-dir saved -n 2 sh -c 'exec saved_mpi sums'; reach first; stop
    rm -r old; install_to 'new place'; use 'new place'; cp -r saved copied; rm -r saved; pass first second third
    start --checkpoint-dir copied -n 2 sh -c 'exec saved_mpi sums'; ends_with 0
    says 'resuming from checkpoint 1'; same "$(count 'takes over' err) $(count 'at first' out)" '0 0')sh");
}

BOOST_AUTO_TEST_CASE(a_job_resumes_if_troupe_was_removed_while_it_ran) {
  check_healed_job(installations + R"sh(
    start --checkpoint-dir saved -n 2 saved_mpi sums; reach first
    install_to new; upgrade new; use new; rm -r old; stop; pass first second third
    start --checkpoint-dir saved -n 2 saved_mpi sums; ends_with 0; says 'resuming from checkpoint 1')sh");
}

// The mpiexec of today stands for a later one, and the manifest for one in a format that this has given up.
BOOST_AUTO_TEST_CASE(the_list_of_files_is_all_that_a_later_mpiexec_reads) {
  check_healed_job(installations + R"sh(
    start --checkpoint-dir saved -n 2 saved_mpi sums; reach first; stop; upgrade old
    jq -r '.installation | keys[]' saved/images/manifest.json >names; says '^lib/troupe/libmpi_abi.so.1$' names
    grep -o '"installation":{[^}]*}' saved/images/manifest.json >list; echo "{$(<list)}" >saved/images/manifest.json
    fails mpiexec --heal --checkpoint-dir saved -n 2 saved_mpi sums; says 'takes over' refusal)sh");
}

BOOST_AUTO_TEST_CASE(a_damaged_copy_is_not_run) {
  check_healed_job(installations + R"sh(
    heal() { mpiexec --heal --checkpoint-dir saved -n 2 saved_mpi sums; }
    start --checkpoint-dir saved -n 2 saved_mpi sums; reach first; stop; upgrade old; pass first second third
    file=saved/images/installation/libexec/troupe-restore; mv $file whole
    fails heal; says 'another build of Troupe: cannot open .*/troupe-restore' refusal
    cp whole $file; echo >>$file
    fails heal; says 'another build of Troupe: .*/troupe-restore is damaged' refusal
    mv whole $file; chmod g+w saved/images
    fails heal; says 'no one else may write to it' refusal; same "$(count 'takes over' refusal)" 0
    chmod g-w saved/images; heal >out 2>err; says 'resuming from checkpoint 1')sh");
}

BOOST_AUTO_TEST_CASE(a_rollback_refuses_a_library_that_has_changed_and_the_directory_resumes) {
  check_healed_job(installations + R"sh(
    start --checkpoint-dir saved -n 2 saved_mpi sums; to_second_gate
    library=old/lib/libmpi_abi.so.1; cp -p $library other
    printf other | dd of=other bs=1 seek=9 conv=notrunc status=none; touch -r $library other; mv other $library
    kill_rank 0; ends_with 1; says 'libmpi_abi.so.1 has changed since the checkpoint'
    pass second third; start --checkpoint-dir saved -n 2 saved_mpi sums; ends_with 0; says 'takes over')sh");
}

BOOST_AUTO_TEST_CASE(all_hosts_run_the_copy, *boost::unit_test::precondition(hosts_allowed{})) {
  check_healed_job_on_hosts(3, installations + R"sh(
    again() { start --failure-timeout 1 --checkpoint-dir saved -H node1:1,node2:2,node3:1 saved_mpi with_windows; }
    again; reach first; stop; install_to new; upgrade new; use new; rm -r old
    pass first; again; reach second; says 'takes over'
    cluster crash node2; reach second 2; pass second; ends_with 0; same "$(count 'at first' out)" 0)sh");
}

BOOST_AUTO_TEST_SUITE_END()
