#!/usr/bin/python3
"""The bytes sent to the terminal for each refresh: threadtop's table and tree, and htop.

usage: tests/isolate tests/bench/terminal_bytes.py [SECONDS]

All run at once, on the same processes, and refresh once a second. htop has its default settings.
The target is to send no more than it does.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

from measure import THREADTOP, Child, Pty, build, figure, need

WARM_UP_SECONDS = 5
SIZES = ((80, 24), (200, 50))
IDLE = 60
WORKLOADS = {"idle": [], "three processes spawning": [1000, 100, 20]}


def spawner(stack: ExitStack, name: str, rate: int) -> Child:
    child = Child([build("ui/spawner.c"), name, str(rate), "4"], stdin=subprocess.PIPE,
                  stdout=subprocess.PIPE)
    stack.callback(child.end)
    child.line()
    return child


def count_bytes(screens: list[Pty], seconds: int) -> list[int]:
    counts, deadline = [0] * len(screens), time.monotonic() + seconds
    while time.monotonic() < deadline:
        counts = [count + len(screen.receive(0.01)) for count, screen in zip(counts, screens)]
    return counts


def compare(title: str, rates: list[int], size: tuple[int, int], seconds: int) -> bool:
    with ExitStack() as stack:
        children = [spawner(stack, f"work{i}", rate) for i, rate in enumerate(rates + [0] * IDLE)]
        commands = [[need("htop"), "-d", "10"], [THREADTOP], [THREADTOP, "-p", children[0].pid]]
        screens = [stack.enter_context(Pty(*command, size=size)) for command in commands]
        count_bytes(screens, WARM_UP_SECONDS)
        htop, table, tree = (count / seconds for count in count_bytes(screens, seconds))
    figure(f"{title}, {size[0]}x{size[1]}: of htop's", max(table, tree) / htop, "")
    met = max(table, tree) <= htop
    print(f"{title}, {size[0]}x{size[1]}: htop {htop:.0f} bytes; table {table:.0f} "
          f"({table / htop:.2f}); tree {tree:.0f} ({tree / htop:.2f}): "
          f"{'met' if met else 'MISSED'}")
    return met


def main() -> None:
    if not os.environ.get("THREADTOP_ISOLATED"):
        sys.exit("run this under tests/isolate, which keeps probes off the machine")
    seconds = int(sys.argv[1]) if sys.argv[1:] else 10
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, XDG_CONFIG_HOME=home, LC_ALL="C.UTF-8")
        met = [compare(title, rates, size, seconds)
               for title, rates in WORKLOADS.items() for size in SIZES]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
