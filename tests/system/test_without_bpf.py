"""The route through perf and /proc: where bpf() is denied, and for an ordinary user."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
import jvm
import managed_waits
from harness import (THREADTOP, Watch, build, by_thread, folded, last_table, need, ready, record,
                     sleepers, threadtop, wait_for)
from portable import portable_file
from test_sampling import assert_sampled_and_undisturbed

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
PARKED = {
    "python3": "import threading\ndef park(): print('ready', flush=True); input()\n"
               "def spin():\n  while True: pass\n"
               "threading.Thread(target=spin).start(); park()",
    "ruby": "def park = (puts 'ready'; $stdout.flush; gets)\ndef spin = (nil while true)\n"
            "Thread.new { spin }; park",
}


@pytest.fixture
def under(monkeypatch, tmp_path):
    """under(PREFIX...) makes the harness start threadtop behind those words."""
    def wrap(*prefix, program=THREADTOP):
        script = tmp_path / "wrapped"
        script.write_text(f'#!/bin/sh\nexec {" ".join(map(str, prefix))} {program} "$@"\n')
        script.chmod(0o755)
        monkeypatch.setattr(harness, "THREADTOP", script)
        return script

    return wrap


@pytest.fixture
def denied(under):
    return under(build("spawn/deny.c"), "bpf")


@pytest.fixture
def public(under, monkeypatch):
    """threadtop runs as nobody. public(FILE) gives a copy that this user can run."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        monkeypatch.setenv("XDG_CONFIG_HOME", folder)
        under(*NOBODY, program=shutil.copy(THREADTOP, folder))
        yield lambda path: shutil.copy(path, folder)


def users_may_use_perf():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2


def parked_twenty(start, *command):
    child = ready(start, *command)
    wait_for(lambda: len(sleepers(child.pid)) == 19, "the threads to park")
    return child


def counts(stacks):
    return [sum(count for stack, count in stacks.items() if name in stack)
            for name in ("block_on_pipe", "sleep_long", "spin", "[cut]")]


def test_a_flood_is_counted_exactly(denied):
    table = last_table("--window", "all", "--", build("spawn/flood.c"), 100_000)
    [row] = table["processes"]
    assert (table["sight"], table["bpf"], table["lost"]) == ("counts", False, 0)
    assert (row["spawned"], row["exited"], row["lifetime_us"]["count"]) == (100_000,) * 3
    assert (row["failed"], row["latency_us"]["p50"], row["sites"]) == (None, None, [])
    assert "churn" in [finding["id"] for finding in row["findings"]]


@pytest.mark.sanitized
@pytest.mark.parametrize("scope", [[], ["-C", "flood"], ["--children", "-p"]],
                         ids=["all", "name", "children"])
def test_brief_processes_are_counted(denied, start, scope):
    shell = start("sh", "-c", 'read x; "$0" 5; "$0" 7; read x', build("spawn/flood.c"))
    watch = Watch(start, *scope, *[shell.pid] * ("-p" in scope))
    shell.tell()

    def ended():
        rows = [row for row in watch.next()["processes"] if row["comm"] == "flood"]
        return len(rows) == 2 and not any(row["alive"] for row in rows) and rows

    rows = wait_for(ended, "both to end")
    assert sorted((row["spawned"], row["exited"]) for row in rows) == [(5, 5), (7, 7)]
    if "-C" not in scope:
        assert watch.until(shell.pid, lambda row: row["forked"])["forked"] == 2


def test_what_a_full_ring_lost_is_reported(denied, start):
    flood = ready(start, build("spawn/flood.c"), 60_000, "wait")
    watch = Watch(start, "-p", flood.pid)
    watch.child.stop()
    flood.tell()
    flood.line()
    os.killpg(watch.child.pid, signal.SIGCONT)
    os.kill(harness.worker_of(watch.child.pid), signal.SIGCONT)
    # The kernel tells of a loss with the next record that fits.
    watch.until(flood.pid, lambda row: row["spawned"])
    wait_for(lambda: subprocess.run("true") and watch.next()["lost"], "the loss")


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [[], ["-O0", "-fno-omit-frame-pointer"]], ids=["O2", "O0"])
def test_the_tree_is_true_and_no_thread_is_disturbed(denied, start, tmp_path, flags):
    twenty = parked_twenty(start, build("spawn/twenty.c", *flags))
    assert_sampled_and_undisturbed(twenty, tmp_path)


def test_no_call_newer_than_linux_4_9_is_needed(under, start, tmp_path):
    under(build("spawn/deny.c"), "newer", program=portable_file())
    twenty = parked_twenty(start, build("spawn/twenty.c"))
    assert counts(folded(record(tmp_path, "-p", twenty.pid, "-D", "1s"))) == [120, 50, 10, 0]
    assert last_table("--", build("spawn/flood.c"), 100)["processes"][0]["spawned"] == 100
    threadtop("record", "--dir", tmp_path / "history", "--", build("spawn/flood.c"), 100)
    replayed = threadtop("replay", "-b", "--json", "--dir", tmp_path / "history").stdout
    assert json.loads(replayed.splitlines()[-1])["bpf"] is False


def test_without_perf_the_running_threads_are_said_to_be_missing(under, start, tmp_path):
    under(build("spawn/deny.c"), "perf")
    twenty = parked_twenty(start, build("spawn/twenty.c"))
    profile = record(tmp_path, "-p", twenty.pid, "-D", "1s")
    assert counts(folded(profile)) == [120, 50, 0, 0]
    assert "Running threads are missing" in threadtop("report", profile).stdout
    assert last_table("-n", 1, "-d", 0.1, "-p", twenty.pid)["sight"] == "proc"


def test_a_deadlock_in_c(denied, start):
    child = ready(start, build("hangs/crossed.c"))
    process = managed_waits.dump_asleep(child.pid, {"pays", "ships"})
    assert managed_waits.lock_holders(process) == {"pays": "ships", "ships": "pays"}
    assert managed_waits.blamed(process, "deadlock") == [{"pays", "ships"}]
    [line] = {thread["line"] for thread in process["thread_list"] if thread["name"] == "pays"}
    assert line == harness.line_of("hangs/crossed.c", "/* waits */")


@pytest.mark.parametrize("jdk", ["8", jvm.DEBIAN, "25"])
def test_a_deadlock_in_java_is_that_of_jstack(denied, start, jdk):
    child = jvm.run(start, jdk, "Deadlock")
    text = jvm.ask(jdk, "jstack", "-l", child.pid)
    process = managed_waits.dump_asleep(child.pid, set(jvm.dumped_holders(text)))
    assert managed_waits.lock_holders(process) == jvm.dumped_holders(text)
    managed_waits.assert_deadlocks(process, jvm.dumped_cycles(text))


@pytest.mark.parametrize("interpreter", PARKED)
def test_interpreted_frames(denied, start, tmp_path, interpreter):
    child = ready(start, need(f"/usr/bin/{interpreter}"), "-e" if interpreter == "ruby" else "-c",
                  PARKED[interpreter])
    profile = record(tmp_path, "-p", child.pid, "-D", "1s")
    seen = [{frame.rpartition("#")[2] for stack in stacks for frame in stack} & {"park", "spin"}
            for stacks in by_thread(profile).values()]
    assert sorted(map(sorted, filter(None, seen))) == [["park"], ["spin"]]
    assert "too few samples" in " ".join(threadtop("report", profile).stdout.split())


def test_the_header_and_check_name_the_route(denied, start, terminal):
    ready(start, build("spawn/twenty.c"))
    terminal(program=denied).wait("perf, no BPF", "latency, failures and sites are unknown")
    said = threadtop("check", status=1).stdout
    for line in "no  BPF", "perf's task records", "no  latency", "ok  running threads":
        assert line in said
    assert "refuses BPF" in threadtop("snoop", status=1).stderr


def test_an_ordinary_user_counts_their_own(public, start):
    flood = ready(start, *NOBODY, public(build("spawn/flood.c")), 2000, "wait")
    watch = Watch(start, "-p", flood.pid)
    assert watch.last["sight"] == ("counts" if users_may_use_perf() else "proc")
    flood.tell()
    flood.line()
    if users_may_use_perf():
        assert watch.until(flood.pid, lambda row: row["exited"] >= 2000)["spawned"] == 2000


def test_an_ordinary_user_sees_their_own_threads_and_no_others(public, start):
    theirs = ready(start, build("hangs/crossed.c"))
    own = ready(start, *NOBODY, public(build("hangs/crossed.c")))
    watch = Watch(start, stderr=subprocess.PIPE)
    assert watch.until(own.pid, lambda row: row["findings"])["findings"][0]["id"] == "deadlock"
    assert watch.until(theirs.pid, bool)["activity"] is None
    watch.child.terminate()
    assert "other users' processes cannot be read" in watch.child.communicate()[1]
