"""The module troupe. Rank 1 dies once, after the first checkpoint."""

import collections
import os
import signal
import sys

import numpy
import troupe
from mpi4py import MPI


class Plain:
    def __init__(self) -> None:
        self.steps: list[int] = []


def body(comm: MPI.Comm) -> object:
    assert (comm.rank, comm.size) == (MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size)
    grid, plain = numpy.zeros((4, 6)), Plain()
    table: dict[int, object] = {}
    dates = troupe.keep("dates", numpy.zeros(2, "datetime64[D]"))
    troupe.keep("inner", grid[1:-1, 1:-1])
    troupe.keep("plain", plain)
    troupe.keep("table", table)
    counts = troupe.keep("counts", collections.Counter[object]())
    names = troupe.keep_shared("names", {"a", "b", "c"})
    step = troupe.keep("step", 0)
    while step < 3:
        if step == 1 and comm.rank == 1 and not os.path.exists("died"):
            os.mkdir("died")
            os.kill(os.getpid(), signal.SIGKILL)
        grid[1:-1, 1:-1] += 1
        dates += 1
        plain.steps.append(step)
        table[step] = "x" * 1000 * step
        counts["steps"] += 1
        names.add(str(step))
        print(step, file=log)
        step = troupe.keep("step", step + 1)
        troupe.checkpoint()
    if sys.argv[1:] == ["raise"] and comm.rank == 0:
        raise KeyError("my own")
    assert (grid.sum(), str(dates[0]), plain.steps) == (24, "1970-01-04", [0, 1, 2])
    assert (list(table), counts["steps"], len(names)) == ([0, 1, 2], 3, 6)
    return "result"


with open(f"log{MPI.COMM_WORLD.rank}", "w") as log:
    print("start", file=log)
    print(troupe.heal(body, copies=1))
