"""Fetches Debian packages of other releases and architectures, without installing any."""

import lzma
import os
import re
import shutil
import subprocess
import zlib
from pathlib import Path

CACHE = Path(os.environ["THREADTOP_RUNTIMES"]).parent / "debian"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def output(*command: object, **options) -> str:
    return subprocess.check_output([str(word) for word in command], text=True, **options)


def mirror(release: str) -> str:
    """The mirror that this machine uses."""
    label = "Debian-Security" if release.endswith("-security") else "Debian"
    found = output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}")
    return found.split()[0]


class Archive:
    """One release for one architecture, with apt's lists and cache kept apart."""

    def __init__(self, release: str, architecture: str) -> None:
        self.home = CACHE / f"{release}-{architecture}"
        for folder in "lists/partial", "cache/archives/partial", "parts":
            (self.home / folder).mkdir(parents=True, exist_ok=True)
        (self.home / "status").touch()
        (self.home / "sources.list").write_text(
            f"deb [signed-by={KEYRING}] {mirror(release)} {release} main\n")
        settings = {
            "APT::Architecture": architecture, "APT::Architectures": architecture,
            "APT::Sandbox::User": "root", "Dir::Cache": self.home / "cache",
            "Dir::Etc::SourceList": self.home / "sources.list",
            "Dir::Etc::SourceParts": self.home / "parts",
            "Dir::State::Lists": self.home / "lists", "Dir::State::status": self.home / "status",
        }
        self.flags = [f"-o{key}={value}" for key, value in settings.items()]
        output("apt-get", "-qq", *self.flags, "update")

    def newest(self, pattern: str) -> str:
        names = output("apt-cache", *self.flags, "pkgnames").split()
        return max((name for name in names if re.fullmatch(pattern, name)),
                   key=lambda name: [int(number) for number in re.findall(r"\d+", name)])

    def unpack(self, packages: list[str], into: Path, dependencies: bool) -> None:
        """`into` appears only once it is whole."""
        archives, partial = self.home / "cache/archives", Path(f"{into}.partial")
        verb = ["install", "-y", "--download-only", "--no-install-recommends"]
        output("apt-get", "-qq", *self.flags, *(verb if dependencies else ["download"]), *packages,
               cwd=archives)
        shutil.rmtree(partial, ignore_errors=True)
        for package in archives.glob("*.deb"):
            output("dpkg-deb", "--extract", package, partial)
            package.unlink()
        partial.rename(into)


def fuse_module(image: Path) -> Path:
    return Path(f"{image}-fuse.ko")


def kernel(release: str, architecture: str, series: str) -> Path:
    """The image of the newest cloud kernel of a series, such as "6.1". Its FUSE module lies
    beside it, and is empty where that is built in."""
    image = CACHE / f"vmlinuz-{series}-{architecture}"
    if not (image.exists() and fuse_module(image).exists()):
        archive, tree = Archive(release, architecture), Path(f"{image}.tree")
        name = archive.newest(rf"linux-image-{re.escape(series)}\.[^ ]*-cloud-{architecture}")
        archive.unpack([name], tree, dependencies=False)
        next(tree.glob("boot/vmlinuz-*")).rename(image)
        fuse_module(image).write_bytes(b"".join(
            lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            for path in tree.glob("**/fs/fuse/fuse.ko*")))
        shutil.rmtree(tree)
    return image


def sysroot(release: str, architecture: str, packages: list[str]) -> Path:
    """These packages and all that they depend on."""
    tree = CACHE / f"sysroot-{release}-{architecture}-{zlib.crc32(' '.join(packages).encode()):x}"
    if not tree.exists():
        Archive(release, architecture).unpack(packages, tree, dependencies=True)
        for link in tree.glob("**/*.so*"):
            if link.is_symlink() and link.readlink().is_absolute():
                target = tree / link.readlink().relative_to("/")
                link.unlink()
                link.symlink_to(os.path.relpath(target, link.parent))
    return tree
