#!/usr/bin/env python3
"""Shows that the simulator's checks can fail: plants one bug at a time in a scratch copy of the sources,
and expects some seed to go wrong. Arguments are passed to cmake."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parents[2]
SEEDS = 20000

SEEDS_WITHOUT_A_BUG = 300


class Bug(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    command: str = "run"  # of the simulator


BUGS = [
    Bug(
        "an agreement goes on waiting for a member that has died",
        "actors/supervisor/job/job_membership.cpp",
        "out_.announced(notice);\n  review_agreements();",
        "out_.announced(notice);",
    ),
    Bug(
        "a lost host is heard again",
        "actors/supervisor/job/job_dispatcher.cpp",
        "if (!linked_.contains(host)) return;  // a lost host is never heard again",
        "",
    ),
    Bug(
        "a broadcast overtakes an earlier message to one host",
        "actors/supervisor/relay/relay_root.cpp",
        "latest_unicasts_[host] = ++found->second.unicasts;",
        "",
    ),
    Bug(
        "a host that is cut off outlives its lease",
        "actors/supervisor/node/node_dispatcher.cpp",
        "spans_.lease() - ",
        "2 * spans_.lease() - ",
    ),
    Bug(
        "reports that a relay has lost are not sent again",
        "actors/supervisor/relay/relay.cpp",
        "std::ranges::move(std::exchange(unconfirmed_, {}), std::back_inserter(outbox_.reports));",
        "",
    ),
    Bug(
        "a revocation is forgotten if it comes before its communicator",
        "actors/rank/faults/failure_dispatcher.cpp",
        "early_revocations_.insert(context)",
        "early_revocations_.erase(context)",
    ),
    Bug(
        "the notice of a death loses the dead one's votes",
        "actors/rank/communicator.cpp",
        ".last_votes = notice.left.votes",
        ".last_votes = {}",
    ),
    Bug(
        "a collective that a death has stopped reports success",
        "actors/collective/collective.cpp",
        "error_class::revoked : fault_",
        "error_class::revoked : error_class::success",
    ),
    Bug(
        "windows: a lock is granted although another holds it",
        "rma/local/locks.cpp",
        "if (holder != 0 && !may_break_locks_of(rank_of_holder(holder))) return false;",
        "",
    ),
    Bug(
        "windows: a dead origin keeps its lock",
        "rma/local/locks.cpp",
        "if (!members_.is_gone(origin)) return false;",
        "return false;",
    ),
    Bug(
        "files: a collective write that a death has stopped reports success",
        "io/file_operation.cpp",
        "if (done.result().failed())",
        "if (false)",
    ),
    Bug(
        "connected jobs: a job does not tell the others that it has lost one",
        "actors/supervisor/job/peer_jobs/peer_jobs.cpp",
        "links_.broadcast(protocol::peer_lost{job});",
        "",
    ),
    Bug(
        "a checkpoint is committed without the vote",
        "healing/healer.cpp",
        "holding = vote(claims | takes_checkpoint);",
        "holding = claims | takes_checkpoint;",
    ),
    Bug(
        "a rollback goes on waiting for a host that is lost",
        "actors/supervisor/job/checkpoints/rollback_coordinator.cpp",
        "step_ != step::killing && !has_lost_host",
        "step_ != step::killing",
        "images",
    ),
    Bug(
        "commit: messages leave while their record is being written",
        "failover/committer.cpp",
        "  out_.store(std::move(record));",
        "for (auto& [host, message] : std::exchange(waiting.messages, {}))"
        "  links_[host].backlog ? links_[host].backlog->push_back(message) : out_.transmit(host, message);"
        "out_.store(std::move(record));",
        "detached",
    ),
    Bug(
        "commit: a host is told to forget messages that are not stored",
        "failover/committer.cpp",
        "echo->acknowledged = found->second.stored_consumed;",
        "echo->acknowledged = found->second.consumed;",
        "detached",
    ),
    Bug(
        "election: one vote is enough",
        "failover/election.cpp",
        "votes > members_.size() ||",
        "votes > 0 ||",
        "detached",
    ),
    Bug(
        "fencing: a supervisor does not look for its seal",
        "failover/state_log.cpp",
        "if (files_.is_sealed()) return false;",
        "",
        "detached",
    ),
    Bug(
        "fencing: a supervisor that most hosts have left renews leases",
        "failover/leader.cpp",
        "echo->age = age_of_leases();",
        "echo->age = 0;",
        "detached",
    ),
]


def simulate(build: Path, command: str, seeds: int = SEEDS) -> str:
    """Gives what went wrong, or nothing."""
    subprocess.run(["cmake", "--build", build, "--target", "simulate"], check=True, stdout=subprocess.DEVNULL)
    words = [str(build / "tests/simulate"), command, "0", str(seeds)]
    result = subprocess.run(words, capture_output=True, text=True)
    return result.stdout.splitlines()[-1] if result.returncode != 0 else ""


def is_caught(bug: Bug, copy: Path) -> bool:
    path = copy / bug.file
    original = path.read_text()
    path.write_text(original.replace(bug.right, bug.wrong))
    problem = simulate(copy / "build", bug.command)
    path.write_text(original)
    print(f"{'caught' if problem else 'MISSED'}: {bug.name}\n  {problem[:200]}", flush=True)
    return bool(problem)


def main() -> int:
    for bug in BUGS:
        if (SOURCES / bug.file).read_text().count(bug.right) != 1:
            sys.exit(f"{bug.file} has changed, and has no single place for this bug: {bug.name}")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "troupe"
        shutil.copytree(SOURCES, copy, ignore=shutil.ignore_patterns("build", "build-*", ".git"))
        configure = ["cmake", f"-S{copy}", f"-B{copy}/build", "-GNinja", "-DCMAKE_BUILD_TYPE=Debug"]
        subprocess.run(
            [*configure, "-DCMAKE_CXX_FLAGS_DEBUG=-O0", *sys.argv[1:]], check=True, capture_output=True
        )
        for command in sorted({bug.command for bug in BUGS}):
            if problem := simulate(copy / "build", command, SEEDS_WITHOUT_A_BUG):
                sys.exit(f"even without a planted bug, {problem}")
        caught = sum(is_caught(bug, copy) for bug in BUGS)
    print(f"{caught} of {len(BUGS)} caught")
    return 0 if caught == len(BUGS) else 1


if __name__ == "__main__":
    sys.exit(main())
