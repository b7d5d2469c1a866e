"""Heat spreading along a rod, of which each rank has a piece. Kill any of its processes, and it prints the
same checksum. With --checkpoint-dir it resumes on any number of ranks.

    mpiexec -n 4 --chaos 2 python heat.py 200000
"""

import sys

import numpy
import troupe
from mpi4py import MPI

LENGTH = 10000


def solve(comm: MPI.Intracomm) -> None:
    first, end = comm.rank * LENGTH // comm.size, (comm.rank + 1) * LENGTH // comm.size
    left = comm.rank - 1 if comm.rank > 0 else MPI.PROC_NULL
    right = comm.rank + 1 if comm.rank < comm.size - 1 else MPI.PROC_NULL
    # The two ends mirror the neighbours' edges, or are the rod's own.
    rod = numpy.arange(first - 1, end + 1) % 97 * 1.0

    state = troupe.keep_shared("state", {"step": 0})
    troupe.keep_block("rod", rod[1:-1], first)
    while state["step"] < int(sys.argv[1]):
        comm.Sendrecv(rod[1:2], left, recvbuf=rod[-1:], source=right)
        comm.Sendrecv(rod[-2:-1], right, recvbuf=rod[:1], source=left)
        rod[1:-1] = (rod[:-2] + 2 * rod[1:-1] + rod[2:]) / 4
        state["step"] += 1
        if state["step"] % 200 == 0:
            troupe.checkpoint()

    # Of the bits, so it is the same for any number of ranks.
    total = comm.reduce(int(rod[1:-1].view(numpy.uint64).sum()))
    if comm.rank == 0:
        print("checksum", total % 2**64)


troupe.heal(solve)
