// Jobs whose ranks a real srun or MPICH's Hydra starts.
#include "tests/jobs/launchers/script.hpp"

using namespace troupe::test;
using boost::unit_test::precondition;

BOOST_AUTO_TEST_SUITE(direct_launch, *precondition(hosts_allowed{"--slurm"}))

BOOST_AUTO_TEST_CASE(srun_starts_one_world_that_survives_a_death) {
  check_launches(R"sh(
    for mpi in pmi2 pmix; do
      same "$(places srun --mpi=$mpi -N 2 -n 3 -m cyclic $place)" '0/3:node1/2:0 1/3:node2/1:0 2/3:node1/2:0'
      gives 137 srun --mpi=$mpi -N 3 -n 6 shrink
      same $(count 'gave 499500') 5; says 'rank 5 on node3'
      gives 0 srun --mpi=$mpi -n 2 surroundings run_a_command 'surroundings print_the_size'
      same $(count 'size 1') 2
    done
    gives 0 script -qec "srun --mpi=pmix -n 2 --pty bash -mc '[ -t 0 ] || exit 0; surroundings print_the_size; :'" /dev/null
    says 'size 1'
    gives '[1-9]*' env TROUPE_PMIX_LIBRARY=/nowhere srun --mpi=pmix -n 2 $place; says 'libpmix cannot be loaded'
    gives '[1-9]*' env TROUPE_DIRECT_OPTIONS=--heal srun --mpi=pmi2 -N 2 $place; says 'has --heal, but takes only'
    nothing_is_left)sh",
                 true);
}

BOOST_AUTO_TEST_CASE(srun_gives_a_tree_that_troupe_can_show_and_kill_in) {
  check_launches(R"sh(
    export TROUPE_DIRECT_OPTIONS='--with-ft ulfm --journal journal' SLURM_MPI_TYPE=pmi2
    gives 137 srun -N 3 -n 6 endings survivors_agree_on_the_dead 1 'troupe tree >tree; troupe kill --rank 3'
    same $(count PASS) 5; same $(grep -c 'host node[1-3]  running' tree) 3
    troupe events --journal journal >out; says 'rank 3'
    gives 137 srun -N 3 -n 6 endings survivors_agree_on_the_dead 2 'ssh node2 kill -9 \$\(pgrep -n troupe-node\)'
    same $(count PASS) 4; says 'host node2 is lost'
    gives 137 srun -N 3 -n 3 endings survivors_agree_on_the_dead 1 'troupe kill --rank 0'; same $(count PASS) 2
    nothing_is_left)sh",
                 true);
}

BOOST_AUTO_TEST_CASE(srun_ends_when_the_job_fails) {
  check_launches(R"sh(
    for ending in one_leaves_before_finalize one_crashes_in_an_ordinary_program all_abort; do
      gives '[1-9]*' srun --mpi=pmi2 -N 3 -n 4 endings $ending; says 'mpiexec: rank'
    done
    gives 5 srun --mpi=pmi2 -N 2 -n 2 endings one_complains_after_finalize
    nothing_is_left)sh",
                 true);
}

BOOST_AUTO_TEST_CASE(hydra_starts_one_world_even_of_programs_for_mpich) {
  check_launches(R"sh(
    mpichs=$(command -pv mpiexec.hydra) # Troupe has a command of that name too.
    hydra="$mpichs -hosts node1,node2"
    same "$(places $hydra -n 1 $place : -n 2 $place)" '0/3:node1/2:0 1/3:node2/1:1 2/3:node1/2:1'
    gives '*' $hydra -disable-auto-cleanup -n 4 shrink; same $(count 'gave 499500') 5
    gives 0 $mpichs -n 3 surroundings share_long_messages_and_windows
    gives 0 $hydra -n 2 surroundings spawn_and_publish node2; same $(count PASS) 3

    echo '#include <mpi.h>
      #include <stdio.h>
      int main() {
        char name[MPI_MAX_LIBRARY_VERSION_STRING]; int size;
        MPI_Init(0, 0); MPI_Get_library_version(name, &size); MPI_Comm_size(MPI_COMM_WORLD, &size);
        printf("%d %s\n", size, name); return MPI_Finalize();
      }' | mpicc.mpich -x c - -o packaged
    gives 0 $hydra -n 2 troupe exec ./packaged; same $(count '^2 Troupe') 2
    gives 0 $hydra -n 2 -genv LD_PRELOAD $1/../lib/troupe/mpich-abi.so sh -c './packaged; exit $?'
    same $(count '^2 Troupe') 2
    gives '[1-9]*' $hydra -n 2 bash -c "$place {PMI_FD}>&-"; says 'a wrapper has closed descriptor'
    nothing_is_left)sh",
                 false);
}

BOOST_AUTO_TEST_SUITE_END()
