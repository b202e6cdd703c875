#!/usr/bin/python3
"""An hour's churn, compressed: a million threads in 100,000 brief processes.

usage: tests/isolate tests/bench/churn.py

After each tenth it takes the memory, map entries and descriptors of the live table. They are flat
if the second half ends within a tenth of the highest that the first half reached.
"""

import json
import os
import re
import subprocess
from pathlib import Path

from measure import THREADTOP, Pty, figure, finish, judge, megabytes, need, worker_of, workload
from table import SIZE, watch

ROUNDS, PROCESSES, THREADS = 10, 10_000, 10


def map_entries(pid: int) -> int:
    infos = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    hashes = re.findall(r"map_type:\s+1\n.*?map_id:\s+(\d+)", infos, re.S)
    dump = [need("bpftool"), "-j", "map", "dump", "id"]
    return sum(len(json.loads(subprocess.check_output([*dump, number]))) for number in set(hashes))


def main() -> None:
    rounds = []
    with workload("spawn/processes.c", "churn", PROCESSES, THREADS) as churn, \
            Pty(THREADTOP, size=SIZE) as screen:
        watch(screen, 1)
        worker = worker_of(screen.pid)
        os.set_blocking(churn.stdout.fileno(), False)
        for done in range(1, ROUNDS + 1):
            churn.tell()
            while not churn.stdout.readline():
                watch(screen, 0.1)
            watch(screen, 3.2)
            rounds.append((megabytes(screen.pid), map_entries(worker),
                           len(os.listdir(f"/proc/{worker}/fd"))))
            print("  {:>7,} processes: {:6.1f} MB, {} map entries, {} descriptors".format(
                done * PROCESSES, *rounds[-1]), flush=True)
    for name, values in zip(("memory", "map entries", "descriptors"), zip(*rounds)):
        early = max(values[:ROUNDS // 2])
        figure(f"{name} at the end", values[-1], "")
        judge(f"{name} under churn", f"{early:.0f}, then {values[-1]:.0f}", "flat",
              values[-1] <= 1.1 * early)


if __name__ == "__main__":
    main()
    finish()
