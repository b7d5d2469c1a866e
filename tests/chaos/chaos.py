"""Runs jobs on test hosts under random faults, and looks for wrong answers, hangs and leftovers."""

import argparse
import itertools
import queue
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hosts import CLUSTER, Cluster
from plan import HOSTS, TRANSPORTS, WORKS, Plan, plan_detached_run, plan_run
from run import Run, Setup

PHASES = ("starting", "working", "ending", "missed")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/chaos", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    build = Path(__file__).resolve().parents[2] / "build"
    parser.add_argument("--seed", type=int, default=0, help="of the first run; each run has the next")
    parser.add_argument("--runs", type=int, default=100, help="how many")
    parser.add_argument("--replay", type=int, metavar="SEED", help="give all runs this seed")
    parser.add_argument("--work", choices=WORKS, help="skip the seeds of other work")
    parser.add_argument("--transport", choices=TRANSPORTS, help="skip the seeds of other transports")
    parser.add_argument("--detached", action="store_true", help="strike the roots of detached jobs")
    parser.add_argument("--lanes", type=int, default=4, help="runs side by side, each on its own hosts")
    parser.add_argument("--failure-timeout", type=float, default=1, metavar="SECONDS", help="of the jobs")
    parser.add_argument("--build", type=Path, default=build, metavar="FOLDER", help="a build with tests")
    options = parser.parse_args()
    if min(options.runs, options.lanes) < 1:
        parser.error("--runs and --lanes must be at least 1")
    if options.detached and (options.work == "accept" or options.transport == "shm"):
        parser.error("a detached run has one job, on several hosts")
    if not (options.build / "tests/chaos/chaos_work").exists():
        parser.error(f"{options.build} holds no build with tests; scripts/test makes one")
    return options


def chosen_plans(options: argparse.Namespace) -> Iterator[Plan]:
    make_plan = plan_detached_run if options.detached else plan_run
    if options.replay is not None:
        return itertools.repeat(make_plan(options.replay))
    return (
        plan
        for plan in map(make_plan, itertools.count(options.seed))
        if options.work in (None, plan.work) and options.transport in (None, plan.transport)
    )


def run_lane(plans: "queue.SimpleQueue[Plan | None]", setup: Setup) -> list[Run]:
    runs = []
    cluster = None
    while (plan := plans.get()) is not None:
        seed = plan.seed
        cluster = cluster or Cluster(HOSTS)
        run = Run(plan, cluster, setup)
        run.play()
        runs.append(run)
        if run.complaints:
            lines = [f"Run {seed} has failed ({run.plan}):", *run.complaints[:5]]
            print(*lines, f"See {setup.evidence / str(seed)}, or --replay {seed}", sep="\n  ", flush=True)
            cluster.close()
            cluster = None
    if cluster:
        cluster.close()
    return runs


def print_summary(runs: list[Run]) -> None:
    landed = sum((run.landed for run in runs), Counter[tuple[str, str]]())
    print(f"{'Faults, while the job was':26}", *(f"{phase:>8}" for phase in PHASES))
    for fault in sorted({fault for fault, _ in landed}):
        print(f"{fault:26}", *(f"{landed[fault, phase]:8}" for phase in PHASES))
    print(f"{sum(not run.complaints for run in runs)} of {len(runs)} runs went well.")


def main() -> int:
    options = parse_options()
    if status := subprocess.call([CLUSTER, "check"]):
        return status
    build = options.build.resolve()
    setup = Setup(build, options.failure_timeout, build / "chaos-failures")
    plans: "queue.SimpleQueue[Plan | None]" = queue.SimpleQueue()
    for plan in itertools.islice(chosen_plans(options), options.runs):
        plans.put(plan)
    for _ in range(options.lanes):
        plans.put(None)
    with ThreadPoolExecutor(options.lanes) as pool:
        lanes = [pool.submit(run_lane, plans, setup) for _ in range(options.lanes)]
    runs = [run for lane in lanes for run in lane.result()]
    print_summary(runs)
    return int(any(run.complaints for run in runs))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The hosts end with this process.
    sys.exit(main())
