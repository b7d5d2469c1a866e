#!/usr/bin/env python3
"""Time a detached job beside an ordinary one, on test hosts: an agreement, and the loss of a host.

The detached job loses its supervisor's host, and the ordinary job another. It needs root.
"""
import argparse
import subprocess
import tempfile
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
CLUSTER = HERE.parent / "tests/support/cluster"
TIMEOUT = 3
# The title, the unit, its number in a second, and the program's arguments.
MEASURES: list[tuple[str, str, float, list[str]]] = [
    ("an agreement", "us", 1e6, []),
    ("from a host's loss to a shrink", "s", 1, [f"{CLUSTER} crash node2"]),
]

# $1 is the folder of the commands, $2 the program, $3 the hosts, and the rest the program's arguments.
ORDINARY = '"$1/mpiexec" --with-ft ulfm --bind-to none -H "$3" "$2" "${@:4}"'
DETACHED = """
    words=("$1/mpiexec" --detach "$PWD/job" --with-ft ulfm --bind-to none -H "$3" "$2" "${@:4}")
    rm -rf job && ssh -n node2 "${words[*]@Q}" || exit
    until [ -e job/status ]; do sleep 0.2; done; cat job/stdout
"""


def seconds(script: str, tools: Path, program: Path, hosts: int, *arguments: str) -> float:
    names = ",".join(f"node{number % hosts + 1}" for number in range(1, hosts + 1))
    words = ["bash", "-c", script, "bench", str(tools), str(program), names, *arguments]
    done = subprocess.run(
        [str(CLUSTER), "run", str(hosts), *words],
        cwd=program.parent,
        capture_output=True,
        text=True,
        check=True,
    )
    return float(done.stdout.split()[1]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="an installation, or a build tree")
    parser.add_argument("--hosts", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--directory", help="where the detached job keeps its files")
    given = parser.parse_args()
    tools = given.prefix.resolve() / "bin"
    with tempfile.TemporaryDirectory(dir=given.directory) as folder:
        program = Path(folder) / "failover"
        subprocess.run([tools / "mpicc", "-O2", HERE / "failover.c", "-o", program], check=True)
        print(f"medians of {given.rounds}, with a failure timeout of {TIMEOUT} s:    ordinary   detached")
        for hosts in given.hosts:
            for title, unit, scale, arguments in MEASURES:
                pairs = [
                    [
                        seconds(each, tools, program, hosts, *arguments) * scale
                        for each in (ORDINARY, DETACHED)
                    ]
                    for _ in range(given.rounds)
                ]
                ordinary, detached = (median(pair[side] for pair in pairs) for side in (0, 1))
                print(f"{hosts} hosts, {title:32} {ordinary:8.2f} {detached:10.2f} {unit}")


if __name__ == "__main__":
    main()
