"""The faults. Those of an ordinary job, other than the last, spare mpiexec's host and one of its first
processes, so the job is owed its answer. In a job that goes back, that process lasts only until the first
failure."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from hosts import Cluster, Host, Process

Remedy = Callable[[], object]


@dataclass
class Hit:
    remedy: Remedy | None = None
    # The share of its planned length that it lasts.
    share: float = 1


def is_rank(process: Process) -> bool:
    return process.name.startswith("chaos_")


class FaultInjector:
    """Each fault gives a Hit, or None if it has found no victim."""

    def __init__(self, cluster: Cluster, hosts: list[Host], spared: Process) -> None:
        self._cluster, self._hosts, self._spared = cluster, hosts, spared
        self._random = Random()
        self.killed: set[tuple[str, int]] = set()
        # The hosts on which a supervisor was killed.
        self.lost_supervisor: set[str] = set()
        self.hosts_of_roots: set[str] = set()
        self.may_have_silenced = self.has_ended_job = self.has_ended_guest = False

    def strike(self, fault: str, seed: int) -> Hit | None:
        self._random.seed(seed)
        hit: Hit | None = getattr(self, fault.replace(" ", "_"))()
        return hit

    def kill_rank(self) -> Hit | None:
        return self._kill(self._any([each for each in self._ranks() if each != self._spared]))

    def kill_newborn(self) -> Hit | None:
        """The next process that is spawned, while it starts or joins the others."""
        known, deadline = {(each.host, each.pid) for each in self._ranks()}, time.monotonic() + 0.03
        while not (born := [each for each in self._ranks() if (each.host, each.pid) not in known]):
            if time.monotonic() > deadline:
                return None
            time.sleep(0.002)
        time.sleep(self._random.uniform(0, 0.005))
        return self._kill(self._any(born))

    def stop_rank(self) -> Hit | None:
        return self._stop(self._any(self._ranks()))

    def kill_supervisor(self) -> Hit | None:
        """The node supervisor, or the process that keeps it."""
        victims = self._any(self._named("troupe-node", self._hosts[1:]))
        self.lost_supervisor.update(each.host.name for each in victims)
        return self._kill(victims)

    def kill_ssh(self) -> Hit | None:
        return self._kill(self._any(self._named("ssh", self._hosts[:1])))

    def kill_guest(self) -> Hit | None:
        """The mpiexec of the job that has connected."""
        self.has_ended_guest = True
        launchers = self._named("mpiexec", self._hosts[:1])
        return self._kill([each for each in launchers if each.last_argument() == "connect"])

    def stop_supervisor(self) -> Hit | None:
        self.may_have_silenced = True
        return self._stop(self._named("troupe-node", self._other_host()))

    def stop_host(self) -> Hit | None:
        self.may_have_silenced = True
        return self._stop([each for host in self._other_host() for each in self._cluster.processes_of(host)])

    def pause_launcher(self) -> Hit | None:
        """mpiexec or its host's supervisor, for too short a time to lose that host."""
        self.may_have_silenced = True
        first = self._hosts[:1]
        hit = self._stop(self._any(self._named("mpiexec", first) + self._named("troupe-node", first)))
        return hit and Hit(hit.remedy, share=0.15)

    def cut_host(self) -> Hit | None:
        return self._cut(self._other_host())

    def crash_host(self) -> Hit | None:
        return self._crash(self._other_host())

    def sever_hosts(self) -> Hit | None:
        names = [host.name for host in self._hosts[1:] if host.processes()]
        return self._rewire(["sever", *names], ["heal", *names]) if len(names) == 2 else None

    def lose_packets(self) -> Hit | None:
        percent = self._random.choice(("1", "5", "20"))
        return self._rewire(["lose", percent], ["lose", "0"]) if self._other_host() else None

    def end_launcher(self) -> Hit | None:
        name, number = self._random.choice(
            (("mpiexec", signal.SIGKILL), ("mpiexec", signal.SIGTERM), ("troupe-node", signal.SIGKILL))
        )
        self.has_ended_job = True
        return Hit() if any(each.signal(number) for each in self._named(name, self._hosts[:1])) else None

    def kill_root(self) -> Hit | None:
        return self._kill(self._root())

    def stop_root(self) -> Hit | None:
        return self._stop(self._root())

    def crash_root_host(self) -> Hit | None:
        return self._crash(self._host_of_root())

    def cut_root_host(self) -> Hit | None:
        return self._cut(self._host_of_root())

    def stop_root_host(self) -> Hit | None:
        self.may_have_silenced = True
        return self._stop(
            [each for host in self._host_of_root() for each in self._cluster.processes_of(host)]
        )

    def _root(self) -> list[Process]:
        """Or a candidate. There may be neither for a moment."""
        deadline = time.monotonic() + 3
        while not (roots := self._named("mpiexec", self._hosts) + self._named("troupe-root", self._hosts)):
            if time.monotonic() > deadline or not self._named("troupe-node", self._hosts):
                break
            time.sleep(0.01)
        return self._any(roots)

    def _host_of_root(self) -> list[Host]:
        hosts = [each.host for each in self._root()]
        self.hosts_of_roots.update(host.name for host in hosts)
        return hosts

    def _crash(self, hosts: list[Host]) -> Hit | None:
        hit = self._cut(hosts)
        for host in hosts:
            self.lost_supervisor.add(host.name)
            self._kill(self._cluster.processes_of(host))
        return hit

    def _ranks(self) -> list[Process]:
        return [each for host in self._hosts for each in host.processes() if is_rank(each)]

    def _named(self, name: str, hosts: list[Host]) -> list[Process]:
        return [each for host in hosts for each in host.processes() if each.name == name]

    def _any(self, processes: list[Process]) -> list[Process]:
        return self._random.sample(processes, min(1, len(processes)))

    def _other_host(self) -> list[Host]:
        return [each.host for each in self._any(self._named("troupe-node", self._hosts[1:]))]

    def _kill(self, victims: list[Process]) -> Hit | None:
        killed = [(each.host.name, each.pid) for each in victims if each.signal(signal.SIGKILL)]
        self.killed.update(killed)
        return Hit() if killed else None

    def _stop(self, victims: list[Process]) -> Hit | None:
        stopped = [each for each in victims if each.signal(signal.SIGSTOP)]
        return Hit(lambda: [each.signal(signal.SIGCONT) for each in stopped]) if stopped else None

    def _cut(self, hosts: list[Host]) -> Hit | None:
        return self._rewire(["cut", hosts[0].name], ["heal", hosts[0].name]) if hosts else None

    def _rewire(self, harm: list[str], remedy: list[str]) -> Hit:
        self.may_have_silenced = True
        self._cluster.rewire(*harm)
        return Hit(lambda: self._cluster.rewire(*remedy))
