"""Rank 0 hands out tasks, and gives a dead worker's task to another. Any mpi4py will do.

    mpiexec -n 4 python3 master_worker.py [VICTIM...]     the ranks named kill themselves on their first task
"""

import os
import signal
import sys

from mpi4py import MPI

TASK_COUNT, TASK_SIZE = 100, 1000
world = MPI.COMM_WORLD


def solve(task: int) -> int:
    return sum(range(task * TASK_SIZE, (task + 1) * TASK_SIZE))


def work() -> None:
    while (task := world.recv(source=0)) is not None:
        if str(world.rank) in sys.argv[1:]:
            os.kill(os.getpid(), signal.SIGKILL)
        world.send(solve(task), dest=0)


def lead() -> None:
    tasks = list(range(TASK_COUNT))
    workers = set(range(1, world.size))
    total = 0

    def lose(worker: int, task: int) -> None:
        print(f"Worker {worker} died")
        workers.remove(worker)
        tasks.append(task)

    while tasks and workers:
        busy = {worker: tasks.pop() for worker in sorted(workers)[: len(tasks)]}
        for worker, task in list(busy.items()):
            try:
                world.send(task, dest=worker)
            except MPI.Exception:
                lose(worker, busy.pop(worker))
        for worker, task in busy.items():
            try:
                total += world.recv(source=worker)
            except MPI.Exception:
                lose(worker, task)
    for worker in workers:
        try:
            world.send(None, dest=worker)
        except MPI.Exception:
            print(f"Worker {worker} died with nothing left to do")
    print(f"The sum is {total + sum(map(solve, tasks))}")


if __name__ == "__main__":
    if world.rank == 0:
        lead()
    else:
        work()
