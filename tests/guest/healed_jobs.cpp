// mpiexec --heal with what only a kernel of its own gives: NFS, and a limit on memory.
#include "tests/support/healed_job.hpp"

using namespace troupe::test;

BOOST_AUTO_TEST_SUITE(healed_jobs)

// The second host has another client of the server at the same path, and so a cache of its own.
BOOST_AUTO_TEST_CASE(files_and_checkpoints_on_nfs) {
  check_healed_job(R"sh(
    printf '%s\n' '#!/bin/bash' \
      "exec unshare -m bash -c 'mount --bind /mnt/nfs4/b /mnt/nfs4/a; exec \"\$@\"' - $TROUPE_SSH \"\$@\"" >remote
    chmod +x remote; job_folder=/mnt/nfs4/a/healed; mkdir $job_folder
    again() {
      start --ssh $PWD/remote --failure-timeout 60 --checkpoint-dir $job_folder/saved -wdir $job_folder \
        -H node1,node2 saved_mpi with_an_mpi_file
    }
    again; to_second_gate; kill_rank 0; reach second 2; checkpoint --stop; ends_with 143
    pass second; again; ends_with 0; says 'resuming from checkpoint 2'
    same "$(od -An -v -td8 /mnt/export/healed/counters | xargs)" '1101 1102 1 2 101 102 1101 1102'
    same "$(find /mnt/export/healed/saved -type f ! -name '.nfs*')" ''; rm -r /mnt/export/healed)sh");
}

// NFS has no O_TMPFILE.
BOOST_AUTO_TEST_CASE(images_in_a_tmpdir_on_nfs) {
  check_healed_job(R"sh(
    mkdir /mnt/nfs4/a/images
    mpiexec() { TMPDIR=/mnt/nfs4/a/images exec mpiexec "$@"; }
    MEBIBYTES=1 survives --failure-timeout 60 -n 2 saved_surroundings fills_memory
    same "$(find /mnt/export/images -type f ! -name '.nfs*')" ''; rm -r /mnt/export/images)sh");
}

// The images go to a disk, since the guest's other files are in memory.
BOOST_AUTO_TEST_CASE(ranks_that_fill_their_memory_limit_survive_their_checkpoints) {
  check_healed_job(R"sh(
    mkdir /mnt/9p/disk; truncate -s 1G /mnt/9p/disk/image; mkfs.ext4 -q -O ^has_journal /mnt/9p/disk/image
    modprobe -a loop ext4; mount --mkdir -o loop /mnt/9p/disk/image /mnt/disk
    echo +memory >/sys/fs/cgroup/cgroup.subtree_control; group=/sys/fs/cgroup/healed; mkdir $group
    echo 72M >$group/memory.max
    mpiexec() { echo $BASHPID >$group/cgroup.procs; exec mpiexec "$@"; }
    export TMPDIR=/mnt/disk MEBIBYTES=24
    start --failure-timeout 60 -n 2 saved_surroundings fills_memory
    to_second_gate; kill_rank 1; reach second 2; checkpoint; ends_healed
    same "$(count 'going back' err)" 1; says '^oom_kill 0$' $group/memory.events; says '^max [1-9]' $group/memory.events)sh");
}

BOOST_AUTO_TEST_SUITE_END()
