"""threadtop-portable, alone in an empty root, and how ./bootstrap leads to it."""

import json
import os
import shutil
import subprocess

import pytest

import harness
import jvm
import managed_waits
from harness import TESTS, need
from portable import portable_file

ENTER = 'for tree in proc sys dev; do mount --rbind /$tree "$1/$tree" || exit; done; exec "$0" "$@"'


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "root"
    for tree in "proc", "sys", "dev":
        (folder / tree).mkdir(parents=True)
    shutil.copy(portable_file(), folder / "threadtop")
    return folder


def within(root, *args):
    return [need("unshare"), "--mount", "sh", "-c", ENTER, need("chroot"), root, "/threadtop",
            *map(str, args)]


def output(root, *args, **options):
    return subprocess.check_output(within(root, *args), text=True, **options)


@pytest.mark.unprivileged
def test_it_is_small_static_stripped_and_hardened():
    elf = subprocess.check_output([need("readelf"), "-dlSW", portable_file()], text=True)
    assert not [word for word in ("INTERP", "NEEDED", ".symtab", ".debug_") if word in elf]
    assert "GNU_RELRO" in elf and "PIE" in elf
    assert portable_file().stat().st_size < 8_000_000


@pytest.mark.parametrize("kind, locale, in_ascii", [
    ("tmux-256color", "de_DE.UTF-8", False), ("xterm-kitty", "C", True)])
def test_it_shows_the_live_screen(root, start, terminal, tmp_path, kind, locale, in_ascii):
    name = "日本-shop"
    child = start(shutil.copy(harness.build("profiles/shop.c"), tmp_path / name))
    child.line()
    program, *args = within(root, "-p", child.pid)
    ui = terminal(*args, program=program, size=(120, 30), env={"TERM": kind, "LC_ALL": locale})
    screen = ui.wait(r"-shop\b" if in_ascii else name)
    assert str(screen).isascii() == in_ascii
    assert ui.ask("alternate_on") == "1"
    ui.keys("F1").wait("(?i)help", lambda now: "-shop" not in now)
    assert ui.keys("C-c").status() == 0


def test_check_finds_that_latency_works(root):
    for command in within(root, "check"), [portable_file(), "check"]:
        assert "ok  latency and failures" in subprocess.check_output(command, text=True)


def test_it_refuses_a_dumb_terminal(root, terminal):
    program, *args = within(root)
    ui = terminal(*args, program=program, env={"TERM": "dumb"})
    assert ui.status() == 1 and '"dumb"' in ui.screen()


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")
def test_it_dumps_a_jvm(root, start):
    child = jvm.run(start, jvm.DEBIAN, "Deadlock")
    text = jvm.ask(jvm.DEBIAN, "jstack", "-l", child.pid)
    holders = jvm.dumped_holders(text)

    def dump_asleep():
        dump = json.loads(output(root, "dump", "--json", "--all", "-p", child.pid))
        [process] = dump["processes"]
        return set(holders) <= set(managed_waits.waits(process)) and process

    process = harness.wait_for(dump_asleep, "the threads to sleep")
    assert managed_waits.lock_holders(process) == holders
    managed_waits.assert_deadlocks(process, jvm.dumped_cycles(text))
    assert "Deadlock.java:" in json.dumps(process)


def test_its_command_gets_the_user_groups_and_locale_of_the_caller(root):
    (root / "etc").mkdir()
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nann:x:4001:4002::/ann:/bin/sh\n")
    (root / "etc/group").write_text("ann:x:4002:ann\nops:x:4003:bob,ann\nweb:x:4004:bob\n")
    shutil.copy(harness.build("portable/identity.c", "-static"), root)
    said = output(root, "-b", "--", "/identity",
                  env=os.environ | {"SUDO_UID": "4001", "SUDO_GID": "4002"},
                  stderr=subprocess.STDOUT).splitlines()
    assert {"USER=ann", "HOME=/ann", "LC_ALL=C.UTF-8", "groups 4002 4003"} <= set(said)
    assert not [line for line in said if line.startswith("LOCPATH=")]


@pytest.mark.unprivileged
@pytest.mark.parametrize("installed, offered, refused", [
    ("", "1:0.5.0-1ubuntu22.04.1", "0.5.0"), ("1.0.1", "1:1.1.2-0", "1.0.1"),
    ("", "1:1.1.2-0+deb12u1", None), ("1.10.0", "(none)", None)])
def test_bootstrap_installs_nothing_where_libbpf_is_too_old(tmp_path, installed, offered, refused):
    """The package tools are mocks, whose `install` ends the script."""
    mocks = {"pkg-config": f"echo {installed} | grep .", "dpkg-query": "false", "sudo": '"$@"',
             "apt-cache": f"echo '  Candidate: {offered}'",
             "apt-get": '[ "$1" = update ] || exit 42'}
    for name, script in mocks.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    result = subprocess.run([TESTS.parent / "bootstrap", "portable"], text=True,
                            capture_output=True, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    if refused:
        assert result.returncode == 1 and f"has {refused}." in result.stderr
        assert "threadtop-portable" in result.stderr
    else:
        assert result.returncode == 42 and "libzstd-dev" in result.stderr
