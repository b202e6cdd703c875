"""What Python's threads wait for and who holds it, against the programs' own accounts."""

import json
import os

import pytest

import harness
from interpreters import dump_of
from test_python import OLDER, SCRIPTS, VERSIONS, python, run


@pytest.mark.parametrize("version", ["2.7", *OLDER, *VERSIONS])
def test_waits_holders_and_the_deadlock(start, version):
    child = start(python(version), SCRIPTS / "waits.py")
    expected = json.loads(child.line())
    harness.wait_until_asleep(child.pid)
    dump = dump_of(child.pid, seconds=0.6)
    assert {name: dump.wait(name) for name in expected} == expected
    assert {name for name in expected if dump.threads[name]["wait"].get("probable")} == {
        "reader", "caller"}
    # The pair that waits with a time limit is no deadlock.
    assert dump.blamed("deadlock") == [{"debit", "credit"}]


@pytest.mark.parametrize("version", ["2.7", "3.6", "debian", "3.15"])
def test_deadlock_between_the_gil_and_a_c_mutex(start, version):
    child = run(start, version, "gil_and_mutex.py")
    harness.wait_until_asleep(child.pid)
    dump = dump_of(child.pid)
    assert dump.wait("has_mutex") == ["gil", None, "has_gil"]
    assert dump.wait("has_gil")[::2] == ["mutex", "has_mutex"]
    assert dump.blamed("deadlock") == [{"has_gil", "has_mutex"}]


@pytest.mark.parametrize("version, how", [("3.14", "ended"), ("debian", "forked")])
def test_holder_that_is_gone(start, version, how):
    pid = int(start(python(version), "-Wignore", SCRIPTS / "orphans.py", how).line())
    harness.wait_for(lambda: len(os.listdir(f"/proc/{pid}/task")) == 1, "the holder to end")
    harness.wait_until_asleep(pid)
    dump = dump_of(pid)
    name, = dump.threads
    assert dump.wait(name) == ["lock", "threading.RLock", None]
    assert dump.blamed("orphaned") == [{name}]


def test_parked_tasks_say_why(start):
    dump = dump_of(run(start, "debian", "tasks.py").pid, "--parked", seconds=0.6)
    reasons = {parked["stack"][-1]: parked["reason"] for parked in dump.row["parked_list"]}
    assert reasons == {"main": None, "sleep": "sleep", "Event.wait": "wait"}
