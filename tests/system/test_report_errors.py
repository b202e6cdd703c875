"""Files that cannot be read or written: each gives one clear line, and harms nothing."""

import gzip
import os
import random
import resource
import stat
import subprocess
import zlib

import pytest

import harness
import pprof_file
from harness import threadtop
from pprof_file import field

pytestmark = pytest.mark.unprivileged

GOOD = pprof_file.encode([(["main", f"f{i}"], i + 1) for i in range(300)])
PACKED = gzip.compress(GOOD)
NOBODY = {"SUDO_UID": "65534", "SUDO_GID": "65534", "SUDO_USER": "nobody"}


def refusal(*args, **options):
    result = threadtop(*args, status=1, **options)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1
    return result.stderr


@pytest.fixture
def good(tmp_path):
    (tmp_path / "good").write_bytes(PACKED)
    return tmp_path / "good"


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "small", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leaving=0):
    space = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes((space.f_bavail - leaving) * space.f_frsize))


BAD_FILES = {
    "empty": (b"", "empty"),
    "empty gzip": (gzip.compress(b""), "empty"),
    "cut gzip": (PACKED[:len(PACKED) // 2], "truncated"),
    "no checksum": (PACKED[:-6], "truncated"),
    "wrong checksum": (PACKED[:-8] + bytes(4) + PACKED[-4:], "damaged"),
    "cut pprof": (gzip.compress(GOOD[:-2]), "truncated"),
    "cut folded": (b"main;a 1\nmain;", "line 2"),
    "prose": (b"Dear colleague,\n", "not a profile"),
    "program": (b"\x7fELF\x02\x01\x01" + bytes(100), "not a profile"),
    "noise": (random.Random(1).randbytes(5000), "not a profile"),
    "other protobuf": (field(3, field(1, 1)), "not a profile"),
    "no such location": (GOOD + field(2, field(1, 9999) + field(2, 1)), "damaged"),
    "no such string": (GOOD + field(13, 9999), "damaged"),
    "later version": (pprof_file.encode([], format=2), "version 2"),
    "huge count": (b"main 99999999999999999999999\n", "too large"),
    "endless stack": (b"f;" * 70000 + b"g 1\n", "65,536"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_named_with_its_fault(good, tmp_path, kind):
    content, words = BAD_FILES[kind]
    bad, earlier = tmp_path / "bad", tmp_path / "earlier"
    bad.write_bytes(content)
    earlier.write_text("kept")
    assert words in refusal("report", "-o", earlier, good, bad).split(f"{bad}: ")[1]
    assert earlier.read_text() == "kept"
    assert sorted(os.listdir(tmp_path)) == ["bad", "earlier", "good"]


def test_what_is_no_file_is_refused(tmp_path):
    assert "No such file" in refusal("report", tmp_path / "absent")
    assert "Is a directory" in refusal("report", tmp_path)
    assert "threadtop report" in refusal("view", tmp_path / "absent")


@pytest.mark.parametrize("unit, words", [
    (b"\0", "not a profile"),
    (b"a", "4 MiB"),
    (b"a" * 60 + b" 1\n", "gzip bomb"),
    (field(6, bytes(1000)), "gzip bomb"),
], ids=["zeros", "one line", "folded", "pprof"])
def test_a_gzip_bomb_is_stopped_early(tmp_path, unit, words):
    packer = zlib.compressobj(9, wbits=31)
    member = packer.compress(unit * (2**22 // len(unit))) + packer.flush()
    (tmp_path / "bomb").write_bytes(member * 1024)

    def confine():
        resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28))

    # ASan cannot map its shadow under that limit, and has one of its own.
    if b"__asan_init" in harness.THREADTOP.read_bytes():
        limit = {"env": os.environ | {"ASAN_OPTIONS": "hard_rss_limit_mb=1024"}}
    else:
        limit = {"preexec_fn": confine}
    assert words in refusal("report", tmp_path / "bomb", **limit)


@pytest.mark.root
def test_a_full_disk_leaves_the_earlier_file(good, small_disk):
    earlier = small_disk / "earlier"
    earlier.write_text("kept")
    fill(small_disk, leaving=1)
    assert "No space left" in refusal("report", "--format", "html", "-o", earlier, good)
    assert earlier.read_text() == "kept" and len(os.listdir(small_disk)) == 2
    assert "No space left" in refusal("report", "-o", "/dev/full", good)


@pytest.mark.root
def test_a_bad_place_is_refused_before_recording(small_disk, tmp_path):
    def refused(*args, **variables):
        error = refusal("profile", *args, "--", "touch", tmp_path / "ran",
                        env={**os.environ, **variables})
        assert not (tmp_path / "ran").exists()
        return error

    fill(small_disk)
    assert "No space left" in refused("-o", small_disk / "new")
    assert "No such file" in refused("-o", tmp_path / "absent" / "new")
    assert "Is a directory" in refused("-o", tmp_path)
    assert "Not a directory" in refused(XDG_STATE_HOME=small_disk / "filler")
    assert "Permission denied" in refused("-o", tmp_path / "new", **NOBODY,
                                          XDG_CONFIG_HOME="/nonexistent")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert "Read-only" in refused(XDG_STATE_HOME=small_disk)


@pytest.mark.root
def test_a_recording_survives_a_disk_that_fills_meanwhile(small_disk, tmp_path):
    """The command takes every block, even the reserved one, in which this profile fits."""
    script = (f"truncate -s 0 $(find /proc/$PPID/fd -lname '{small_disk}/*'); "
              f"cat /dev/zero >{small_disk}/filler; sleep 0.3")
    result = threadtop("profile", "-i", "20ms", "-o", small_disk / "new", "--", "sh", "-c", script,
                       status=1, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert "No space left" in result.stderr and os.listdir(small_disk) == ["filler"]
    (rescued,) = tmp_path.glob("*.pb.gz")
    assert str(rescued) in result.stderr and harness.folded(rescued)


def test_a_link_and_a_pipe_are_written_through(good, tmp_path, start):
    expected = threadtop("report", "--format", "folded", good).stdout
    link, target, pipe = tmp_path / "link", tmp_path / "target", tmp_path / "pipe"
    target.write_text("x" * 100000)
    link.symlink_to(target)
    refusal("report", "-o", link, tmp_path / "absent")
    assert target.stat().st_size == 100000
    threadtop("report", "--format", "folded", "-o", link, good)
    assert link.is_symlink() and target.read_text() == expected

    os.mkfifo(pipe)
    reader = start("cat", pipe)
    threadtop("report", "--format", "folded", "-o", pipe, good)
    assert reader.stdout.read() == expected and stat.S_ISFIFO(pipe.stat().st_mode)
