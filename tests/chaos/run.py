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
from faults import Saboteur, is_rank
from hosts import WORKPLACE, Cluster, Process
from plan import Blow, Plan

# Far beyond any recovery. It turns a hang into a failure, and measures nothing.
PATIENCE = 30
RECORDS = ("out", "err", "journal")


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


class Run:
    def __init__(self, plan: Plan, cluster: Cluster, setup: Setup) -> None:
        self.plan, self._cluster, self._setup = plan, cluster, setup
        self.complaints: list[str] = []
        # By fault, and by what the job was doing then.
        self.landed: Counter[tuple[str, str]] = Counter()
        self._place, self._launcher = cluster.workplace, cluster.hosts[0]
        # On threads of their own, so that no other fault makes one late.
        self._remedies: list[threading.Timer] = []
        self._diary = [str(plan)]

    def play(self) -> None:
        (self._place / "data").mkdir()
        self._job = self._start()
        self.complaints = self._see_through() or self._find_litter()
        if self.complaints:
            self._keep_evidence()
        else:
            shutil.rmtree(self._place)
            self._place.mkdir()

    def _start(self) -> "subprocess.Popen[bytes]":
        plan, build = self.plan, self._setup.build
        hosts = ",".join(f"{self._cluster.hosts[host].name}:{ranks}" for host, ranks in plan.slots)
        program = "chaos_actors" if plan.work == "actors" else "chaos_work"
        words = [str(build / "bin/mpiexec"), "--with-ft", "ulfm", "--bind-to", "none", "--journal", "journal"]
        words += ["--failure-timeout", str(self._setup.failure_timeout), "-H", hosts, *plan.flags]
        words += [str(build / "tests/chaos" / program), plan.work]
        self._diary.append(" ".join(words))
        # The shell stays between them, since nsenter would stop whenever mpiexec does.
        command = self._launcher.command("sh", "-c", f'cd {WORKPLACE} && "$@"; exit', "job", *words)
        variables = os.environ | {"CHAOS_SEED": str(plan.seed), "HOME": WORKPLACE, "TMPDIR": WORKPLACE}
        with open(self._place / "out", "w") as out, open(self._place / "err", "w") as err:
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=variables)

    def _read(self, record: str) -> str:
        return (self._place / record).read_text(errors="replace")

    def _has_ended(self) -> bool:
        return self._job.poll() is not None

    def _first_ranks(self) -> list[Process]:
        return sorted(filter(is_rank, self._launcher.processes()), key=lambda rank: rank.pid)

    def _see_through(self) -> list[str]:
        own_ranks = dict(self.plan.slots)[0]

        def has_begun() -> bool:
            if self.plan.strikes_at_once:
                return len(self._first_ranks()) >= own_ranks
            return "working" in self._read("out")

        if not comes_true(lambda: has_begun() or self._has_ended()) or self._has_ended():
            return ["the work has not begun"]
        spared = Random(self.plan.seed).choice(self._first_ranks()[:own_ranks])
        saboteur = Saboteur(self._cluster, self._cluster.hosts[: len(self.plan.slots)], spared)
        agenda = sched.scheduler()
        for blow in self.plan.blows:
            agenda.enter(blow.time, 0, self._strike, (saboteur, blow))
        agenda.enter(self.plan.enough_at, 1, (self._place / "enough").touch)
        agenda.run()
        for remedy in self._remedies:
            remedy.join()
        if not comes_true(self._has_ended):
            return ["the job hangs"]
        out, err, journal = map(self._read, RECORDS)
        return list(verdict.complaints(self._job.returncode, out, err, journal, saboteur))

    def _strike(self, saboteur: Saboteur, blow: Blow) -> None:
        hit = saboteur.strike(blow.fault, blow.seed)
        out = self._read("out")
        phase = "ending" if "done" in out else "working" if "working" in out else "starting"
        self.landed[blow.fault, phase if hit else "missed"] += 1
        self._diary.append(f"{blow}, {phase if hit else 'missed'}; killed so far: {sorted(saboteur.killed)}")
        if hit and hit.remedy:
            length = blow.length * hit.share * self._setup.failure_timeout
            self._remedies.append(threading.Timer(length, hit.remedy))
            self._remedies[-1].start()

    def _find_litter(self) -> list[str]:
        hosts = self._cluster.hosts[: len(self.plan.slots)]
        comes_true(lambda: not any(host.processes() for host in hosts))
        found = [what for host in hosts for what in host.litter()]
        found += set(os.listdir(self._place)) - {*RECORDS, "data", "enough"}
        return [f"litter: {what}" for what in found]

    def _keep_evidence(self) -> None:
        folder = self._setup.evidence / str(self.plan.seed)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "run").write_text("\n".join(self._diary + self.complaints) + "\n")
        for record in RECORDS:
            with contextlib.suppress(FileNotFoundError):
                shutil.copy(self._place / record, folder)
        left = [each for host in self._cluster.hosts for each in host.processes()]
        troupe = str(self._setup.build / "bin/troupe")
        questions = {"why": self._launcher.command(troupe, "why", "--stacks")} if left else {}
        for each in left:
            gdb = each.host.command("gdb", "-batch", "-p", str(each.pid), "-ex", "thread apply all backtrace")
            questions[f"stack.{each.host.name}.{each.pid}.{each.name}"] = gdb
        for name, command in questions.items():
            with open(folder / name, "w") as answer, contextlib.suppress(subprocess.TimeoutExpired):
                subprocess.run(command, stdout=answer, stderr=answer, timeout=PATIENCE)
        for each in left:
            each.signal(signal.SIGKILL)
        self._job.wait()
