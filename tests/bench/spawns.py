#!/usr/bin/python3
"""What watching costs a program that creates and joins threads as fast as it can.

usage: tests/isolate tests/bench/spawns.py [ROUNDS]

The peer is a bpftrace script with the same entry and return probes, which prints each creation.
Each watcher is started anew for each round, and is timed from the first creation that it sees.
A machine's speed drifts by more than what is measured, so the program gauges it as it goes, and
its time is compared with that of the unwatched floods just before and after, at the same speed.

The program has a CPU to itself. Spread over CPUs, its time is mostly that of waking an idle one.
"""

import os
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
SCRIPT = """
uprobe:LIBC:pthread_create { @began[tid] = nsecs; @start[tid] = arg2; }
uretprobe:LIBC:pthread_create /@began[tid]/ {
    printf("%-10u %-6d %-16s %s %d\\n", elapsed / 1000000, pid, comm, usym(@start[tid]),
           (nsecs - @began[tid]) / 1000);
    delete(@began[tid]); delete(@start[tid]);
}"""


class Round(NamedTuple):
    """In microseconds for each creation."""
    plain: float
    added: float
    used: float  # the watcher's CPU time


def bpftrace() -> list[str]:
    libc = next(line.split()[-1] for line in open("/proc/self/maps") if "/libc.so" in line)
    return [need("bpftrace"), "-e", SCRIPT.replace("LIBC", libc)]


def ask(child: Child) -> list[float]:
    child.tell()
    return [float(word) for word in child.line().split()]


@contextmanager
def watching(*command: object) -> Iterator[Child]:
    with tempfile.NamedTemporaryFile() as out, \
            running(*command, stdout=out, stderr=out) as watcher:
        wait_for(lambda: Path(out.name).stat().st_size, "the watcher")
        time.sleep(0.3)
        yield watcher
    # The kernel frees programs and probes a little later.
    time.sleep(0.3)


def flood_round(flood: Child, unwatched: list[float], *command: object) -> Callable[[], Round]:
    """`unwatched` holds the last unwatched flood's time, in units of its gauge."""
    def run() -> Round:
        with watching(*command) as watcher:
            before = cpu_seconds(watcher.pid)
            elapsed, gauge = ask(flood)
            time.sleep(0.1)
            used = cpu_seconds(watcher.pid) - before
        after, after_gauge = ask(flood)
        unwatched.append(after / after_gauge)
        plain = gauge * (unwatched[-2] + unwatched[-1]) / 2
        return Round(plain / SPAWNS, (elapsed - plain) / SPAWNS, 1e6 * used / SPAWNS)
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
        elapsed, gauge = ask(flood)
        unwatched = [elapsed / gauge]
        watchers = {"counts": [*table, "--no-latency"], "table": table,
                    "snoop": [THREADTOP, "snoop"], "bpftrace": bpftrace(),
                    "outside -p": [*table, "-p", calls.pid],
                    "without BPF": [build("spawn/deny.c"), "bpf", *table]}
        turns = {name: flood_round(flood, unwatched, *line) for name, line in watchers.items()}
        results = take_turns(rounds, **turns)
        # The small differences need more rounds.
        closest = {name: turns[name] for name in ("counts", "table", "outside -p")}
        for name, runs in take_turns(2 * rounds, **closest).items():
            results[name] += runs
        other = show("slower: other system calls",
                     [slowing_of_calls(calls, *table) for _ in range(3)], "%")

    show("time for each, unwatched", [each.plain for runs in results.values() for each in runs],
         "us")
    added = {name: show(f"added to each: {name}", [each.added for each in runs], "us")
             for name, runs in results.items()}
    slower = {name: show(f"slower: {name}",
                         [100 * each.added / each.plain for each in results[name]], "%")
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
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
    finish()
