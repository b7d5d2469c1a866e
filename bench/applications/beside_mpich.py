#!/usr/bin/env python3
"""Run conda-forge's builds for MPICH under their own mpiexec and under Troupe's, in turns.

Prints the median time of a job of two ranks, and fails if the answers differ. The packages are installed
on first use, with micromamba. Jobs run on the hosts of tests/support/cluster, so this needs root and sshd.
"""
import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
CLUSTER = HERE.parent.parent / "tests/support/cluster"
PACKAGES = ["mpich", "mpi4py", "h5py=*=mpi_mpich*", "petsc4py", "gfortran_linux-64"]
PROGRAMS = ["halo", "futures", "hdf5", "petsc", "fortran"]
# The hosts share this machine's cores, so neither MPI binds ranks there.
PLACES = {"one host": ["-bind-to", "core"], "two hosts": ["-hosts", "node1,node2", "-bind-to", "none"]}


def timed(command: list[str]) -> tuple[float, str]:
    start = time.monotonic()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=60).stdout
    (answer,) = [
        line.removeprefix("answer").strip() for line in output.splitlines() if line.startswith("answer")
    ]
    return time.monotonic() - start, answer


def compare(name: str, troupe: Path, packages: Path, runs: int) -> None:
    program = [f"{packages}/bin/python", f"{HERE}/packaged.py", name]
    if name == "fortran":
        subprocess.run(["mpifort", "-O2", HERE / "jacobi.f90", "-o", "jacobi"], check=True)
        program = ["./jacobi"]
    for place, flags in PLACES.items():
        commands = [[f"{prefix}/bin/mpiexec", *flags, "-n", "2", *program] for prefix in (troupe, packages)]
        rounds = [[timed(command) for command in commands] for _ in range(runs)]
        answers = {answer for each in rounds for _, answer in each}
        if len(answers) > 1:
            sys.exit(f"{name} on {place} gives different answers: {answers}")
        ours, theirs = (median(seconds for seconds, _ in column) for column in zip(*rounds))
        print(f"{name:8} {place:10} Troupe {ours:5.2f} s  MPICH {theirs:5.2f} s  {answers.pop()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--troupe", type=Path, required=True, help="an installation or build tree")
    parser.add_argument("--packages", type=Path, required=True, help="where the packages are, or are to go")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("programs", nargs="*", default=PROGRAMS, help=f"of {', '.join(PROGRAMS)}")
    options = parser.parse_args()
    troupe, packages = options.troupe.resolve(), options.packages.resolve()
    if not packages.exists():
        subprocess.run(
            ["micromamba", "create", "-y", "-p", packages, "-c", "conda-forge", *PACKAGES], check=True
        )
    if os.uname().nodename != "node1":
        os.execv(CLUSTER, [str(CLUSTER), "run", "2", sys.executable, *sys.argv])
    os.environ |= {"PATH": f"{packages}/bin:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.programs:
            compare(name, troupe, packages, options.runs)


if __name__ == "__main__":
    main()
