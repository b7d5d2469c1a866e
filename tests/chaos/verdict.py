"""Judges a job that has ended, by its output and its journal. Survivors would hide a crash, so every death
must be one that a fault explains."""

import json
from collections.abc import Iterator
from typing import Any

from faults import Saboteur

KILLED = 128 + 9
SILENCES = ("has been silent", "did not hear from mpiexec", "cannot reach each other")
BEHEADINGS = ("its supervisor has ended", "its supervisor was killed by signal 1 ")

Event = dict[str, Any]


def is_explained(event: Event, faults: Saboteur, lost_hosts: set[str]) -> bool:
    kind, cause = event["event"], event.get("cause", "")
    if kind == "host_lost":
        # A host whose lease has run out may be heard of only as a closed connection.
        is_silence = any(each in cause for each in SILENCES + BEHEADINGS[:1])
        is_beheading = any(each in cause for each in BEHEADINGS)
        return (is_silence and faults.may_have_silenced) or (
            is_beheading and event["host"] in faults.beheaded
        )
    if kind == "finished":
        return bool(event["status"] == 0)
    if kind == "failed":
        was_hit = (event["host"], event.get("pid")) in faults.killed or event["host"] in lost_hosts
        return event["status"] == KILLED and (was_hit or event["host"] in faults.beheaded)
    return kind not in ("crashed", "aborted", "stopping")


def may_have_died_finalized(events: list[Event]) -> bool:
    """Its status would count (fault rule 18)."""

    def ranks(kind: str) -> set[tuple[int, int]]:
        return {(event["world"], event["rank"]) for event in events if event["event"] == kind}

    return bool(ranks("finalizing") & ranks("failed"))


def complaints(status: int, out: str, err: str, journal: str, faults: Saboteur) -> Iterator[str]:
    lines = out.splitlines()
    yield from (line for line in lines if line.startswith("wrong"))
    answers = {line for line in lines if line.startswith("done")}
    if len(answers) > 1:
        yield f"survivors disagree: {sorted(answers)}"
    events: list[Event] = [json.loads(line) for line in journal.split("\n")[1:-1]]
    if faults.has_ended_job:
        yield from (event["text"] for event in events if event["event"] == "crashed")
        return
    lost_hosts = {event["host"] for event in events if event["event"] == "host_lost"}
    yield from (event["text"] for event in events if not is_explained(event, faults, lost_hosts))
    yield from (line for line in err.splitlines() if not line.startswith("mpiexec: "))
    if not answers:
        yield "there is no answer"
    if status != 0 and not (status == KILLED and may_have_died_finalized(events)):
        yield f"mpiexec exited with {status}"
