#!/usr/bin/python3
"""`record` on 500 processes and 2,000 threads, beside atop; and seeking in a week of its history.

usage: tests/isolate tests/bench/history.py [SECONDS]

Both write once a second. The week is made of copies of a file that was written with a refresh
interval of 10 ms.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import (THREADTOP, cpu_seconds, figure, finish, judge, megabytes, need, running,
                     wait_for, workload)

PROCESSES, THREADS, DAY, WEEK_HOURS = 500, 1500, 86400, 168


@contextmanager
def quiet_machine() -> Iterator[None]:
    with workload("spawn/processes.c", "idle", PROCESSES), \
            workload("spawn/sleepers.c", THREADS, 20):
        yield


@contextmanager
def busy_machine() -> Iterator[None]:
    with quiet_machine(), workload("ui/spawner.c", "spawner", 20, 3):
        yield


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def steady_cost(seconds: float, folder: Path, *command: object) -> tuple[float, float, float]:
    """Per cent of a core, megabytes of memory, and megabytes of disk a day."""
    with running(*command) as tool:
        wait_for(lambda: size_of(folder), "the first frame")
        first = size_of(folder)
        time.sleep(20 if command[0] == THREADTOP else 2)
        cpu, size = cpu_seconds(tool.pid), size_of(folder)
        time.sleep(seconds)
        # Ours repeats its first frame every five minutes.
        repeats = first * DAY / 300 if command[0] == THREADTOP else 0
        return (100 * (cpu_seconds(tool.pid) - cpu) / seconds, megabytes(tool.pid),
                ((size_of(folder) - size) * DAY / seconds + repeats) / 1e6)


def compare(seconds: float, scratch: Path) -> None:
    ours, theirs = scratch / "ours", scratch / "atop"
    ours.mkdir()
    theirs.mkdir()
    cpu, memory, disk = steady_cost(seconds, ours, THREADTOP, "record", "--dir", ours)
    atop = steady_cost(seconds / 3, theirs, need("atop"), "-w", theirs / "raw", 1)
    for tool, costs in ("record", (cpu, memory, disk)), ("atop", atop):
        for name, cost, unit in zip(("CPU", "memory", "disk for a day"), costs, ("%", "MB", "MB")):
            figure(f"{tool}: {name}", cost, unit)
    judge("CPU", f"{cpu:.2f}% of a core", "under 1%", cpu < 1)
    judge("memory", f"{memory:.0f} MB", "under 50 MB", memory < 50)
    judge("disk", f"{disk:.0f} MB a day", "under 100 MB", disk < 100)


def many_frames(seconds: float, folder: Path) -> None:
    with running(THREADTOP, "record", "--dir", folder, "-d", 0.01):
        time.sleep(seconds)


def seek(folder: Path) -> None:
    """The copies are named for earlier hours, and keep the times that are in them."""
    hour = max(folder.iterdir(), key=lambda path: path.stat().st_size)
    began = int(hour.stem.split("-")[1])
    week = folder.parent / "week"
    week.mkdir()
    for i in range(WEEK_HOURS):
        os.link(hour, week / f"{i + 1:08}-{began + 3600 * (i - WEEK_HOURS // 2)}.history")
    lines = subprocess.check_output(
        [THREADTOP, "replay", "-b", "--json", "-n", "900", "--dir", week])
    took = []
    for line in lines.splitlines()[::50]:
        before = time.monotonic()
        subprocess.run([THREADTOP, "dump", "--dir", week, "--at", json.loads(line)["time"]],
                       stdout=subprocess.DEVNULL, check=True)
        took.append(1000 * (time.monotonic() - before))
    figure("dump --at, slowest", max(took), "ms")
    judge("dump --at in a week", f"{statistics.median(took):.0f} ms, at most {max(took):.0f}",
          "under 200 ms", max(took) < 200)


def main(seconds: float) -> None:
    with tempfile.TemporaryDirectory() as scratch, quiet_machine():
        cpu, _, _ = steady_cost(seconds, Path(scratch), THREADTOP, "record", "--dir", scratch)
        figure("record, with no creations: CPU", cpu, "%")
    with tempfile.TemporaryDirectory() as scratch, busy_machine():
        compare(seconds, Path(scratch))
        many_frames(seconds, Path(scratch) / "many")
        seek(Path(scratch) / "many")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 30)
    finish()
