#!/usr/bin/python3
"""What sampling at 10 Hz costs, beside eu-stack, and what it costs a busy server.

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

from measure import (THREADTOP, Child, cpu_share, finish, judge, megabytes, need, running, show,
                     take_turns, wait_for, workload)

DEPTH, HERTZ, SECONDS = 30, 10, 3
REQUESTS = 250_000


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
    judge("10,000 sleeping", f"{times:.1f} times 1,000, {sum(missed)} ticks missed, "
          f"{max(memories):.0f} MB", "12 times, none, 100 MB",
          times <= 12 and not sum(missed) and max(memories) < 100)

    with workload("spawn/sleepers.c", 200, DEPTH, 20) as child:
        beside_eu_stack("200 waking", child.pid, 50, repeats, out)


def server(repeats: int, out: Path) -> None:
    socket = out.with_name("socket")

    def load() -> float:
        report = subprocess.check_output([need("redis-benchmark"), "-s", socket, "-t", "get", "-P",
                                          "8", "-n", str(REQUESTS), "--csv"], text=True)
        return float(report.splitlines()[-1].split('"')[3]) / 1000

    def load_after(sent: signal.Signals) -> float:
        tool.send_signal(sent)
        time.sleep(0.02)
        return load()

    # The effect is far below a machine's drift, so the turns are many and short. A recording
    # that is stopped costs the server nothing, since it has no probe in it.
    with running(need("redis-server"), "--port", 0, "--unixsocket", socket, "--save", "") as redis:
        wait_for(socket.exists, "the server")
        with recording(redis.pid, out) as tool:
            results = take_turns(40 * repeats, unwatched=lambda: load_after(signal.SIGSTOP),
                                 profiled=lambda: load_after(signal.SIGCONT))
            tool.send_signal(signal.SIGCONT)
    base, ours = (show(f"redis, {name}", results[name], "k/s") for name in results)
    judge("throughput of a busy server", f"{100 * (ours / base - 1):+.1f}%", "within 1%",
          ours >= 0.99 * base)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in sleepers, server:
            part(int(sys.argv[1]) if len(sys.argv) > 1 else 3, Path(folder) / "profile")
    finish()
