#!/usr/bin/env python3
"""Time the checkpoints and rollbacks of mpiexec --heal, beside a memcpy and a plain transfer.

The ranks keep rewriting all their memory, which is the worst case for the copy-on-write of a checkpoint.
"""
import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).resolve().parent
MIB = 1 << 20
NEVER = "1000000"
# The default interval is this many times as long as a checkpoint takes.
INTERVAL_IN_CHECKPOINTS = 50


def anonymous_mib() -> float:
    with open("/proc/meminfo") as facts:
        return next(int(line.split()[1]) for line in facts if line.startswith("AnonPages:")) / 1024


def peak_during(command: list[str]) -> tuple[float, str]:
    """Gives the most anonymous memory that the host had in use, and the command's output."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        peak = anonymous_mib()
        while process.poll() is None:
            peak = max(peak, anonymous_mib())
            time.sleep(0.005)
        return peak, process.communicate()[0]


def plain_transfer(ranks: int, mib: int) -> float:
    """Reads a cached file of each rank's size into new memory, all ranks at once."""
    with tempfile.TemporaryFile(dir=os.environ.get("TMPDIR", "/var/tmp")) as file:
        for _ in range(mib):
            file.write(b"\1" * MIB)
        file.flush()

        def read() -> list[bytes]:
            return [os.pread(file.fileno(), 16 * MIB, at) for at in range(0, mib * MIB, 16 * MIB)]

        readers = [threading.Thread(target=read) for _ in range(ranks)]
        start = time.monotonic()
        for reader in readers:
            reader.start()
        for reader in readers:
            reader.join()
        return time.monotonic() - start


def time_lost(command: list[str], troupe: str, folder: Path, rounds: int) -> tuple[float, float]:
    """Gives the time that a checkpoint costs the sweeps, and its share of the default interval."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout is not None
        times = map(float, job.stdout)
        next(times)
        lost, shares = [], []
        for _ in range(rounds):
            usual = median(next(times) for _ in range(7))
            answer = subprocess.check_output([troupe, "checkpoint", str(job.pid), "--json"])
            whole = json.loads(answer)["seconds"]
            # Pages are still write-protected for one sweep after the checkpoint is whole.
            sweeps: list[float] = []
            while sum(sweeps[:-3]) < whole:
                sweeps.append(next(times))
            lost.append(sum(sweeps) - len(sweeps) * usual)
            shares.append(lost[-1] / (whole * (1 + INTERVAL_IN_CHECKPOINTS)))
        (folder / "stop").touch()
        job.communicate()
    (folder / "stop").unlink()
    return median(lost), median(shares)


def measure(tools: Path, program: Path, ranks: int, mib: int, rounds: int) -> None:
    idle = anonymous_mib()
    flags = ["--heal", "--checkpoint-every", NEVER, "-n", str(ranks)]
    command = [str(tools / "mpiexec"), *flags, str(program), str(mib)]
    taken: list[Any] = []
    peaks, restores = [], []
    with subprocess.Popen(
        command, cwd=program.parent, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as job:
        assert job.stdout is not None
        memcpy = float(job.stdout.readline())
        troupe, number = str(tools / "troupe"), str(job.pid)
        with subprocess.Popen(
            [troupe, "events", number, "--follow", "--json"], stdout=subprocess.PIPE
        ) as events:
            assert events.stdout is not None
            entries = map(json.loads, events.stdout)
            for _ in range(rounds):
                peak, answer = peak_during([troupe, "checkpoint", number, "--json"])
                taken.append(json.loads(answer))
                peaks.append(peak - idle)
                subprocess.run([troupe, "kill", number, "--rank", "0"], check=True, stdout=subprocess.DEVNULL)
                restores.append(next(each["seconds"] for each in entries if each.get("event") == "restored"))
            (program.parent / "stop").touch()
            events.communicate()
        job.communicate()
    (program.parent / "stop").unlink()
    assert job.returncode == 0
    lost, share = time_lost(command, troupe, program.parent, rounds)
    transfer = median(plain_transfer(ranks, mib) for _ in range(3))
    stopped, whole = (median(each[key] for each in taken) for key in ("stopped_seconds", "seconds"))
    print(f"{ranks} ranks of {mib} MiB, medians of {rounds}:")
    print(f"  ranks stand still  {stopped * 1e3:6.0f} ms   one memcpy     {memcpy * 1e3:6.0f} ms")
    print(f"  checkpoint whole   {whole * 1e3:6.0f} ms")
    print(f"  work lost to it    {lost * 1e3:6.0f} ms   of the default interval {share:.1%}")
    print(f"  rollback           {median(restores) * 1e3:6.0f} ms   plain transfer {transfer * 1e3:6.0f} ms")
    print(f"  peak memory        {max(peaks):6.0f} MiB  images         {taken[-1]['bytes'] / MIB:6.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="an installation, or a build tree")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--mib", type=int, nargs="+", default=[256, 2560], help="in each rank")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    tools = given.prefix.resolve() / "bin"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "images"
        subprocess.run([tools / "mpicc", "-O2", HERE / "images.c", "-o", program], check=True)
        for mib in given.mib:
            measure(tools, program, given.ranks, mib, given.rounds)


if __name__ == "__main__":
    main()
