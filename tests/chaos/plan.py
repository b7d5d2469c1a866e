"""What a run does follows from its seed: the work, the job's shape, and which faults strike when."""

from dataclasses import dataclass, replace
from random import Random

HOSTS = 3
# With "accept" a second job, the guest, connects to the first, and they work as one.
# With "images" the program knows nothing of failures, and runs under mpiexec --heal.
WORKS = ("shrink", "replace", "heal", "actors", "accept", "images")
TRANSPORTS = ("shm", "tcp", "ucx")

# With their weights.
FAULTS_ON_ONE_HOST = {"kill rank": 10, "kill newborn": 5, "stop rank": 3, "pause launcher": 2}
FAULTS_ON_SEVERAL = {
    "kill supervisor": 3,
    "kill ssh": 1,
    "crash host": 2,
    "stop supervisor": 2,
    "stop host": 2,
    "cut host": 2,
    "sever hosts": 1,
    "lose packets": 2,
}
# Nothing survives it, but the job must still end and leave nothing.
LAST_FAULT = "end launcher"
# Of a detached job. Its root is the process that supervises it at the time.
FAULTS_OF_THE_ROOT = ("kill root", "kill root", "stop root")
FAULTS_OF_ITS_HOST = ("crash root host", "cut root host", "cut root host", "stop root host")


@dataclass(frozen=True)
class PlannedFault:
    fault: str
    time: float  # in seconds
    length: float  # in failure timeouts, for a fault that passes
    seed: int  # chooses the victim


@dataclass(frozen=True)
class Plan:
    seed: int
    work: str
    transport: str
    slots: list[tuple[int, int]]  # the number of each host, from 0, and its ranks
    flags: list[str]
    schedule: list[PlannedFault]
    # Times count from the start of the first rank if so, or else from the first round of work.
    strikes_at_once: bool
    enough_at: float
    is_detached: bool = False

    def __str__(self) -> str:
        faults = ", ".join(planned.fault for planned in self.schedule)
        return f"{self.work} on {sum(ranks for _, ranks in self.slots)} ranks by {self.transport}: {faults}"


def draw_schedule(random: Random, work: str, transport: str) -> list[PlannedFault]:
    weights = FAULTS_ON_ONE_HOST | ({} if transport == "shm" else FAULTS_ON_SEVERAL)
    weights |= {"kill guest": 1} if work == "accept" else {}
    faults = random.choices(list(weights), list(weights.values()), k=random.randint(1, 10))
    if random.random() < 0.08:
        faults.append(LAST_FAULT)
    schedule, time = [], 0.0
    for fault in faults:
        # The short gaps hit the recovery from the fault before.
        time += random.expovariate(1 / random.choice((0.002, 0.01, 0.03)))
        length = random.uniform(*random.choice(((0.01, 0.3), (0.01, 0.3), (0.5, 1.5))))
        schedule.append(PlannedFault(fault, time, length, random.getrandbits(32)))
    return schedule


def plan_run(seed: int) -> Plan:
    random = Random(seed)
    work, transport = WORKS[seed % len(WORKS)], TRANSPORTS[seed // len(WORKS) % len(TRANSPORTS)]
    if transport == "shm":
        slots = [(0, random.randint(2, 3 if work == "accept" else 6))]
    else:
        slots = [
            (host, random.randint(1, 1 if work == "accept" else 2))
            for host in range(random.randint(2, HOSTS))
        ]
        random.shuffle(slots)
    flags = ["--map-by", random.choice(("slot", "node")), "--spin-time", random.choice(("0", "20"))]
    if transport != "shm":
        # With a fan-out of 1 the hosts form a chain of relays.
        flags += ["--transport", transport, "--fan-out", random.choice(("1", "32"))]
    if transport == "tcp" and seed // (len(WORKS) * len(TRANSPORTS)) % 2 == 0:
        flags += ["--encrypt", "all"]
    flags += random.choice(
        [[]] * 4 + [["--async-progress"], ["--direct-copy=off"], ["--unexpected-limit=4K"]]
    )
    if work == "heal":
        flags += ["--spares", str(random.randint(0, 1)), "--checkpoint-copies", "7"]
    if work == "images":
        flags += [
            "--heal",
            "--checkpoint-every",
            random.choice(("0.001", "0.02")),
            "--checkpoint-copies",
            "7",
        ]
    else:
        flags += ["--with-ft", "ulfm"]
    schedule = draw_schedule(random, work, transport)
    # Now and then the last faults hit a job that is ending.
    enough_at = random.choice(schedule).time if random.random() < 0.25 else schedule[-1].time
    strikes_at_once = work != "accept" and random.random() < 0.2
    return Plan(seed, work, transport, slots, flags, schedule, strikes_at_once, enough_at)


def plan_detached_run(seed: int) -> Plan:
    """Each run loses or cuts off the root's host. One host is always left."""
    random = Random(seed)
    plans = map(plan_run, iter(lambda: random.getrandbits(32), None))
    ordinary = next(each for each in plans if each.transport != "shm" and each.work != "accept")
    faults = random.choices(FAULTS_OF_ITS_HOST, k=random.randint(1, len(ordinary.slots) - 1))
    faults += random.choices(FAULTS_OF_THE_ROOT, k=random.randint(0, 3))
    random.shuffle(faults)
    schedule: list[PlannedFault] = []
    time = 0.0
    for fault in faults:
        # The longer gaps hit the takeover, or the root after it.
        time += random.expovariate(1 / random.choice((0.01, 0.05, 0.5) if schedule else (0.05,)))
        length = random.uniform(*random.choice(((0.1, 1.1), (1.1, 2.5), (1.1, 2.5))))
        schedule.append(PlannedFault(fault, time, length, random.getrandbits(32)))
    return replace(
        ordinary, seed=seed, schedule=schedule, strikes_at_once=False, enough_at=time, is_detached=True
    )
