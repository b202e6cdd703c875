"""What each capability buys, what is said without it, and what threadtop keeps."""

import json
import os
import re
import shutil
import subprocess
import tempfile

import pytest

from harness import THREADTOP, build, folded, need, thread_files, worker_of

NUMBERS = {"dac_override": 1, "dac_read_search": 2, "fowner": 3, "kill": 5, "setgid": 6,
           "setuid": 7, "sys_ptrace": 19, "sys_admin": 21, "syslog": 34, "perfmon": 38, "bpf": 39,
           "checkpoint_restore": 40}
COUNTS = {"bpf", "perfmon"}
TREES = COUNTS | {"sys_ptrace", "dac_read_search"}
WATCHING = TREES | {"syslog", "checkpoint_restore"}
ROOTS_FILES = {"dac_override", "fowner"}
SUDO = {"SUDO_UID": "65534", "SUDO_GID": "65534", "XDG_CONFIG_HOME": "/nonexistent"}


@pytest.fixture(scope="module")
def nobody():
    """nobody(CAPABILITIES) is the command that runs threadtop as that user, with just those."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program = shutil.copy(THREADTOP, folder)

        def command(capabilities):
            names = ",".join(["-all", *(f"+{name}" for name in capabilities)])
            return [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups",
                    f"--inh-caps={names}", f"--ambient-caps={names}",
                    "env", f"XDG_CONFIG_HOME={folder}", program]

        yield command


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True)


def masks(pid):
    """Every value of the permitted and effective sets among a process's threads."""
    statuses = thread_files(pid, "status")
    return {int(mask, 16) for text in statuses for mask in re.findall(r"Cap(?:Prm|Eff):(.*)", text)}


def mask_of(names):
    return sum(1 << NUMBERS[name] for name in names)


def watch_a_burst(start, command):
    """The row of another user's process after eight creations, and what threadtop said."""
    flood = start(build("spawn/flood.c"), 8, "wait")
    assert flood.line() == "ready"
    watcher = start(*command, "-b", "--json", "-d", 0.1, "-p", flood.pid, stderr=subprocess.PIPE)
    watcher.line()
    flood.tell()
    flood.line()
    watcher.terminate()
    output, said = watcher.communicate()
    [row] = json.loads(output.splitlines()[-1])["processes"]
    return row, said


def test_two_capabilities_count(nobody, start):
    row, _ = watch_a_burst(start, nobody(COUNTS))
    assert (row["spawned"], row["exited"]) == (8, 8)


def test_two_more_name_the_creator_and_the_lack_of_latency_is_explained(nobody, start):
    row, said = watch_a_burst(start, nobody(TREES))
    assert row["sites"][0]["stack"] == ["main", "flood", "often"]
    # Older kernels let CAP_PERFMON plant a probe.
    if not row["latency_us"]["count"]:
        assert row["failed"] is None
        assert re.search("latency and failures are unknown.*CAP_SYS_ADMIN.*sudo", said)
    else:
        assert row["latency_us"]["count"] == 8 and not said


def test_snoop_gives_no_count_of_failures_that_it_cannot_see(nobody):
    said = run(*nobody(COUNTS), "snoop", "-D", "50ms", "-p", os.getpid()).stderr
    assert (b"- failed" in said) == (b"failures are unknown" in said) != (b"0 failed" in said)


def test_sys_admin_adds_latency(nobody, start):
    row, said = watch_a_burst(start, nobody(TREES | {"sys_admin"}))
    assert (row["latency_us"]["count"], row["failed"], said) == (8, 0, "")


@pytest.mark.parametrize("capabilities", [TREES, WATCHING], ids=["least", "kept"])
def test_the_tree_of_another_user(nobody, start, tmp_path, capabilities):
    twenty = start(build("spawn/twenty.c"))
    assert twenty.line() == "ready"
    result = run(*nobody(capabilities), "profile", "-p", twenty.pid, "-D", 0.5, "-o", "-")
    (tmp_path / "profile").write_bytes(result.stdout)
    frames = {frame for stack in folded(tmp_path / "profile", "--kernel") for frame in stack}
    assert {"block_on_pipe", "sleep_long", "spin"} <= frames and "[cut]" not in frames
    assert "syslog" not in capabilities or any("nanosleep" in frame and "sys_" in frame
                                               for frame in frames)


def test_with_none_the_table_is_reduced_and_says_so(nobody, start):
    row, said = watch_a_burst(start, nobody([]))
    assert row["threads"] >= 1 and row["latency_us"]["p50"] is None and row["failed"] is None
    assert "only net growth" in said and "sudo" in said


@pytest.mark.parametrize("args", [["snoop"], ["profile", "-p", 1, "-o", "-"], ["check"]],
                         ids=lambda args: args[0])
def test_with_none_the_rest_refuses(nobody, args):
    result = run(*nobody([]), *args)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and b"sudo" in line


@pytest.mark.parametrize("flags, variables, kept", [
    ([], {}, WATCHING | ROOTS_FILES | {"sys_admin"}),
    (["--no-latency"], {}, WATCHING | ROOTS_FILES),
    (["--no-latency"], SUDO, WATCHING | {"setuid", "setgid", "kill"}),
], ids=["latency", "no-latency", "sudo"])
def test_every_thread_keeps_only_what_is_needed(start, flags, variables, kept):
    watcher = start(THREADTOP, "-b", "-d", 0.1, "-p", os.getpid(), *flags,
                    env=os.environ | variables)
    watcher.line()
    worker = worker_of(watcher.pid)
    assert len(os.listdir(f"/proc/{worker}/task")) > 1
    assert (masks(watcher.pid), masks(worker)) == ({0}, {mask_of(kept)})


def test_a_profile_is_read_with_no_power_to_trace(start, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = start(THREADTOP, "report", tmp_path / "pipe")
    with open(tmp_path / "pipe", "w"):
        assert masks(reader.pid) == {mask_of(ROOTS_FILES)}


def test_roots_command_keeps_roots_capabilities():
    """Under no_new_privs an exec would not give back what had been dropped before the fork."""
    result = run(need("setpriv"), "--no-new-privs", THREADTOP, "-b", "--no-latency", "--",
                 "grep", "CapEff", "/proc/self/status")
    assert {int(re.search(rb"CapEff:(.*)", result.stdout)[1], 16)} == masks(os.getpid())
