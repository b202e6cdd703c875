#!/usr/bin/python3
"""What sampling at 10 Hz costs, beside eu-stack.

usage: tests/isolate tests/bench/sampling.py [REPEATS]

threadtop's CPU time, with its time in the kernel, is taken over three seconds of a recording that
is under way. eu-stack's is that of one whole run, which is one snapshot.
"""

import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import (THREADTOP, Child, cpu_share, figure, finish, judge, megabytes, need, running,
                     show, take_turns, workload)

DEPTH, HERTZ, SECONDS = 30, 10, 3


@contextmanager
def recording(pid: int, out: Path) -> Iterator[Child]:
    with running(THREADTOP, "profile", "-p", pid, "-D", "1h", "--budget", "off", "-o", out,
                 stderr=subprocess.DEVNULL) as tool:
        time.sleep(1.5)
        yield tool
        tool.send_signal(signal.SIGINT)
        tool.wait()


def profile(pid: int, out: Path) -> tuple[float, float, int]:
    """Milliseconds of CPU for each tick, megabytes, and ticks missed."""
    with recording(pid, out) as tool:
        cost, memory = 1000 * cpu_share(tool.pid, SECONDS) / HERTZ, megabytes(tool.pid)
    report = subprocess.check_output([THREADTOP, "report", out], text=True)
    assert "descend" in report
    missed = re.search(r"^Missed +([\d,]+) tick", report, re.M)
    return cost, memory, int(missed[1].replace(",", "")) if missed else 0


def eu_stack(pid: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([need("eu-stack"), "-p", str(pid)], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def beside_eu_stack(title: str, pid: int, part: int, repeats: int, out: Path) -> float:
    results = take_turns(repeats, ours=lambda: profile(pid, out)[0], theirs=lambda: eu_stack(pid))
    ours = show(f"{title}: threadtop, a tick", results["ours"], "ms")
    theirs = show(f"{title}: eu-stack", results["theirs"], "ms")
    judge(title, f"1/{theirs / ours:.0f} of eu-stack", f"1/{part}", theirs / ours >= part)
    return ours


def sleepers(repeats: int, out: Path) -> None:
    with workload("spawn/sleepers.c", 1000, DEPTH) as child:
        thousand = beside_eu_stack("1,000 sleeping", child.pid, 400, repeats, out)
    percent = thousand * HERTZ / 10
    judge("1,000 sleeping", f"{percent:.2f}% of a core", "under 2%", percent < 2)

    with workload("spawn/sleepers.c", 10000, DEPTH) as child:
        costs, memories, missed = zip(*(profile(child.pid, out) for _ in range(repeats)))
    times = show("10,000 sleeping: threadtop, a tick", list(costs), "ms") / thousand
    figure("10,000 sleeping: memory", max(memories), "MB")
    judge("10,000 sleeping", f"{times:.1f} times 1,000, {sum(missed)} ticks missed, "
          f"{max(memories):.0f} MB", "12 times, none, 100 MB",
          times <= 12 and not sum(missed) and max(memories) < 100)

    with workload("spawn/sleepers.c", 200, DEPTH, 20) as child:
        beside_eu_stack("200 waking", child.pid, 50, repeats, out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sleepers(int(sys.argv[1]) if len(sys.argv) > 1 else 1, Path(folder) / "profile")
    finish()
