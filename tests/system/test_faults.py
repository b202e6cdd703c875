"""threadtop when it is killed, and on a machine that has run out of tasks, descriptors or disk."""

import json
import os
import random
import re
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness import (THREADTOP, Watch, build, folded, has_died, need, ready, share, thread_files,
                     threadtop, wait_for, worker_of)
from test_limits import cgroup  # noqa: F401
from test_report_errors import fill, small_disk  # noqa: F401


@pytest.fixture(autouse=True)
def no_leak_check(monkeypatch):
    """In a build with ASan, it needs a task and descriptors of its own."""
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")


def bpf_objects(pid):
    """("prog", ID), ("map", ID) or ("link", ID) for each that a process holds."""
    found = set()
    for path in Path(f"/proc/{worker_of(pid)}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            found |= set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", path.read_text(), re.M))
    return found


def still_loaded(objects):
    """Those of `objects` that the kernel still has."""
    def ids(kind):
        listing = subprocess.run([need("bpftool"), "--json", kind], capture_output=True).stdout
        return {(kind, str(entry.get("id"))) for entry in json.loads(listing)}

    return objects & set().union(*map(ids, {kind for kind, _ in objects}))


def is_probed(pid):
    """Whether the code of a process's C library differs from its file."""
    [line] = re.findall(r"^(\w+)-(\w+) r-xp (\w+) .* (/.*/libc\.so.*)$",
                        Path(f"/proc/{pid}/maps").read_text(), re.M)
    begin, end, offset = (int(number, 16) for number in line[:3])
    with open(f"/proc/{pid}/mem", "rb") as memory, open(line[3], "rb") as file:
        return (os.pread(memory.fileno(), end - begin, begin) !=
                os.pread(file.fileno(), end - begin, offset))


def kill(child):
    """Returns the BPF objects that it had at its death."""
    child.stop()
    objects = bpf_objects(child.pid)
    worker = worker_of(child.pid)
    child.kill()
    child.wait()
    if worker != child.pid:
        with suppress(ProcessLookupError):
            os.kill(worker, signal.SIGCONT)
    wait_for(lambda: has_died(worker), "the worker to die with the front")
    return objects


def test_the_checks_for_leftovers_see_a_live_threadtop(start):
    flood = ready(start, build("spawn/flood.c"), 1, "wait")
    watch = Watch(start, "-p", flood.pid)
    objects = bpf_objects(watch.child.pid)
    assert {kind for kind, _ in objects} == {"prog", "map", "link"}
    assert still_loaded(objects) and is_probed(flood.pid)


@pytest.mark.parametrize("mode", [["snoop", "-o", "/dev/null"], ["profile", "-o", "new"],
                                  ["profile"]], ids=["snoop", "profile", "stored"])
def test_sigkill_leaves_nothing_and_the_target_runs_on(start, tmp_path, mode):
    """While it starts, loads and attaches, and later; the target is inside pthread_create often."""
    flood = ready(start, build("spawn/flood.c"), 300, "wait")
    chance, objects = random.Random(len(mode)), set()
    moments = [lambda pid: True, bpf_objects, lambda pid: "link" in dict(bpf_objects(pid)),
               lambda pid: "collector\n" in thread_files(worker_of(pid), "comm")]
    for has_come in moments:
        child = start(THREADTOP, *mode, "-p", flood.pid, cwd=tmp_path,
                      env=os.environ | {"TMPDIR": str(tmp_path)})
        wait_for(lambda: has_come(child.pid))
        flood.tell()
        time.sleep(chance.uniform(0, 0.01))
        objects |= kill(child)
        flood.line()
        wait_for(lambda: not is_probed(flood.pid), "the kernel to remove the probes")
        assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []
    wait_for(lambda: not still_loaded(objects), "the kernel to free them")


def test_sigkill_leaves_the_earlier_file(start, tmp_path):
    (tmp_path / "profile").write_text("earlier")
    child = start(THREADTOP, "profile", "-o", tmp_path / "profile", "--", "sh", "-c", "echo; cat")
    child.line()
    kill(child)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"profile": "earlier"}
    child.tell("the command runs on")
    assert child.line() == "the command runs on"


@pytest.fixture
def alone(cgroup):  # noqa: F811
    """Options for a process that can create no thread and no process."""
    inner = cgroup("full")
    (inner.parent / "pids.max").write_text("1")
    return {"preexec_fn": lambda: (inner / "cgroup.procs").write_text("0")}


def test_with_no_task_to_spare_it_counts_and_names(alone, start):
    flood = ready(start, build("spawn/flood.c"), 2000, "wait")
    watch = Watch(start, "-p", flood.pid, stderr=subprocess.PIPE, **alone)
    flood.tell()
    row = watch.until(flood.pid, lambda row: row["exited"] == 2000 and row["sites"][0].get("line"))
    assert (row["spawned"], row["latency_us"]["count"]) == (2000, 2000)
    assert row["sites"][0]["stack"] == ["main", "flood", "often"]
    assert len(os.listdir(f"/proc/{watch.child.pid}/task")) == 1
    assert "could not create a thread of its own" in watch.child.stderr.readline()


def test_with_no_task_to_spare_it_profiles(alone, start, tmp_path):
    twenty = ready(start, build("spawn/twenty.c"))
    threadtop("profile", "-p", twenty.pid, "-D", 0.5, "-o", tmp_path / "profile", **alone)
    assert share(folded(tmp_path / "profile"), "block_on_pipe") > 0.5


def test_with_no_task_to_spare_the_screen_works(cgroup, start, terminal):  # noqa: F811
    twenty, inner = ready(start, build("spawn/twenty.c")), cgroup("full")
    (inner.parent / "pids.max").write_text("1")
    ui = terminal("-c", f"echo 0 >{inner}/cgroup.procs; exec {THREADTOP} -p {twenty.pid}",
                  program="sh", size=(120, 50))
    ui.wait("block_on_pipe")
    assert ui.keys("q").keys("q").status() == 0


def test_with_no_task_to_spare_a_command_is_refused(alone):
    error = threadtop("-b", "--", "true", status=1, **alone).stderr
    assert "cannot start true: Resource temporarily unavailable" in error


def descriptors(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


def test_a_low_soft_limit_is_lifted_but_not_for_the_command():
    result = threadtop("-b", "--json", "--", "sh", "-c", "ulimit -n", **descriptors(16, 1024))
    assert result.stderr == "16\n"


@pytest.mark.parametrize("limit", [8, *range(32, 62, 2), 128])
def test_short_of_descriptors_it_is_right_or_says_why_not(limit):
    result = threadtop("-b", "--json", "--", build("spawn/flood.c"), 8, status=None,
                       **descriptors(limit, limit))
    assert result.returncode == 0 if limit == 128 else result.returncode in (0, 1)
    whole = False
    if result.returncode == 0:
        [row] = json.loads(result.stdout.splitlines()[-1])["processes"]
        assert row["spawned"] == 8
        whole = (row["latency_us"]["count"] == 8 and row["limit"] and
                 [site["stack"][-1] for site in row["sites"]] == ["often", "seldom"])
    assert whole or "ulimit -n" in result.stderr
    assert limit < 128 or (whole and not result.stderr)


@pytest.mark.parametrize("limit", range(40, 72, 6))
def test_short_of_descriptors_a_profile_is_right_or_says_why_not(start, tmp_path, limit):
    twenty = ready(start, build("spawn/twenty.c"))
    result = threadtop("profile", "-p", twenty.pid, "-D", 0.3, "-o", tmp_path / "profile",
                       status=None, **descriptors(limit, limit))
    assert (tmp_path / "profile").exists() == (result.returncode == 0)
    if "ulimit -n" not in result.stderr:
        assert share(folded(tmp_path / "profile"), "block_on_pipe") > 0.5


@pytest.mark.parametrize("mode", [["-b"], ["-b", "--prometheus"], ["snoop"]], ids=" ".join)
def test_output_to_a_full_disk_is_an_error(small_disk, mode):  # noqa: F811
    fill(small_disk)
    result = threadtop(*mode, "-o", small_disk / "new", "--", build("spawn/flood.c"), 8, status=1)
    assert f"{small_disk}/new: No space left on device" in result.stderr


def test_a_disk_that_fills_leaves_the_last_whole_metrics(small_disk, start):  # noqa: F811
    metrics = small_disk / "metrics"
    child = start(THREADTOP, "-b", "--prometheus", "-d", 0.05, "-o", metrics, "-p", os.getpid(),
                  stderr=subprocess.PIPE)
    wait_for(metrics.exists)
    kinds = re.findall("^# TYPE .*\n", metrics.read_text(), re.M)
    with open(small_disk / "filler", "wb", buffering=0) as filler:
        while child.poll() is None:
            with suppress(OSError):
                filler.write(bytes(1 << 20))
    assert child.returncode == 1 and "No space left on device" in child.stderr.read()
    assert sorted(os.listdir(small_disk)) == ["filler", "metrics"]
    assert kinds and re.findall("^# TYPE .*\n", metrics.read_text(), re.M) == kinds


def test_watching_needs_no_disk(small_disk):  # noqa: F811
    fill(small_disk)
    places = dict.fromkeys(["HOME", "TMPDIR", "XDG_STATE_HOME", "XDG_CACHE_HOME"], str(small_disk))
    result = threadtop("-b", "--json", "--", build("spawn/flood.c"), 8, env=os.environ | places,
                       cwd=small_disk)
    assert json.loads(result.stdout.splitlines()[-1])["processes"][0]["spawned"] == 8
