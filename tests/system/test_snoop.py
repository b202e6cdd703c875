"""threadtop snoop: every creation is a line, or is counted as lost."""

import json
import re
import shutil
import signal
import subprocess

import pytest

from findings import line_of, program
from harness import THREADTOP, last_table, ready, threadtop, wait_for

FLOOD = 50000


def test_flood_loses_nothing(tmp_path):
    path = tmp_path / "lines"
    result = threadtop("snoop", "-o", path, "--", program("callers"), FLOOD)
    heading, *lines = (line.split() for line in path.read_text().splitlines())
    assert heading == ["TIME(ms)", "PID", "COMM", "START_FUNC", "LAT(us)"]
    assert len(lines) == FLOOD and lines[0][0] == "0.000"
    assert {(line[2], line[3], line[4].isdigit()) for line in lines} == {
        ("callers", "serve_request", True)}
    assert "50,000 created, 0 failed, 50,000 shown, 0 lost" in result.stderr
    assert "addresses" not in result.stderr


@pytest.mark.parametrize("count, overflows", [(FLOOD, False), (70000, True)])
def test_stalled_reader_holds_up_nothing(start, count, overflows):
    child = ready(start, program("callers"), count, "flood")
    snoop = start(THREADTOP, "snoop", "--json", "--verbose", "-p", child.pid,
                  stderr=subprocess.PIPE)
    wait_for(lambda: "waiting for events" in snoop.stderr.readline())
    child.tell()
    assert child.line() == "ready"  # It has finished, and nothing has been read.
    snoop.send_signal(signal.SIGINT)
    records = [json.loads(line) for line in snoop.communicate()[0].splitlines()]
    assert sum(record.get("lost", 1) for record in records) == count
    assert not overflows or any("lost" in record for record in records)
    assert snoop.returncode == 0


def test_addresses_beyond_the_bound_on_sites_are_explained_once():
    result = threadtop("snoop", "--", program("many_sites", "-O0"))
    shown = [line.split()[3] for line in result.stdout.splitlines()[1:]]
    assert len(shown) == 2000 and shown[0] == "task_000" and shown[-1].startswith("0x")
    assert not [(i, word) for i, word in enumerate(shown)
                if word != f"task_{i // 2:03}" and not word.startswith("0x")]
    assert result.stderr.count("shown as addresses") == 1


def test_json_of_a_process_that_has_gone():
    result = threadtop("snoop", "--json", "--", program("callers"), 4)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert len({event["tid"] for event in events}) == 4
    for event in events:
        assert (event["start_func"], event["file"]) == ("serve_request", "callers.c")
        assert event["parent_tid"] == event["pid"] and event["error"] is None
        assert event["stack_size"] == 256 << 10 and event["latency_us"] > 0
    assert [event["line"] for event in events] == [
        line_of("callers", mark) for mark in ("seldom", "often", "often", "often")]


def test_failures_wide_with_the_wall_clock(tmp_path):
    path = tmp_path / "lines"
    result = threadtop("snoop", "--failed", "--wide", "-T", "-o", path, "--", program("hoard"),
                       "megabytes", 64, "stack", 8192, "sleepers", 10, "exit", 3, status=3)
    lines = path.read_text().splitlines()[1:]
    assert len(lines) == int(result.stdout.split()[-1]) > 0
    place = f"hoard.c:{line_of('hoard', 'sleeper')}"
    assert re.fullmatch(rf"\d\d:\d\d:\d\d\.\d+ (\d+) +- +\1 +hoard +park +\d+ +8.0M {place} EAGAIN",
                        lines[0])


def test_min_latency_filters():
    for least, count in ("1", 8), ("60s", 0):
        result = threadtop("snoop", "--min-latency", least, "--", program("callers"), 8)
        assert len(result.stdout.splitlines()) == 1 + count


def test_lines_come_at_once_and_ctrl_c_gives_totals(start):
    child = ready(start, program("callers"), 1, "one")
    snoop = start(THREADTOP, "snoop", "-p", child.pid, stderr=subprocess.PIPE)
    assert snoop.line().startswith("TIME")
    child.tell()
    assert "serve_request" in snoop.line()
    snoop.send_signal(signal.SIGINT)
    assert snoop.wait() == 0 and "1 created" in snoop.stderr.read()


def test_a_long_name_leaves_out_its_namesakes(start, tmp_path):
    """The kernel keeps 15 bytes of a name, and these two share them."""
    names = "billing-service-eu", "billing-service-us"
    wanted, namesake = children = [start(shutil.copy(program("hoard"), tmp_path / name))
                                   for name in names]
    for child in children:
        child.tell("stack 64")
        child.line()
    [row] = last_table("-n", 1, "-d", 0.1, "-C", names[0])["processes"]
    assert row["pid"] == wanted.pid

    snoop = start(THREADTOP, "snoop", "-C", names[0])
    assert snoop.line().startswith("TIME")
    for child in namesake, wanted:
        child.tell("sleepers 1")
        child.line()
    assert int(snoop.line().split()[1]) == wanted.pid


@pytest.mark.parametrize("command", [["snoop"], ["-b"]], ids="".join)
def test_a_name_that_nothing_has_gets_a_hint(start, command):
    child = start(THREADTOP, *command, "-D", 20, "-C", "Nonesuch", stderr=subprocess.PIPE)
    assert "no process is named Nonesuch yet" in child.stderr.readline()


def test_closed_pipe_ends_it_quietly(start):
    child = ready(start, program("callers"), 1, "idle")
    snoop = start(THREADTOP, "snoop", "-p", child.pid, stderr=subprocess.PIPE)
    snoop.line()
    snoop.stdout.close()
    assert (snoop.wait(), snoop.stderr.read()) == (0, "")


def test_duration_and_a_full_disk(start):
    child = ready(start, program("callers"), 1, "idle")
    assert "0 created" in threadtop("snoop", "-D", "50ms", "-p", child.pid).stderr
    result = threadtop("snoop", "-o", "/dev/full", "-p", child.pid, status=1)
    assert "cannot write to /dev/full: No space left" in result.stderr
