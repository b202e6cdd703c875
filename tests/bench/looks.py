#!/usr/bin/python3
"""The live table over a JVM, a database and a Python service; and the live tree under churn.

usage: tests/isolate tests/bench/looks.py [REPEATS [CHURN_SECONDS]]

The three have 2,000 threads in all, of which the database's and a tenth of Python's wake each
second. The tree's process creates 300 threads a second, each with a name of its own.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from measure import (PROGRAMS, THREADTOP, Pty, cpu_seconds, finish, judge, megabytes, need, running,
                     show)
from table import SIZE, watch

import servers

SECONDS, TENTHS = 10, 10
CHURN = """
import threading, time
print("ready", flush=True)
while True:
    for _ in range(30):
        threading.Thread(target=time.sleep, args=[0.2]).start()
    time.sleep(0.1 - time.monotonic() % 0.1)
"""


def cost_of_screen(screen: Pty, seconds: float) -> tuple[float, float]:
    """Per cent of a core over the next so many seconds, and then megabytes."""
    before = cpu_seconds(screen.pid)
    watch(screen, seconds)
    return 100 * (cpu_seconds(screen.pid) - before) / seconds, megabytes(screen.pid)


def table_cost() -> tuple[float, float]:
    with Pty(THREADTOP, size=SIZE) as screen:
        watch(screen, 5)
        return cost_of_screen(screen, SECONDS)


def table(repeats: int) -> None:
    with ExitStack() as stack:
        def start(*command: object, **options) -> subprocess.Popen:
            return stack.enter_context(running(*command, **options))

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.chmod(folder, 0o777)
        servers.mariadb(start, folder)
        start(need("java"), PROGRAMS / "java/Crowd.java", 1500).line()
        start(sys.executable, PROGRAMS / "python/pool.py", 425, 20).line()
        start(sys.executable, PROGRAMS / "python/pool.py", 50, 20, 1).line()
        runs = [table_cost() for _ in range(repeats)]
    cpu = show("the table: CPU", [run[0] for run in runs], "%")
    memory = show("the table: memory", [run[1] for run in runs], "MB")
    judge("the table over 2,000 threads", f"{cpu:.2f}% of a core and {memory:.0f} MB",
          "under 2% and 60 MB", cpu < 2 and memory < 60)


def tree(seconds: float) -> None:
    with running(sys.executable, "-c", CHURN) as churn:
        churn.line()
        with Pty(THREADTOP, "-p", churn.pid, size=SIZE) as screen:
            parts = [cost_of_screen(screen, seconds / TENTHS) for _ in range(TENTHS)]
    for name, unit, values in zip(("CPU", "memory"), ("%", " MB"), zip(*parts)):
        early, late = max(values[:TENTHS // 2]), max(values[TENTHS // 2:])
        print(f"  {name}:", *(f"{value:.1f}" for value in values))
        judge(f"the tree under churn: {name}", f"{early:.1f}{unit}, then {late:.1f}{unit}", "flat",
              late <= 1.15 * early)


if __name__ == "__main__":
    table(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
    tree(float(sys.argv[2]) if len(sys.argv) > 2 else 480)
    finish()
