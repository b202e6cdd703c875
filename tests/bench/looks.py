#!/usr/bin/python3
"""The live table over a JVM, a database and a Python service.

usage: tests/isolate tests/bench/looks.py [REPEATS]

The three have 2,000 threads in all, of which the database's and a tenth of Python's wake each
second.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from measure import (PROGRAMS, THREADTOP, Pty, cpu_seconds, figure, finish, judge, megabytes, need,
                     running)
from table import SETTLING_SECONDS, SIZE, watch

import servers

SECONDS = 10


def cost_of_screen(screen: Pty, seconds: float) -> tuple[float, float]:
    """Per cent of a core over the next so many seconds, and then megabytes."""
    before = cpu_seconds(screen.pid)
    watch(screen, seconds)
    return 100 * (cpu_seconds(screen.pid) - before) / seconds, megabytes(screen.pid)


def table_cost() -> tuple[float, float]:
    with Pty(THREADTOP, size=SIZE) as screen:
        watch(screen, SETTLING_SECONDS)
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
    cpu = figure("the table: CPU", median(run[0] for run in runs), "%")
    memory = figure("the table: memory", median(run[1] for run in runs), "MB")
    judge("the table over 2,000 threads", f"{cpu:.2f}% of a core and {memory:.0f} MB",
          "under 2% and 60 MB", cpu < 2 and memory < 60)


if __name__ == "__main__":
    table(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
    finish()
