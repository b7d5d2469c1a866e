#!/usr/bin/env -S python3 -B
"""Kills ranks of samples/heat many times in one run, checks its checksum, and prints what its processes hold
early and late. Any rank may be the victim."""

import argparse
import contextlib
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hosts import living

RANKS = 4
STEPS_PER_KILL = 60
# Of the victim's processor time, on average. Some gaps must be long enough for a checkpoint.
SECONDS_BETWEEN_KILLS = 0.004
# The kills take no heed of progress, so a slow machine has long rows of them without a checkpoint.
CRASH_LIMIT = 100

Job = subprocess.Popen[str]


def children(parent: int) -> list[int]:
    threads = Path(f"/proc/{parent}/task").glob("*/children")
    return [int(pid) for thread in threads for pid in thread.read_text().split()]


def processor_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def is_rank(pid: int) -> bool:
    """Whether it maps a checkpoint, which a spare does not."""
    return "troupe-kept" in Path(f"/proc/{pid}/maps").read_text()


def holdings(pid: int) -> str:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    files = list(Path(f"/proc/{pid}/fd").iterdir())
    shared = {
        file.stat().st_ino: file.stat().st_blocks // 2 for file in files if "memfd" in os.readlink(file)
    }
    mappings = Path(f"/proc/{pid}/maps").read_text().count("\n")
    return f"{status['RssAnon'].split()[0]:>10} {sum(shared.values()):10} {len(files):11} {mappings:8}"


def await_ranks(job: Job, node: int) -> list[int]:
    """Gives nothing if the job ends first."""
    while job.poll() is None:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if len(ranks := list(filter(is_rank, children(node)))) == RANKS:
                return ranks
        time.sleep(0.002)
    return []


def print_holdings(kills: int, job: Job, node: int) -> None:
    time.sleep(0.5)  # for the spares, and for the supervisor to give back what the dead have left
    for role, pid in {"mpiexec": job.pid, "supervisor": node, "a rank": await_ranks(job, node)[0]}.items():
        print(f"{kills:5} {role:11} {holdings(pid)}", flush=True)


def kill_one(ranks: list[int]) -> None:
    victim = random.choice(ranks)
    due = processor_seconds(victim) + random.expovariate(1 / SECONDS_BETWEEN_KILLS)
    while processor_seconds(victim) < due:
        time.sleep(0.001)
    os.kill(victim, signal.SIGKILL)
    # The supervisors end the others.
    while any(Path(f"/proc/{pid}").exists() for pid in ranks):
        time.sleep(0.002)


def kill_often(job: Job, wanted: int) -> int:
    while not (nodes := [pid for pid, parent, _ in living("/proc") if parent == job.pid]):
        time.sleep(0.01)
    print("Kills Process     Private kB  Shared kB Descriptors Mappings")
    kills = 0
    while kills < wanted and (ranks := await_ranks(job, nodes[0])):
        kill_one(ranks)
        kills += 1
        if kills in (wanted // 10, wanted // 2, wanted):
            print_holdings(kills, job, nodes[0])
    return kills


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--spares", type=int, default=0)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    options = parser.parse_args()
    heat = [str(options.build / "samples/heat"), str(10_000 + STEPS_PER_KILL * options.kills)]
    mpiexec = [str(options.build / "bin/mpiexec"), "-n", str(RANKS)]
    mpiexec += ["--spares", str(options.spares), "--crash-limit", str(CRASH_LIMIT)]
    with tempfile.TemporaryFile("w+") as errors:
        job = subprocess.Popen(mpiexec + heat, stdout=subprocess.PIPE, stderr=errors, text=True)
        kills = kill_often(job, options.kills)
        answer = job.communicate()[0]
        errors.seek(0)
        lines = errors.read().splitlines()
    victims = [found[1] for line in lines if (found := re.match(r"mpiexec: rank (\d+) .* signal 9", line))]
    surprises = [line for line in lines if not re.search("signal 9|going back", line)]
    right_answer = subprocess.check_output(heat, text=True)
    print(f"{len(victims)} deaths were healed, {victims.count('0')} of them of rank 0.", *surprises, sep="\n")
    print(f"After {kills} kills: status {job.returncode}, {answer.strip()}")
    print(f"Without any: {right_answer.strip()}")
    is_right = (kills, job.returncode, answer) == (options.kills, 0, right_answer)
    return 0 if is_right and "0" in victims and not surprises else 1


if __name__ == "__main__":
    sys.exit(main())
