#!/usr/bin/python3
"""What watching costs a program that creates and joins threads as fast as it can.

usage: tests/isolate tests/bench/spawns.py [REPEATS]

The peer is a bpftrace script with the same entry and return probes, which prints each creation.
Each watcher is started anew for each round. It sees the same flood twice, and the second is
timed: a route's first thousands of creations all have their stacks taken.
"""

import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import (THREADTOP, Child, cpu_seconds, finish, judge, need, running, show, take_turns,
                     wait_for, workload)

SPAWNS = 20_000
SCRIPT = """
uprobe:LIBC:pthread_create { @began[tid] = nsecs; @start[tid] = arg2; }
uretprobe:LIBC:pthread_create /@began[tid]/ {
    printf("%-10u %-6d %-16s %s %d\\n", elapsed / 1000000, pid, comm, usym(@start[tid]),
           (nsecs - @began[tid]) / 1000);
    delete(@began[tid]); delete(@start[tid]);
}"""


def bpftrace() -> list[str]:
    libc = next(line.split()[-1] for line in open("/proc/self/maps") if "/libc.so" in line)
    return [need("bpftrace"), "-e", SCRIPT.replace("LIBC", libc)]


def burst(child: Child) -> float:
    child.tell()
    return float(child.line())


def watched(child: Child, count: int, *watcher: object) -> Callable[[], tuple[float, float]]:
    """For each operation: the time that the program reports, and the watcher's CPU time."""
    def run() -> tuple[float, float]:
        if not watcher:
            burst(child)
            return burst(child) / count, 0
        with tempfile.NamedTemporaryFile() as out, \
                running(*watcher, stdout=out, stderr=out) as tool:
            wait_for(lambda: Path(out.name).stat().st_size, "the watcher")
            time.sleep(0.5)
            burst(child)
            time.sleep(0.2)
            before = cpu_seconds(tool.pid)
            elapsed = burst(child)
            time.sleep(0.2)
            used = cpu_seconds(tool.pid) - before
            tool.send_signal(signal.SIGINT)
            tool.wait()
        return elapsed / count, 1e6 * used / count
    return run


def main(repeats: int) -> None:
    with workload("spawn/flood.c", SPAWNS, "wait") as flood, workload("spawn/calls.c") as calls:
        table = [THREADTOP, "-b"]
        results = take_turns(
            repeats,
            unwatched=watched(flood, SPAWNS),
            counts=watched(flood, SPAWNS, *table, "--json", "--no-latency", "-d", 1),
            table=watched(flood, SPAWNS, *table, "--json"),
            snoop=watched(flood, SPAWNS, THREADTOP, "snoop"),
            bpftrace=watched(flood, SPAWNS, *bpftrace()),
            outside=watched(flood, SPAWNS, *table, "--json", "-p", calls.pid),
            calls=watched(calls, 1),
            calls_outside=watched(calls, 1, *table, "--json", "-p", flood.pid))

    took = {name: show(f"time for each: {name}", [run[0] for run in runs],
                       "muls" if name.startswith("calls") else "us")
            for name, runs in results.items()}
    used = {name: show(f"watcher's CPU for each: {name}", [run[1] for run in results[name]], "us")
            for name in ("table", "snoop", "bpftrace")}
    base = took["unwatched"]
    for name, title in ("counts", "flood, --no-latency"), ("outside", "flood outside -p"):
        slower = 100 * (took[name] / base - 1)
        judge(title, f"{slower:+.1f}%", "at most 4%", slower <= 4)
    slower = 100 * (took["calls_outside"] / took["calls"] - 1)
    judge("other system calls outside -p", f"{slower:+.1f}%", "nothing (under 2%)", slower < 2)
    ratio = (took["table"] - base) / (took["bpftrace"] - base)
    judge("added time with latency and sites", f"{ratio:.2f} of bpftrace's", "0.5", ratio <= 0.5)
    for name, part in ("table", 20), ("snoop", 5):
        times = used["bpftrace"] / used[name]
        judge(f"own CPU, {name}", f"1/{times:.0f} of bpftrace's", f"1/{part}", times >= part)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 7)
    finish()
