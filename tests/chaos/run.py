"""One run: starts a job, strikes it as planned, and sees how it ends and what it leaves."""

import contextlib
import os
import sched
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import verdict
from faults import FaultInjector, is_rank
from hosts import WORKPLACE, Cluster, Process
from plan import Plan, PlannedFault

# Far beyond any recovery. It turns a hang into a failure, and measures nothing.
PATIENCE = 30
PROGRAMS = {"actors": "chaos_actors", "heal": "chaos_healing", "images": "chaos_unmodified"}
DETACHED_FILES = ("stdout", "stderr", "journal", "status")


@dataclass(frozen=True)
class Setup:
    build: Path
    failure_timeout: float
    evidence: Path


def comes_true(condition: Callable[[], object]) -> bool:
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        if waited > PATIENCE:
            return False
        time.sleep(0.001 + waited / 50)
    return True


class Job:
    """An mpiexec on the first host. Its records are files that are named after its role."""

    def __init__(self, role: str, plan: Plan, cluster: Cluster, setup: Setup) -> None:
        self.records = [cluster.workplace / f"{role}.{kind}" for kind in ("out", "err", "journal")]
        out, err, journal = self.records
        self.directory = cluster.workplace / "job" if plan.is_detached else None
        if self.directory:
            self.records[:0] = [self.directory / name for name in DETACHED_FILES]
        hosts = ",".join(f"{cluster.hosts[host].name}:{ranks}" for host, ranks in plan.slots)
        program = setup.build / "tests/chaos" / PROGRAMS.get(role, "chaos_work")
        words = [str(setup.build / "bin/mpiexec"), "--bind-to", "none", "-H", hosts]
        words += ["--failure-timeout", str(setup.failure_timeout), *plan.flags]
        words += ["--detach", "job"] if plan.is_detached else ["--journal", journal.name]
        self.words = [*words, str(program), role]
        # The shell stays between them, since nsenter would stop whenever mpiexec does.
        command = cluster.hosts[0].command("sh", "-c", f'cd {WORKPLACE} && "$@"; exit', "job", *self.words)
        variables = os.environ | {"CHAOS_SEED": str(plan.seed), "HOME": WORKPLACE, "TMPDIR": WORKPLACE}
        with open(out, "w") as output, open(err, "w") as errors:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=variables
            )

    def has_started(self) -> bool:
        return not self.directory or self.process.poll() == 0

    def has_ended(self) -> bool:
        return self.process.poll() is not None and (not self.directory or self._status_file().exists())

    def _status_file(self) -> Path:
        return self.records[DETACHED_FILES.index("status")]

    def output(self) -> str:
        return self.records[0].read_text(errors="replace")

    def has_checkpoint(self) -> bool:
        return '"checkpointed"' in self.records[2].read_text(errors="replace")

    def ending(self) -> verdict.Ending:
        status = int(self._status_file().read_text()) if self.directory else self.process.returncode
        return verdict.Ending(status, *(each.read_text(errors="replace") for each in self.records[:3]))


class Run:
    def __init__(self, plan: Plan, cluster: Cluster, setup: Setup) -> None:
        self.plan, self._cluster, self._setup = plan, cluster, setup
        self.complaints: list[str] = []
        # By fault, and by what the job was doing then.
        self.landed: Counter[tuple[str, str]] = Counter()
        self._place, self._launcher = cluster.workplace, cluster.hosts[0]
        # On threads of their own, so that no other fault makes one late.
        self._remedies: list[threading.Timer] = []
        self._log = [str(plan)]

    def play(self) -> None:
        (self._place / "data").mkdir()
        roles = [self.plan.work] + (["connect"] if self.plan.work == "accept" else [])
        self._jobs = [Job(role, self.plan, self._cluster, self._setup) for role in roles]
        self._log += [" ".join(job.words) for job in self._jobs]
        self.complaints = self._see_through() or self._find_leftovers()
        if self.complaints:
            self._keep_evidence()
        else:
            shutil.rmtree(self._place)
            self._place.mkdir()

    def _has_ended(self) -> bool:
        return all(job.has_ended() for job in self._jobs)

    def _first_ranks(self) -> list[Process]:
        ranks = [each for each in self._launcher.processes() if is_rank(each)]
        return sorted(
            (each for each in ranks if each.last_argument() == self.plan.work), key=lambda each: each.pid
        )

    def _see_through(self) -> list[str]:
        own_ranks = dict(self.plan.slots)[0]

        def has_begun() -> bool:
            if self.plan.strikes_at_once:
                return len(self._first_ranks()) >= own_ranks
            job = self._jobs[0]
            if not job.has_started():
                return False
            # Or most faults would only start the job again.
            return "working" in job.output() and (self.plan.work != "images" or job.has_checkpoint())

        if not comes_true(lambda: has_begun() or self._has_ended()) or self._has_ended():
            return ["the work has not begun"]
        spared = Random(self.plan.seed).choice(self._first_ranks()[:own_ranks])
        injector = FaultInjector(self._cluster, self._cluster.hosts[: len(self.plan.slots)], spared)
        timeline = sched.scheduler()
        for planned in self.plan.schedule:
            timeline.enter(planned.time, 0, self._strike, (injector, planned))
        timeline.enter(self.plan.enough_at, 1, (self._place / "enough").touch)
        timeline.run()
        for remedy in self._remedies:
            remedy.join()
        if not comes_true(self._has_ended):
            return ["the job hangs"]
        job, *guests = (each.ending() for each in self._jobs)
        found = list(verdict.complaints(job, guests[0] if guests else None, injector))
        return found + list(verdict.check_takeovers(job, injector) if self.plan.is_detached else ())

    def _strike(self, injector: FaultInjector, planned: PlannedFault) -> None:
        hit = injector.strike(planned.fault, planned.seed)
        out = self._jobs[0].output()
        phase = "ending" if "done" in out else "working" if "working" in out else "starting"
        self.landed[planned.fault, phase if hit else "missed"] += 1
        self._log.append(f"{planned}, {phase if hit else 'missed'}; killed so far: {sorted(injector.killed)}")
        if hit and hit.remedy:
            length = planned.length * hit.share * self._setup.failure_timeout
            self._remedies.append(threading.Timer(length, hit.remedy))
            self._remedies[-1].start()

    def _records(self) -> list[Path]:
        return [each for job in self._jobs for each in job.records if each.exists()]

    def _find_leftovers(self) -> list[str]:
        hosts = self._cluster.hosts[: len(self.plan.slots)]
        comes_true(lambda: not any(host.processes() for host in hosts))
        found = [what for host in hosts for what in host.leftovers()]
        expected = {*(each.name for each in self._records()), "data", "enough"}
        if directory := self._jobs[0].directory:
            expected.add(directory.name)
            found += set(os.listdir(directory)) - expected
        found += set(os.listdir(self._place)) - expected
        return [f"left over: {what}" for what in found]

    def _keep_evidence(self) -> None:
        folder = self._setup.evidence / str(self.plan.seed)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "run").write_text("\n".join(self._log + self.complaints) + "\n")
        for record in self._records():
            shutil.copy(record, folder)

        def ask(name: str, process: Process, *words: str) -> None:
            path = folder / f"{name}.{process.host.name}.{process.pid}.{process.name}"
            with open(path, "w") as answer, contextlib.suppress(subprocess.TimeoutExpired):
                subprocess.run(process.host.command(*words), stdout=answer, stderr=answer, timeout=PATIENCE)

        left = [each for host in self._cluster.hosts for each in host.processes()]
        for each in left:
            if each.name == "mpiexec":
                ask("why", each, str(self._setup.build / "bin/troupe"), "why", str(each.pid), "--stacks")
        # Or the others would give up a supervisor while the debugger holds it.
        for each in left:
            each.signal(signal.SIGSTOP)
        for each in left:
            ask("stack", each, "gdb", "-batch", "-p", str(each.pid), "-ex", "thread apply all backtrace")
        for each in left:
            each.signal(signal.SIGKILL)
        for job in self._jobs:
            job.process.send_signal(signal.SIGCONT)  # nsenter stops with its child.
            job.process.wait()
