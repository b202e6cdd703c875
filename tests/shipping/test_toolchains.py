"""Builds with Debian unstable's compilers and libraries, as new as Fedora's, and runs the result.

It fetches 1 GB and unstable changes daily, so it runs only when asked: make check-toolchains.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, TESTS, need
from shipped import does_its_main_job, tarball, unpack

sys.path.append(str(TESTS / "kernels"))
import debian  # noqa: E402

pytestmark = pytest.mark.timeout(3600)

PACKAGES = """base-files bash bpftool clang coreutils dash diffutils findutils gawk gcc gettext grep
    libbpf-dev libc6-dev libcap-dev libdebuginfod-dev libdw-dev libelf-dev libiberty-dev libinih-dev
    liblzma-dev libncurses-dev libprotobuf-c-dev make pkgconf protobuf-c-compiler sed
    zlib1g-dev""".split()


@pytest.fixture(scope="module")
def root() -> Path:
    """Its mounts end with the run's mount namespace."""
    architecture = debian.output(need("dpkg"), "--print-architecture").strip()
    tree = debian.sysroot("sid", architecture, PACKAGES)
    work = BUILD / "tests/toolchains"
    for inside, outside in ("dev", "/dev"), ("proc", "/proc"), ("tmp", work):
        for folder in tree / inside, Path(outside):
            folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["mount", "--bind", outside, tree / inside], check=True)
    unpack(tarball(), tree / "tmp/source")
    return tree


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_newest_toolchain(root: Path, compiler: str, start, tmp_path: Path) -> None:
    script = f"""{compiler} --version | sed 1q; pkg-config --modversion libbpf libdw
        mkdir -p /tmp/{compiler} && cd /tmp/{compiler}
        ../source/configure -q --enable-werror CC={compiler} CFLAGS=-O2
        make -s -k -j{os.cpu_count()} threadtop >/dev/null"""
    subprocess.run([need("chroot"), root, "/usr/bin/sh", "-ec", script], check=True,
                   env={"PATH": "/usr/bin:/usr/sbin"})

    [loader] = root.glob("usr/lib/*-linux-gnu/ld-linux-*.so.*")
    does_its_main_job([loader, "--library-path", loader.parent, root / f"tmp/{compiler}/threadtop"],
                      start, tmp_path)
