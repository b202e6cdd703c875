#!/usr/bin/python3
"""What watching costs a program that creates and joins threads as fast as it can.

usage: tests/isolate tests/bench/spawns.py [ROUNDS]

The peer is a bpftrace script with the same entry and return probes, which prints each creation.
A script that only keeps a histogram, and so gives no sites, shows what the probes alone cost.
Each watcher is started anew for each round, and is timed from the first creation that it sees.
A machine's speed drifts by more than what is measured, so the program gauges it as it goes, and
its time is compared with that of the unwatched floods at the same speed.

The program has a CPU to itself. Spread over CPUs, its time is mostly that of waking an idle one.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from measure import (THREADTOP, Child, build, cpu_seconds, figure, finish, judge, need, running,
                     show, take_turns, wait_for, workload)

SPAWNS = 30_000
PRINTING = """
uprobe:LIBC:pthread_create { @began[tid] = nsecs; @start[tid] = arg2; }
uretprobe:LIBC:pthread_create /@began[tid]/ {
    printf("%-10u %-6d %-16s %s %d\\n", elapsed / 1000000, pid, comm, usym(@start[tid]),
           (nsecs - @began[tid]) / 1000);
    delete(@began[tid]); delete(@start[tid]);
}"""
HISTOGRAM = """
uprobe:LIBC:pthread_create { @began[tid] = nsecs; }
uretprobe:LIBC:pthread_create /@began[tid]/ {
    @latency[pid] = hist(nsecs - @began[tid]); delete(@began[tid]);
}"""


class Round(NamedTuple):
    """In microseconds for each creation."""
    elapsed: float
    gauge: float
    used: float  # the watcher's CPU time


def bpftrace(script: str = PRINTING) -> list[str]:
    libc = next(line.split()[-1] for line in open("/proc/self/maps") if "/libc.so" in line)
    return [need("bpftrace"), "-e", script.replace("LIBC", libc)]


def ask(child: Child) -> list[float]:
    child.tell()
    return [float(word) for word in child.line().split()]


@contextmanager
def watching(*command: object) -> Iterator[Child]:
    with tempfile.NamedTemporaryFile() as out, \
            running(*command, stdout=out, stderr=out) as watcher:
        wait_for(lambda: Path(out.name).stat().st_size, "the watcher")
        time.sleep(0.4)
        yield watcher


def flood_round(flood: Child, *command: object) -> Callable[[], Round]:
    def run() -> Round:
        with watching(*command) as watcher:
            before = cpu_seconds(watcher.pid)
            elapsed, gauge = ask(flood)
            time.sleep(0.1)
            used = cpu_seconds(watcher.pid) - before
        return Round(elapsed / SPAWNS, gauge / SPAWNS, 1e6 * used / SPAWNS)
    return run


def slowing_of_calls(calls: Child, *command: object) -> float:
    [before] = ask(calls)
    with watching(*command):
        [during] = ask(calls)
    return 100 * (2 * during / (before + ask(calls)[0]) - 1)


def main(rounds: int) -> None:
    cpus = os.sched_getaffinity(0)
    table = [THREADTOP, "-b", "--json", "-d", "0.5"]
    os.sched_setaffinity(0, {min(cpus)})
    with workload("spawn/gauged.c", SPAWNS) as flood, workload("spawn/calls.c") as calls:
        os.sched_setaffinity(0, {max(cpus)})
        # The small differences need more rounds.
        close = {"nothing": ["sh", "-c", "echo; exec sleep 600"],
                 "counts": [*table, "--no-latency"], "table": table,
                 "outside -p": [*table, "-p", calls.pid]}
        others = {"snoop": [THREADTOP, "snoop"], "bpftrace": bpftrace(),
                  "bpftrace, a histogram": bpftrace(HISTOGRAM),
                  "without BPF": [build("spawn/deny.c"), "bpf", *table]}
        results = {}
        for watchers, times in (close, 5 * rounds), (others, rounds):
            results |= take_turns(times, **{name: flood_round(flood, *command)
                                            for name, command in watchers.items()})
        other = show("slower: other system calls",
                     [slowing_of_calls(calls, *table) for _ in range(2 * rounds + 1)], "%")

    unwatched = results.pop("nothing")
    plain = show("time for each, unwatched", [each.elapsed for each in unwatched], "us")
    gauges = statistics.median(each.elapsed / each.gauge for each in unwatched)
    added = {name: show(f"added to each: {name}",
                        [plain * (each.elapsed / each.gauge / gauges - 1) for each in runs], "us")
             for name, runs in results.items()}
    slower = {name: figure(f"slower: {name}", 100 * added[name] / plain, "%")
              for name in ("counts", "outside -p")}
    used = {name: show(f"watcher's CPU for each: {name}", [each.used for each in results[name]],
                       "us")
            for name in ("table", "snoop", "bpftrace")}
    for name, title in ("counts", "flood, --no-latency"), ("outside -p", "flood outside -p"):
        judge(title, f"{slower[name]:+.1f}%", "at most 4%", slower[name] <= 4)
    judge("other system calls", f"{other:+.1f}%", "nothing (under 2%)", other < 2)
    ratio = figure("added: table to bpftrace", added["table"] / added["bpftrace"], "")
    judge("added time with latency and sites", f"{ratio:.2f} of bpftrace's", "0.35", ratio <= 0.35)
    for name, part in ("table", 20), ("snoop", 5):
        times = used["bpftrace"] / used[name]
        judge(f"own CPU, {name}", f"1/{times:.0f} of bpftrace's", f"1/{part}", times >= part)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
    finish()
