"""Goroutines, and what Go's threads wait for."""

import json
import re

import pytest

import golang
from golang import STRIPPED
from harness import Watch, line_of, ready, threadtop, wait_for

BUILDS = [
    pytest.param(None, [], id="debian"),
    pytest.param(None, [STRIPPED], id="debian-stripped"),
    pytest.param("go-1.18", [STRIPPED], id="1.18-stripped"),
    pytest.param("go-1.26", [], id="1.26"),
    pytest.param("go-1.26", [STRIPPED], id="1.26-stripped"),
]


def start_parked(start, release, flags):
    """Returns the child, the addresses that it printed, and its dump once all have parked."""
    child = start(golang.build("parked", *flags, release=release))
    addresses = [int(word, 0) for word in child.line().split()]

    def settled():
        dump = golang.own_dump(child)
        reasons = {reason for reason, _, _ in dump}
        served = any(name == "main.handle" for _, _, stack in dump for name, _ in stack)
        return served and "runnable" not in reasons and dump == golang.own_dump(child) and dump

    return child, addresses, wait_for(settled, "the goroutines to park")


def waits_in(groups, function):
    return sorted((group.count, group.kind, group.wait_id) for group in groups
                  if function in dict(group.stack))


@pytest.mark.parametrize("release, flags", BUILDS)
def test_goroutines_are_as_the_runtime_prints_them(start, release, flags):
    child, (first, second, shared, empty, full), dump = start_parked(start, release, flags)
    reading = golang.read(child.pid, passes=4)

    assert re.fullmatch(release.replace("go-", "Go ") if release else r"Go 1\.\d+", reading.runtime)
    assert reading.thread_limit == 4321
    assert sum(dump.values()) > 130
    for groups in reading.passes:
        assert golang.as_dumped(groups) == dump
    groups = reading.passes[-1]
    assert {group.stack[0][0] for group in groups} == {"runtime.goexit"}
    assert all(group.waited_ns for group in groups if "main.lock" in dict(group.stack))
    for function, expected in {
        "main.lock": [(10, "mutex", second), (20, "mutex", first)],
        "main.lockOwn": [(30, "mutex", 0)],
        "main.lockRead": [(5, "rwlock", shared)],
        "main.lockWrite": [(1, "rwlock", shared)],
        "main.receive": [(5, "channel", empty)],
        "main.receiveOwn": [(30, "channel", 0)],
        "main.send": [(5, "channel", full)],
        "main.choose": [(5, "channel", 0)],
        "main.join": [(5, "join", 0)],
        "main.await": [(5, "condition", 0)],
        "main.handle": [(1, "sleep", 0)],
        "main.borrow": [(1, "pool", 0)],
        "main.fetch": [(1, "reply", 0)],
        "net/http.Serve": [(1, "accept", 0)],
        "net/http.(*persistConn).readLoop": [(1, "events", 0)],
        "runtime.forcegchelper": [(1, "events", 0)],
    }.items():
        assert waits_in(groups, function) == expected, function


RESTLESS_PATH = re.compile(r"work( (red green )*red( green| rest)?| (blue yellow )*blue"
                           r"( yellow| rest)?)?")


@pytest.mark.parametrize("release, flags", [(None, []), ("go-1.26", ["-buildmode=pie"])])
def test_no_impossible_path_while_stacks_move(start, release, flags):
    child = ready(start, golang.build("restless", STRIPPED, *flags, release=release))
    paths = set()

    def enough():
        for groups in golang.read(child.pid, passes=100).passes:
            for group in groups:
                names = [name for name, _ in group.stack]
                path = " ".join(name[5:] for name in names if name.startswith("main."))
                assert names[0] == "runtime.goexit", group
                assert path in ("", "main", "main rest") or RESTLESS_PATH.fullmatch(path), group
                assert group.reason != "sleep" or "time.Sleep" in names or not path, group
                paths.add(path)
        return len(paths) > 300

    wait_for(enough, "stacks of many depths")


def test_idle_program_has_idle_threads_but_for_its_own_system_call(start):
    child, _, _ = start_parked(start, None, [STRIPPED])

    def busy_threads():
        [process] = json.loads(threadtop("dump", "--json", "-D", "0.3", "-p", child.pid).stdout)[
            "processes"]
        threads = process["thread_list"]
        return all(thread["wait"] for thread in threads) and [
            (thread["wait"]["kind"], thread["caller"]) for thread in threads
            if thread["activity"] != "idle"]

    assert wait_for(busy_threads, "every thread to sleep") == [("pipe-read", "main.main")]


def test_convoy_and_leak(start):
    child = ready(start, golang.build("shop", STRIPPED), "jam")
    row = Watch(start, "-p", child.pid).until(child.pid, lambda row: len(row["findings"]) > 1)
    texts = {finding["id"]: f"{finding['text']} {finding['evidence']}"
             for finding in row["findings"]}

    assert set(texts) == {"convoy", "leak"}
    assert texts["convoy"].startswith("100 ")
    assert f"main.pay (shop.go:{line_of('go/shop.go', 'the convoy')})" in texts["convoy"]
    assert f"main.jam (shop.go:{line_of('go/shop.go', 'the leak')})" in texts["leak"]
