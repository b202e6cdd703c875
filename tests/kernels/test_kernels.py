"""The core checks of the portable file on Debian's kernels, and what only a guest may try."""

import json

import pytest

import debian
from guest import KERNELS, Guest
from harness import share

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module", params=KERNELS)
def guest(request):
    release, architecture, series = KERNELS[request.param]
    booted = Guest(architecture, debian.kernel(release, architecture, series), portable=True)
    booted.architecture, booted.series = architecture, series
    try:
        # Where BPF does not load, the scripts that wait for a table would wait for ever.
        booted.check = booted.run(
            "threadtop check || ! threadtop check --verbose 2>&1 | tail -n 60")
        yield booted
    finally:
        booted.qemu.end()


def test_check_names_the_mechanisms(guest):
    assert "entry and return probes" in guest.check
    assert ("for each process" in guest.check) == (guest.series != "5.10")


def test_the_whole_machine_is_counted_exactly(guest):
    # Every other program here is static, so the C library is probed only once `early` is seen.
    row = guest.row("""
        cp /bin/flood early; while echo; do sleep 0.5; done | ./early 1 wait >/dev/null & first=$!
        watch; until_in table '"comm": "early"[^}]*"count": [1-9]'
        talk said flood 1000 wait; echo >&3; until_in said '^[0-9]'
        until_in table '"exited": *1000,'; kill $first; finish""", "flood")
    assert (row["spawned"], row["exited"], row["latency_us"]["count"]) == (1000, 1000, 1000)
    assert [(site["start_func"], site["stack"]) for site in row["sites"]] == [
        ("run_job", ["main", "flood", "often"]), ("run_job", ["main", "flood", "seldom"])]
    listed = json.loads(guest.run("tail -n 1 table"))["processes"]
    assert 1 in [row["pid"] for row in listed]
    assert "kthreadd" not in [row["comm"] for row in listed]


def test_latency_is_true(guest):
    row = guest.row("""
        talk said paced 15 mlock; watch -p $pid; echo >&3; until_in said '^[0-9]'
        until_in table '"exited": *15,'; finish""", "paced")
    truth = float(guest.run("tail -n 1 said"))
    assert abs(row["latency_us"]["p50"] - truth) <= 0.25 * truth


def test_snoop_prints_each_creation(guest):
    lines = guest.run("(sleep 3; echo) | threadtop snoop --json -- flood 200 wait 2>/dev/null")
    events = [json.loads(line) for line in lines.splitlines() if line.startswith("{")]
    assert len({event["tid"] for event in events}) == len(events) == 200
    assert {event["start_func"] for event in events} == {"run_job"}
    assert all(event["latency_us"] > 0 for event in events)


@pytest.mark.parametrize("with_bpf", [True, False], ids=["bpf", "perf"])
def test_the_tree_is_true(guest, with_bpf):
    # The kernels that need the safe route are close to 6.1.
    route = "deny bpf" if not with_bpf else "THREADTOP_SAFE_COPY=1" * (guest.series == "6.1")
    lines = guest.run(f"""
        talk said twenty
        until [ $(cat /proc/$pid/task/*/stat | grep -c ') S') = 19 ]; do sleep 0.1; done
        {route} threadtop profile -p $pid -D 1 -o profile >/dev/null 2>&1
        echo >&3; until_in said '^0$'; threadtop report --format folded profile""").splitlines()
    stacks = {tuple(line.rsplit(" ", 1)[0].split(";")): int(line.split()[-1]) for line in lines}
    assert [share(stacks, name) for name in ("block_on_pipe", "sleep_long", "spin", "[cut]")] == [
        0.60, 0.25, 0.05, 0]


def test_perf_counts_exactly_where_bpf_is_denied(guest):
    row = guest.row("deny bpf threadtop -b --json -- flood 1000 2>/dev/null", "flood")
    assert (row["spawned"], row["exited"], row["lifetime_us"]["count"]) == (1000, 1000, 1000)


def test_python_is_read(guest):
    report = guest.run("""
        talk said python -IS -c 'def park(): print("ready", flush=True); input()\npark()'
        until grep -q ') S' /proc/$pid/stat; do sleep 0.1; done
        threadtop profile -p $pid -D 1 -o profile >/dev/null 2>&1
        echo >&3; threadtop report profile""")
    assert "[cut]" not in report
    assert "park" in report.split()


LIMITS = {
    "cgroup-pids": ("""
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p /sys/fs/cgroup/api.service/sub
        echo 40 >/sys/fs/cgroup/api.service/pids.max
        echo $pid >/sys/fs/cgroup/api.service/sub/cgroup.procs; scope='--cgroup /api.service'""",
                    ":"),
    "threads-max": ("echo 150 >/proc/sys/kernel/threads-max",
                    "echo 8000 >/proc/sys/kernel/threads-max"),
    "pid-max": ("echo 301 >/proc/sys/kernel/ns_last_pid; echo 400 >/proc/sys/kernel/pid_max",
                "echo 32768 >/proc/sys/kernel/pid_max"),
}


@pytest.mark.parametrize("kind", LIMITS)
def test_the_limit_that_refused_is_named(guest, kind):
    tighten, loosen = LIMITS[kind]
    # While the limit is reached the shell cannot fork, so it waits with built-in commands alone.
    row = guest.row(f"""
        talk said exhaust; scope="-p $pid"
        {tighten}
        watch $scope; echo >&3
        failed() {{
            while read -r line; do case $line in *'"failing"'*) return; esac; done; false
        }}
        until failed <table; do :; done
        {loosen}
        echo "$line"; kill $watcher $pid""", "exhaust")
    assert (row["failed"], row["limit"]["kind"]) == (1, kind)
    [text] = [finding["text"] for finding in row["findings"] if finding["id"] == "failing"]
    assert {"cgroup-pids": "api.service", "pid-max": "pid_max"}.get(kind, kind) in text


def test_return_probes_are_left_out_where_they_may_kill(guest):
    """With no child to try them in, threadtop must assume the worst of Linux 6.11 to 6.13."""
    row = guest.row("""
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p /sys/fs/cgroup/alone
        echo 1 >/sys/fs/cgroup/alone/pids.max; talk said flood 20 wait; rm -f table
        sh -c "echo 0 >/sys/fs/cgroup/alone/cgroup.procs; exec threadtop -b --json -p $pid" \\
            >table 2>notices & watcher=$!
        until_in table processes; echo >&3; until_in table '"exited": *20,'; finish""", "flood")
    assert (row["spawned"], row["sites"][0]["start_func"]) == (20, "run_job")
    unsafe = guest.series == "6.12"
    assert ("seccomp" in guest.run("cat notices")) == unsafe
    assert row["failed"] == (None if unsafe else 0)


def test_without_privilege_the_table_still_opens(guest):
    row = guest.row("su nobody -c 'threadtop -b --json -n 1 -d 0.1' 2>/dev/null", "threadtop")
    assert row["threads"] >= 1
    assert "sudo" in guest.run("su nobody -c 'threadtop snoop'", status=1)


def test_the_kernel_has_not_complained(guest):
    assert guest.run("cat /proc/sys/kernel/tainted") == "0"


def test_lockdown_is_explained(guest):
    """It cannot be undone, so this comes last."""
    switch = "echo {} >/sys/kernel/security/lockdown; threadtop -b -n 1 -d 0.1"
    assert "PID" in guest.run(switch.format("integrity"))
    line, lacking, *_ = guest.run(switch.format("confidentiality")).splitlines()
    assert "without BPF" in lacking
    assert "locked down" in line
