#!/usr/bin/env python3
"""Checks the layout: which folder may include which, and that no folder has grown into a heap."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

MOST_FILES = 25
BASE = {"os", "model"}
RANK = BASE | {"actors/rank", "actors/collective"}

# A file belongs to the longest of these that its path starts with. Tests, samples and benchmarks are free.
MAY_INCLUDE: dict[str, set[str]] = {
    "os": set(),
    "model": {"os"},
    "protocol": BASE,
    "protocol/auth": BASE | {"protocol"},
    "transport/host": BASE,
    "transport": BASE | {"transport/host"},
    "images/threads": {"os"},
    "images": BASE | {"protocol", "transport/host", "images/threads"},
    "runtime": BASE | {"protocol"},
    "failover": BASE | {"protocol"},
    "inspection/format": BASE | {"inspection"},
    "inspection": BASE | {"protocol", "transport/host", "inspection/format"},
    "actors/detector": BASE | {"protocol", "runtime"},
    "actors/spawner": BASE | {"protocol", "protocol/auth", "runtime"},
    "actors/supervisor": BASE
    | {"protocol", "protocol/auth", "runtime", "transport/host", "inspection", "inspection/format"}
    | {"actors/detector", "actors/spawner", "images", "images/threads", "failover"},
    # A rank loads neither CAF nor the handshake, and knows the supervisors by their messages alone.
    "actors/rank": BASE | {"protocol", "transport", "transport/host", "inspection/format", "images/threads"},
    "actors/collective": RANK | {"transport/host"},
    "rma": RANK | {"transport"},
    "io": RANK | {"rma"},
    "healing": RANK | {"protocol", "io"},
    "mpi_api": RANK | {"rma", "io", "healing", "inspection/format", "images/threads"},
    "fortran": {"mpi_api"},
    "native": BASE | {"protocol", "mpi_api"},
    "tools": BASE
    | {"protocol", "protocol/auth", "transport", "inspection", "inspection/format"}
    | {"actors/spawner", "actors/supervisor", "images", "images/threads", "failover"},
}


def part_of(path: str) -> str | None:
    parts = [part for part in MAY_INCLUDE if path.startswith(part + "/")]
    return max(parts, key=len) if parts else None


def wrong_includes(path: str) -> list[str]:
    own = part_of(path)
    if own is None:
        return []
    return [
        f"{path}: {own} may not include {header}"
        for header in re.findall(r'^#include "(.+)"', Path(path).read_text(), re.MULTILINE)
        if part_of(header) not in MAY_INCLUDE[own] | {own, None}
    ]


def main() -> int:
    listing = ["git", "ls-files", "*.c", "*.h", "*.cpp", "*.hpp", "*.py"]
    files = subprocess.run(listing, check=True, capture_output=True, text=True).stdout.splitlines()
    problems = [problem for path in files for problem in wrong_includes(path)]
    problems += [
        f"{folder}: {count} source files are more than {MOST_FILES}"
        for folder, count in Counter(Path(path).parent for path in files).items()
        if count > MOST_FILES
    ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
