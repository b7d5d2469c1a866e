#!/usr/bin/env -S python3 -B
"""Kills samples/heat many times in one run, checks its checksum, and prints what its processes hold early
and late. Rank 0 is spared, so that it sees every death."""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from hosts import living

RANKS = 4
STEPS_PER_KILL = 60
# Of rank 0's processor time, on average. Some gaps must be long enough for a checkpoint.
SECONDS_BETWEEN_KILLS = 0.004


def children(parent: int) -> list[int]:
    return sorted(pid for pid, its_parent, _ in living("/proc") if its_parent == parent)


def processor_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def start_time(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])


def holdings(pid: int) -> str:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    files = list(Path(f"/proc/{pid}/fd").iterdir())
    shared = max((file.stat().st_blocks // 2 for file in files if "memfd" in os.readlink(file)), default=0)
    mappings = Path(f"/proc/{pid}/maps").read_text().count("\n")
    return f"{status['RssAnon'].split()[0]:>10} {shared:10} {len(files):11} {mappings:8}"


def print_holdings(kills: int, mpiexec: int, node: int, first_rank: int) -> None:
    time.sleep(0.5)  # for the last recovery
    newest = max(children(node), key=start_time)  # Ids wrap round in a long run.
    roles = {"mpiexec": mpiexec, "supervisor": node, "rank 0": first_rank, "newest rank": newest}
    for role, pid in roles.items():
        print(f"{kills:5} {role:11} {holdings(pid)}", flush=True)


def kill_often(job: "subprocess.Popen[str]", wanted: int) -> int:
    while not (nodes := children(job.pid)) or len(ranks := children(nodes[0])) < RANKS:
        time.sleep(0.01)
    time.sleep(0.2)  # A death before the first handler is set would end the job.
    print("Kills Process     Private kB  Shared kB Descriptors Mappings")
    kills = 0
    while kills < wanted:
        due = processor_seconds(ranks[0]) + random.expovariate(1 / SECONDS_BETWEEN_KILLS)
        while processor_seconds(ranks[0]) < due:
            time.sleep(0.001)
        if victims := [pid for pid in children(nodes[0]) if pid != ranks[0]]:
            os.kill(random.choice(victims), signal.SIGKILL)
            kills += 1
            if kills in (wanted // 10, wanted // 2, wanted):
                print_holdings(kills, job.pid, nodes[0], ranks[0])
    return kills


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    options = parser.parse_args()
    heat = [str(options.build / "samples/heat"), str(20_000 + STEPS_PER_KILL * options.kills)]
    mpiexec = [str(options.build / "bin/mpiexec"), "-n", str(RANKS), "--checkpoint-copies", str(RANKS - 1)]
    job = subprocess.Popen(mpiexec + heat, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    kills = kill_often(job, options.kills)
    answer, right_answer = job.communicate()[0], subprocess.check_output(heat, text=True)
    print(
        f"After {kills} kills: status {job.returncode}, {answer.strip()}\nWithout any: {right_answer.strip()}"
    )
    return int((kills, job.returncode, answer) != (options.kills, 0, right_answer))


if __name__ == "__main__":
    sys.exit(main())
