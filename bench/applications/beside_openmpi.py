#!/usr/bin/env python3
"""Run Debian's packaged programs under Open MPI's mpiexec and under Troupe's, in turns.

Prints the median time of a job of two ranks, and fails if the answers differ. It needs the Debian packages
lammps, gromacs, quantum-espresso, quantum-espresso-data, openfoam, openfoam-examples, hpcc, python3-mpi4py
and python3-numpy. Jobs run on the hosts of tests/support/cluster, so it also needs root and sshd.
"""
import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
CLUSTER = HERE.parent.parent / "tests/support/cluster"
# The hosts share this machine's cores, so neither MPI binds ranks there.
PLACES = {"one host": "--bind-to core", "two hosts": "-H node1,node2 --bind-to none"}
# It would wait for ever on the test hosts' network that drops everything.
OPEN_MPI = "mpiexec.openmpi --allow-run-as-root --mca btl_tcp_if_include eth0"
ENVIRONMENT = {
    "INPUTS": str(HERE),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "WM_PROJECT_DIR": "/usr/share/openfoam",
}


@dataclass(frozen=True)
class Program:
    """Shell commands that make the input, run the job with its output in `log`, and print its answer."""

    prepare: str
    job: str
    answer: str


PROGRAMS = {
    "lammps": Program("true", "lmp -in $INPUTS/liquid.lammps", "md5sum <atoms.dump"),
    "gromacs": Program(
        "cp $INPUTS/water.top topol.top && gmx solvate -cs spc216 -box 3.724 -o conf -p && "
        "gmx grompp -f $INPUTS/water.mdp",
        "gmx_mpi mdrun -reprod -ntomp 1 -pin off",
        "md5sum <confout.gro",
    ),
    "quantum-espresso": Program("true", "pw.x -in $INPUTS/silicon.pwi", "grep '^!' log | tail -n 1"),
    "openfoam": Program(
        "cp -r /usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity/* . && "
        "cp $INPUTS/decomposeParDict system && sed -i 's/(20 20 1)/(100 100 1)/' system/blockMeshDict && "
        "sed -i 's/^deltaT.*/deltaT 0.001;/; s/^endTime.*/endTime 0.2;/' system/controlDict && "
        "blockMesh && decomposePar",
        "icoFoam -parallel",
        "cat processor?/0.*/[Up] | md5sum",
    ),
    "hpcc": Program(
        "sed 's/^2\\( *Ps\\)/1\\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt",
        "hpcc",
        "grep -E '^(Success|HPL_[RAXB]normI|PTRANS_residual|MPIRandomAccess_Errors)=' hpccoutf.txt | xargs",
    ),
    "python3-mpi4py": Program(
        "true", "/usr/bin/python3 $INPUTS/packaged.py halo", "grep ^answer log | tail -n 1"
    ),
}


def shell(command: str, folder: str) -> str:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], cwd=folder, capture_output=True, text=True
    )
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout.strip()


def run(program: Program, mpiexec: str) -> tuple[float, str, int]:
    """Gives the job's time, its answer and its number of rollbacks."""
    with tempfile.TemporaryDirectory() as folder:
        shell(program.prepare, folder)
        exports = " ".join(f"-x {name}" for name in ENVIRONMENT)
        start = time.monotonic()
        shell(
            f"{mpiexec} {exports} --timeout 120 -n 2 {program.job} >log 2>&1 || {{ cat log; false; }}", folder
        )
        seconds = time.monotonic() - start
        rollbacks = Path(folder, "log").read_text(errors="replace").count(" to checkpoint ")
        return seconds, shell(program.answer, folder), rollbacks


def compare(name: str, troupe: Path, runs: int, kills: int) -> None:
    for place, flags in PLACES.items():
        ours, theirs = f"{troupe}/bin/mpiexec {flags}", f"{OPEN_MPI} {flags}"
        rounds = [[run(PROGRAMS[name], each) for each in (ours, theirs)] for _ in range(runs)]
        own_time, peer_time = (median(each[0] for each in column) for column in zip(*rounds))
        answers = {answer for each in rounds for _, answer, _ in each}
        line = f"{name:16} {place:9}  Troupe {own_time:5.2f} s  Open MPI {peer_time:5.2f} s"
        if kills:
            period = own_time / kills
            faults = f"--heal --checkpoint-every {period / 4:.2f} --chaos {period:.2f}"
            _, answer, rollbacks = run(PROGRAMS[name], f"{ours} {faults}")
            answers.add(answer)
            line += f"  {rollbacks} rollbacks"
        if len(answers) > 1:
            sys.exit(f"{name} on {place} gives different answers: {answers}")
        print(f"{line}  {answers.pop()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--troupe", type=Path, required=True, help="an installation or build tree")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--kills", type=int, default=0, help="run once more under --heal, with about this many"
    )
    parser.add_argument("programs", nargs="*", default=list(PROGRAMS), help=f"of {', '.join(PROGRAMS)}")
    options = parser.parse_args()
    if os.uname().nodename != "node1":
        os.execv(CLUSTER, [str(CLUSTER), "run", "2", sys.executable, *sys.argv])
    os.environ |= ENVIRONMENT
    for name in options.programs:
        compare(name, options.troupe.resolve(), options.runs, options.kills)


if __name__ == "__main__":
    main()
