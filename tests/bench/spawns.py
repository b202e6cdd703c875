#!/usr/bin/python3
"""What watching costs a program that creates and joins threads as fast as it can.

usage: tests/isolate tests/bench/spawns.py [REPEATS]

The peer is a bpftrace script with the same entry and return probes, which prints each creation.
Each watcher is started anew for each round. It sees the same flood twice, and the second is
timed: a route's first thousands of creations all have their stacks taken. A machine's speed
drifts, so the time is compared with that of the unwatched floods just before and after.

The flood runs first on a CPU of its own, which shows what each watcher adds to its path; then on
any CPU, where the time to wake an idle CPU varies by more than that.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from measure import (THREADTOP, Child, cpu_seconds, finish, judge, need, running, show, take_turns,
                     wait_for, workload)

SPAWNS = 10_000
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


class Turn(NamedTuple):
    """For each operation."""
    plain: float  # the time unwatched, just before and after
    added: float
    used: float  # the watcher's CPU time


def watched(child: Child, count: int, *watcher: object) -> Callable[[], Turn]:
    def run() -> Turn:
        plain = burst(child)
        with tempfile.NamedTemporaryFile() as out, \
                running(*watcher, stdout=out, stderr=out) as tool:
            wait_for(lambda: Path(out.name).stat().st_size, "the watcher")
            burst(child)
            time.sleep(0.2)
            before = cpu_seconds(tool.pid)
            elapsed = burst(child)
            time.sleep(0.2)
            used = cpu_seconds(tool.pid) - before
        plain = (plain + burst(child)) / 2
        return Turn(plain / count, (elapsed - plain) / count, 1e6 * used / count)
    return run


def compare(repeats: int, program_cpus: set[int], watcher_cpus: set[int]) -> None:
    os.sched_setaffinity(0, program_cpus)
    with workload("spawn/flood.c", SPAWNS, "wait") as flood, workload("spawn/calls.c") as calls:
        os.sched_setaffinity(0, watcher_cpus)
        table = [THREADTOP, "-b", "--json"]
        results = take_turns(
            repeats,
            counts=watched(flood, SPAWNS, *table, "--no-latency"),
            table=watched(flood, SPAWNS, *table),
            snoop=watched(flood, SPAWNS, THREADTOP, "snoop"),
            bpftrace=watched(flood, SPAWNS, *bpftrace()),
            outside=watched(flood, SPAWNS, *table, "-p", calls.pid),
            calls=watched(calls, 1, *table, "-p", flood.pid))

    slower = {name: show(f"slower: {name}", [100 * turn.added / turn.plain for turn in turns], "%")
              for name, turns in results.items()}
    del results["calls"]
    show("time for each, unwatched", [turn.plain for turns in results.values() for turn in turns],
         "us")
    added = {name: show(f"added to each: {name}", [turn.added for turn in results[name]], "us")
             for name in ("table", "bpftrace")}
    used = {name: show(f"watcher's CPU for each: {name}", [turn.used for turn in results[name]],
                       "us")
            for name in ("table", "snoop", "bpftrace")}
    for name, title in ("counts", "flood, --no-latency"), ("outside", "flood outside -p"):
        judge(title, f"{slower[name]:+.1f}%", "at most 4%", slower[name] <= 4)
    judge("other system calls outside -p", f"{slower['calls']:+.1f}%", "nothing (under 2%)",
          slower["calls"] < 2)
    ratio = added["table"] / added["bpftrace"]
    judge("added time with latency and sites", f"{ratio:.2f} of bpftrace's", "0.5", ratio <= 0.5)
    for name, part in ("table", 20), ("snoop", 5):
        times = used["bpftrace"] / used[name]
        judge(f"own CPU, {name}", f"1/{times:.0f} of bpftrace's", f"1/{part}", times >= part)


def main(repeats: int) -> None:
    cpus = os.sched_getaffinity(0)
    print("  on a CPU of its own")
    compare(repeats, {min(cpus)}, {max(cpus)})
    print("  on any CPU")
    compare(2 * repeats - 1, cpus, cpus)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 8)
    finish()
