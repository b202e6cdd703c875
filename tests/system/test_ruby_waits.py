"""What Ruby's threads wait for and who holds it, against the programs' own accounts."""

import json
import shutil
import socket

import pytest

from harness import build, ready, wait_until_asleep
from interpreters import dump_of
from test_ruby import OLDER, PROGRAMS, SERIES, interpreter


@pytest.mark.parametrize("series", ["debian", *OLDER, *SERIES[1:]])
def test_waits_holders_and_the_deadlock(start, series):
    child = start(interpreter(series), PROGRAMS / "waits.rb")
    expected = json.loads(child.line())
    wait_until_asleep(child.pid)
    dump = dump_of(child.pid, seconds=0.6)
    assert {name: dump.wait(name) for name in expected} == expected
    # The pair that waits inside Timeout.timeout is no deadlock.
    assert dump.blamed("deadlock") == [{"debit", "credit"}]


@pytest.mark.parametrize("series", ["2.5", "debian", "4.0"])
def test_deadlock_between_the_gvl_and_a_c_mutex(start, tmp_path, series):
    library = shutil.copy(build("ruby/gate.c", "-shared", "-fPIC"), tmp_path / "gate.so")
    child = ready(start, interpreter(series), PROGRAMS / "gvl_and_mutex.rb", library)
    wait_until_asleep(child.pid)
    dump = dump_of(child.pid)
    assert dump.wait("has_mutex") == ["gvl", None, "has_gvl"]
    assert dump.blamed("deadlock") == [{"has_gvl", "has_mutex"}]


@pytest.mark.parametrize("series, how, kind", [
    ("debian", "read", "reply"), ("debian", "wait", "reply"), ("debian", "select", "reply"),
    ("debian", "write", "send"), ("debian", "connect", "connect"), ("2.5", "read", "reply"),
    ("4.0", "read", "reply"), ("4.0", "connect", "connect"),
])
def test_socket_and_its_peer(start, series, how, kind):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as mute, socket.socket() as filler:
        port = mute.getsockname()[1]
        if how == "connect":
            filler.connect(mute.getsockname())
        child = ready(start, interpreter(series), PROGRAMS / "client.rb", how, port)
        wait_until_asleep(child.pid)
        main, = (thread for thread in dump_of(child.pid, seconds=0.3).row["thread_list"]
                 if thread["tid"] == child.pid)
    assert (main["wait"]["kind"], main["wait"]["peer"]) == (kind, f"127.0.0.1:{port}")


def test_thread_whose_socket_the_timer_thread_watches(start):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        child = ready(start, interpreter("3.4"), PROGRAMS / "client.rb", "thread",
                      mute.getsockname()[1], env={"RUBY_MN_THREADS": "1"})
        wait_until_asleep(child.pid)
        parked, = dump_of(child.pid, "--parked", seconds=0.3).row["parked_list"]
    assert (parked["reason"], parked["stack"][-1]) == ("reply", "IO#gets")
