// conda's mpi4py, as it is packaged for MPICH and for Open MPI.
#include <boost/test/unit_test.hpp>

#include "tests/support/packaged.hpp"
#include "tests/support/steps.hpp"

using namespace troupe::test;

namespace {

const char* const for_mpich = "packaged/bin/python";
const char* const for_openmpi = "packaged-openmpi/bin/python";

void expect_output(const command& words, std::string_view output) {
  const ending result = run(words);
  BOOST_TEST((result.status == 0 && result.out == output), result);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(packaged_mpi4py, *boost::unit_test::precondition(has_mpi4py))

BOOST_AUTO_TEST_CASE(it_outlives_a_worker_or_ends_the_job) {
  const std::string python = built(for_mpich);
  expect_output(mpiexec({"-n", "4", python, source("samples/master_worker.py"), "2"}),
                "Worker 2 died\nThe sum is 4999950000\n");
  const char* const chain = R"py(
import os
from mpi4py.MPI import COMM_WORLD as world
os.kill(os.getpid(), 9) if world.rank == 2 else world.recv(source=world.rank + 1))py";
  const ending unhandled = run(mpiexec({"-n", "3", python, "-c", chain}));
  BOOST_TEST((unhandled.status == 1 && contains(unhandled.err, "that it did not handle")), unhandled);
}

BOOST_AUTO_TEST_CASE(a_pool_works_and_does_not_hang_after_a_death) {
  const std::string pool =
      "import signal, time\nfrom mpi4py.futures import MPIPoolExecutor\npool = MPIPoolExecutor()\n";
  const std::string doomed = pool + "task = pool.submit(signal.raise_signal, 9)\n";
  const auto start = [](const char* python, const std::string& program) {
    return mpiexec({"-n", "1", "-usize", "3", built(python), "-c", program});
  };
  expect_output(start(for_mpich, pool + "print(sum(pool.map(abs, range(-9, 0))))"), "45\n");
  for (const auto& [python, wait, status] : {std::tuple{for_mpich, "task.result()", 101},
                                             {for_mpich, "while not task.done(): pass", 101},
                                             {for_openmpi, "while not task.done(): time.sleep(0.01)", 75}}) {
    const ending stranded = run(start(python, doomed + wait));
    BOOST_TEST((stranded.status == status && contains(stranded.err, "killed by signal 9")), stranded);
  }
}

BOOST_AUTO_TEST_CASE(a_revocation_ends_a_reduction_of_objects) {
  // The ranks that wait for rank 0 do so on a communicator that only mpi4py knows.
  const char* const program = R"py(
from mpi4py import MPI
world = MPI.COMM_WORLD
half = world.Split(world.rank % 2)
for comm in half.Create_intercomm(0, world, 1 - world.rank % 2), world.Dup():
    comm.allreduce(1)
    world.Barrier()
    try:
        comm.Revoke() if world.rank == 0 else comm.allreduce(1)
        is_told = world.rank == 0
    except MPI.Exception as error:
        is_told = error.Get_error_class() == MPI.ERR_REVOKED
    told = world.allreduce(is_told)
    if world.rank == 0:
        print(told))py";
  expect_output(mpiexec({"-n", "4", built(for_openmpi), "-c", program}), "4\n4\n");
}

BOOST_AUTO_TEST_CASE(a_revocation_spares_a_reduction_of_objects_that_the_dead_rank_had_finished) {
  // Rank 3 is stopped once it has given its term, and wakes to find the death and the revocation.
  const char* const program = R"py(
import os, signal
from mpi4py import MPI
world = MPI.COMM_WORLD
late = world.bcast(os.getpid(), root=3)
def add(left, right):
    if left + right == world.size:
        os.kill(late, signal.SIGSTOP)
    return left + right
total = world.allreduce(1, op=add)
if world.rank == 1:
    os.kill(os.getpid(), signal.SIGKILL)
try:
    world.allreduce(1)
except MPI.Exception:
    if world.rank == 0:
        world.Revoke()
    while not world.Is_revoked():
        pass
    if world.rank == 2:
        os.kill(late, signal.SIGCONT)
rest = world.Shrink()
totals = rest.gather(total)
if rest.rank == 0:
    print(totals))py";
  const ending result = run(mpiexec({"-n", "4", built(for_openmpi), "-c", program}));
  BOOST_TEST((result.status == 0 && result.out == "[4, 4, 4]\n"), result);
}

BOOST_AUTO_TEST_CASE(the_build_for_open_mpi_repairs_a_communicator) {
  const ending result = run(mpiexec({"-n", "4", built(for_openmpi), source("samples/shrink.py")}));
  BOOST_TEST((result.status == 0 && contains(result.err, "killed by signal 9")), result);
}

BOOST_AUTO_TEST_CASE(a_nonblocking_collective_may_be_started_on_either_side_of_a_blocking_one) {
  const char* const program = R"py(
from array import array
from mpi4py import MPI
world, total = MPI.COMM_WORLD, array("i", [1])
if world.rank != 1:
    world.Barrier()
request = world.Iallreduce(MPI.IN_PLACE, total)
if world.rank == 1:
    world.Barrier()
request.Wait()
print(total[0]))py";
  expect_output(mpiexec({"-n", "3", built(for_mpich), "-c", program}), "3\n3\n3\n");
}

BOOST_AUTO_TEST_SUITE_END()
