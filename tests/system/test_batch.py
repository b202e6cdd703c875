"""threadtop -b as text, JSON and Prometheus metrics, and the COMMAND that it starts."""

import json
import os
import pwd
import re
import signal
import stat
import subprocess

import pytest

from findings import last_row, line_of, program
from harness import THREADTOP, Watch, need, ready, threadtop, wait_for

ODD_NAME = 'a"\\\n\x1b[2J\udcff'


def check_metrics(text):
    result = subprocess.run([need("promtool"), "check", "metrics"], input=text, text=True,
                            capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))


def test_text_is_the_table_and_its_findings():
    result = threadtop("-b", "--", program("callers"), 400, env={**os.environ, "COLUMNS": "80"})
    lines = result.stdout.split("threadtop  ")[-1].splitlines()
    at = next(i for i, line in enumerate(lines) if "PID" in line)
    assert lines[at].split() == "PID COMMAND THREADS SPAWN/s TREND P50 P99 P50 FAIL LIMIT".split()
    assert re.match(r"! +\d+ callers +0 ", lines[at + 1]) and len(lines[at + 1]) <= 80
    assert "[churn]: 400 short-lived threads" in result.stdout
    assert "\x1b" not in result.stdout


def test_sites_share_the_threads():
    row, _ = last_row("callers", "--", program("callers"), 8000)
    for site, caller, part in zip(row["sites"], ("often", "seldom"), (0.75, 0.25)):
        assert site["stack"][-2:] == ["main", caller]
        assert (site["start_func"], site["file"]) == ("serve_request", "callers.c")
        assert site["line"] == line_of("callers", caller)
        assert site["spawned"] / 8000 == pytest.approx(part, abs=0.03)
    assert len(row["sites"]) == 2


def test_sorting_and_iterations(start):
    few, many = (start(program("hoard"), "sleepers", count) for count in (2, 5))
    assert few.line() == many.line() == "0"
    for column, order in ("threads", [many, few]), ("pid", [few, many]), ("rate", [many, few]):
        result = threadtop("-b", "--json", "-n", 2, "-d", 0.02, "--no-latency", "-s", column,
                           "-p", f"{few.pid},{many.pid}")
        _, last = map(json.loads, result.stdout.splitlines())
        assert [row["pid"] for row in last["processes"]] == [child.pid for child in order]


def test_last_refresh_covers_a_whole_interval(start):
    child = ready(start, program("grow"), "keep")
    child.tell()
    row, result = last_row("grow", "-n", 1, "-d", 0.5, "--no-latency", "-p", child.pid)
    assert json.loads(result.stdout)["interval_s"] > 0.2 and row["spawn_rate"] > 0


def test_unknown_is_null_without_probes():
    row, _ = last_row("callers", "--no-latency", "--", program("callers"), 8)
    assert (row["spawned"], row["failed"], row["latency_us"]["p50"]) == (8, None, None)


def test_odd_names_stay_text(start):
    child = ready(start, program("callers"), 8, ODD_NAME)
    watch = Watch(start, "-p", child.pid)
    child.tell()
    row = watch.until(child.pid, lambda row: row["exited"] == 8)
    assert row["comm"] == ODD_NAME.replace("\udcff", "\ufffd")
    once = "-b", "-n", 1, "-d", 0.01, "-p", child.pid
    assert 'a"\\??[2J?' in threadtop(*once).stdout


def test_textfile_is_replaced_whole(start, tmp_path):
    child = ready(start, program("callers"), 300, ODD_NAME)
    path = tmp_path / "metrics" / "threads.prom"
    path.parent.mkdir()
    writer = start(THREADTOP, "-b", "--prometheus", "-d", 0.02, "-o", path, "-p", child.pid)
    wait_for(path.exists)
    child.tell()

    def has_counted_all():
        text = path.read_text()
        assert "# TYPE threadtop_process_lifetime_seconds" in text
        return "threadtop_exited_total 300\n" in text

    wait_for(has_counted_all)
    writer.send_signal(signal.SIGTERM)
    assert writer.wait() == 0
    assert list(path.parent.iterdir()) == [path] and stat.S_IMODE(path.stat().st_mode) == 0o644
    metrics = check_metrics(path.read_text())
    labels = rf'pid="{child.pid}",comm="a\"\\??[2J?"'
    name = "threadtop_process_create_duration_seconds"
    assert metrics[f"{name}_count{{{labels}}}"] == "300"
    assert metrics[f'{name}_bucket{{{labels},le="+Inf"}}'] == "300"
    assert metrics[f'threadtop_process_finding{{{labels},id="churn"}}'] == "1"


def test_series_are_bounded():
    loop = f"for i in $(seq 70); do {program('callers')} 1; done"
    result = threadtop("-b", "--prometheus", "-d", 600, "--", "sh", "-c", loop)
    metrics = check_metrics(result.stdout)
    assert metrics["threadtop_spawned_total"] == "70"
    # Of the 70 that spawned, and the shell that forked them.
    assert metrics["threadtop_processes_omitted"] == "21"
    assert len(set(re.findall(r'pid="(\d+)"', result.stdout))) == 50


@pytest.mark.sanitized
def test_brief_child_has_its_user():
    row, _ = last_row("callers", "-d", 600, "--", "sh", "-c", f"{program('callers')} 1; true")
    assert row["user"] == "root"


def test_unwritable_place_is_refused_before_the_command_runs(tmp_path):
    for form in "--json", "--prometheus":
        result = threadtop("-b", form, "-o", tmp_path / "no" / "file", "--", "touch",
                           tmp_path / "ran", status=1)
        assert "No such file" in result.stderr and not (tmp_path / "ran").exists()


def test_command_gives_its_exit_status(tmp_path):
    threadtop("-b", "--", "sh", "-c", "exit 7", status=7)
    threadtop("-b", "--", "sh", "-c", "kill -PIPE $$", status=128 + signal.SIGPIPE)
    assert "not in PATH" in threadtop("-b", "--", "no-such-program", status=1).stderr
    (tmp_path / "text").touch()
    assert "Permission denied" in threadtop("-b", "--", tmp_path / "text", status=1).stderr


def test_command_is_ended_when_watching_ends():
    row, _ = last_row("sleep", "-n", 1, "-d", 0.05, "--", "sleep", 600)
    assert not os.path.exists(f"/proc/{row['pid']}")


def test_sudo_caller_runs_the_command_and_owns_the_files(tmp_path):
    user = pwd.getpwnam("nobody")
    sudo = {"env": {**os.environ, "SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid)}}
    result = threadtop("-b", "--json", "--", "sh", "-c", "echo $(id -u) $(id -G) $HOME", **sudo)
    assert f"{user.pw_uid} {user.pw_gid} {user.pw_dir}\n" in result.stderr

    precious = tmp_path / "roots"
    precious.write_text("kept")
    result = threadtop("-b", "-o", precious, "--", "true", status=1, **sudo)
    assert "Permission denied" in result.stderr and precious.read_text() == "kept"
