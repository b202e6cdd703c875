"""--push, through the real ssh to an sshd of our own on loopback that has no threadtop."""

import json
import shutil
import signal
import subprocess

import pytest

import harness
from harness import THREADTOP, folded, share, threadtop, wait_for
from portable import portable_file


@pytest.fixture
def remote_tmp(sshd):
    portable_file()
    (sshd / "threadtop").unlink()
    (sshd / "tmp").mkdir()
    (sshd / ".bashrc").write_text(f"export TMPDIR={sshd}/tmp\n")
    return sshd / "tmp"


@pytest.fixture
def shop(start):
    child = start(harness.build("profiles/shop.c"))
    child.line()
    return child.pid


def test_hosts_are_profiled_and_keep_nothing(remote_tmp, shop):
    result = threadtop("profile", "--host", "one,down,two", "--push", "-p", shop, "-D", "0.5",
                       status=1)
    assert "down: this host failed" in result.stderr
    stacks = folded(result.stdout.strip(), "--group-by", "host")
    assert {stack[0] for stack in stacks if "await_order" in stack} == {"one", "two"}
    assert share(stacks, "await_order") == pytest.approx(0.6, abs=0.02)
    assert not list(remote_tmp.iterdir())


def test_the_portable_file_pushes_itself_behind_a_prefix(remote_tmp, shop, sshd, tmp_path,
                                                         monkeypatch):
    (sshd / "become").write_text(f'#!/bin/sh\ncp "$1" {sshd}/ran && exec env -i "$@"\n')
    (sshd / "become").chmod(0o755)
    monkeypatch.setenv("THREADTOP_REMOTE", "become threadtop")
    renamed = shutil.copy(portable_file(), tmp_path / "renamed")
    said = subprocess.check_output([renamed, "dump", "--host", "one", "--push", "--json", "-p",
                                    str(shop), "-D", "0.3"])
    assert "await_order" in json.dumps(json.loads(said))
    assert (sshd / "ran").read_bytes() == portable_file().read_bytes()
    assert not list(remote_tmp.iterdir())


@pytest.mark.parametrize("flags", [["--push"], []], ids=["pushed", "installed"])
def test_an_ordinary_remote_user_becomes_root_by_sudo(sshd_for_user, shop, monkeypatch, flags):
    portable_file()
    monkeypatch.setenv("THREADTOP_REMOTE", "sudo -n /run/user/threadtop")
    said = threadtop("dump", "--host", "one", *flags, "--json", "-p", shop, "-D", "0.3").stdout
    assert '"bpf": true' in said and "await_order" in said
    profile = threadtop("profile", "--host", "one", *flags, "-p", shop, "-D", "0.5").stdout
    assert share(folded(profile.strip()), "await_order") == pytest.approx(0.6, abs=0.02)
    assert not list((sshd_for_user / "tmp").iterdir())

    monkeypatch.delenv("THREADTOP_REMOTE")
    refused = threadtop("profile", "--host", "one", "--push", "-p", shop, "-D", "0.5", status=1)
    assert "THREADTOP_REMOTE='sudo -n threadtop'" in refused.stderr


def test_an_interrupt_fetches_the_profile_and_leaves_nothing(remote_tmp, start, tmp_path):
    began, path = tmp_path / "began", tmp_path / "profile"
    child = start(THREADTOP, "profile", "--host", "one", "--push", "-o", path, "-i", "10ms", "--",
                  "sh", "-c", f"sleep 0.3; touch {began}; exec sleep 600")
    wait_for(began.exists, "the command to begin")
    assert list(remote_tmp.iterdir())
    child.send_signal(signal.SIGINT)
    child.wait()
    assert folded(path) and not list(remote_tmp.iterdir())


def test_a_part_of_the_file_is_never_run(remote_tmp, sshd, start, tmp_path):
    """This `head` reads nothing until it is let go, so the interrupt comes amid the sending."""
    began, go, ran = tmp_path / "began", tmp_path / "go", tmp_path / "ran"
    (sshd / "head").write_text(f"#!/bin/sh\ntouch {began}; until [ -e {go} ]; do sleep 0.05; done\n"
                               'exec /usr/bin/head "$@"\n')
    (sshd / "head").chmod(0o755)
    large = tmp_path / "large"
    large.write_text(f"#!/bin/sh\ntouch {ran}; exit\n" + "\n" * 2**24)
    child = start("env", f"THREADTOP_PORTABLE={large}", THREADTOP, "dump", "--host", "one",
                  "--push", stderr=subprocess.STDOUT)
    wait_for(began.exists, "the sending to begin")
    child.send_signal(signal.SIGINT)
    assert "fetching" in child.line()
    go.touch()
    assert child.wait() == 1
    assert not ran.exists() and not list(remote_tmp.iterdir())


def test_mistakes_are_named(sshd, monkeypatch):
    assert "--push needs --host" in threadtop("dump", "--push", status=2).stderr
    monkeypatch.setenv("THREADTOP_PORTABLE", "/no/such/file")
    said = threadtop("dump", "--host=one", "--push", status=1).stderr
    assert "/no/such/file" in said and "./bootstrap portable" in said
