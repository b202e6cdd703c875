#!/usr/bin/python3
"""The cost of reading 100,000 parked goroutines, beside the pause of the program's own dump.

usage: tests/isolate tests/bench/goroutines.py [COUNT]
"""

import json
import subprocess
import sys
import time

from measure import THREADTOP, cpu_share, figure, finish, judge, running, show, usage_of

import golang

REPEATS = 5
LOOK_SECONDS = 0.1


def dump(pid: int) -> list[object]:
    return [THREADTOP, "dump", "--json", "--parked", "-D", LOOK_SECONDS, "-p", pid]


def time_dump(pid: int) -> tuple[float, float]:
    """Seconds from its start to its end, and its peak of megabytes."""
    started = time.monotonic()
    usage = usage_of(*dump(pid))
    return time.monotonic() - started, usage.ru_maxrss / 1024


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with running(golang.build("shop", golang.STRIPPED), count) as shop:
        shop.line()
        [process] = json.loads(subprocess.check_output([*map(str, dump(shop.pid))]))["processes"]
        found = max(group["count"] for group in process["parked_list"])
        judge("goroutines in the largest group", f"{found}", f"{count}", found == count)

        runs = [time_dump(shop.pid) for _ in range(REPEATS)]
        seconds = show("threadtop dump, with no pause", [run[0] for run in runs], "s")
        size = show("its peak memory", [run[1] for run in runs], "MB")
        pauses = []
        for _ in range(REPEATS):
            shop.tell()
            pauses.append(float(shop.line()))
        show("the program's pause in runtime.Stack", pauses, "s")
        judge("time", f"{seconds:.2f} s", "under 2 s", seconds < 2)
        judge("memory", f"{size:.0f} MB", "under 200 MB", size < 200)

        with running(THREADTOP, "-b", "--json", "-p", shop.pid) as table:
            table.line()
            figure("watching it, of a core", 100 * cpu_share(table.pid, 10), "%")
    finish()


if __name__ == "__main__":
    main()
