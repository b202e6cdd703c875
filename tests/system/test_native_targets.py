"""Stacks stay right while a process changes its code, and whatever became of its files."""

import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import native
from harness import THREADTOP, build, child_of, folded, threadtop, wait_for, wait_until_asleep
from terminal import terminal  # noqa: F401


def library(name):
    return build("native/plugin.c", "-shared", "-fPIC", f"-DNAME={name}")


def program(name):
    return build("native/plugin.c", "-DPROGRAM", f"-DNAME={name}")


def watch(terminal, child):  # noqa: F811
    """The tree of the process, which opens along its one stack."""
    return terminal("-p", child.pid, "-d", "0.1", size=(120, 50))


def shows(screen, name):
    wait_for(lambda: name in screen.keys("E").screen(), name)


def test_library_swapped_at_the_same_address(start, terminal):  # noqa: F811
    child = start(build("native/host.c"), library("first"), library("other"))
    child.line()
    screen = watch(terminal, child)
    shows(screen, "main")
    addresses = set()
    for name in "first", "other":
        child.tell()
        addresses.add(child.line())
        shows(screen, name)
    assert len(addresses) == 1


def test_exec(start, terminal):  # noqa: F811
    child = start(program("before"), program("afterwards"))
    child.line()
    screen = watch(terminal, child)
    shows(screen, "before")
    child.tell()
    shows(screen, "afterwards")


def test_forked_child_loads_its_own(start, tmp_path):
    child = start(build("native/host.c"), "fork", library("first"))
    child.line()
    child.tell()
    child.line()
    forked = child_of(child.pid)
    wait_until_asleep(forked)
    path = tmp_path / "profile"
    threadtop("profile", "-p", child.pid, "--children", "-D", "0.1", "-i", "20ms", "-o", path)
    assert {stack[stack.index("main") + 1] for stack in folded(path)} == {"wait4", "enter"}


def test_main_thread_has_exited(start, tmp_path):
    child = start(build("native/parked.c"), "leave")
    wait_for(lambda: not Path(f"/proc/{child.pid}/maps").read_text(), "main to exit")
    assert "clone3;start_thread;run;wide;park;pause" in native.glance(tmp_path, child.pid)


@pytest.mark.parametrize("replace", [False, True])
def test_files_deleted_or_replaced(start, tmp_path, replace):
    host = shutil.copy(build("native/host.c"), tmp_path)
    plugin = shutil.copy(library("first"), tmp_path)
    child = start(host, plugin)
    child.line()
    child.tell()
    child.line()
    for path in host, plugin:
        os.unlink(path)
        if replace:
            shutil.copy(library("other"), path)
    [stack] = native.glance(tmp_path, child.pid)
    assert re.match("_start;.*;main;enter;first;", stack)


def test_memfd(start, tmp_path):
    with open(os.memfd_create("program"), "wb") as image:
        image.write(program("in_memory").read_bytes())
        image.flush()
        child = start(f"/proc/{os.getpid()}/fd/{image.fileno()}")
        child.line()
    [stack] = native.glance(tmp_path, child.pid)
    assert re.match("_start;.*;main;enter;in_memory;", stack)


def test_overlay_hides_another_file_of_ours(start, tmp_path):
    for folder in "lower", "empty", "top":
        (tmp_path / folder).mkdir()
    shutil.copy(program("theirs"), tmp_path / "lower/app")
    shutil.copy(program("ours"), tmp_path / "top/app")
    script = "mount -t overlay overlay -o lowerdir=lower:empty top; exec top/app"
    child = start("unshare", "-m", "sh", "-ec", script, cwd=tmp_path)
    child.line()
    [stack] = native.glance(tmp_path, child.pid)
    assert ";enter;theirs;" in stack


def sections(image):
    """(header's offset, offset, size) of each section that the loader does not use."""
    table, = struct.unpack_from("<Q", image, 40)
    count, = struct.unpack_from("<H", image, 60)
    for header in range(table + 64, table + 64 * count, 64):
        flags, _, offset, size = struct.unpack_from("<4Q", image, header + 8)
        if not flags & 2:
            yield header, offset, size


def damaged(image, seed):
    image, chance = bytearray(image), random.Random(seed)
    for header, offset, size in list(sections(image)):
        if seed % 4 == 0:
            struct.pack_into("<Q", image, header + 32, chance.choice([size, size, 1 << 36]))
        for _ in range(seed):
            image[offset + chance.randrange(size)] = chance.randrange(256)
    return image


def test_corrupt_and_huge_files(start, tmp_path):
    pids = []
    for seed in range(1, 17):
        path = tmp_path / f"app{seed}"
        path.write_bytes(damaged(program("hidden").read_bytes(), seed))
        os.truncate(path, 1 << 37 if seed % 4 == 0 else path.stat().st_size)
        path.chmod(0o755)
        child = start(path)
        child.line()
        wait_until_asleep(child.pid)
        pids.append(str(child.pid))
    profiler = subprocess.Popen([THREADTOP, "profile", "-p", ",".join(pids), "-D", "0.2", "-i",
                                 "50ms", "-o", tmp_path / "profile"])
    _, status, usage = os.wait4(profiler.pid, 0)
    assert status == 0 and usage.ru_maxrss < 512 * 1024
    found = native.samples(tmp_path / "profile")
    assert len({sample.labels["pid"] for sample in found}) == 16
    assert all(native.names(sample)[-1] == "read" for sample in found)


def test_library_truncated_while_mapped(start, tmp_path):
    plugin = shutil.copy(library("first"), tmp_path)
    child = start(build("native/host.c"), plugin)
    child.line()
    child.tell()
    child.line()
    wait_until_asleep(child.pid)
    os.truncate(plugin, 100)
    [stack] = native.glance(tmp_path, child.pid)
    assert re.match(r"\[cut\];plugin\+0x\w+;.*read$", stack)
