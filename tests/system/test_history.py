"""`record`, `replay` and `dump --at`: what is kept, what survives, and what is refused."""

import json
import os
import random
import shutil
import stat
import subprocess
from datetime import datetime

import pytest

from harness import TESTS, THREADTOP, Watch, build, line_of, need, ready, threadtop, wait_for
from test_report_errors import fill, small_disk  # noqa: F401

FIXTURE = TESTS / "fixtures/history-v1"
INCIDENT = "history/incident.c"


def frames(folder, *args, status=0):
    result = threadtop("replay", "-b", "--json", "--dir", folder, *args, status=status)
    return [json.loads(line) for line in result.stdout.splitlines()]


def stored(folder):
    """The frames that a recorder has written so far."""
    return frames(folder, status=None) if folder.exists() else []


def rows(tables, pid):
    return [(table, row) for table in tables for row in table["processes"] if row["pid"] == pid]


def finding(row, name):
    return next((found for found in row["findings"] if found["id"] == name), None)


def first_with(tables, pid, name):
    return next(((table, row) for table, row in rows(tables, pid) if finding(row, name)), None)


def holders(row):
    return {thread["name"]: (thread["caller"], thread["line"], thread["wait"]["holder_tid"])
            for thread in row["thread_list"] if thread["activity"] == "lock"}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def recorder(start, folder, *args, **options):
    """Returns once it has written a frame."""
    child = start(THREADTOP, "record", "--dir", folder, *args, **options)
    before = len(stored(folder))
    wait_for(lambda: len(stored(folder)) > before, "a frame")
    return child


def stop(child):
    child.terminate()
    assert child.wait() == 0


@pytest.mark.sanitized
def test_incidents_that_came_and_went_are_told_as_they_were_live(start, tmp_path):
    folder = tmp_path / "history"
    program = ready(start, build(INCIDENT), "--password=hunter2")
    child = recorder(start, folder, "-d", 0.2, "-p", program.pid)
    watch = Watch(start, "--no-latency", "-p", program.pid)

    program.tell("storm")
    assert program.line() == "calm"
    live = watch.until(program.pid, lambda row: finding(row, "churn") and row["exited"] == 1500
                       and row["sites"][0].get("line"))
    program.tell("deadlock")
    locked = watch.until(program.pid, lambda row: finding(row, "deadlock"))
    [dumped] = json.loads(threadtop("dump", "--json", "-D", 0.5, "-p", program.pid).stdout)[
        "processes"]
    wait_for(lambda: first_with(stored(folder)[-1:], program.pid, "deadlock"), "the deadlock")
    when = stored(folder)[-1]["time"]
    wait_for(lambda: stored(folder)[-1]["time"] != when, "the next second")
    program.end()
    assert child.wait() == 0

    tables = frames(folder)
    _, last = rows(tables, program.pid)[-1]
    assert not last["alive"] and not finding(last, "deadlock")
    _, stormy = [pair for pair in rows(tables, program.pid) if pair[1]["exited"] == 1500][0]
    assert finding(stormy, "churn") and stormy["short_lived"] == live["short_lived"] == 1500
    assert stormy["sites"][0]["line"] == live["sites"][0]["line"] == line_of(INCIDENT, "storms")
    assert stormy["sites"][0]["stack"] == live["sites"][0]["stack"]

    result = threadtop("dump", "--json", "--strict", "--dir", folder, "--at", when, status=3)
    [then] = json.loads(result.stdout)["processes"]
    assert holders(then) == holders(dumped)
    assert {name: line for name, (_, line, _) in holders(then).items()} == {
        "pay": line_of(INCIDENT, "pay waits"), "ship": line_of(INCIDENT, "ship waits")}
    assert sorted(finding(then, "deadlock")["tids"]) == sorted(finding(locked, "deadlock")["tids"])
    assert finding(then, "deadlock")["evidence"] == finding(locked, "deadlock")["evidence"]

    assert "***" in then["command"] and "hunter2" not in json.dumps(tables)
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}


def test_a_frame_is_what_batch_mode_prints(start, tmp_path):
    """Of a process that has ended, whose figures can change no more."""
    command = ["--", build("spawn/flood.c"), 40]
    threadtop("record", "--dir", tmp_path / "history", "--latency", *command)
    [replayed] = frames(tmp_path / "history")[-1]["processes"]
    [live] = json.loads(threadtop("-b", "--json", *command).stdout.splitlines()[-1])["processes"]
    # That one is there only if a creation happened to be slow.
    assert replayed.keys() - {"slow"} == live.keys() - {"slow"}
    for key in "comm", "alive", "spawned", "exited", "failed", "threads":
        assert replayed[key] == live[key], key
    assert replayed["latency_us"]["count"] == replayed["lifetime_us"]["count"] == 40
    assert [(site["stack"], site["spawned"], site["start_func"]) for site in replayed["sites"]] == \
        [(site["stack"], site["spawned"], site["start_func"]) for site in live["sites"]]


@pytest.mark.unprivileged
def test_the_first_format_opens():
    tables = frames(FIXTURE)
    table, row = next((table, row) for table in tables for row in table["processes"]
                      if finding(row, "deadlock"))
    assert (table["host"], row["comm"], row["spawned"]) == ("demo", "incident", 1502)
    assert row["sites"][0]["stack"] == ["main", "storm"]
    text = threadtop("dump", "--dir", FIXTURE, "--at", table["time"]).stdout
    assert "held by ship" in text and "held by pay" in text


def test_reading_takes_no_capability():
    result = subprocess.run([need("setpriv"), "--bounding-set=-all", "--inh-caps=-all", THREADTOP,
                             "replay", "-b", "--dir", FIXTURE], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "") and "[deadlock]" in result.stdout


@pytest.mark.sanitized
@pytest.mark.unprivileged
def test_replay_opens_on_the_screens_and_steps(terminal):
    ui = terminal("replay", "--dir", FIXTURE, size=(80, 24))
    ui.wait("THE PAST")
    ui.keys("{").wait("pay in pay")
    ui.keys("Enter").wait("pay.*lock.*ship")
    ui.keys("{").wait("short-lived")
    ui.keys("{").wait("no finding began earlier")


@pytest.mark.sanitized
def test_the_live_screen_rewinds_to_a_process_that_has_gone(start, terminal):
    program = ready(start, build(INCIDENT))
    ui = terminal("--no-latency", size=(80, 24))
    ui.wait("incident")
    program.tell("deadlock")
    ui.wait(r"deadlock, hung [3-9]")
    program.end()
    wait_for(lambda: "pay in pay" not in str(ui.screen()), "the finding to go")
    ui.keys("{").wait("THE PAST")
    ui.wait("pay in pay")
    ui.keys("Escape")
    wait_for(lambda: "THE PAST" not in str(ui.screen()), "the present")


def test_a_kill_at_any_moment_loses_no_frame_that_was_written(start, tmp_path):
    folder, chance, known = tmp_path / "history", random.Random(1), []
    for _ in range(int(os.environ.get("THREADTOP_KILLS", 8))):
        size = size_of(folder) if folder.exists() else 0
        child = start(THREADTOP, "record", "--dir", folder, "-d", 0.01, "-p", os.getpid())
        more = chance.randrange(3000)
        wait_for(lambda: folder.exists() and size_of(folder) > size + more, "frames")
        before = stored(folder)
        child.end()
        wait_for(lambda: not subprocess.run(["flock", "-n", folder, "true"]).returncode, "its end")
        after = frames(folder)
        assert after[:len(before)] == before and after[:len(known)] == known
        assert ("gap_s" in after[len(known)]) == bool(known)
        known = after


def test_a_second_recorder_is_refused(start, tmp_path):
    child = recorder(start, tmp_path / "history", "-d", 0.1, "-p", os.getpid())
    error = threadtop("record", "--dir", tmp_path / "history", status=1).stderr
    assert "another threadtop record is writing" in error and "--dir" in error
    stop(child)
    assert len(list((tmp_path / "history").iterdir())) == 1


def test_a_full_disk_stops_it_and_harms_nothing(start, small_disk):  # noqa: F811
    folder = small_disk / "history"
    child = recorder(start, folder, "-d", 0.01, "-p", os.getpid(), stderr=subprocess.PIPE)
    before = stored(folder)
    fill(small_disk)
    assert child.wait() == 1 and "is full" in child.stderr.read()
    assert frames(folder)[:len(before)] == before


@pytest.mark.parametrize("args, said", [
    (["replay", "-b", "--dir", "/nonexistent"], "start threadtop record"),
    (["replay", "-b", "--dir", TESTS / "fixtures"], "there is no history"),
    (["dump", "--dir", FIXTURE, "--at", "2001-01-01 00:00"], "history begins at"),
    (["dump", "--dir", FIXTURE, "--at", "2101-01-01 00:00"], "the last moment before it"),
    (["replay", "-b", "--dir", FIXTURE, "--from", "2101-01-01 00:00"], "history ends at"),
], ids=["no-folder", "no-files", "too-early", "too-late", "range"])
@pytest.mark.unprivileged
def test_what_is_not_there_is_said(args, said):
    assert said in threadtop(*args, status=1).stderr


@pytest.mark.unprivileged
def test_a_later_format_is_refused_by_name(tmp_path):
    [path] = shutil.copytree(FIXTURE, tmp_path / "copy").iterdir()
    path.write_bytes(path.read_bytes()[:20] + b"\2" + path.read_bytes()[21:])
    assert "format 2" in threadtop("replay", "-b", "--dir", path.parent, status=1).stderr


@pytest.mark.unprivileged
def test_a_range_gives_its_frames_and_no_others():
    tables = frames(FIXTURE)
    times = [datetime.fromisoformat(table["time"]).timestamp() for table in tables]
    assert times == sorted(times) and len(tables) > 4
    assert frames(FIXTURE, "--from", tables[1]["time"], "-n", 2) == tables[1:3]
    assert frames(FIXTURE, "--to", tables[2]["time"])[:2] == tables[:2]
    assert tables[4] not in frames(FIXTURE, "--to", tables[2]["time"])
