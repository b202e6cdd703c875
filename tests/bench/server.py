#!/usr/bin/python3
"""What sampling at 10 Hz costs a busy Redis in throughput.

usage: tests/isolate tests/bench/server.py [PAIRS]
"""

import os
import re
import signal
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import figure, finish, judge, need, running, show, take_turns, wait_for, worker_of
from sampling import HERTZ, recording


def main(pairs: int, out: Path) -> None:
    path = out.with_name("socket")

    def served() -> tuple[int, float]:
        client.sendall(b"INFO stats\r\n")
        reply = replies.read(int(replies.readline()[1:]) + 2)
        return int(re.search(rb"total_commands_processed:(\d+)", reply)[1]), time.monotonic()

    def rate_after(sent: signal.Signals) -> float:
        os.kill(worker, sent)
        first, began = served()
        time.sleep(1 / HERTZ)
        last, ended = served()
        return (last - first) / (ended - began) / 1000

    # The effect is far below a machine's drift, so each turn is one interval long, and is compared
    # with its neighbour. A recording that is stopped costs the server nothing: it has no probe.
    with running(need("redis-server"), "--port", 0, "--unixsocket", path, "--save", "") as redis, \
            socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as replies:
        wait_for(lambda: not client.connect_ex(str(path)), "the server")
        with running(need("redis-benchmark"), "-s", path, "-t", "get", "-P", 8, "-n", 2 * 10**9,
                     "--csv"), recording(redis.pid, out) as tool:
            worker = worker_of(tool.pid)
            results = take_turns(pairs, unwatched=lambda: rate_after(signal.SIGSTOP),
                                 profiled=lambda: rate_after(signal.SIGCONT))
            os.kill(worker, signal.SIGCONT)
    for name, rates in results.items():
        show(f"redis, {name}", rates, "k/s")
    base = statistics.mean(results["unwatched"])
    changes = [100 * (ours - plain) / base for plain, ours in zip(*results.values())]
    change, error = statistics.mean(changes), 2 * statistics.stdev(changes) / len(changes) ** 0.5
    figure("change in throughput", change, "%")
    judge("throughput of a busy server", f"{change:+.2f}% (within {error:.2f} at 95%)", "within 1%",
          change >= -1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 300, Path(folder) / "profile")
    finish()
