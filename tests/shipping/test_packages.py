"""Each way to get threadtop, installed under a folder of its own and run with its source gone."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, TESTS, need
from shipped import does_its_main_job, run, tarball, unpack

pytestmark = pytest.mark.timeout(3600)

SOURCE = TESTS.parent
JOBS = f"-j{os.cpu_count()}"
# The Debian package covers an optimised build.
QUICK = "CFLAGS=-O0"


@pytest.fixture(autouse=True)
def no_outer_make(monkeypatch) -> None:
    for name in "MAKEFLAGS", "MAKELEVEL", "MFLAGS":
        monkeypatch.delenv(name, raising=False)


def install_and_use(source: Path, start, folder: Path) -> None:
    run("make", "-C", source / "_build", "install", f"DESTDIR={folder}/root")
    shutil.rmtree(source)
    does_its_main_job([folder / "root/usr/local/bin/threadtop"], start, folder)


def test_distcheck() -> None:
    run("make", "-C", BUILD, JOBS, "distcheck", f"DISTCHECK_CONFIGURE_FLAGS={QUICK}")


def test_from_the_tarball(start, tmp_path: Path) -> None:
    source = unpack(tarball(), tmp_path / "source")
    (source / "_build").mkdir()
    run("../configure", QUICK, cwd=source / "_build")
    run("make", "-C", source / "_build", JOBS)
    install_and_use(source, start, tmp_path)


def test_from_a_clone(start, tmp_path: Path) -> None:
    run(need("git"), "clone", "-q", SOURCE, tmp_path / "source")
    run(tmp_path / "source/bootstrap", "build", env=os.environ | {"CONFIGURE_FLAGS": QUICK})
    install_and_use(tmp_path / "source", start, tmp_path)


def test_from_the_debian_package(start, tmp_path: Path) -> None:
    need("dh")
    run(SOURCE / "build-aux/make-deb", tarball(), cwd=tmp_path)
    [package] = tmp_path.glob("threadtop_*.deb")

    # dpkg checks the dependencies against a copy of this machine's list.
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    run("dpkg", f"--root={root}", "--log=/dev/null", "--force-script-chrootless", "--install",
        package)
    does_its_main_job([root / "usr/bin/threadtop"], start, tmp_path)
    assert (root / "usr/share/bash-completion/completions/threadtop").exists()
    unit = (root / "lib/systemd/system/threadtop-record.service").read_text()
    assert "ExecStart=/usr/bin/threadtop record" in unit and not list(root.rglob("*.wants"))
    assert (root / "usr/share/zsh/vendor-completions/_threadtop").exists()

    report = run(need("lintian"), "--allow-root", "--fail-on", "none", package)
    assert re.findall(r"^[EW]: threadtop: (.*)", report, re.M) == ["no-copyright-file"]
