"""What a guest of each architecture is made of: threadtop, programs to watch, and libraries."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import debian
from harness import BUILD, TESTS, THREADTOP, build, need

ARM_PACKAGES = """busybox-static libbpf-dev libc6-dev libcap-dev libdw-dev libelf-dev libiberty-dev
    libinih-dev liblzma-dev libncurses-dev libprotobuf-c-dev python3-minimal
    zlib1g-dev libbz2-dev libzstd-dev""".split()
PROGRAMS = ["spawn/flood.c", "spawn/paced.c", "spawn/twenty.c", "spawn/exhaust.c",
            "spawn/stall_fs.c", "spawn/stall_lock.c", "spawn/bystander.c", "spawn/typist.c",
            "spawn/deny.c"]


@dataclass
class Machine:
    qemu: list[str]
    console: str
    root: Path  # where its libraries and busybox are found
    threadtop: Path
    programs: list[Path]


def amd64() -> Machine:
    need("busybox")
    # There may be no KVM, and "-cpu max" panics 6.12.
    return Machine([need("qemu-system-x86_64"), "-cpu", "Nehalem"], "ttyS0", Path("/"), THREADTOP,
                   [build(source) for source in PROGRAMS])


def cross_build(root: Path) -> Path:
    folder = BUILD / "tests/arm64"
    folder.mkdir(parents=True, exist_ok=True)
    libraries = [root / "usr/lib/aarch64-linux-gnu", root / "lib/aarch64-linux-gnu"]
    environment = dict(os.environ, PKG_CONFIG_SYSROOT_DIR=str(root),
                       PKG_CONFIG_LIBDIR=f"{libraries[0]}/pkgconfig:{root}/usr/share/pkgconfig")
    links = " ".join(f"-L{path} -Wl,-rpath-link,{path}" for path in libraries)
    if not (folder / "Makefile").exists():
        subprocess.run([TESTS.parent / "configure", "-q", "--host=aarch64-linux-gnu",
                        "--enable-werror", f"CC=aarch64-linux-gnu-gcc --sysroot={root}",
                        "CFLAGS=-O1", f"LDFLAGS={links}"],
                       cwd=folder, env=environment, check=True)
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "threadtop"], cwd=folder, env=environment,
                   check=True)
    return folder / "threadtop"


def arm64() -> Machine:
    compiler = need("aarch64-linux-gnu-gcc")
    root = debian.sysroot("bookworm", "arm64", ARM_PACKAGES)
    # The programs sign their return addresses, with the cipher that QEMU is fastest at.
    qemu = [need("qemu-system-aarch64"), "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off"]
    return Machine(qemu, "ttyAMA0", root, cross_build(root),
                   [build(source, "-mbranch-protection=standard", compiler=compiler)
                    for source in PROGRAMS])


def copy_libraries(machine: Machine, program: Path, tree: Path) -> None:
    headers = subprocess.check_output(["readelf", "-dlW", program], text=True)
    for loader in re.findall(r"interpreter: /(\S+)\]", headers):
        (tree / loader).parent.mkdir(exist_ok=True)
        shutil.copy(machine.root / loader, tree / loader)
    for name in re.findall(r"NEEDED.*\[(\S+)\]", headers):
        if not (tree / "lib" / name).exists():
            found = [*machine.root.glob(f"lib/*-linux-gnu/{name}"),
                     *machine.root.glob(f"usr/lib/*-linux-gnu/{name}")]
            copy_libraries(machine, Path(shutil.copy(found[0], tree / "lib")), tree)


def copy_python(machine: Machine, tree: Path) -> None:
    """As little as `python -IS` needs."""
    python = (machine.root / "usr/bin/python3").resolve()
    library = machine.root / "usr/lib" / python.name
    copy_libraries(machine, Path(shutil.copy(python, tree / "bin/python")), tree)
    shutil.copytree(library / "encodings", tree / "usr/lib" / python.name / "encodings")


def prepared(architecture: str, kernel: Path, portable: bool,
             add: Callable[[Path], None]) -> tuple[Machine, Path]:
    """A machine and its initramfs, to whose files add(TREE) may add."""
    machine = {"amd64": amd64, "arm64": arm64}[architecture]()
    tree = BUILD / f"tests/guest-{architecture}"
    shutil.rmtree(tree, ignore_errors=True)
    for folder in "bin", "dev", "etc", "lib", "proc", "sys", "tmp":
        (tree / folder).mkdir(parents=True)
    shutil.copy(Path(__file__).parent / "init", tree)
    for program in machine.root / "bin/busybox", machine.threadtop, *machine.programs:
        copy_libraries(machine, Path(shutil.copy(program, tree / "bin")), tree)
    if portable:
        subprocess.run(["make", "-s", "portable"], cwd=machine.threadtop.parent, check=True)
        shutil.copy(machine.threadtop.with_name("threadtop-portable"), tree / "bin/threadtop")
    copy_python(machine, tree)
    shutil.copy(debian.fuse_module(kernel), tree / "lib/fuse.ko")
    (tree / "etc/terminfo/x").mkdir(parents=True)
    shutil.copy("/lib/terminfo/x/xterm", tree / "etc/terminfo/x")
    add(tree)
    image = tree.with_suffix(".cpio")
    subprocess.run(f"find . | {need('cpio')} --quiet -o -H newc >{image}", shell=True, cwd=tree,
                   check=True)
    return machine, image
