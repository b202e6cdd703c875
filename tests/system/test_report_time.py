"""Time, activities and findings in saved profiles."""

import gzip
import json
import re

import pytest

import go_pprof
import harness
import pprof_file
from harness import TESTS, folded, share, threadtop
from ledger import SECRET, start_ledger

pytestmark = pytest.mark.unprivileged

FIXTURE = TESTS / "fixtures" / "profile-v1-time.pb.gz"
WITHOUT_TIME = TESTS / "fixtures" / "profile-v1.pb.gz"


def slices(path, *settings):
    """[(thread, depth, name, from, to)] of a trace, in seconds. Its events must nest."""
    text = threadtop("report", "--format", "trace", *settings, path).stdout
    names, stacks, found = {}, {}, []
    for event in json.loads(text)["traceEvents"]:
        stack = stacks.setdefault(event["tid"], [])
        if event["name"] == "thread_name":
            names[event["tid"]] = event["args"]["name"]
        elif event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E":
            begin = stack.pop()
            assert begin["name"] == event["name"]
            found.append((names[event["tid"]], len(stack), event["name"], begin["ts"] / 1e6,
                          event["ts"] / 1e6))
    assert not any(stacks.values())
    return sorted(found)


@pytest.mark.root
def test_each_half_of_a_real_recording_has_its_function(tmp_path):
    path = tmp_path / "halves.pb.gz"
    said = threadtop("profile", "-i", "20ms", "-o", path, "--", harness.build("profiles/halves.c"))
    started = dict(pprof_file.fields(gzip.decompress(path.read_bytes())))[9]
    for function, line in zip(("first_half", "second_half"), said.stdout.split(), strict=True):
        begin = (int(line) - started) / 1e9
        assert share(folded(path, "--from", f"{begin:f}", "--to", f"{begin + 2:f}"), function) > .95
    whole = sum(folded(path).values())
    assert sum(folded(path, "--to", "1.3").values()) + sum(
        folded(path, "--from", "1.3").values()) == whole
    assert go_pprof.top(path) == go_pprof.top_of(folded(path, "--kernel"))


@pytest.mark.root
def test_a_real_deadlock_is_kept_and_its_password_is_not(start, tmp_path):
    ledger = start_ledger(start)
    path = harness.record(tmp_path, "-p", ledger.pid, "-D", "3")
    assert f"! ledger {ledger.pid} [deadlock]: " in threadtop("report", path).stdout
    assert share(folded(path, "--group-by", "activity"), "lock") == pytest.approx(5 / 8, abs=0.02)
    assert share(folded(path, "--activity", "idle"), "await_client") == 1
    assert "mutex" in go_pprof.run("-tags", path)
    assert SECRET.encode() not in gzip.decompress(path.read_bytes())


@pytest.mark.root
def test_secrets_of_a_file_that_has_them_are_masked_in_every_report(start, tmp_path):
    path = harness.record(tmp_path, "--full-command", "-p", start_ledger(start).pid, "-D", "0.2")
    for form in "tree", "html", "pprof":
        for flags in [], ["--full-command"]:
            shown = threadtop("report", "--format", form, *flags, path, text=False).stdout
            shown = gzip.decompress(shown) if form == "pprof" else shown
            assert (SECRET.encode() in shown) == bool(flags)


@pytest.fixture
def timed(tmp_path):
    def labels(tid, activity, **more):
        return {"thread": f"pool-{tid}", "tid": tid, "pid": 7, "activity": activity, **more}

    return pprof_file.write(tmp_path / "timed", [
        (["run", "take"], [(0, 10), (30, 20)], labels(1, "idle")),
        (["run", "parse"], [(10, 5)], labels(1, "cpu", state="running")),
        (["run", "query"], [(15, 15)], labels(1, "io", wait_kind="reply", peer="10.0.0.7:5432")),
        (["run", "commit"], [(0, 50)], labels(2, "lock", wait_kind="mutex")),
    ])


@pytest.mark.parametrize("settings, expected", [
    ("", {"take": 30, "parse": 5, "query": 15, "commit": 50}),
    ("--from 1.2 --to 2s", {"parse": 3, "query": 5, "commit": 8}),
    ("--last 2500ms", {"take": 20, "query": 5, "commit": 25}),
    ("--activity active", {"parse": 5, "query": 15, "commit": 50}),
    ("--activity cpu,IO --to 2", {"parse": 5, "query": 5}),
    ("--activity cpu --activity lock", {"parse": 5, "commit": 50}),
])
def test_periods_and_activities(timed, tmp_path, settings, expected):
    expected = {("run", name): count for name, count in expected.items()}
    assert folded(timed, *settings.split()) == expected
    threadtop("report", "--format", "pprof", "-o", tmp_path / "cut", *settings.split(), timed)
    assert folded(tmp_path / "cut", "--to", "5") == expected


def test_the_config_file_adds_idle_rules(timed, tmp_path):
    (tmp_path / "rules").write_text("[idle]\nframe = que*\nthread = pool-2\n")
    assert folded(timed, "--activity", "active", "--config", tmp_path / "rules") == {
        ("run", "parse"): 5}


def test_a_trace_has_a_slice_for_each_call(timed):
    assert slices(timed, "--from", "0.5", "--thread", "1") == [
        ("pool-1", 0, "run", 0.5, 5), ("pool-1", 1, "parse", 1, 1.5),
        ("pool-1", 1, "query", 1.5, 3), ("pool-1", 1, "take", 0.5, 1), ("pool-1", 1, "take", 3, 5),
        ("pool-1", 2, "[idle]", 0.5, 1), ("pool-1", 2, "[idle]", 3, 5),
        ("pool-1", 2, "[io]", 1.5, 3)]


def test_a_file_without_time_says_so(timed):
    assert re.search(r"(?m)^Time +none", threadtop("report", WITHOUT_TIME).stdout)
    assert "\nTime" not in threadtop("report", timed).stdout
    for flags in ["--to", "1"], ["--format", "trace"], ["--last", "1", timed]:
        assert "has no time" in threadtop("report", *flags, WITHOUT_TIME, status=1).stderr
    assert "past the end" in threadtop("report", "--from", "1min", timed, status=1).stderr


def test_the_committed_file_with_time_opens_whole():
    assert "[deadlock]: " in threadtop("report", FIXTURE).stdout
    second = "--from", "1", "--to", "2"
    assert share(folded(FIXTURE, *second, "--activity", "lock"), "audit") == 3 / 5
    assert sum(folded(FIXTURE, *second).values()) == 80
    assert go_pprof.top(FIXTURE) == go_pprof.top_of(folded(FIXTURE, "--kernel"))
