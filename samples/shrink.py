"""Survivors repair their communicator and redo the step that a death interrupted.

It needs an mpi4py that was built against Troupe: see docs/python.md.

    mpiexec -n 4 python3 shrink.py     the last rank kills itself in step 3
"""

import os
import signal
import sys
from array import array

from mpi4py import MPI

STEPS, ITEMS = 5, 1000


def attempt(comm: MPI.Intracomm) -> int | None:
    """Sums range(ITEMS) among whoever is in `comm`. It gives None at all survivors, or at none."""
    total = array("q", [sum(range(comm.rank, ITEMS, comm.size))])
    all_well = True
    try:
        comm.Allreduce(MPI.IN_PLACE, total)
    except MPI.Exception:
        all_well = False
        comm.Revoke()  # frees those who still wait for this rank
    try:
        return total[0] if comm.Agree(all_well) else None
    except MPI.Exception:
        return None


def main() -> None:
    if "MPICH ABI" in MPI.Get_library_version():
        sys.exit("This mpi4py was built against MPICH, and has only stand-ins for Revoke, Agree and Shrink.")
    world = MPI.COMM_WORLD
    comm = world.Shrink()  # a duplicate that cannot fail
    for step in range(1, STEPS + 1):
        if step == 3 and world.rank == world.size - 1 > 0:
            os.kill(os.getpid(), signal.SIGKILL)
        while (total := attempt(comm)) is None:
            broken, comm = comm, comm.Shrink()
            if comm.rank == 0:
                print(f"{broken.Get_failed().size} died, and {comm.size} go on")
            broken.Free()
        if comm.rank == 0:
            print(f"Step {step} gave {total}")
    comm.Free()


if __name__ == "__main__":
    main()
