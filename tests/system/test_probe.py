"""What the BPF programs say of processes and threads, against /proc and the programs' own word."""

import json
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import build, child_of, folded, made, need, ready, record, share, wait_for


class Lister:
    def __init__(self, start, *names):
        self.child = ready(start, made("tests/tools/lister.tool"), *names or ["states"])

    def rows(self, key):
        self.child.tell()
        rows = [json.loads(line) for line in iter(self.child.line, "")]
        return {row[key]: row for row in rows if key in row}

    def process(self, pid):
        return self.rows("pid")[pid]

    def thread(self, tid, status):
        return wait_for(lambda: (row := self.rows("tid")[tid])["status"] == status and row, status)


@pytest.fixture
def states(start):
    return ready(start, build("spawn/states.c"))


def do(child, command):
    child.tell(command)
    assert child.line() == "done"


@contextmanager
def cgroup_with(child, file):
    """Puts a process in a new cgroup that has such a file, and gives the file."""
    for _, mount, kind, *_ in map(str.split, Path("/proc/mounts").read_text().splitlines()):
        if kind not in ("cgroup", "cgroup2"):
            continue
        group = Path(mount) / f"threadtop-test-{os.urandom(4).hex()}"
        group.mkdir()
        try:
            if (group / file).exists():
                try:
                    (group / "cgroup.procs").write_text(str(child.pid))
                    yield group / file
                finally:
                    child.end()
                return
        finally:
            group.rmdir()
    pytest.skip(f"no cgroup hierarchy has {file}")


def test_a_sleep_from_before_we_began_is_dated(start, states):
    before = time.monotonic_ns() + 300_000_000
    do(states, "work")
    wait_for(lambda: ") S " in Path(f"/proc/{states.pid}/stat").read_text())
    after = time.monotonic_ns()
    row = Lister(start).thread(states.pid, "asleep")
    # Time that the hypervisor has stolen since then makes it later.
    assert before - 1_000_000 < row["ran_ns"] < after + (row["now_ns"] - after) / 2
    assert f"\nvoluntary_ctxt_switches:\t{row['sleeps']}\n" in Path(
        f"/proc/{states.pid}/status").read_text()
    assert row["kernel_depth"] == 0


def test_state_d_always_has_its_kernel_frames(start, states):
    lister = Lister(start)
    do(states, "vfork")
    lister.thread(states.pid, "uninterruptible")
    assert all(lister.rows("tid")[states.pid]["kernel_depth"] for _ in range(3))


def test_a_stopped_thread_is_known(start, states):
    states.stop()
    assert Lister(start).rows("tid")[states.pid]["status"] == "stopped"


@pytest.mark.parametrize("file, frozen, thawed",
                         [("cgroup.freeze", "1", "0"), ("freezer.state", "FROZEN", "THAWED")])
def test_a_frozen_thread_is_known(start, states, file, frozen, thawed):
    lister = Lister(start)
    with cgroup_with(states, file) as switch:
        try:
            switch.write_text(frozen)
            assert lister.thread(states.pid, "frozen")
        finally:
            switch.write_text(thawed)


def test_a_wait_for_a_cpu_counts_while_it_lasts(start, states):
    lister = Lister(start)
    version_1 = any("cpu" in line.split()[3].split(",") for line in open("/proc/mounts"))
    with cgroup_with(states, "cpu.cfs_quota_us" if version_1 else "cpu.max") as quota:
        if version_1:
            (quota.parent / "cpu.cfs_period_us").write_text("1000000")
        quota.write_text("1000" if version_1 else "1000 1000000")
        do(states, "spin")

        def in_one_wait():
            first = lister.thread(states.pid, "queued")
            time.sleep(0.1)
            second = lister.thread(states.pid, "queued")
            return second["ran_ns"] < first["now_ns"] and (first, second)

        first, second = wait_for(in_one_wait, "two looks at one wait")
        quota.write_text("-1" if version_1 else "max")
    assert 90_000_000 < second["queued_ns"] - first["queued_ns"] < 1_100_000_000


def test_forks_are_counted_for_each_parent_and_for_all(start, states, tmp_path):
    other = ready(start, shutil.copy(build("spawn/states.c"), tmp_path / "other"))
    stranger = ready(start, shutil.copy(build("spawn/states.c"), tmp_path / "stranger"))
    lister = Lister(start, "other", "states")
    for child in [states] * 3 + [other] * 5 + [stranger]:
        do(child, "fork")
    assert {pid: row["forked"] for pid, row in lister.rows("pid").items()} == {
        states.pid: 3, other.pid: 5}
    other.end()
    assert lister.process(states.pid)["all_forked"] == 8


def test_an_exec_of_the_same_program_shows(start):
    shell = ready(start, "sh", "-c", "echo ready; read l; exec sh -c 'echo done; read l'")
    lister = Lister(start, "sh")
    before = lister.process(shell.pid)["execs"]
    do(shell, "")
    assert lister.process(shell.pid)["execs"] == before + 1


def test_the_pid_namespace_is_known(start):
    nested = ready(start, need("unshare"), "--pid", "--fork", "--kill-child",
                   build("spawn/states.c"))
    pid = child_of(nested.pid)
    row = Lister(start).process(pid)
    assert (row["own_pid"], row["namespace_pids"], row["mmap_locked"]) == (1, 1, 0)
    assert row["pid_namespace"] == os.stat(f"/proc/{pid}/ns/pid").st_ino


def test_many_processes_are_listed_together(start):
    children = [start("sleep", 1000) for _ in range(100)]
    assert Lister(start, "sleep").rows("tid").keys() >= {child.pid for child in children}


def test_the_resident_size_is_exact(start, states):
    lister = Lister(start)
    for _ in range(3):
        do(states, "touch")
        lister.thread(states.pid, "asleep")
        rollup = Path(f"/proc/{states.pid}/smaps_rollup").read_text().split()
        pages = int(rollup[rollup.index("Rss:") + 1]) * 1024 // os.sysconf("SC_PAGESIZE")
        assert lister.process(states.pid)["rss_pages"] == pages


def test_the_safe_route_copies_a_running_stack_whole(start, states, tmp_path, monkeypatch):
    monkeypatch.setenv("THREADTOP_SAFE_COPY", "1")
    do(states, "spin")
    stacks = folded(record(tmp_path, "-p", states.pid, "-D", 1), "--state", "running")
    assert (share(stacks, "main"), share(stacks, "spin"), share(stacks, "[cut]")) == (1, 1, 0)
