"""Leaks, churn and slow creations are found in real programs, and healthy ones are left alone."""

import json
import os
import re
import subprocess

import pytest

from findings import found, last_row, line_of, program
from harness import PROGRAMS, THREADTOP, Watch, cached, folded, need, ready, record, share

SLOW = {"slow-memory", "slow-cpu", "slow-lock"}


def go_program():
    source = PROGRAMS / "findings" / "blocked.go"

    def make(out):
        settings = {**os.environ, "CGO_ENABLED": "0", "GOCACHE": str(out.parent / "cache")}
        subprocess.run([need("go"), "build", "-o", out, source], env=settings, check=True)

    return cached("blocked", source.read_bytes(), make)


def test_leaks_and_what_only_looks_like_one(start, tmp_path):
    """A leak must rise for 10 s, so all of these run side by side."""
    keeper, forgetter, mixer, merger, joiner = (
        ready(start, program("grow"), way) for way in ("keep", "forget", "mixed", "merge", "join"))
    gopher = ready(start, go_program())
    pool = start(program("hoard"))
    children = keeper, forgetter, mixer, merger, joiner, gopher
    watch = Watch(start, "-p", ",".join(str(child.pid) for child in (*children, pool)))
    seldom = start(THREADTOP, "-b", "--json", "-d", 15, "-n", 1, "-p", keeper.pid)
    pool.tell("stack 8192 sleepers 200")
    for child in children:
        child.tell()

    def leak_of(child):
        row = watch.until(child.pid, lambda row: "leak" in found(row))
        return row, found(row)["leak"]

    row, leak = leak_of(keeper)
    assert f"keep_alive (grow.c:{line_of('grow', 'kept')})" in leak["text"]

    row, leak = leak_of(forgetter)
    assert row["threads"] <= 3
    assert "never joined" in leak["text"]
    assert f"forget_to_join (grow.c:{line_of('grow', 'unjoined')})" in leak["text"]
    assert "vm.max_map_count" in leak["evidence"] and "at this rate" in leak["evidence"]
    assert "pthread_detach" in leak["remedy"]

    row, leak = leak_of(mixer)
    assert f"from forget_to_join (grow.c:{line_of('grow', 'unjoined')})" in leak["text"]

    row, leak = leak_of(merger)
    assert "never joined" in leak["text"] and "forget_without_guard" in leak["text"]
    assert "max_map_count" not in leak["evidence"]

    row, leak = leak_of(gopher)
    assert row["spawned"] >= 50 and row["latency_us"]["p50"] is None
    assert "goroutine" in leak["remedy"]
    assert "of 10,000 threads (Go's own limit), and at this rate" in leak["evidence"]
    assert row["limit"]["kind"] == "runtime-threads"
    more, seconds = re.search(r"(\d+) more in ([\d.]+)s", leak["text"]).groups()
    minutes = float(re.search(r"has about ([\d.]+)m", leak["evidence"])[1])
    rate = int(more) / float(seconds)
    assert minutes == pytest.approx((10000 - row["threads"]) / rate / 60, rel=0.2)
    stacks = folded(record(tmp_path, "-D", "0.3", "-p", gopher.pid))
    assert share(stacks, "syscall.read") > 0.8

    [row] = json.loads(seldom.line())["processes"]
    assert "leak" in found(row)

    rows = {row["pid"]: row for row in watch.last["processes"]}
    assert "leak" not in found(rows[joiner.pid])
    # On a busy machine its creations may truly have waited for a CPU.
    assert rows[pool.pid]["spawned"] == 200 and set(found(rows[pool.pid])) <= SLOW


def test_churn_names_the_busier_line():
    row, _ = last_row("callers", "--", program("callers"), 2000)
    churn = found(row)["churn"]
    assert f"% from often (callers.c:{line_of('callers', 'often')})" in churn["text"]
    assert "pool" in churn["remedy"]
    row, _ = last_row("callers", "--", program("callers"), 199)
    assert "churn" not in found(row)


def test_pool_of_a_brief_program_is_no_churn():
    row, _ = last_row("hoard", "--", program("hoard"), "sleepers", 200, "exit", 0)
    assert row["exited"] == 200 and set(found(row)) <= SLOW


def test_churn_leaves_with_the_window(start):
    child = ready(start, program("callers"), 400, "burst")
    watch = Watch(start, "--window", 1, "-p", child.pid)
    child.tell()
    watch.until(child.pid, lambda row: "churn" in found(row))
    row = watch.until(child.pid, lambda row: not row["findings"] and not row["latency_us"]["count"])
    assert row["spawned"] == 400


def slow_count(site):
    return site.get("slow", {}).get("count", 0)


def watch_slowness(start, cause):
    """The program's helpers, nine at most, may be slow to create too, so it waits for more."""
    child = ready(start, program("slow"), cause)
    watch = Watch(start, "-p", child.pid)
    child.tell()
    row = watch.until(child.pid, lambda row: SLOW & set(found(row))
                      and sum(map(slow_count, row["sites"])) > 2 * 9
                      and all(site["line"] for site in row["sites"]))
    return child, row


@pytest.mark.parametrize("cause", ["memory", "cpu", "lock"])
def test_causes_of_slowness_are_told_apart(start, cause):
    _, row = watch_slowness(start, cause)
    assert SLOW & set(found(row)) == {f"slow-{cause}"}
    assert f"run_task (slow.c:{line_of('slow', 'slow')})" in found(row)[f"slow-{cause}"]["text"]


def test_stacks_that_merge_into_one_mapping_are_new_all_the_same(start):
    child = ready(start, program("slow"), "touching")
    watch = Watch(start, "-p", child.pid)
    child.tell()
    row = watch.until(child.pid, lambda row: row["latency_us"]["count"] == 12 and row["sites"])
    [slowness] = SLOW & set(found(row))
    assert "mapped a new stack of 16M: 12." in found(row)[slowness]["evidence"]


def test_submitters_wait_behind_a_slow_creation(start, tmp_path):
    child, row = watch_slowness(start, "pool")
    site = max(row["sites"], key=slow_count)
    assert site["stack"][-2:] == ["submit", "run_task"]
    stacks = folded(record(tmp_path, "-D", "0.5", "-i", "20ms", "-p", child.pid))
    submitting = {stack: count for stack, count in stacks.items() if "submit" in stack}
    waiting = sum(count for stack, count in submitting.items() if "mutex_lock" in ";".join(stack))
    assert waiting > 0.7 * sum(submitting.values())
