#!/usr/bin/python3
"""The time from a key to its repaint, on a saved tree of over a million nodes, all of them shown.

usage: tests/bench/repaint.py [REPEATS]

The target is 16 ms for every key. It is judged by the CPU time of the thread that reads keys, which
other work on the machine does not inflate; the time to the frame's first byte is printed beside it.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import THREADTOP, Pty, figure, worker_of

TARGET_MS = 16
SIZE = (200, 50)
DEPTH = 6  # with ten children to a node: 1,111,111 nodes

# Each is timed from where the one before has left the screen. The last leaves it as at first.
STEPS = [
    ("expand all", "E"), ("down", "j"), ("page down", "\033[6~"), ("hover", "\033[<35;60;20M"),
    ("last row", "G"), ("up", "k"), ("to the parent", "-"), ("collapse one", "-"),
    ("expand one", "+"), ("first row", "g"), ("collapse the subtree", "*"),
    ("expand the subtree", "*"), ("zoom", "z"), ("zoom out", "z"), ("hottest path", "H"),
    ("open the search", "/"), ("search: a hit", "7"), ("search: no hit anywhere", "!"),
    ("search: back to a hit", "\x7f"), ("search: accept", "\r"), ("next match", "n"),
    ("open the filter", "\\"), ("filter: nearly all match", "f"), ("filter: fewer", "unction_41"),
    ("filter: none match", "!"), ("filter: clear", "\x15"), ("filter: accept", "\r"),
    ("to the flame graph", "f"), ("flame: first level", "g"), ("flame: down", "j"),
    ("flame: right", "\033[C"), ("flame: zoom", "z"), ("flame: hottest path", "H"),
    ("flame: hover", "\033[<35;90;6M"), ("flame: click", "\033[<0;150;6M"),
    ("flame: next match", "n"), ("flame: zoom out", "\033"), ("back to the tree", "f"),
    ("help", "?"), ("leave help", "?"), ("collapse all", "C"),
]


def write_stacks(path: Path) -> None:
    """Names repeat along different paths, as in a real program: there are 5,000."""
    with path.open("w") as out:
        for number in range(10**DEPTH):
            calls = (f"shop::function_{(number // 10**level * 7 + level) % 5000}"
                     for level in reversed(range(DEPTH)))
            out.write(f"main;{';'.join(calls)} 1\n")


def cpu_ms(pid: int) -> float:
    return int(Path(f"/proc/{worker_of(pid)}/schedstat").read_text().split()[0]) / 1e6


def press(pty: Pty, key: str) -> tuple[float, float]:
    """The CPU and the wall milliseconds of one key."""
    before, sent = cpu_ms(pty.pid), time.monotonic()
    pty.send(key)
    answered = pty.receive(1)
    wall = 1000 * (time.monotonic() - sent) if answered else 0
    while pty.receive(0.03):
        pass
    return cpu_ms(pty.pid) - before, wall


def time_step(pty: Pty, keys: str) -> tuple[float, float]:
    """Those of the slowest key, where a step is typed text."""
    return max(press(pty, key) for key in ([keys] if keys.startswith("\033") else keys))


def main() -> None:
    repeats = int(sys.argv[1]) if sys.argv[1:] else 5
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "million.folded")
        write_stacks(path)
        with Pty(THREADTOP, "view", "--min-percent", "0", path, size=SIZE) as pty:
            while b"function_" not in pty.receive(1):
                assert pty.poll() is None, "threadtop failed"
            rounds = [[time_step(pty, keys) for _, keys in STEPS] for _ in range(repeats)]

    worst = 0.0
    for (name, _), runs in zip(STEPS, zip(*rounds)):
        cpu, wall = (statistics.median(values) for values in zip(*runs))
        worst = max(worst, cpu)
        print(f"{name:28} CPU {cpu:5.1f} ms   to the first byte {wall:5.1f} ms")
    figure("slowest key", worst, "ms")
    print(f"slowest key {worst:.1f} ms, target {TARGET_MS}: "
          f"{'met' if worst < TARGET_MS else 'MISSED'}")
    sys.exit(worst >= TARGET_MS)


if __name__ == "__main__":
    main()
