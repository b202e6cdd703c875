#!/usr/bin/python3
"""The live tree of a process that creates 300 threads a second, each with a name of its own.

usage: tests/isolate tests/bench/tree_churn.py [SECONDS]
"""

import sys

from looks import cost_of_screen
from measure import THREADTOP, Pty, figure, finish, judge, running
from table import SIZE

TENTHS = 10
CHURN = """
import threading, time
print("ready", flush=True)
while True:
    for _ in range(30):
        threading.Thread(target=time.sleep, args=[0.2]).start()
    time.sleep(0.1 - time.monotonic() % 0.1)
"""


def main(seconds: float) -> None:
    with running(sys.executable, "-c", CHURN) as churn:
        churn.line()
        with Pty(THREADTOP, "-p", churn.pid, size=SIZE) as screen:
            parts = [cost_of_screen(screen, seconds / TENTHS) for _ in range(TENTHS)]
    for name, unit, values in zip(("CPU", "memory"), ("%", " MB"), zip(*parts)):
        early, late = max(values[:TENTHS // 2]), max(values[TENTHS // 2:])
        print(f"  {name}:", *(f"{value:.1f}" for value in values))
        figure(f"{name}, first half", early, unit.strip())
        figure(f"{name}, second half", late, unit.strip())
        judge(f"the tree under churn: {name}", f"{early:.1f}{unit}, then {late:.1f}{unit}", "flat",
              late <= 1.15 * early)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 480)
    finish()
