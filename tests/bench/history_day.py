#!/usr/bin/python3
"""The memory of `record` over a compressed day: 86,400 frames, written as fast as it can.

usage: tests/isolate tests/bench/history_day.py [FRAMES]

The machine is that of the history benchmark, and every ten frames or so a process comes and goes.
The store is small, so that its files are replaced many times over.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from history import DAY, busy_machine
from measure import THREADTOP, figure, finish, judge, megabytes, running, wait_for, worker_of

TENTHS = 10


def frames_written(pid: int) -> int:
    """Its main thread makes one write for each."""
    worker = worker_of(pid)
    return int(re.search(r"syscw: (\d+)", Path(f"/proc/{worker}/task/{worker}/io").read_text())[1])


def main(frames: int, folder: Path) -> None:
    levels = []
    with busy_machine(), running(THREADTOP, "record", "--dir", folder, "-d", 0.01,
                                 "--max-size", "8M") as tool:
        wait_for(lambda: any(folder.iterdir()), "the first frame")
        for tenth in range(1, TENTHS + 1):
            while frames_written(tool.pid) < frames * tenth // TENTHS:
                subprocess.run(["sleep", f"0.1{time.monotonic_ns()}"], check=True)
            levels.append(megabytes(tool.pid))
            print(f"  {frames_written(tool.pid):>7,} frames: {levels[-1]:.1f} MB", flush=True)
    early = figure("memory, first half", max(levels[:TENTHS // 2]), "MB")
    late = figure("memory, second half", max(levels[TENTHS // 2:]), "MB")
    judge(f"memory over {frames:,} frames", f"{early:.0f}, then {late:.0f} MB",
          "flat, and under 50 MB", late <= 1.1 * early and late < 50)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else DAY, Path(scratch))
    finish()
