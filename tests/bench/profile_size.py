#!/usr/bin/python3
"""What time adds to the size of a profile of 60 s, for pools from quiet to saturated.

The size without time is that of the same file with each sample's runs taken out. The target is
three times.
"""

import gzip
import tempfile
from contextlib import ExitStack
from pathlib import Path

from measure import PROGRAMS, THREADTOP, figure, finish, judge, running
from pprof_file import field, fields

POOLS = [(200, 1), (200, 20), (20, 100), (200, 200)]  # threads, requests a second
SAMPLES_FIELD, RUNS_FIELD = 2, 31


def size_without_time(path: Path) -> int:
    def strip(sample: bytes) -> bytes:
        return b"".join(field(*pair) for pair in fields(sample) if pair[0] != RUNS_FIELD)

    return len(gzip.compress(b"".join(
        field(number, strip(value) if number == SAMPLES_FIELD else value)
        for number, value in fields(gzip.decompress(path.read_bytes()))), 6))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        recorders = []
        for threads, rate in POOLS:
            pool = stack.enter_context(
                running("/usr/bin/python3", PROGRAMS / "profiles/pool.py", threads, rate))
            pool.line()
            path = Path(folder, f"{threads}-{rate}")
            recorders.append((path, stack.enter_context(
                running(THREADTOP, "profile", "-p", pool.pid, "-D", 60, "-o", path))))
        for (threads, rate), (path, recorder) in zip(POOLS, recorders):
            recorder.wait()
            timed, plain = path.stat().st_size, size_without_time(path)
            for name, size in ("with", timed), ("without", plain):
                figure(f"{threads} threads, {rate} a second, {name} time", size / 1000, "KB")
            judge(f"{threads} threads, {rate} requests a second",
                  f"{timed:,} bytes with time and {plain:,} without", "3 times", timed <= 3 * plain)
    finish()


if __name__ == "__main__":
    main()
