"""A stalled mount, and a process stuck holding its mmap lock. Never on the machine itself."""

import json

import pytest

import debian
from guest import KERNELS, Guest

pytestmark = pytest.mark.timeout(900)

# spawn NAME PROGRAM... starts a program whose output is NAME, whose input is written to NAME.in,
# and whose exit status appears in NAME.status. seen FILE PATTERN fails once the stall has run out.
# until_probes COUNT asks the kernel, since the screen comes up while its probes are still going in,
# and a lock that is taken just then stops every fork: the window that the manual describes.
TOOLS = """
spawn() {
    name=$1; shift; rm -f $name $name.*; mkfifo $name.in
    (
        set +e; "$@" <>$name.in >$name 2>$name.err & echo $! >$name.pid
        wait $!; echo $? >$name.status
    ) >/dev/null 2>&1 &
    until_in $name.pid .
}
until_probes() {
    until [ "$(ls -l /proc/[0-9]*/fd 2>&1 | grep -c perf_event)" = "$1" ]; do sleep 0.1; done
}
seen() {
    until grep -qs "$2" "$1"; do
        [ -e stall ] || { echo "no $2 in $1 while the stall lasted"; false; }
        sleep 0.5
    done
}
"""

# How the victim starts, how it is made to stall, and how many C libraries are then in use.
STALLS = {
    # The program and its C library are both on the mount.
    "mount": ("spawn victim env LD_LIBRARY_PATH=mnt mnt/flood 3 wait",
              "echo >victim.in", 2),
    "mmap lock": ("spawn victim stall_lock mnt/unread",
                  "echo >victim.in; seen /proc/$(cat victim.pid)/stat ') D'", 1),
}


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def guest(request):
    booted = Guest("amd64", debian.kernel(*KERNELS[request.param]))
    try:
        booted.run(TOOLS + """
            [ ! -s /lib/fuse.ko ] || insmod /lib/fuse.ko
            mkdir back mnt; cp /bin/flood /lib/libc.so.6 back; echo text >back/unread
            cp /bin/flood healthy
            spawn fs stall_fs back mnt stall; until_in fs ready
            cat mnt/flood mnt/libc.so.6 >/dev/null""")
        yield booted
    finally:
        booted.qemu.end()


@pytest.fixture(scope="module", params=STALLS)
def stalled(request, guest):
    """One table and one screen start before the stall, and one of each during it."""
    victim, jam, libraries = STALLS[request.param]
    guest.kind = request.param
    try:
        guest.run(TOOLS + f"""
            spawn bystander bystander; spawn worker ./healthy 20 wait; {victim}
            for name in bystander worker victim; do until_in $name ready; done
            spawn early threadtop -b --json; until_in early processes
            spawn early_screen typist threadtop; until_in early_screen healthy
            until_probes {4 * libraries} # an entry and a return for each of the two
            touch stall; {jam}
            spawn late_screen typist threadtop; seen late_screen healthy
            spawn late threadtop -b --json -n 3 -d 3; seen late processes
            echo >worker.in; seen worker '^[0-9]'; seen late.status .""")
        yield guest
    finally:
        guest.run("""
            rm -f stall
            for name in bystander worker victim early early_screen late late_screen; do
                kill $(cat $name.pid) 2>/dev/null || true
            done
            while pidof threadtop >/dev/null; do sleep 0.1; done""")


def last_rows(text):
    return {row["pid"]: row for row in json.loads(text.splitlines()[-1])["processes"]}


def pid_of(guest, name):
    return int(guest.run(f"cat {name}.pid"))


def test_three_refreshes_end_with_true_counts(stalled):
    assert stalled.run("cat late.status").strip() == "0"
    tables = stalled.run("cat late")
    rows = last_rows(tables)
    healthy = rows[pid_of(stalled, "worker")]
    assert (len(tables.splitlines()), healthy["spawned"], healthy["exited"]) == (3, 20, 20)
    victim = rows[pid_of(stalled, "victim")]
    assert victim["alive"] and victim["unreadable"] and not healthy["unreadable"]
    if stalled.kind == "mmap lock":
        assert f"stall_lock {victim['pid']} is stuck" in stalled.run("cat late.err")
        assert healthy["failed"] is None
    else:
        assert healthy["latency_us"]["count"] == 20


def test_a_table_that_was_open_goes_on_and_obeys_sigterm(stalled):
    rows = last_rows(stalled.run(TOOLS + """
        seen early '"exited": *20,'; kill $(cat early.pid); seen early.status .; cat early"""))
    healthy = rows[pid_of(stalled, "worker")]
    assert (healthy["spawned"], healthy["latency_us"]["count"]) == (20, 20)
    assert rows[pid_of(stalled, "victim")]["alive"]


@pytest.mark.parametrize("screen", ["early_screen", "late_screen"])
def test_the_screen_answers_keys(stalled, screen):
    assert stalled.run(TOOLS + f"""
        printf '?' >{screen}.in; seen {screen} Everywhere
        printf q >{screen}.in; seen {screen}.status .; cat {screen}.status""").strip() == "0"


def test_no_fork_was_blocked_and_the_probes_go_afterwards(stalled):
    """Every threadtop has been asked to end by now, and the stall is still on."""
    assert stalled.run("sleep 2; [ -e stall ]; cat bystander").split() == ["ready"]
    assert "bpf" not in stalled.run("""
        rm stall; while pidof threadtop >/dev/null; do sleep 0.1; done
        ls -l /proc/[0-9]*/fd 2>&1 || true""")
