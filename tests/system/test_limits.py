"""Creations that fail, the limit that refused them, and the approach to it."""

import json
import os
import re
import subprocess
import time
import uuid
from pathlib import Path

import pytest

import jvm
from findings import found, last_row, line_of, program
from harness import (PROGRAMS, THREADTOP, Watch, last_table, missing, need, ready, threadtop,
                     wait_for)


class Hoard:
    def __init__(self, start, groups=None, **settings):
        self.child = start(program("hoard"), extra_groups=groups)
        self.pid = self.child.pid
        self.do(stack=64)
        self.do(**settings)

    def do(self, **orders):
        """Returns how many of its creations have failed."""
        failed = None
        for verb, word in orders.items():
            self.child.tell(f"{verb} {word}")
            failed = int(self.child.line())
        return failed


def remove(folder):
    try:
        folder.rmdir()
    except OSError:
        pass
    return not folder.exists()


@pytest.fixture
def cgroup():
    """cgroup(NAME) makes NAME with a pids.max of 50, and returns a cgroup within it."""
    v1 = Path("/sys/fs/cgroup/pids")
    top = (v1 if v1.is_dir() else v1.parent) / f"threadtop-test-{uuid.uuid4().hex[:8]}"
    made = []

    def make(name, most=50):
        for folder in top, top / name, top / name / "inner":
            if not os.access(folder.parent, os.W_OK):
                missing("a writable cgroup hierarchy")
            if folder in made:
                continue
            folder.mkdir()
            made.append(folder)
            if folder == top and not v1.is_dir():
                (top / "cgroup.subtree_control").write_text("+pids")
        (top / name / "pids.max").write_text(str(most))
        return made[-1]

    yield make
    for folder in reversed(made):
        wait_for(lambda: remove(folder), "the cgroup to empty")


@pytest.fixture
def spare_uid():
    return 200000 + uuid.uuid4().int % 100000


def test_parent_cgroup_is_near_then_refuses(cgroup, start):
    inner = cgroup("api.service")
    hoard = Hoard(start, join=inner / "cgroup.procs")
    watch = Watch(start, "-p", hoard.pid)
    hoard.do(sleepers=38)
    row = watch.until(hoard.pid, lambda row: row["limit"]["used"] == 39)
    assert "near-limit" not in found(row)

    hoard.do(sleepers=1)
    row = watch.until(hoard.pid, lambda row: "near-limit" in found(row))
    assert "40 of 50 tasks (TasksMax of api.service)" in found(row)["near-limit"]["text"]
    assert "failing" not in found(row)

    assert hoard.do(sleepers=17) == 7
    row = watch.until(hoard.pid, lambda row: row["failed"] == 7 and row["limit"]["used"] == 50)
    assert row["limit"] == {"kind": "cgroup-pids", "used": 50, "max": 50, "owner": "api.service"}
    assert (row["spawned"], row["unit"]) == (49, "api.service")
    failing = row["findings"][0]
    assert failing["id"] == "failing"
    assert "7 creations failed at 50 of 50 tasks (TasksMax of api.service)" in failing["text"]
    assert "systemctl set-property api.service TasksMax=100" in failing["remedy"]


def test_limit_is_named_after_the_process_has_gone(cgroup):
    inner = cgroup("jobs")
    row, _ = last_row("hoard", "--", program("hoard"), "join", inner / "cgroup.procs",
                      "sleepers", 60, "exit", 0)
    assert (row["alive"], row["failed"], row["limit"]["kind"]) == (False, 11, "cgroup-pids")
    text = found(row)["failing"]["text"]
    assert f"pids.max of /{inner.parts[-3]}/jobs)" in text
    assert f"start_sleepers (hoard.c:{line_of('hoard', 'sleeper')})" in text


@pytest.mark.parametrize("children", [[], ["--children"]])
def test_zombies_hold_the_budget(cgroup, start, children):
    hoard = Hoard(start, join=cgroup("batch") / "cgroup.procs")
    watch = Watch(start, "-p", hoard.pid, *children)
    assert hoard.do(zombies=49, sleepers=1) == 1
    # A first search may have found the last child still alive.
    row = watch.until(hoard.pid, lambda row: "failing" in found(row)
                      and f"49 are zombies of hoard {hoard.pid}" in found(row)["failing"]["text"])
    assert "waitpid" in found(row)["failing"]["remedy"]


@pytest.mark.parametrize("groups", [0, 5000])
def test_nproc_counts_all_of_the_users_processes(start, spare_uid, groups):
    other = Hoard(start, range(100000, 100000 + groups), uid=spare_uid, sleepers=24)
    hoard = Hoard(start, nproc=30, uid=spare_uid)
    watch = Watch(start, "-p", hoard.pid)
    assert hoard.do(sleepers=10) == 6
    row = watch.until(hoard.pid, lambda row: row["failed"] == 6)
    failing = found(row)["failing"]
    assert f"30 of 30 tasks (RLIMIT_NPROC of user {spare_uid})" in failing["text"]
    assert f"hoard {other.pid} has the most threads: 25" in failing["evidence"]
    assert row["limit"]["kind"] == "nproc"


def test_nproc_does_not_bind_root():
    row, _ = last_row("hoard", "--", program("hoard"), "nproc", 5, "sleepers", 10, "exit", 0)
    assert row["failed"] == 0 and "near-limit" not in found(row)


def test_address_space_refuses_before_any_clone():
    row, result = last_row("hoard", "--", program("hoard"), "megabytes", 256, "stack", 8192,
                           "sleepers", 64, "exit", 0)
    assert row["failed"] == int(result.stderr.split()[-1]) > 0
    assert row["spawned"] + row["failed"] == 64
    assert row["limit"]["kind"] == "address-space"
    assert "RLIMIT_AS" in found(row)["failing"]["text"]
    assert "NPROC" not in str(row["findings"])
    assert f"would free {7 * row['spawned']}M" in found(row)["big-stacks"]["remedy"]


def test_unjoined_stacks_that_exhaust_a_limit_at_once():
    row, _ = last_row("hoard", "--", program("hoard"), "megabytes", 256, "stack", 1024,
                      "unjoined", "all", "exit", 0)
    assert "never joined" in found(row)["leak"]["text"]


def test_big_stacks_of_threads_older_than_the_watch(start):
    hoard = Hoard(start, stack=256 << 10, sleepers=20)
    row, _ = last_row("hoard", "-n", 1, "-d", 0.05, "-p", hoard.pid)
    assert found(row)["big-stacks"]["text"] == "20 stacks reserve 5.0G"


def test_exec_blames_no_limit():
    rounds = 40
    row, result = last_row("exec_race", "--", program("exec_race"), rounds)
    tried, made, failed = (result.stderr.count(mark) for mark in "?+F")
    assert rounds + made <= row["spawned"] <= rounds + tried - failed
    assert row["exited"] == row["spawned"]
    assert failed <= row["failed"] <= tried - made
    assert "near-limit" not in found(row)
    if row["failed"]:
        assert "no limit reached" in found(row)["failing"]["text"]


def test_cgroup_is_found_however_it_is_spelled(cgroup, start):
    name = f"web{uuid.uuid4().hex[:8]}"
    unit = cgroup(f"{name}.service").parent
    hoard = Hoard(start, join=unit / "inner" / "cgroup.procs")
    path = "/".join(unit.parts[-2:])
    for typed in unit, f"/{path}", f"{path}/", unit.name, name:
        row, result = last_row("hoard", "-n", 1, "-d", 0.01, "--no-latency", "--cgroup", typed)
        assert row["pid"] == hoard.pid and result.stdout.count('"pid"') == 1
    assert "no cgroup" in threadtop("-b", "--cgroup", name + "x", status=1).stderr


def test_a_container_of_containerd_is_found_by_its_id(cgroup, start):
    name = uuid.uuid4().hex * 2
    pod = cgroup(f"kubepods-pod1.slice:cri-containerd:{name}")
    hoard = Hoard(start, join=pod.parent / "cgroup.procs")
    for typed in name, name[:12]:
        [row] = last_table("-n", 1, "-d", 0.1, "--no-latency", "--cgroup", typed)["processes"]
        assert (row["pid"], row["unit"]) == (hoard.pid, f"container:{name[:12]}")


def test_limits_without_privilege(cgroup, start):
    hoard = Hoard(start, join=cgroup("api.service") / "cgroup.procs", sleepers=44)
    result = subprocess.run([need("setpriv"), "--bounding-set=-all", THREADTOP, "-b", "--json",
                             "-n", "1", "-d", "0.01", "-p", str(hoard.pid)],
                            capture_output=True, text=True, check=True)
    table = json.loads(result.stdout)
    row, = table["processes"]
    assert (table["sight"], row["short_lived"], row["failed"]) == ("proc", None, None)
    assert "45 of 50 tasks (TasksMax of api.service)" in found(row)["near-limit"]["text"]
    assert "sudo" in result.stderr


def test_threads_that_leaked_before_we_came_are_a_leak(cgroup, start):
    """The pool has as many threads, under the same limit, but started them all at once."""
    leaker, pool = (Hoard(start, join=cgroup(name, 65) / "cgroup.procs") for name in "ab")
    pool.do(sleepers=60)
    for _ in range(60):
        leaker.do(sleepers=1)
        time.sleep(0.05)
    watch = Watch(start, "-p", f"{leaker.pid},{pool.pid}")
    row = watch.until(leaker.pid, lambda row: "leak" in found(row), 20)
    assert re.match(r'6[01] threads named "hoard" piled up over', found(row)["leak"]["text"])
    assert found(row)["near-limit"]["remedy"].startswith("Mend the leak")
    assert set(found(watch.until(pool.pid, found))) == {"near-limit"}


def test_java_executors_that_leaked_before_we_came_are_a_leak(cgroup, start):
    """The other JVM is as near its limit, with the threads of one executor."""
    def run(way):
        procs = cgroup(f"{way}.service", 250) / "cgroup.procs"
        return ready(start, "sh", "-c", f'echo 0 >{procs}; exec "$@"', "sh", *jvm.command(
            jvm.DEBIAN, "-XX:ActiveProcessorCount=2", PROGRAMS / "findings" / "Reports.java", way,
            path="."))

    leaker, pool = run("each"), run("shared")
    watch = Watch(start, "-p", f"{leaker.pid},{pool.pid}")
    row = watch.until(leaker.pid, lambda row: "leak" in found(row), 20)
    leak = found(row)["leak"]
    assert re.match(r'215 threads named "pool-#-thread-#" piled up over .*; new executors keep',
                    leak["text"])
    assert "(TasksMax of each.service)" in leak["evidence"] and "shutdown()" in leak["remedy"]
    assert found(row)["near-limit"]["remedy"].startswith("Mend the leak")
    row = watch.until(pool.pid, lambda row: row["activity"] and row["activity"]["idle"] >= 215, 20)
    assert set(found(row)) == {"near-limit"}


def test_stacks_that_were_never_joined_before_we_came_are_a_leak(start):
    hoard = Hoard(start, megabytes=500, stack=1024)
    assert hoard.do(unjoined=0) == 1
    row = Watch(start, "-p", hoard.pid).until(hoard.pid, lambda row: "leak" in found(row), 20)
    assert re.fullmatch(r"at least 4\d\d threads ended but were never joined",
                        found(row)["leak"]["text"])
    assert "RLIMIT_AS" in found(row)["leak"]["evidence"]


def test_a_small_pid_max_is_held_against_its_own_namespace(start):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 14):
        pytest.skip("this kernel has one pid_max for all namespaces")
    script = f"echo 1000 >/proc/sys/kernel/pid_max; exec {THREADTOP} -b --json -n 1 -d 0.1"
    child = start(need("unshare"), "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
                  script)
    limits = [row["limit"] for row in json.loads(child.line())["processes"]]
    assert limits and all(limit["kind"] != "pid-max" or limit["used"] < 20 for limit in limits)
