#!/usr/bin/python3
"""The live table on a terminal: time to the first frame, memory, and idle cost beside htop.

usage: tests/isolate tests/bench/table.py [REPEATS]
"""

import sys
import time

from measure import (THREADTOP, Pty, cpu_seconds, figure, finish, judge, megabytes, need, running,
                     show, take_turns, workload)
from spawns import ask, bpftrace

SIZE, PROCESSES, SECONDS = (120, 40), 2000, 5
SETTLING_SECONDS = 30  # by then threadtop has read the stack of each process once


def watch(screen: Pty, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        screen.receive(0.05)


def first_frame() -> float:
    began, seen = time.monotonic(), b""
    with Pty(THREADTOP, size=SIZE) as screen:
        while b"COMMAND" not in seen:
            seen += screen.receive(0.001)
        return 1000 * (time.monotonic() - began)


def bpftrace_start() -> tuple[float, float]:
    """Milliseconds until it says that it is attaching, and then its megabytes."""
    began = time.monotonic()
    with running(*bpftrace(), "-B", "none") as tool:
        tool.line()
        took = 1000 * (time.monotonic() - began)
        time.sleep(1)
        return took, megabytes(tool.pid)


def start_and_memory(repeats: int) -> None:
    results = take_turns(7 * repeats, ours=first_frame, theirs=bpftrace_start)
    ours = show("start to first frame: threadtop", results["ours"], "ms")
    show("start: bpftrace", [run[0] for run in results["theirs"]], "ms")
    judge("start to first frame", f"{ours:.0f} ms", "under 150 ms", ours < 150)

    show("memory: bpftrace", [run[1] for run in results["theirs"]], "MB")
    with workload("spawn/flood.c", 20000, "wait") as flood, Pty(THREADTOP, size=SIZE) as screen:
        watch(screen, 2)
        idle = figure("memory: threadtop", megabytes(screen.pid), "MB")
        ask(flood)
        watch(screen, 8)
        busy = figure("memory: threadtop, after a flood", megabytes(screen.pid), "MB")
    judge("memory with the table open", f"{idle:.1f} MB, and {busy:.1f} MB after a flood",
          "under 20 MB", max(idle, busy) < 20)


def idle_cost(settling: float, *command: object) -> float:
    with Pty(*command, size=SIZE) as screen:
        watch(screen, settling)
        before = cpu_seconds(screen.pid)
        watch(screen, SECONDS)
        return 100 * (cpu_seconds(screen.pid) - before) / SECONDS


def idle_table(repeats: int) -> None:
    with workload("spawn/processes.c", "idle", PROCESSES):
        results = take_turns(repeats, starting=lambda: idle_cost(2, THREADTOP),
                             threadtop=lambda: idle_cost(SETTLING_SECONDS, THREADTOP),
                             htop=lambda: idle_cost(2, need("htop"), "-d", "10"))
    _, ours, theirs = (show(f"{PROCESSES} idle processes: {name}", results[name], "%")
                       for name in results)
    judge("idle table", f"{ours / theirs:.2f} of htop's CPU time", "0.25", ours <= theirs / 4)


if __name__ == "__main__":
    for part in start_and_memory, idle_table:
        part(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
    finish()
