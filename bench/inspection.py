#!/usr/bin/env python3
"""Time `troupe tree` on a large job, and what being inspectable adds to the latency of 8 bytes.

The latency is measured in pairs of runs, one with Troupe's library and one with that of a build configured
with -DTROUPE_UNINSPECTABLE=ON. The cost is the median of the pairs' ratios.
"""
import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

HERE = Path(__file__).resolve().parent


def time_tree(tools: Path, program: Path, ranks: int, mode: str) -> None:
    command = [str(tools / "mpiexec"), "-n", str(ranks), str(program), mode]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout is not None and job.stdout.readline() == "ready\n"
            seconds = []
            for _ in range(9):
                start = time.monotonic()
                shown = subprocess.check_output([tools / "troupe", "tree", str(job.pid)], text=True)
                seconds.append(time.monotonic() - start)
                assert "not answering" not in shown, shown
        finally:
            job.terminate()
    print(f"tree of {ranks} {mode} ranks: median {median(seconds):.3f} s, slowest {max(seconds):.3f} s")


def latency(tools: Path, program: Path, library: Path) -> float:
    command = [str(tools / "mpiexec"), "-n", "2", "-x", f"LD_PRELOAD={library}", str(program), "latency"]
    return float(subprocess.check_output(command, text=True).split()[1])


def compare_latency(tools: Path, program: Path, libraries: list[Path], pairs: int) -> None:
    times: list[list[float]] = [[], []]
    for pair in range(pairs):
        for side in (pair % 2, 1 - pair % 2):
            times[side].append(latency(tools, program, libraries[side]))
    low, middle, high = quantiles((own / bare - 1) * 100 for own, bare in zip(*times))
    print(f"latency: {median(times[0]):.4f} us, and {median(times[1]):.4f} us if it cannot be inspected")
    print(f"cost: {middle:+.1f}% (quartiles {low:+.1f}% and {high:+.1f}% of {pairs} pairs)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="an installation, or a build tree")
    parser.add_argument("--baseline", type=Path, help="the same without inspection: time the latency instead")
    parser.add_argument("--ranks", type=int, default=512)
    parser.add_argument("--pairs", type=int, default=100)
    given = parser.parse_args()
    tools = given.prefix.resolve() / "bin"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "inspected"
        subprocess.run([tools / "mpicc", "-O2", HERE / "inspected.c", "-o", program], check=True)
        if given.baseline:
            libraries = [each.resolve() / "lib/libmpi_abi.so.1" for each in (given.prefix, given.baseline)]
            compare_latency(tools, program, libraries, given.pairs)
        else:
            for mode in ("stuck", "busy"):
                time_tree(tools, program, given.ranks, mode)


if __name__ == "__main__":
    main()
