"""Counts, latencies and scopes, against what the programs know of themselves."""

import os
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import THREADTOP, Watch, build, child_of, last_table, line_of, need, threadtop


@pytest.fixture
def flood():
    return build("spawn/flood.c")


def waiting(start, *command, **options):
    child = start(*command, "wait", **options)
    assert child.line() == "ready"
    return child


def burst(child):
    child.tell()
    child.line()


def named(table, comm):
    return [row for row in table["processes"] if row["comm"] == comm]


@pytest.mark.parametrize("flags", [[], ["--no-latency"]])
def test_a_flood_is_counted_exactly(flood, flags):
    table = last_table(*flags, "--window", "all", "--", flood, 100000)
    [row] = named(table, "flood")
    assert (row["spawned"], row["exited"], table["lost"]) == (100000, 100000, 0)
    assert row["lifetime_us"]["count"] == row["short_lived"] == 100000
    assert not row["alive"]
    assert (row["latency_us"] or {}).get("count", 0) == (0 if flags else 100000)

    sites = {site["stack"][-1]: site for site in row["sites"]}
    assert set(sites) == {"often", "seldom"}
    for caller, expected in ("often", 75000), ("seldom", 25000):
        assert abs(sites[caller]["spawned"] - expected) <= 3000
        assert sites[caller]["stack"] == ["main", "flood", caller]
        assert Path(sites[caller]["file"]).name == "flood.c"
        assert sites[caller]["line"] == line_of("spawn/flood.c", f"{caller} creates")
        assert sites[caller]["estimated"] is True
        assert sites[caller]["start_func"] == (None if flags else "run_job")


def test_few_creations_are_not_estimated(flood):
    [row] = named(last_table("--", flood, 8), "flood")
    assert [(site["spawned"], site["alive"]) for site in row["sites"]] == [(6, 0), (2, 0)]
    assert not any(site.get("estimated") for site in row["sites"])


def test_forks_are_not_spawns():
    table = last_table("--", "sh", "-c", "for i in $(seq 300); do (:); /bin/true; done")
    assert table["processes"]
    assert {row["spawned"] for row in table["processes"]} == {0}


def test_a_brief_process_has_its_row_and_its_names(start, flood):
    watch = Watch(start)
    # Stopped, threadtop cannot read /proc in time: all must come from the kernel.
    watch.child.stop()
    child = start(flood, 20)
    child.wait()
    watch.child.send_signal(signal.SIGCONT)
    row = watch.until(child.pid, lambda row: not row["alive"] and row["sites"]
                      and row["sites"][0]["line"])
    assert (row["comm"], row["spawned"], row["exited"]) == ("flood", 20, 20)
    assert row["sites"][0]["start_func"] == "run_job"
    assert row["sites"][0]["stack"] == ["main", "flood", "often"]
    assert row["limit"]["max"] > 0


@pytest.mark.parametrize("arguments", [[400], [60, "mlock"]])
def test_latency_is_what_the_program_measured(start, arguments):
    child = start(build("spawn/paced.c"), *arguments)
    assert child.line() == "ready"
    watch = Watch(start, "-p", child.pid)
    child.tell()
    truth = float(child.line())
    row = watch.until(child.pid, lambda row: row["exited"] == arguments[0])
    assert row["latency_us"]["count"] == arguments[0]
    assert abs(row["latency_us"]["p50"] - truth) <= max(0.25 * truth, 5)


def test_pids_select_those_processes_alone(start, flood):
    first, second, other = (waiting(start, flood, count) for count in (10, 20, 30))
    watch = Watch(start, "-p", f"{first.pid},{second.pid}")
    for child in other, first, second:
        burst(child)
    watch.until(second.pid, lambda row: row["exited"] == 20)
    assert {row["pid"]: row["spawned"] for row in watch.last["processes"]} == {
        first.pid: 10, second.pid: 20}


@pytest.mark.parametrize("flags, expected", [([], []), (["--children"], [12])])
def test_children_are_in_scope_only_when_asked(start, flood, flags, expected):
    shell = start("sh", "-c", f"read line; {flood} 12; :")
    watch = Watch(start, "-p", shell.pid, *flags)
    shell.tell()
    shell.wait()
    watch.until(shell.pid, lambda row: not row["alive"])
    assert [row["spawned"] for row in named(watch.last, "flood")] == expected


def test_children_that_were_there_already(start, flood):
    shell = start("sh", "-c", f"sh -c '{flood} 12 wait; :'; :")
    assert shell.line() == "ready"
    table = last_table("-n", 1, "-d", 0.1, "-p", shell.pid, "--children")
    assert sorted(row["comm"] for row in table["processes"]) == ["flood", "sh", "sh"]


def test_a_name_selects_now_and_later(start, flood, tmp_path):
    early = waiting(start, flood, 10)
    other = waiting(start, shutil.copy(flood, tmp_path / "flooded"), 10)
    watch = Watch(start, "-C", "flood")
    burst(early)
    burst(other)
    late = start(flood, 30)
    watch.until(late.pid, lambda row: not row["alive"])
    assert {row["pid"]: row["spawned"] for row in watch.last["processes"]} == {
        early.pid: 10, late.pid: 30}


def hierarchies():
    """One cgroup mount of each kind: v2, a v1 controller, and a v1 hierarchy with only a name."""
    found = {}
    for _, path, kind, options, *_ in map(str.split, open("/proc/mounts")):
        if kind == "cgroup2" or (kind == "cgroup" and ("pids" in options or "name=" in options)):
            found[kind, "name=" in options] = path
    return sorted(found.values())


@contextmanager
def nested_cgroups(mount):
    outer = Path(mount) / f"threadtop-test-{os.urandom(4).hex()}"
    (outer / "inner").mkdir(parents=True)
    try:
        yield outer
    finally:
        (outer / "inner").rmdir()
        outer.rmdir()


@pytest.mark.parametrize("mount", hierarchies())
def test_a_cgroup_selects_all_below_it(start, flood, mount):
    with nested_cgroups(mount) as outer:
        inside, outside = waiting(start, flood, 10), waiting(start, flood, 20)
        try:
            (outer / "inner/cgroup.procs").write_text(str(inside.pid))
            watch = Watch(start, "--cgroup", outer)
            burst(outside)
            burst(inside)
            watch.until(inside.pid, lambda row: row["exited"] == 10)
            assert [row["pid"] for row in watch.last["processes"]] == [inside.pid]
        finally:
            inside.end()


def test_pids_are_those_of_our_namespace(start, flood):
    earlier = os.listdir("/proc")  # an earlier test's processes may still be ending
    watch = Watch(start)
    nested = waiting(start, need("unshare"), "--pid", "--fork", "--kill-child", flood, 10)
    pid = child_of(nested.pid)
    burst(nested)
    assert watch.until(pid, lambda row: row["exited"] == 10)["comm"] == "flood"
    assert {row["pid"] for row in watch.last["processes"] if row["alive"]} <= {
        int(entry) for entry in earlier + os.listdir("/proc") if entry.isdigit()}


def test_several_threadtops_each_count_exactly(start, flood):
    child = waiting(start, flood, 5000)
    watches = [Watch(start, *scope) for scope in ([], ["-p", child.pid], ["-C", "flood"])]
    burst(child)
    for watch in watches:
        row = watch.until(child.pid, lambda row: row["exited"] >= 5000)
        assert (row["spawned"], row["exited"], row["latency_us"]["count"]) == (5000,) * 3


def test_a_reused_pid_is_another_process(start, flood):
    watch = Watch(start, "-C", "flood")
    first = start(flood, 10)
    first.wait()
    watch.child.stop()  # or a thread of its own could take the id
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(first.pid - 1))
    second = waiting(start, flood, 25)
    watch.child.send_signal(signal.SIGCONT)
    assert second.pid == first.pid
    burst(second)
    watch.until(second.pid, lambda row: row["exited"] == 25)
    rows = sorted((row["spawned"], row["alive"]) for row in watch.last["processes"])
    assert rows == [(10, False), (25, True)]


def test_a_full_map_is_reported_and_recovers(start, flood):
    processes, room = 16500, 16384
    churn = start(build("spawn/processes.c"), "churn", processes, 1)
    assert churn.line() == "ready"
    later = waiting(start, flood, 100)
    watch = Watch(start, "--no-latency", "--children", "-p", f"{churn.pid},{later.pid}")
    watch.child.stop()
    burst(churn)
    watch.child.send_signal(signal.SIGCONT)
    while not watch.next()["lost"]:
        pass
    # Each that had no room lost its thread's creation and its exit.
    assert watch.last["lost"] >= 2 * (processes - room)
    while len(watch.next()["processes"]) > 1000:
        pass
    lost = watch.last["lost"]
    burst(later)
    assert watch.until(later.pid, lambda row: row["exited"] >= 100)["spawned"] == 100
    assert watch.last["lost"] == lost


def test_percentiles_cover_the_window(start, flood):
    child = waiting(start, flood, 10)
    watch = Watch(start, "-p", child.pid, "--window", "1s")
    burst(child)
    watch.until(child.pid, lambda row: row["exited"] == 10)
    row = watch.until(child.pid, lambda row: not (row["latency_us"] or {}).get("count"))
    assert row["spawned"] == 10


def test_a_missing_process_is_named():
    result = threadtop("-b", "-p", 4000000, status=1)
    assert result.stderr.startswith("threadtop: there is no process 4000000")
    assert result.stderr.count("\n") == 1


def test_a_thread_id_leads_to_its_process(start):
    child = start(build("spawn/orphan.c"))
    assert child.line() == "ready"
    tid = max(map(int, os.listdir(f"/proc/{child.pid}/task")))
    assert f"use -p {child.pid}" in threadtop("-b", "-p", tid, status=1).stderr


@pytest.mark.parametrize("args, status", [("-b -n 1", 0), ("snoop", 1)])
def test_missing_btf_is_explained(start, args, status):
    script = f"mount -t tmpfs none /sys/kernel/btf && exec {THREADTOP} {args} 2>&1 >/dev/null"
    child = start(need("unshare"), "--mount", "sh", "-c", script)
    assert "CONFIG_DEBUG_INFO_BTF" in child.line()
    assert child.wait() == status
