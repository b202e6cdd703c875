#!/usr/bin/python3
"""Keys and ticks while a very large file's debug information loads.

usage: tests/isolate tests/bench/large_debug.py COMMAND...

COMMAND must stay in code that has much DWARF installed: Chromium, libLLVM, or a JVM with
openjdk-17-dbg. The targets are 50 ms for every key, and no tick skipped without a word.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "system"))

import harness  # noqa: E402
import native  # noqa: E402
from terminal import Pty  # noqa: E402

SECONDS, INTERVAL_MS = 3, 100


def is_loading(pid: int) -> bool:
    return any(re.search(r"\(lines\) [RD]", path.read_text())
               for path in Path(f"/proc/{harness.worker_of(pid)}/task").glob("*/stat"))


def press(pty: Pty) -> float:
    """Milliseconds from a key that repaints the screen to its first byte."""
    while pty.receive(0.02):
        pass
    sent = time.monotonic()
    pty.send("?")
    assert pty.receive(5)
    return 1000 * (time.monotonic() - sent)


def summary(times: list[float]) -> str:
    return f"{len(times)} keys, median {statistics.median(times):.1f} ms, most {max(times):.1f} ms"


def time_keys(pid: int) -> None:
    with Pty(harness.THREADTOP, "-p", pid, size=(120, 40)) as pty:
        harness.wait_for(lambda: is_loading(pty.pid), "the load to begin")
        began = ended = time.monotonic()
        during: list[float] = []
        after: list[float] = []
        while len(after) < 50:
            if is_loading(pty.pid):
                during.append(press(pty))
                ended, after = time.monotonic(), []
            else:
                after.append(press(pty))
        took = ended - began
        status = Path(f"/proc/{harness.worker_of(pty.pid)}/status").read_text()
        peak = re.findall(r"VmHWM:\s*(\d+)", status)[0]
        print(f"while loading, {took:.1f} s and {int(peak) >> 10} MB at most: {summary(during)}")
        print(f"afterwards: {summary(after)}")


def count_ticks(pid: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        profile = harness.record(Path(folder), "-p", pid, "-D", SECONDS, "-i", f"{INTERVAL_MS}ms")
        counts: Counter[int] = Counter()
        for sample in native.samples(profile):
            counts[sample.labels["tid"]] += sample.count
        missed = re.search(r"Missed\W+(\d+)", harness.threadtop("report", profile).stdout)
    print(f"ticks: {counts[pid]} of {SECONDS * 1000 // INTERVAL_MS} taken, "
          f"{missed[1] if missed else 0} reported as missed")


def main() -> None:
    child = harness.Child(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    try:
        time.sleep(2)
        time_keys(child.pid)
        count_ticks(child.pid)
    finally:
        child.end()


if __name__ == "__main__":
    main()
