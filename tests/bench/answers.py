#!/usr/bin/python3
"""How soon threadtop gives the answer when it is started after the trouble began.

usage: tests/isolate tests/bench/answers.py [INCIDENT...]

Each incident is staged as in the system tests, and left until it is old enough to be a finding.
The bare threadtop is then started at 80x24, and after it `threadtop -b --json`.
"""

import json
import sys
import time

from measure import THREADTOP, figure, finish, judge, running

import incidents
from incidents import Incident
from terminal import Terminal, says

TARGET_SECONDS = 3
# How old each must be, in seconds.
AGES = {
    "opposite_orders": 2, "fork_under_a_mutex": 2, "mute_peers": 11, "synchronized_method": 11,
    "empty_pool": 11, "contended_gil": 4, "locked_session_file": 11, "full_pipe": 2,
    "slow_disk": 4, "cpu_quota": 4, "fork_for_each_connection": 2,
}
# Waiters for the GIL wake every 5 ms, so nothing tells how long they had queued.
UNDATED = {"contended_gil"}


def on_the_screen(incident: Incident) -> float:
    began = time.monotonic()
    terminal = Terminal([THREADTOP])
    try:
        terminal.wait(says(incident.says))
        return time.monotonic() - began
    finally:
        terminal.close()


def has_answer(incident: Incident, row: dict) -> bool:
    return bool(incident.found_in(row) if incident.finding else row["fork_rate"])


def in_json(incident: Incident) -> float:
    began = time.monotonic()
    with running(THREADTOP, "-b", "--json", "-n", 60) as tool:
        while not any(row["pid"] == incident.pid and has_answer(incident, row)
                      for row in json.loads(tool.line())["processes"]):
            pass
        return time.monotonic() - began


def main(names: list[str]) -> None:
    for name in names:
        with incidents.Stage() as stage:
            incident = getattr(incidents, name)(stage)
            time.sleep(AGES[name])
            slower = max(figure(f"{name}: screen", on_the_screen(incident), "s"),
                         figure(f"{name}: JSON", in_json(incident), "s"))
        if name not in UNDATED:
            judge(name, f"{slower:.1f} s", f"{TARGET_SECONDS} s", slower <= TARGET_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1:] or list(AGES))
    finish()
