"""What `actors pool` does, with mpi4py.futures. actors.py runs it."""
import importlib
import time

TASKS = 10_000


def nothing() -> None:
    pass


def main() -> None:
    with importlib.import_module("mpi4py.futures").MPIPoolExecutor() as workers:
        for count in (TASKS // 10, TASKS):
            start = time.perf_counter()
            for future in [workers.submit(nothing) for _ in range(count)]:
                future.result()
        print(f"empty-task {(time.perf_counter() - start) * 1e6 / TASKS:.3f}")


if __name__ == "__main__":
    main()
