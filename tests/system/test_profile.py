"""`profile` on a running program, and the file that it leaves."""

import json
import os
import re
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

import go_pprof
import harness
from harness import THREADTOP, folded, share, threadtop


@pytest.fixture
def shop(start):
    child = start(harness.build("profiles/shop.c"), 'a"b\n\x1b[31m;c')
    child.line()
    return child


def wait_until_sampling(recorder, before=0):
    """Sampling has begun once the reader has woken for a good many ticks."""
    def wakings():
        assert recorder.poll() is None
        texts = [text for text in harness.thread_files(harness.worker_of(recorder.pid), "status")
                 if "Name:\treader" in text]
        return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", text)[1]) for text in texts)

    harness.wait_for(lambda: wakings() > before + 150, "samples")
    return wakings()


def test_five_seconds_of_twenty_threads(shop, tmp_path):
    path = Path(threadtop("profile", "-D", 5, "-p", shop.pid).stdout.rstrip("\n"))
    assert os.listdir(tmp_path / "state" / "threadtop" / "profiles") == [path.name]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    stacks = folded(path, "--native", "--kernel")
    assert sum(stacks.values()) == pytest.approx(1000, rel=0.03)
    assert share(stacks, "await_order") == pytest.approx(0.6, abs=0.01)
    assert go_pprof.top(path) == go_pprof.top_of(stacks)

    raw = go_pprof.run("-raw", path)
    host = os.uname().nodename
    for words in ("threadtop.format=1", "threadtop.dropped=0", "threadtop.cut=0",
                  "Period: 100000000", f"host:[{host}]", "process:[shop]", "thread:[orders]",
                  "state:[waiting]", "category:[background]", f"pid:[{shop.pid}"):
        assert words in raw

    groups = {stack[0] for stack in folded(path, "--group-by", "thread")}
    assert groups == {"shop", "orders", "timer", 'a"b??[31m:c'}
    listed = json.loads(threadtop("profiles", "--json").stdout)
    assert listed["samples"] == sum(stacks.values()) and listed["host"] == host
    assert listed["command"].startswith(shop.args[0])
    assert listed["duration_s"] == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("ending", ["SIGHUP", "SIGINT", "SIGTERM", "exit"])
def test_an_early_end_leaves_the_profile_whole(shop, start, tmp_path, ending):
    recorder = start(THREADTOP, "profile", "-D", "10m", "-i", "5ms", "-o", tmp_path / "p",
                     "-p", shop.pid)
    wait_until_sampling(recorder)
    assert not (tmp_path / "p").exists()
    if ending == "exit":
        shop.stdin.close()
    else:
        recorder.send_signal(getattr(signal, ending))
    assert recorder.wait() == 0
    assert share(folded(tmp_path / "p"), "await_order") == pytest.approx(0.6, abs=0.05)


def test_a_child_forked_later_is_in_the_same_profile(shop, start, tmp_path):
    recorder = start(THREADTOP, "profile", "-D", "10m", "-i", "5ms", "-o", tmp_path / "p",
                     "--children", "-p", shop.pid)
    before = wait_until_sampling(recorder)
    shop.tell()
    wait_until_sampling(recorder, before)
    recorder.terminate()
    assert recorder.wait() == 0
    stacks = folded(tmp_path / "p", "--group-by", "process")
    (child,) = {stack[0] for stack in stacks} - {f"shop ({shop.pid})"}
    assert any(stack[0] == child and "idle_in_child" in stack for stack in stacks)


def test_a_command_keeps_its_status_and_stays_out_of_the_profile(tmp_path):
    result = threadtop("profile", "-i", "10ms", "-o", "-", "--", "sh", "-c",
                       "echo noise; sleep 0.5; exit 3", status=3, text=False)
    assert b"noise" in result.stderr
    assert b"nanosleep" in threadtop("report", "-", input=result.stdout, text=False).stdout


def test_under_sudo_the_profile_is_the_callers(shop):
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, 65534, 65534)
        caller = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534", "SUDO_USER": "nobody",
                  "XDG_STATE_HOME": home, "XDG_CONFIG_HOME": home}
        path = Path(threadtop("profile", "-D", "0.3", "-p", shop.pid, env=caller).stdout.strip())
        assert {made.stat().st_uid for made in Path(home).rglob("*")} == {65534}
        with open(THREADTOP, "rb") as program:
            report = subprocess.run([f"/proc/self/fd/{program.fileno()}", "report", path],
                                    user=65534, pass_fds=[program.fileno()], env=caller,
                                    capture_output=True)
        assert b"await_order" in report.stdout


def test_a_disabled_profiler_names_the_file(shop, tmp_path):
    config = tmp_path / "off.ini"
    config.write_text("[thread_profiler]\nenabled = false\n")
    assert str(config) in threadtop("profile", "--config", config, "-p", shop.pid, status=1).stderr
    assert not list(tmp_path.glob("state/threadtop/profiles/*"))
