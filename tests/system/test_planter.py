"""Where the probes in pthread_create go, and when they come out."""

import json
import os
import shutil
import subprocess

import pytest

from harness import build, made, need, ready, wait_for
from probed import (Debugger, is_probed, libc, mounted, pairs, unmounts, volume_with_libc)


class Planter:
    def __init__(self, start, kind, *prefix):
        self.child = ready(start, *prefix, made("tests/tools/planter.tool"), kind)
        self.do("on")

    def do(self, *words):
        self.child.tell(" ".join(map(str, words)))
        return json.loads(self.child.line())


def flood(start, libraries=None):
    environment = dict(os.environ, LD_LIBRARY_PATH=str(libraries)) if libraries else None
    return ready(start, build("spawn/flood.c"), 4, "wait", env=environment)


def lives(child):
    child.tell()
    return bool(child.stdout.readline())


@pytest.mark.parametrize("kind", ["shared", "own"])
def test_a_probe_stays_until_the_debugger_has_left(start, kind):
    target, bystander = flood(start), flood(start)
    planter = Planter(start, kind)
    planter.do("cover", target.pid)
    assert (is_probed(target.pid), is_probed(bystander.pid)) == (True, kind == "shared")
    debugger = Debugger(start, target.pid)
    debugger.do("break *pthread_create")
    planter.do("off")
    assert (is_probed(target.pid), is_probed(bystander.pid)) == (True, False)
    planter.child.stdin.close()
    debugger.leave()
    assert planter.child.wait() == 0
    assert not is_probed(target.pid) and lives(target)


def test_a_process_under_a_debugger_is_probed_only_afterwards(start):
    target = flood(start)
    debugger = Debugger(start, target.pid)
    planter = Planter(start, "own")
    status = planter.do("cover", target.pid)
    assert f"flood {target.pid} until its debugger" in status["notice"]
    assert not status["planted"] and not is_probed(target.pid)
    debugger.leave()
    wait_for(lambda: is_probed(target.pid) and not planter.do("")["notice"])


def test_a_probe_stays_while_anybody_maps_the_file(start, tmp_path):
    planter = Planter(start, "shared")
    with volume_with_libc(tmp_path / "first") as kept, volume_with_libc(tmp_path / "2") as left:
        covered, never_covered, other = flood(start, kept), flood(start, kept), flood(start, left)
        for child in covered, other:
            planter.do("cover", child.pid)
            child.end()
            planter.do("forget", child.pid)
        wait_for(lambda: unmounts(left))
        assert is_probed(never_covered.pid) and planter.do("")["removals"] == 1
        never_covered.end()
        wait_for(lambda: unmounts(kept))


def test_overlays_of_one_file_share_a_pair(start, tmp_path):
    planter = Planter(start, "shared")
    before = pairs(planter.child.pid)
    (tmp_path / "empty").mkdir()
    with volume_with_libc(tmp_path / "image") as image:
        overlay = "-t", "overlay", "-o", f"lowerdir={image}:{tmp_path}/empty", "overlay"
        with mounted(tmp_path / "a", *overlay) as one, mounted(tmp_path / "b", *overlay) as two:
            children = [flood(start, one), flood(start, two)]
            for child in children:
                planter.do("cover", child.pid)
            assert all(is_probed(child.pid) for child in children)
            assert pairs(planter.child.pid) == before + 1


def test_copies_in_cloned_images_are_each_probed(start, tmp_path):
    (tmp_path / "tree").mkdir()
    shutil.copy(libc(), tmp_path / "tree/libc.so.6")
    subprocess.run([need("mke2fs"), "-q", "-t", "ext4", "-d", tmp_path / "tree",
                    tmp_path / "a.img", "8M"], check=True, capture_output=True)
    shutil.copy(tmp_path / "a.img", tmp_path / "b.img")
    planter = Planter(start, "shared")
    with (mounted(tmp_path / "a", "-o", "loop,ro", tmp_path / "a.img") as one,
          mounted(tmp_path / "b", "-o", "loop,ro", tmp_path / "b.img") as two):
        children = [flood(start, one), flood(start, two)]
        for child in children:
            planter.do("cover", child.pid)
        assert [is_probed(child.pid) for child in children] == [True, True]


def test_our_own_tracer_is_not_waited_for(start):
    planter = Planter(start, "shared")
    Debugger(start, planter.child.pid).gdb.tell("continue")
    planter.child.stdin.close()
    assert planter.child.stdout.read() == ""
