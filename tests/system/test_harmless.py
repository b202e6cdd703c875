"""What threadtop must leave as it found it, and must not lose without saying so."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import (THREADTOP, Watch, build, children_of, last_table, need, ready, thread_states,
                     threadtop, wait_for)
from probed import Debugger, is_probed, pairs, unmounts, volume_with_libc


def creates_threads(child):
    child.tell()
    return bool(child.stdout.readline())


@pytest.mark.parametrize("scope", ["pid", "all"])
@pytest.mark.parametrize("first", ["threadtop", "debugger"])
def test_a_process_outlives_threadtop_and_a_debugger(start, first, scope):
    target = ready(start, build("spawn/flood.c"), 4, "wait")
    debugger = Debugger(start, target.pid) if first == "debugger" else None
    watch = Watch(start, *(["-p", target.pid] if scope == "pid" else []))
    debugger = debugger or Debugger(start, target.pid)
    debugger.do("break *pthread_create")
    watch.child.terminate()
    watch.child.communicate()
    debugger.leave()
    assert creates_threads(target)
    wait_for(lambda: not is_probed(target.pid), "the probe to go")


def test_traced_threadtops_do_not_wait_for_each_other(start):
    both = '"$0" -b -d 0.1 | { read -r _; "$0" -b -n 1 -d 0.1; }'
    tracer = start(need("strace"), "-f", "-o", os.devnull, "sh", "-ec", both, THREADTOP)
    assert tracer.wait(30) == 0


def test_a_volume_can_be_unmounted_once_its_processes_have_ended(start, tmp_path):
    watch = Watch(start)
    # The second time, threadtop has seen the same program come and go.
    for _ in range(2):
        with volume_with_libc(tmp_path / "volume") as volume:
            child = ready(start, shutil.copy(build("spawn/flood.c"), volume), 4, "wait",
                          env={"LD_LIBRARY_PATH": str(volume)})
            wait_for(lambda: watch.next() and is_probed(child.pid), "the probe")
            assert creates_threads(child)
            watch.until(child.pid, lambda row: row["exited"] == 4 and row["sites"]
                        and row["sites"][0]["line"])
            child.end()
            wait_for(lambda: watch.next() and unmounts(volume), "the volume to be free", 20)


def test_a_library_is_probed_again_when_it_comes_back_into_use(start, tmp_path):
    watch = Watch(start)
    before = links(watch)
    with volume_with_libc(tmp_path / "volume") as volume:
        for _ in range(2):
            child = ready(start, build("spawn/flood.c"), 4, "wait",
                          env={"LD_LIBRARY_PATH": str(volume)})
            wait_for(lambda: watch.next() and is_probed(child.pid), "the probe", 20)
            child.end()
            wait_for(lambda: watch.next() and links(watch) == before, "the probe to go", 20)


def group_of(watch):
    """threadtop's processes."""
    return [watch.child.pid, *children_of(watch.child.pid)]


def links(watch):
    return sum(pairs(pid) for pid in group_of(watch))


@contextmanager
def stopped(watch):
    os.killpg(watch.child.pid, signal.SIGSTOP)
    wait_for(lambda: all(set(thread_states(pid)) == {"T"} for pid in group_of(watch)))
    yield
    os.killpg(watch.child.pid, signal.SIGCONT)


def descend(child, count):
    child.tell("\n" * (count - 1))
    assert [child.line() for _ in range(count)] == ["created"] * count


def test_sites_add_up_after_the_ring_was_full(start):
    child = ready(start, build("spawn/descent.c"), 251)
    watch = Watch(start, "-p", child.pid)
    with stopped(watch):
        descend(child, 250)
    row = watch.until(child.pid, lambda row: sum(site["spawned"] for site in row["sites"]) == 250
                      and len(row["sites"]) > 100, 20)
    [unknown] = [site for site in row["sites"] if not site["stack"]]
    assert row["spawned"] == 250 and unknown["estimated"]


def test_stacks_that_come_all_at_once_add_up():
    table = last_table("--", build("spawn/descent.c"), 300, stdin=subprocess.DEVNULL)
    [row] = table["processes"]
    assert sum(site["spawned"] for site in row["sites"]) == row["spawned"] == 300
    assert len(row["sites"]) <= 258


def test_check_names_the_safe_route(monkeypatch):
    monkeypatch.setenv("THREADTOP_SAFE_COPY", "1")
    assert "safe route" in threadtop("check").stdout
