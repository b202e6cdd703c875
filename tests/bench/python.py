#!/usr/bin/python3
"""The CPU time of profiling 200 Python threads, 30 frames deep, at 10 Hz: threadtop and py-spy.

usage: tests/isolate tests/bench/python.py [SECONDS]

The threads wait; or they wake ten times a second, so that no stack can be counted again unread.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PROGRAMS, RUNTIMES, THREADTOP, cost_of, figure, finish, judge

PY_SPY = RUNTIMES / "py-spy/bin/py-spy"
THREADS, DEPTH = 200, 30


def count_whole_stacks(folded: str) -> int:
    lines = (line.rsplit(" ", 1) for line in folded.splitlines())
    return sum(int(count) for stack, count in lines
               if "descend" in stack and stack.count(";") + 1 == DEPTH)


def record(pid: int, seconds: int, out: Path) -> tuple[float, int]:
    """threadtop's CPU time, and the whole stacks that it took."""
    cost = cost_of(THREADTOP, "profile", "-p", pid, "-D", seconds, "-i", "100ms", "-o", out)
    return cost, count_whole_stacks(subprocess.check_output(
        [THREADTOP, "report", "--format", "folded", out], text=True))


def compare(title: str, part: int, seconds: int, out: Path, *wake: str) -> None:
    command = ["/usr/bin/python3", str(PROGRAMS / "python/pool.py"), str(THREADS), str(DEPTH)]
    with subprocess.Popen([*command, *wake], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pool:
        assert pool.stdout and pool.stdout.readline()
        ours, our_stacks = record(pool.pid, seconds, out)
        theirs = cost_of(PY_SPY, "record", "--idle", "--nonblocking", "--pid", pool.pid,
                         "--duration", seconds, "--rate", 10, "--format", "raw", "-o", out)
        their_stacks = count_whole_stacks(out.read_text())
    figure(f"{title}: threadtop", ours, "s", f"for {our_stacks} stacks")
    figure(f"{title}: py-spy", theirs, "s", f"for {their_stacks} stacks")
    times = figure(f"{title}: py-spy to threadtop", theirs / ours, "")
    judge(title, f"1/{times:.0f} of py-spy's CPU time", f"1/{part}", times >= part)


def main() -> None:
    seconds = int(sys.argv[1]) if sys.argv[1:] else 10
    if not PY_SPY.exists():
        sys.exit(f"{PY_SPY} is missing: micromamba create -p {PY_SPY.parents[1]} py-spy")
    with tempfile.TemporaryDirectory() as folder:
        compare("waiting", 60, seconds, Path(folder) / "out")
        compare("waking", 30, seconds, Path(folder) / "out", "0.1")
    finish()


if __name__ == "__main__":
    main()
