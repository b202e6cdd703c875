"""Debian's Python and Ruby on arm64, against their own accounts.

Emulation takes minutes, so this runs only by name: tests/run ../kernels/interpreters_arm64.py
"""

import json
import os
import shutil

import pytest

import debian
import machines
import test_python
import test_ruby
from guest import Guest
from harness import PROGRAMS
from interpreters import Threads

pytestmark = pytest.mark.timeout(3600)

COMMANDS = {"py": "/usr/bin/python3.11 /programs/python", "rb": "/usr/bin/ruby3.1 /programs/ruby"}


def add_interpreters(tree):
    root = debian.sysroot("bookworm", "arm64", ["python3", "ruby", "libpython3-dev", "ruby-dev"])
    for folder in "usr/lib/python3.11", "usr/lib/ruby/3.1.0", "usr/lib/aarch64-linux-gnu/ruby":
        shutil.copytree(root / folder, tree / folder, symlinks=True, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("config-*", "test", "enc", "rdoc", "bundler"))
    for language in "python", "ruby":
        shutil.copytree(PROGRAMS / language, tree / "programs" / language)
    (tree / "usr/bin").mkdir()
    own = machines.Machine([], "", root, root, [])
    for program in "usr/bin/python3.11", "usr/bin/ruby3.1":
        shutil.copy(root / program, tree / program)
        machines.copy_libraries(own, tree / program, tree)
    machines.copy_libraries(own, next(tree.glob("usr/lib/python3.11/lib-dynload/_ctypes.*")), tree)


@pytest.fixture(scope="module")
def booted():
    guest = Guest("arm64", debian.kernel("bookworm", "arm64", "6.1"), add=add_interpreters)
    yield guest
    guest.qemu.end()


def observe(guest, script, watching):
    """Runs a program, then a command on its $pid. Returns the program's line, and that output."""
    said, *output = guest.run(f"""
        export RUBYOPT="--disable-gems -Ku"
        talk said {COMMANDS[script.split()[0][-2:]]}/{script}; head -n 1 said
        {{ {watching}; }} 2>errors || {{ cat errors; false; }}
        kill -KILL $pid""").splitlines()
    return said, output


def sample(guest, script, options, settings=""):
    said, lines = observe(guest, script, f"""
        threadtop profile -p $pid {options} -o profile
        threadtop report --format folded {settings} profile""")
    pairs = (line.rsplit(" ", 1) for line in lines)
    return said, {tuple(path.split(";")): int(count) for path, count in pairs}


@pytest.mark.parametrize("script", ["parked.py", "parked.rb"])
def test_parked_threads_equal_the_runtimes_own_view(booted, script):
    said, stacks = sample(booted, script, "-D 3", "--group-by thread --lines")
    threads = json.loads(said)
    spell = str if script == "parked.py" else test_ruby.without_class
    ours = {(name, *map(spell, frames)) for name, *frames in stacks}
    for name, frames in threads.get("threads", threads).items():
        stack = (f"{label} ({os.path.basename(path)}:{line})" if path else label
                 for label, path, line in frames)
        assert {found for found in ours if found[0] == name} == {(name, *stack)}


@pytest.mark.parametrize("script", ["waits.py", "waits.rb"])
def test_waits_holders_and_the_deadlock(booted, script):
    said, output = observe(booted, script, "threadtop dump --json -D 6 -p $pid")
    threads, expected = Threads(*json.loads(output[-1])["processes"]), json.loads(said)
    assert {name: threads.wait(name) for name in expected} == expected
    assert threads.blamed("deadlock") == [{"debit", "credit"}]


@pytest.mark.parametrize("script, leaf, is_possible", [
    ("busy.py 3", "heavy_leaf", lambda stack: stack in test_python.possible_paths(3)),
    ("busy.rb 0 500", "Object#heavy_step", lambda stack: test_ruby.possible_in_busy(stack, 0)),
], ids=["python", "ruby"])
def test_busy_program_shows_only_paths_that_it_takes(booted, script, leaf, is_possible):
    _, stacks = sample(booted, script, "-D 10 -i 20ms")
    assert any(leaf in stack for stack in stacks)
    assert [stack for stack in stacks if not is_possible(stack)] == []


@pytest.mark.parametrize("script, lines", [("spawner.py", {8, 12}), ("watchdog.rb", {11})])
def test_sites_are_the_lines_that_create(booted, script, lines):
    _, output = observe(booted, script, """
        watch -p $pid; echo >&3; until_in table '"file":'; finish""")
    row, = json.loads(output[-1])["processes"]
    assert {site["file"] for site in row["sites"]} == {script}
    assert {site["line"] for site in row["sites"]} <= lines
