"""Debian's Node on arm64, against Error().stack.

Emulation takes minutes, so this runs only by name: tests/run ../kernels/node_arm64.py
"""

import base64
import json
import shutil

import pytest

import debian
import machines
import native
from guest import Guest
from harness import PROGRAMS
from test_node import VARIED_PATH, frames_in, script_frames

pytestmark = pytest.mark.timeout(3600)


def add_node(tree):
    root = debian.sysroot("bookworm", "arm64", ["nodejs"])
    shutil.copytree(root / "usr/share/nodejs", tree / "usr/share/nodejs", symlinks=True)
    shutil.copytree(PROGRAMS / "node", tree / "programs")
    shutil.copy(root / "usr/bin/node", tree / "bin")
    machines.copy_libraries(machines.Machine([], "", root, root, []), tree / "bin/node", tree)


@pytest.fixture(scope="module")
def booted():
    guest = Guest("arm64", debian.kernel("bookworm", "arm64", "6.1"), add=add_node)
    yield guest
    guest.qemu.end()


def sample(guest, tmp_path, command, lines, options):
    """Profiles a program once it has said so many lines. Returns those, its PID and the samples."""
    pid, *said, profile = guest.run(f"""
        talk said {command}; until [ $(wc -l <said) = {lines} ]; do sleep 0.1; done
        threadtop profile -p $pid {options} -o profile 2>errors || {{ cat errors; false; }}
        kill -KILL $pid; echo $pid; cat said; base64 -w0 profile; echo""").splitlines()
    (tmp_path / "profile").write_bytes(base64.b64decode(profile))
    return said, int(pid), native.samples(tmp_path / "profile")


@pytest.mark.parametrize("command", [
    "node --no-sparkplug /programs/parked.js cold",
    "node --always-sparkplug /programs/parked.js cold",
    "node --allow-natives-syntax /programs/parked.js turbofan",
    "env DEOPTIMISE=1 node --allow-natives-syntax /programs/parked.js turbofan",
], ids=["interpreted", "baseline", "optimised", "deoptimised"])
def test_frames_are_those_of_error_stack(booted, tmp_path, command):
    said, _, samples = sample(booted, tmp_path, command, 2, "-D 3")
    asleep = [each for each in samples if each.labels["state"] != "running"]
    in_script = {each.labels["tid"]: script_frames(each) for each in asleep if script_frames(each)}
    assert sorted(in_script.values()) == sorted(frames_in(json.loads(line)["stack"])
                                                for line in said)
    assert all(map(native.is_whole, asleep))


def test_busy_stacks_are_whole_and_possible(booted, tmp_path):
    _, pid, samples = sample(booted, tmp_path, "node /programs/busy.js varied", 1, "-D 40 -i 20ms")
    running = [each for each in samples
               if each.labels["tid"] == pid and each.labels["state"] == "running"]
    whole = [each for each in running if native.is_whole(each)]
    assert sum(each.count for each in whole) >= 0.99 * sum(each.count for each in running) > 100
    paths = {" ".join(name for name, file, _ in script_frames(each)[::-1]
                      if file.endswith("busy.js")) for each in whole}
    assert len(paths) > 5 and not [path for path in paths if not VARIED_PATH.fullmatch(path)]
