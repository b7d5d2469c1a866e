"""Test hosts, seen from outside their namespaces: their processes, their network and what is left on them."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CLUSTER = str(Path(__file__).resolve().parents[1] / "support" / "cluster")
# The jobs' working, home and temporary directory. All hosts of a cluster share it, and nobody else sees it.
WORKPLACE = "/run/chaos"


@dataclass(frozen=True)
class Process:
    host: "Host"
    pid: int  # as its host counts
    parent: int
    name: str

    def last_argument(self) -> str:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return Path(f"{self.host.root}/proc/{self.pid}/cmdline").read_text().rstrip("\0").split("\0")[-1]
        return ""

    def signal(self, number: int) -> bool:
        """False if it has gone."""
        try:
            handle = os.open(f"{self.host.root}/proc/{self.pid}", os.O_DIRECTORY)
            try:
                signal.pidfd_send_signal(handle, number)
            finally:
                os.close(handle)
        except (FileNotFoundError, ProcessLookupError):
            return False
        return True


def living(proc: str) -> Iterator[tuple[int, int, str]]:
    """The pid, the parent and the name of each process that is listed there and is no zombie."""
    for entry in filter(str.isdigit, os.listdir(proc)):
        try:
            with open(f"{proc}/{entry}/stat") as file:
                name, _, rest = file.read().partition("(")[2].rpartition(")")
        except (FileNotFoundError, ProcessLookupError):
            continue
        fields = rest.split()
        state, parent, threads = fields[0], int(fields[1]), int(fields[17])
        # A process that is exiting has its descriptors until its last thread has ended.
        if state not in "ZX" or threads > 1:
            yield int(entry), parent, name


class Host:
    def __init__(self, name: str, first_pid: int) -> None:
        self.name = name
        self.root = f"/proc/{first_pid}/root"
        self._first_pid = first_pid
        self._natives = {pid for pid, _, _ in living(f"{self.root}/proc")}
        self._sockets = self._listening()

    def command(self, *words: str) -> list[str]:
        """What runs these words on the host."""
        spaces = ["--mount", "--uts", "--ipc", "--net", "--pid"]
        return ["nsenter", f"--target={self._first_pid}", *spaces, *words]

    def output_of(self, *words: str) -> str:
        return subprocess.check_output(self.command(*words), stdin=subprocess.DEVNULL, text=True)

    def processes(self) -> list[Process]:
        """All that a job has started here. sshd ends its own sessions when it hears from their clients."""
        found = (Process(self, *entry) for entry in living(f"{self.root}/proc"))
        return [each for each in found if each.pid not in self._natives and each.name != "sshd"]

    def leftovers(self) -> list[str]:
        found = [f"the process {each.name}" for each in self.processes()]
        found = found or [f"the socket {name}" for name in self._listening() - self._sockets]
        found += [f"/dev/shm/{name}" for name in os.listdir(f"{self.root}/dev/shm")]
        found = found or self.output_of("tail", "--lines=+2", "/proc/sysvipc/shm").splitlines()
        return [f"{what} on {self.name}" for what in found]

    def _listening(self) -> set[str]:
        def rows(table: str) -> list[list[str]]:
            lines = Path(f"/proc/{self._first_pid}/net/{table}").read_text().splitlines()
            return [line.split() for line in lines[1:]]

        local = {row[7] for row in rows("unix") if len(row) > 7}
        return local | {row[1] for row in rows("tcp") + rows("tcp6") if row[3] == "0A"}


class Cluster:
    """It ends with its input, so it cannot outlive this process."""

    def __init__(self, count: int) -> None:
        script = f"mkdir {WORKPLACE} && echo up && read -r _"
        self._process = subprocess.Popen(
            [CLUSTER, "run", str(count), "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        if self._process.stdout is None or self._process.stdout.readline() != b"up\n":
            raise RuntimeError("the test hosts have not started")
        self.hosts = sorted(self._find_hosts(), key=lambda host: host.name)
        self._switch = threading.Lock()
        self.workplace = Path(self.hosts[0].root + WORKPLACE)

    def _find_hosts(self) -> Iterator[Host]:
        everyone = list(living("/proc"))
        family = [self._process.pid]
        for member in family:
            words = Path(f"/proc/{member}/cmdline").read_text().split("\0")
            if words[1:3] == [CLUSTER, "boot"]:
                yield Host(words[3], member)
            else:
                family += [pid for pid, parent, _ in everyone if parent == member]

    def rewire(self, *words: str) -> None:
        with self._switch:
            self.hosts[0].output_of(CLUSTER, *words)

    def processes_of(self, host: Host) -> list[Process]:
        """Without those of `rewire`, which run on the first host and may be healing an earlier cut."""
        with self._switch:
            return host.processes()

    def close(self) -> None:
        self._process.communicate()
