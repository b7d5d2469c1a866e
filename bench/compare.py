#!/usr/bin/env -S python3 -B
"""Time an installed Troupe beside Open MPI 5 and MPICH 5 on the same programs, in turns.

Prints medians (microseconds, or KiB) and Troupe's over the better peer's (below 1 is ahead), then the
geometric mean, median and worst ratio of each suite. The peers run with their fastest settings, and with
fault tolerance off except in the recovery suite. They are installed from conda-forge on first use, with
micromamba.
Jobs run on the hosts of tests/support/cluster, so this needs root and sshd.
"""
import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from plot import plot_of

HERE = Path(__file__).resolve().parent
CLUSTER = HERE.parent / "tests/support/cluster"
PEERS = {"openmpi": "openmpi=5.0.11", "mpich": "mpich=5.0.2"}
SHM = "--mca pml ob1 --mca btl self,sm"
TCP = "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include eth0"
OVERSUB = "--oversubscribe --bind-to none"
OVER_TCP = {
    "troupe": "-H node1,node2 --bind-to none --transport tcp",
    "openmpi": f"-H node1,node2 --bind-to none {TCP}",
    "mpich": "-hosts node1,node2",
}


@dataclass
class Suite:
    job: str
    flags: dict[str, str]  # by implementation; one that is missing cannot run the suite
    hosts: int = 1
    whole_job: bool = False  # time mpiexec itself
    seconds: int = 30  # after which the job is stopped


SUITES = {
    "pair": Suite("-n 2 ./traffic pair", {"troupe": "", "openmpi": SHM, "mpich": "-bind-to core"}),
    "window": Suite(
        "-n 2 ./windows", {"troupe": "", "openmpi": f"{SHM} --mca osc ^ucx", "mpich": "-bind-to core"}
    ),
    "threads": Suite("-n 2 ./threads", {"troupe": "", "openmpi": SHM, "mpich": "-bind-to core"}),
    "file": Suite("-n 2 ./files", {"troupe": "", "openmpi": SHM, "mpich": "-bind-to core"}, seconds=60),
    "tcp": Suite("-n 2 ./own-core ./traffic wire", OVER_TCP, hosts=2),
    "encrypted": Suite(
        "-n 2 ./own-core ./traffic wire",
        OVER_TCP | {"troupe": OVER_TCP["troupe"] + " --encrypt all"},
        hosts=2,
    ),
    "overlap": Suite("-n 2 ./own-core ./overlap", OVER_TCP, hosts=2),
    "ucx": Suite(
        "-n 2 ./own-core ./traffic wire",
        hosts=2,
        flags={
            "troupe": "-H node1,node2 --bind-to none --transport ucx",
            "mpich": "-hosts node1,node2 -genv MPIR_CVAR_CH4_NETMOD ucx",
        },
    ),
    "crowd": Suite("-n 16 ./traffic crowd", {"troupe": OVERSUB, "openmpi": f"{OVERSUB} {SHM}"}),
    "recovery": Suite(
        "-n 8 ./recovery",
        seconds=6,
        flags={
            "troupe": f"--with-ft ulfm {OVERSUB}",
            "openmpi": f"--with-ft ulfm {OVERSUB} --mca pml ob1 --mca btl self,sm,tcp"
            " --mca btl_tcp_if_include eth0 --mca async_mpi_finalize 1",
        },
    ),
    "start-2": Suite("-n 2 ./traffic none", {"troupe": "", "openmpi": SHM, "mpich": ""}, whole_job=True),
    "start-64": Suite(
        "-n 64 ./traffic none", {"troupe": OVERSUB, "openmpi": f"{OVERSUB} {SHM}"}, whole_job=True
    ),
    "memory": Suite("-n 64 ./traffic memory", {"troupe": OVERSUB, "openmpi": f"{OVERSUB} {SHM}"}),
}
# These run only when they are named.
EXTRA_SUITES = {
    "sweep": Suite("-n 2 ./sweep", SUITES["pair"].flags, seconds=300),
    "queues": Suite("-n 2 ./scale queues", SUITES["pair"].flags, seconds=60),
    **{f"idle-{idle}": Suite(f"-n {idle + 2} ./scale idle", {"troupe": OVERSUB}) for idle in (0, 25, 250)},
    **{f"start-{n}": Suite(f"-n {n} ./traffic none", {"troupe": OVERSUB}, whole_job=True) for n in (51, 512)},
    **{f"memory-{n}": Suite(f"-n {n} ./traffic memory", {"troupe": OVERSUB}, seconds=120) for n in (51, 512)},
    "heal-recovery": Suite("-n 4 ./healing recovery", {"troupe": "--spares 1"}),
    "heal-checkpoint": Suite("-n 2 ./healing checkpoint", {"troupe": ""}),
}

# The two test hosts share this machine's cores: nodeK takes core K-1.
OWN_CORE = '#!/bin/sh\nexec taskset -c $(($(hostname | tr -d a-z) - 1)) "$@"\n'


def peer_prefix(name: str) -> Path:
    prefix = Path.home() / ".cache/troupe-peers" / name
    if not (prefix / "bin/mpiexec").exists():
        subprocess.run(
            ["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", PEERS[name]],
            check=True,
            stdout=sys.stderr,
        )
    return prefix


def run(suite: Suite, name: str, prefix: Path, folder: Path) -> list[tuple[str, float]]:
    program = re.findall(r"\./(\w+)", suite.job)[-1]
    if not (folder / program).exists():
        folder.mkdir(exist_ok=True)
        (folder / "own-core").write_text(OWN_CORE)
        (folder / "own-core").chmod(0o755)
        subprocess.run(
            [
                prefix / "bin/mpicc",
                "-O2",
                HERE / f"{program}.c",
                "-o",
                folder / program,
                f"-Wl,-rpath,{prefix}/lib",
            ],
            check=True,
        )
    job = f"timeout -k 2 {suite.seconds} {prefix}/bin/mpiexec {suite.flags[name]} {suite.job} </dev/null"
    if name in PEERS:  # spares them 0.4 s of start-up
        job = f"UCX_MEM_EVENTS=n {job}"
    if suite.whole_job:
        job = f'start=${{EPOCHREALTIME/[.,]}}; {job} && echo "job $((${{EPOCHREALTIME/[.,]}} - start))"'
    done = subprocess.run(
        [CLUSTER, "run", str(suite.hosts), "bash", "-c", job], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        print(f"{name}: '{suite.job}' exited with {done.returncode}", file=sys.stderr)
        if name == "troupe":  # a peer keeps the figures that it printed before it failed
            print(done.stderr, file=sys.stderr)
            return []
    return [(row, float(value)) for row, value in re.findall(r"^(\S+) ([\d.]+)$", done.stdout, re.M)]


def report(title: str, times: dict[str, dict[str, list[float]]]) -> dict[str, float]:
    """Print one suite, and give the ratios of the rows that have one."""
    ratios = {}
    for row, runs in times.items():
        medians = {name: median(values) for name, values in runs.items()}
        best_peer = min((medians[name] for name in PEERS if name in medians), default=None)
        if title == "sweep" and len(runs) <= len(PEERS):  # not all were run at this distance
            continue
        cells = "".join(
            f"{medians[name]:14.3f}" if name in medians else f"{'-':>14}" for name in ["troupe", *PEERS]
        )
        if "troupe" in medians and best_peer:
            ratios[row] = medians["troupe"] / best_peer
            cells += f"{ratios[row]:8.2f}"
        print(f"{title + '/' + row:44}{cells}")
    if ratios:
        mean, middle, worst = geometric_mean(ratios.values()), median(ratios.values()), max(ratios.values())
        print(f"{title}: geometric mean {mean:.3f}, median {middle:.3f}, worst {worst:.3f}", flush=True)
    return ratios


def is_whole(times: dict[str, dict[str, list[float]]]) -> bool:
    return bool(times) and all("troupe" in runs for runs in times.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help=f"of {', '.join(SUITES)} (the default), {', '.join(EXTRA_SUITES)}",
    )
    parser.add_argument("--plot", type=Path, help="an SVG file for the ratios of the sweep")
    parser.add_argument(
        "--troupe", type=lambda text: Path(text).resolve(), help="its prefix (default: peers only)"
    )
    parser.add_argument("--repeat", type=int, default=5)
    options = parser.parse_args()
    known = SUITES | EXTRA_SUITES
    if unknown := set(options.suites) - set(known):
        parser.error(f"no such suite: {', '.join(unknown)}")
    os.environ.update(
        OMPI_CC="gcc", MPICH_CC="gcc", OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1"
    )
    prefixes = {name: peer_prefix(name) for name in PEERS} | (
        {"troupe": options.troupe} if options.troupe else {}
    )

    complete = True
    print(f"{'':44}{'troupe':>14}{'openmpi':>14}{'mpich':>14}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for title in options.suites or SUITES:
            suite = known[title]
            times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
            for _ in range(options.repeat):
                for name in [name for name in suite.flags if name in prefixes]:
                    for row, value in run(suite, name, prefixes[name], Path(scratch) / name):
                        times[row][name].append(value)
            ratios = report(title, times)
            complete &= bool(ratios) if title == "sweep" else is_whole(times)
            if title == "sweep" and options.plot:
                options.plot.write_text(plot_of(ratios))
    return 0 if complete or not options.troupe else 1


if __name__ == "__main__":
    sys.exit(main())
