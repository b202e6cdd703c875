"""Flags, config files, and their manual."""

import re
import subprocess

import pytest

from harness import TESTS, threadtop

pytestmark = pytest.mark.unprivileged

CLEAN = """\
[thread_profiler]
enabled = false
interval = 50ms

[table]
sort = p99
"""


def settings(*args):
    output = threadtop("check", *args, status=None).stdout
    return dict(re.findall(r"^  (\w+\.\w+) = (.*)$", output, re.M)), output


@pytest.mark.parametrize("args, message", [
    ("--no-latancy", "did you mean --no-latency?"),
    ("-json", "did you mean --json?"),
    ("snop", "did you mean 'snoop'?"),
    ("1234", "use -p 1234"),
    ("-b 1234 99", "use -p 1234,99"),
    ("-b -s thraeds", "did you mean 'threads'?"),
    ("-b -d soon", "'soon' is not a time"),
    ("-b -d 0", "too short"),
    ("-b -n 0", "above 0"),
    ("-b -p", "needs a value"),
    ("-b -p 1,x", "'x' is not a PID"),
    ("-b -p 99999999999", "not a PID"),
    ("-b -p 1 -C x", "only one of"),
    ("-b --json --prometheus", "only one of"),
    ("-b --children", "needs -p or -C"),
    ("-b --", "COMMAND"),
    ("--json", "threadtop -b"),
    ("snoop -s rate", "does not take -s"),
    ("snoop --failed --no-latency", "need the latency probes"),
    ("profile", "say what to profile"),
    ("profile -p 1 --budget 0", "neither 'off'"),
    ("report", "needs a FILE"),
    ("report --diff a", "two files"),
    ("report --min-percent nan a", "not a percentage"),
    ("report --thread ( a", "("),
    ("report --activity cpu,lokc a", "did you mean 'lock'?"),
    ("report --from 2 --to 1 a", "before --to"),
    ("report --from 14:02 a", "not a time such as 30"),
    ("report --diff --format trace a b", "no --diff"),
    ("-b -C a,,b", "name is empty"),
    ("dump --at 10m", "'10m ago'?"),
    ("dump --dir x", "needs --at"),
    ("dump --at 14:02 -D 1", "neither -D"),
    ("dump --latency", "does not take --latency"),
    ("record --keep 7", "needs a unit"),
    ("record --max-size 500", "not a size"),
    ("replay --from 14:02", "for replay -b"),
    ("replay -b --at 14:02", "dump --at"),
    ("replay -b --from 2026-01-31T10:00Z --to 2026-01-30T10:00Z", "after --to"),
    ("check now", "takes no argument"),
])
def test_wrong_call(args, message):
    result = threadtop(*args.split(), status=2)
    assert message in result.stderr and len(result.stderr.splitlines()) == 1
    assert result.stdout == ""


def test_times_are_read_as_people_spell_them(tmp_path):
    (tmp_path / "file").write_text("[thread_profiler]\nduration = 1min 30 Seconds\n")
    assert settings("--config", tmp_path / "file")[0]["thread_profiler.duration"] == "90s"
    threadtop("-b", "-D", "1min", "--no-latency", "--", "true")


def test_help_and_version():
    whole, snoop = threadtop("--help").stdout, threadtop("snoop", "-h").stdout
    assert "--group-by" in whole and "--group-by" not in snoop and "--min-latency" in snoop
    assert max(map(len, whole.splitlines())) <= 80
    assert re.fullmatch(r"threadtop [\d.]+\n", threadtop("report", "--version").stdout)


def test_screen_without_a_terminal_names_batch_mode():
    assert "-b" in threadtop(status=1, stdin=subprocess.DEVNULL).stderr


def test_own_file_then_flags(tmp_path, monkeypatch):
    path = tmp_path / "config" / "threadtop" / "config"
    path.parent.mkdir(parents=True)
    path.write_text(CLEAN + "[display]\nascii = no\ncolor = yes\n")
    monkeypatch.setenv("NO_COLOR", "1")
    values, output = settings("--ascii")
    assert (values["table.sort"], values["thread_profiler.interval"]) == ("p99", "50ms")
    assert (values["display.ascii"], values["display.color"]) == ("true", "false")
    assert values["thread_profiler.directory"] == str(tmp_path / "state/threadtop/profiles")
    assert f"turned off by {path}" in output
    assert str(path) in threadtop("profile", "--", "true", status=1).stderr


def test_unreadable_file(tmp_path):
    (tmp_path / "config" / "threadtop" / "config").mkdir(parents=True)
    assert "going on without the settings" in threadtop("profiles").stderr
    assert "No such file" in threadtop("profiles", "--config", tmp_path / "no", status=1).stderr
    assert "too large" in threadtop("profiles", "--config", "/dev/zero", status=1).stderr


def test_manual_has_every_key_and_its_example_is_valid(tmp_path):
    page = TESTS.parent / "man" / "threadtop.conf.5"
    documented = {f"{section}.{key}"
                  for section, text in re.findall(r"^\.SS \[(\w+)\]$(.*?)(?=^\.S[SH])",
                                                  page.read_text(), re.M | re.S)
                  for key in re.findall(r"^\.TP\n\.BI (\w+) ", text, re.M)}
    values, _ = settings()
    # That one adds a rule each time that it is given, so it has no value to print.
    assert documented == {*values, "tree.application"}
    (tmp_path / "example").write_text(re.search(r"^\.EX\n(.*)^\.EE", page.read_text(),
                                                re.M | re.S)[1])
    threadtop("profiles", "--config", tmp_path / "example")
