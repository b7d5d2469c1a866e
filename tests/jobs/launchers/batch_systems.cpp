// Jobs as batch systems, Horovod and Kubeflow's MPI operator start them, on test hosts.
#include "tests/support/cluster.hpp"

using namespace troupe::test;
using boost::unit_test::precondition;

namespace {

const std::string host_finders = R"--(cd /run/cluster
  where=(sh -c 'echo $TROUPE_RANK $(hostname)')
  hosts() { sort | cut -c 7 | tr -d '\n'; echo; }
)--";

ending on_three_hosts(const std::string& script) { return run(on_hosts(3, host_finders + script)); }

}  // namespace

BOOST_AUTO_TEST_SUITE(batch_systems, *precondition(hosts_allowed{}))

// The stand-ins take their originals' arguments. Those of PBS run no shell, and pass no input on.
BOOST_AUTO_TEST_CASE(each_systems_own_command_reaches_hosts_where_ssh_is_closed) {
  const ending result = on_three_hosts(R"--(
    stand_in() { mkdir -p "${1%/*}"; printf '#!/bin/bash\nssh=%s\n%s\n' "$ssh" "$2" >"$1"; chmod +x "$1"; }
    ssh=$(command -v ssh)
    stand_in closed/ssh 'exit 255'
    stand_in pbs/bin/pbs_tmrsh 'stat -c %a "$3" >mode; exec $ssh -n $1 "$(printf "%q " "${@:2}")"'
    stand_in torque/pbsdsh '[ $1 = -h ] && exec $ssh -n $2 "$(printf "%q " "${@:3}")"'
    stand_in lsf/blaunch 'exec $ssh "$@"'
    stand_in sge/bin/lx/qrsh '[ $1 = -inherit ] && exec $ssh "${@:2}"'
    mkdir 'my home'; export HOME="$PWD/my home" PATH=$PWD/closed:$PATH OMPI_MCA_plm_rsh_args=-q
    printf 'node%s.test\n' 1 2 2 3 >nodes; printf 'node%s all.q UNDEFINED\n' '1 1' '2 2' >pe
    PBS_NODEFILE=nodes PBS_EXEC=$PWD/pbs mpiexec "${where[@]}" | hosts
    PBS_NODEFILE=nodes PATH=$PWD/torque:$PATH mpiexec "${where[@]}" | hosts
    LSB_MCPU_HOSTS='node3 2 node1 1' LSF_BINDIR=$PWD/lsf mpiexec "${where[@]}" | hosts
    PE_HOSTFILE=pe SGE_ROOT=$PWD/sge ARC=lx mpiexec "${where[@]}" | hosts
    PBS_NODEFILE=nodes PBS_EXEC=$PWD/pbs mpiexec -H nowhere true; echo $?
    mpiexec -launcher fork -H node2,node3 "${where[@]}" | hosts
    ls -A "$HOME"; cat mode)--");
  BOOST_TEST(result.out == "1223\n1223\n331\n122\n1\n11\n600\n", result);
}

// The operator has a host file and variables for each of the three MPIs.
BOOST_AUTO_TEST_CASE(a_launcher_pod_of_kubeflow_finds_its_workers) {
  const ending result = on_three_hosts(R"--(
    printf '#!/bin/sh\necho "$1 $2" >>arguments; exec %s "$@"\n' "$(command -v ssh)" >ssh; chmod +x ssh
    export PATH=$PWD:$PATH K_MPI_JOB_ROLE=launcher NVIDIA_VISIBLE_DEVICES=
    patience='-o ConnectionAttempts=10'
    printf 'node%s.test slots=2\n' 2 3 >slots; printf 'node%s.test:2\n' 2 3 >colons
    printf '#!/bin/sh\necho node2.test\necho node3.test\n' >discover_hosts.sh; chmod +x discover_hosts.sh
    HYDRA_HOST_FILE=colons HYDRA_LAUNCH_EXTRA_ARGS=$patience mpirun -n 3 "${where[@]}" | hosts
    I_MPI_HYDRA_HOST_FILE=colons I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=$patience I_MPI_PERHOST=2 mpirun "${where[@]}" | hosts
    export OMPI_MCA_orte_keep_fqdn_hostnames=true OMPI_MCA_orte_default_hostfile=slots OMPI_MCA_plm_rsh_args=$patience
    OMPI_MCA_orte_set_default_slots=2 mpirun --allow-run-as-root -np 4 -bind-to none -map-by slot -x PATH -mca pml ob1 \
      -mca btl ^openib "${where[@]}" | hosts
    OMPI_MCA_orte_set_default_slots=3 mpirun --discover-hosts ./discover_hosts.sh "${where[@]}" | hosts
    uniq -c arguments | xargs)--");
  BOOST_TEST(result.out == "223\n2233\n2233\n222333\n8 -o ConnectionAttempts=10\n", result);
  BOOST_TEST(result.err.empty(), result);
}

BOOST_AUTO_TEST_CASE(horovodrun_knows_the_version_and_its_command_line_runs) {
  const ending result = on_three_hosts(R"--(
    mpirun --version | grep -c 'Open MPI'
    mpirun --allow-run-as-root --tag-output -np 2 -H localhost:1,node2:1 -bind-to none -map-by slot -mca pml ob1 \
      -mca btl ^openib -mca plm_rsh_no_tree_spawn true -mca plm_rsh_num_concurrent 2 --timestamp-output \
      -mca plm_rsh_args "-p 22" -mca btl_tcp_if_include eth0 -x NCCL_SOCKET_IFNAME=eth0 --output-filename logs \
      -x PATH hostname >/dev/null
    cut -d ']' -f 2- logs/1/rank.{0,1}/stdout)--");
  BOOST_TEST(result.out == "1\n[1,0]<stdout>: node1\n[1,1]<stdout>: node2\n", result);
  BOOST_TEST(result.err.empty(), result);
}

BOOST_AUTO_TEST_SUITE_END()
