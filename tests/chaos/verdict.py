"""Judges a job that has ended, by its output and its journal. Survivors would hide a crash, so every death
must be one that a fault explains."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from faults import FaultInjector

KILLED = 128 + 9
SILENCES = ("has been silent", "did not hear from mpiexec", "cannot reach each other")
SUPERVISOR_DEATHS = ("its supervisor has ended", "its supervisor was killed by signal 1 ")
HOST_EVENTS = ("host_added", "host_lost")

Event = dict[str, Any]


class Ending(NamedTuple):
    status: int
    out: str
    err: str
    journal: str


def is_explained(event: Event, faults: FaultInjector, lost_hosts: set[str]) -> bool:
    kind, cause = event["event"], event.get("cause", "")
    if kind == "host_lost":
        # A host whose lease has run out may be heard of only as a closed connection.
        is_silence = any(each in cause for each in SILENCES + SUPERVISOR_DEATHS[:1])
        is_supervisor_death = any(each in cause for each in SUPERVISOR_DEATHS)
        return (is_silence and faults.may_have_silenced) or (
            is_supervisor_death and event["host"] in faults.lost_supervisor
        )
    if kind == "finished":
        return bool(event["status"] == 0)
    if kind == "failed":
        was_hit = (event["host"], event.get("pid")) in faults.killed or event["host"] in lost_hosts
        return event["status"] == KILLED and (was_hit or event["host"] in faults.lost_supervisor)
    return kind not in ("crashed", "aborted", "stopping")


def may_end_as_killed(events: list[Event], is_guest: bool) -> bool:
    """Fault rule 18: if a process was killed after MPI_Finalize, or if none outlived the last death. Faults
    spare no rank of a guest, whose spawned ranks may finish without hearing that all its first ones died."""

    def ranks(kind: str) -> set[tuple[int, int]]:
        return {(event["world"], event["rank"]) for event in events if event["event"] == kind}

    if is_guest and all(world != 1 for world, _ in ranks("finished")):
        return True
    ends = [event["event"] for event in events if event["event"] in ("finished", "failed")]
    return bool(ranks("finalizing") & ranks("failed")) or ends[-1:] != ["finished"]


def check_job(job: Ending, faults: FaultInjector, was_ended: bool, is_guest: bool = False) -> Iterator[str]:
    events: list[Event] = [json.loads(line) for line in job.journal.split("\n")[1:-1]]
    if was_ended:
        yield from (event["text"] for event in events if event["event"] == "crashed")
        return
    lost_hosts = {event["host"] for event in events if event["event"] == "host_lost"}
    yield from (event["text"] for event in events if not is_explained(event, faults, lost_hosts))
    yield from (line for line in job.err.splitlines() if not line.startswith("mpiexec: "))
    if job.status != 0 and not (job.status == KILLED and may_end_as_killed(events, is_guest)):
        yield f"mpiexec exited with {job.status}"


def check_takeovers(job: Ending, faults: FaultInjector) -> Iterator[str]:
    """Two roots at once would write over each other's entries."""
    events: list[Event] = [json.loads(line) for line in job.journal.split("\n")[1:-1]]
    if [event["number"] for event in events] != list(range(1, len(events) + 1)):
        yield "the journal has gaps or repeats"
    if [event["event"] for event in events].count("job_ended") != 1:
        yield "the job has not ended once"
    hosts, lost = ({each["host"] for each in events if each["event"] == kind} for kind in HOST_EVENTS)
    if len(hosts) > 2 and len(faults.hosts_of_roots) == 1 and lost - faults.hosts_of_roots:
        yield f"the majority has lost {sorted(lost)}"


def complaints(job: Ending, guest: Ending | None, faults: FaultInjector) -> Iterator[str]:
    lines = (job.out + (guest.out if guest else "")).splitlines()
    yield from (line for line in lines if line.startswith("wrong"))
    answers = {line for line in lines if line.startswith("done")}
    # Jobs that lose their link go on apart.
    if len(answers) > 1 and not (guest and faults.has_ended_job):
        yield f"survivors disagree: {sorted(answers)}"
    if "done" not in job.out and not faults.has_ended_job:
        yield "there is no answer"
    yield from check_job(job, faults, faults.has_ended_job)
    if guest:
        yield from check_job(guest, faults, faults.has_ended_job or faults.has_ended_guest, is_guest=True)
