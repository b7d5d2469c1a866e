// Where the command lines of Open MPI, MPICH and Intel MPI put ranks, on hosts that hwloc makes up.
#include <boost/test/unit_test.hpp>

#include "tests/support/scripts.hpp"

using namespace troupe::test;

namespace {

/// Two packages, each a NUMA node and an L3 of four cores. Two cores share an L2. As Linux numbers them, core
/// n has the CPUs n and n + 8.
const std::string made_up_hosts = R"--(
  export HWLOC_SYNTHETIC='pack:2 [numa] l3:1 l2:2 core:2 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)'
  printf 'a slots=2\nb slots=2\nc slots=2\n' >slots
  printf 'a slots=1 max_slots=1\nb slots=1\n' >capped
  printf 'b\na\nb\n' >lines
  printf 'a\nb\n' >bare
  mpiexec() {
    command mpiexec --dry-run "$@" 2>&1 |
      sed -E 's/^rank [0-9]+ on //; s/: x$//; s/, not bound//; s/, bound to CPUs? /:/' | paste -sd ' '
  }
)--";

std::string map_of(const std::string& line) { return run(script(made_up_hosts + line + " x")).out; }

/// Each rank is shown as HOST, or HOST:CPUS if it is bound.
void expect_map(const std::string& line, const std::string& ranks) {
  BOOST_TEST(map_of(line) == ranks + "\n", line << ": " << map_of(line));
}

void expect_no_map(const std::string& line, std::string_view cause) {
  const std::string said = map_of(line);
  BOOST_TEST((said.starts_with("mpiexec: ") && contains(said, cause)), line << ": " << said);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(placement)

BOOST_AUTO_TEST_CASE(ranks_are_mapped_and_bound_to_parts_of_a_host) {
  expect_map("mpiexec -H a:2", "a:0-3,8-11 a:4-7,12-15");
  expect_map("mpiexec -H a:3 --bind-to core", "a:0,8 a:1,9 a:2,10");
  expect_map("mpiexec -H a:3 --bind-to hwthread", "a:0 a:8 a:1");
  expect_map("mpiexec -H a:3 --bind-to l2cache", "a:0-1,8-9 a:2-3,10-11 a:4-5,12-13");
  expect_map("mpiexec -H a:2 --bind-to socket", "a:0-3,8-11 a:4-7,12-15");
  expect_map("mpiexec -H a:2 --map-by core --bind-to numa", "a:0-3,8-11 a:0-3,8-11");
  expect_map("mpiexec -H a:3 --map-by L3cache", "a:0-3,8-11 a:4-7,12-15 a:0-3,8-11");
  expect_map("mpiexec -H a:3 --map-by socket --bind-to core", "a:0,8 a:4,12 a:1,9");
  expect_map("mpiexec -H a:3 --map-by socket --bind-to l2cache", "a:0-1,8-9 a:4-5,12-13 a:2-3,10-11");
  expect_map("mpiexec -H a:3 --map-by hwthread", "a:0 a:8 a:1");
  expect_map("mpiexec -H a:4,b:4 -n 6 --map-by socket:span --bind-to core",
             "a:0,8 a:4,12 b:0,8 b:4,12 a:1,9 a:5,13");
  expect_no_map("mpiexec -H a --bind-to l1cache", "a has no L1 cache");
  expect_no_map("mpiexec --bind-to core:banana", "'banana' is not");
  expect_no_map("mpiexec --map-by dist:span", "'dist' is not");
  expect_no_map("mpiexec --bind-to core x : --bind-to none", "holds for all programs");
}

BOOST_AUTO_TEST_CASE(a_rank_may_have_several_cores_or_threads) {
  expect_map("mpiexec -H a:2 --map-by slot:PE=2", "a:0-1,8-9 a:2-3,10-11");
  expect_map("mpiexec -H a:2 --map-by core:PE=1", "a:0,8 a:1,9");
  expect_map("mpiexec -H a:2 --map-by socket:pe=3", "a:0-2,8-10 a:4-6,12-14");
  expect_map("mpiexec -H a:8,b:8 -n 3 --cpus-per-rank 4", "a:0-3,8-11 a:4-7,12-15 b:0-3,8-11");
  expect_map("mpiexec -H a:2 --map-by slot:hwtcpus:PE=3", "a:0-1,8 a:2,9-10");
  expect_no_map("mpiexec -H a -n 3 --map-by slot:PE=4", "room for 2");
  expect_map("mpiexec -H a -n 3 --map-by slot:PE=4 --oversubscribe", "a:0-3,8-11 a:4-7,12-15 a:0-3,8-11");
  expect_no_map("mpiexec -H a --map-by socket:PE=5", "cannot give a rank 5 cores");
  expect_no_map("mpiexec -H a -n 9 --bind-to core:no-overload", "room for 8");
}

BOOST_AUTO_TEST_CASE(ppr_fills_each_part_and_ranking_numbers_the_same_places_anew) {
  const std::string two_each = "mpiexec -H a,b --map-by ppr:2:socket --bind-to core ";
  expect_map(two_each, "a:0,8 a:1,9 a:4,12 a:5,13 b:0,8 b:1,9 b:4,12 b:5,13");
  expect_map(two_each + "--rank-by socket", "a:0,8 a:4,12 a:1,9 a:5,13 b:0,8 b:4,12 b:1,9 b:5,13");
  expect_map(two_each + "--rank-by socket:span", "a:0,8 a:4,12 b:0,8 b:4,12 a:1,9 a:5,13 b:1,9 b:5,13");
  expect_map(two_each + "--rank-by node", "a:0,8 b:0,8 a:1,9 b:1,9 a:4,12 b:4,12 a:5,13 b:5,13");
  expect_no_map(two_each + "-n 9", "9 ranks do not fit in 8 slots");
  expect_map("mpiexec -H a:4 --map-by socket --rank-by fill --bind-to core", "a:0,8 a:1,9 a:4,12 a:5,13");
  expect_map("mpiexec -H a:2,b:2 --map-by node --rank-by slot --bind-to none", "a a b b");
  expect_map("mpiexec -H a --map-by ppr:1:numa:pe=2", "a:0-1,8-9 a:4-5,12-13");
  expect_map("mpiexec -H a -npersocket 1", "a:0-3,8-11 a:4-7,12-15");
}

BOOST_AUTO_TEST_CASE(lists_of_cores_count_as_hwloc_does) {
  expect_map("mpiexec -H a:2 --cpu-set 2,5", "a:2,5,10,13 a:2,5,10,13");
  expect_map("mpiexec -H a:2 --cpu-list 5,2 --bind-to cpu-list:ordered", "a:5,13 a:2,10");
  expect_map("mpiexec -H a:2 --map-by pe-list=2,3:hwtcpus:ordered", "a:1 a:9");
  expect_no_map("mpiexec -H a --cpu-set 8", "a has no core 8");
  const std::string file =
      R"(printf 'rank 1 = +n0 slot=1:0-1 # far\r\n\r\nrank 0=b slot=2,7\r\nrank 2=a slot=0:*' >r; )";
  expect_map(file + "mpiexec -H a,b -rf r", "b:2,7,10,15 a:4-5,12-13 a:0-3,8-11");
  expect_map(file + "mpiexec -H a,b --map-by rankfile:file=r -n 1 x : -n 1", "b:2,7,10,15 a:4-5,12-13");
  expect_no_map(file + "mpiexec -H a,b -rf r -n 4", "r has no host for rank 3");
  expect_no_map(file + "mpiexec -H a -rf r", "b is not in the list");
  expect_no_map("echo rank 0=a slot=1:4 >r; mpiexec -rf r", "no core 4 in package 1");
  expect_no_map("echo rank 0=a core=1 >r; mpiexec -rf r", "r:1: ");
}

// Each is what MPICH 5 does on such a host.
BOOST_AUTO_TEST_CASE(mpichs_bindings_have_widths_and_the_kernels_numbers) {
  expect_map("mpiexec -hosts a:2 -bind-to core:3", "a:0-2,8-10 a:3-5,11-13");
  expect_map("mpiexec -hosts a:3 -bind-to core:2 -map-by socket", "a:0-1,8-9 a:4-5,12-13 a:2-3,10-11");
  expect_map("mpiexec -hosts a:2 -bind-to core -map-by core:2", "a:0,8 a:2,10");
  expect_map("mpiexec -hosts a:2 -bind-to hwthread -map-by core", "a:0 a:1");
  expect_map("mpiexec -hosts a:3 -bind-to rr", "a:0 a:1 a:2");
  expect_map("HYDRA_BINDING=user:0+2,9 mpiexec -hosts a:3", "a:0,2 a:9 a:0,2");
  expect_no_map("mpiexec -hosts a -bind-to user:16", "a has no CPU 16");
  expect_no_map("mpiexec -membind interleave:0,1", "-membind: ");
}

BOOST_AUTO_TEST_CASE(intels_variables_pin_unless_options_do) {
  expect_map("I_MPI_PIN=off mpiexec -hosts a:2", "a a");
  expect_map("I_MPI_PIN=off mpiexec -hosts a --bind-to core", "a:0,8");
  expect_map("I_MPI_PIN_DOMAIN=omp OMP_NUM_THREADS=4 mpiexec -hosts a:2", "a:0-1,8-9 a:4-5,12-13");
  expect_map("mpiexec -genv I_MPI_PIN_DOMAIN=4 -genv I_MPI_PIN_ORDER compact -hosts a:2",
             "a:0-1,8-9 a:2-3,10-11");
  expect_map("I_MPI_PIN_DOMAIN=core mpiexec -hosts a:4", "a:0,8 a:1,9 a:4,12 a:5,13");
  expect_map("I_MPI_PIN_DOMAIN=core I_MPI_PIN_ORDER=scatter mpiexec -hosts a:3", "a:0,8 a:4,12 a:1,9");
  expect_map("I_MPI_PIN_DOMAIN=core I_MPI_PIN_ORDER=spread mpiexec -hosts a:4", "a:0,8 a:2,10 a:4,12 a:6,14");
  expect_map("I_MPI_PIN_DOMAIN=2:platform mpiexec -hosts a:2", "a:0-1 a:2-3");
  expect_map("I_MPI_PIN_ORDER=range mpiexec -hosts a:2", "a:0-7 a:8-15");
  expect_map("I_MPI_PIN_DOMAIN=[0x55,A0] mpiexec -hosts a:2", "a:0,2,4,6 a:5,7");
  expect_map("I_MPI_PIN_PROCESSOR_LIST=9,3-4 mpiexec -hosts a:3", "a:9 a:3 a:4");
  expect_map("mpiexec -binding 'cell=core;map=9,3' -hosts a:2", "a:1,9 a:3,11");
  expect_map("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST=0,8-15 mpiexec -hosts a", "a:1-7");
  expect_map("I_MPI_PIN=0 I_MPI_PERHOST=2 mpiexec -hosts a,b -n 3", "a a b");
  expect_map("I_MPI_PIN=0 I_MPI_PERHOST=2 PBS_NODEFILE=lines mpiexec", "b a b");
  expect_no_map("I_MPI_PIN_PROCESSOR_LIST=all:grain=2 mpiexec", "I_MPI_PIN_PROCESSOR_LIST: ");
  expect_no_map("mpiexec -env I_MPI_PIN 0 x :", "I_MPI_PIN must be the same");
}

BOOST_AUTO_TEST_CASE(hosts_are_chosen_from_files_and_allocations) {
  const std::string unbound = "export OMPI_MCA_hwloc_base_binding_policy=none; ";
  for (const auto& [line, ranks] : std::initializer_list<std::pair<const char*, const char*>>{
           {"mpiexec --hostfile slots --host c:2,a.example", "c c a"},
           {"mpiexec --hostfile slots -H +n1 x : -H +n2:2", "b c c"},
           {"mpiexec --hostfile slots -H '!^a,c'", "b b"},
           {"mpiexec --hostfile capped -n 4", "a b b b"},
           {"mpiexec --hostfile slots --map-by seq", "a b c"},
           {"mpiexec -f slots -rankmap 2,0,2", "c a c"},
           {"mpiexec -H localhost,b -nolocal", "b"},
           {"mpiexec -hosts-group 'n[08-09]' -rr -n 3", "n08 n09 n08"},
           {"mpiexec --hostfile bare --use-hwthread-cpus --cpu-set 0 --bind-to none", "a:0 b:0"},
           {"OMPI_MCA_orte_default_hostfile=bare OMPI_MCA_orte_set_default_slots=2 mpiexec", "a a b b"},
           {"PRTE_MCA_rmaps_default_mapping_policy=ppr:1:node mpiexec --hostfile slots --map-by node -n 4",
            "a b c a"},
           {"PBS_NODEFILE=lines mpiexec", "b a b"},
           {"PBS_NODEFILE=lines mpiexec -H +n1", "a"},
           {"LSB_MCPU_HOSTS='b 2 a 1 ' mpiexec", "b b a"},
           {"PBS_NODEFILE=lines I_MPI_HYDRA_RMK=lsf mpiexec --mca ras ^slurm", "b a b"},
           {"LSB_DJOB_HOSTFILE=lines mpiexec", "b a b"},
           {"printf 'a 2 all.q@a UNDEFINED\\nb 1 all.q@b 0,1\\n' >pe; PE_HOSTFILE=pe mpiexec", "a a b"}}) {
    expect_map(unbound + line, ranks);
  }
  expect_no_map("mpiexec --hostfile slots --host d", "d is not in the list");
  expect_no_map("mpiexec --hostfile capped -H a -n 2", "max_slots allow 1");
  expect_no_map("LSB_MCPU_HOSTS='a 2 b' mpiexec", "LSB_MCPU_HOSTS: ");
  expect_no_map("PE_HOSTFILE=lines mpiexec", "lines:1: ");
  expect_no_map("OMPI_MCA_rmaps_dist_device=mlx5_0 mpiexec", "OMPI_MCA_rmaps_dist_device is not supported");
}

BOOST_AUTO_TEST_SUITE_END()
