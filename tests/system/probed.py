"""Telling from outside whether a process is probed, and putting it under a debugger."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness import need


@cache
def libc() -> Path:
    return Path(re.search(r"/\S+/libc\.so\S*", Path("/proc/self/maps").read_text()).group())


@cache
def entry() -> int:
    """pthread_create's offset, in the file and in its mapping."""
    symbols = subprocess.check_output([need("nm"), "-D", libc()], text=True)
    return int(re.search(r"(\w+) T pthread_create@@", symbols).group(1), 16)


def is_probed(pid: int) -> bool:
    base = re.search(r"^(\w+)-.*libc\.so", Path(f"/proc/{pid}/maps").read_text(), re.M).group(1)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(int(base, 16) + entry())
        return memory.read(4) != libc().read_bytes()[entry():entry() + 4]


def pairs(pid: int) -> float:
    listing = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True)
    return listing.stdout.count("perf_event") / 2


@contextmanager
def mounted(folder: Path, *how: object):
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", *map(str, how), folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", "--quiet", folder])


@contextmanager
def volume_with_libc(folder: Path):
    with mounted(folder, "-t", "tmpfs", "volume"):
        shutil.copy(libc(), folder / "libc.so.6")
        yield folder


def unmounts(folder: Path) -> bool:
    return subprocess.run(["umount", folder], capture_output=True).returncode == 0


class Debugger:
    def __init__(self, start, pid: int) -> None:
        self.gdb = start(need("gdb"), "-nx", "-q", "-iex", "set debuginfod enabled off", "-iex",
                         "set debug-file-directory /nonexistent", "-p", pid,
                         stderr=subprocess.STDOUT)
        self.do("set breakpoint always-inserted on")

    def do(self, command: str) -> None:
        self.gdb.tell(f"{command}\necho @done\\n")
        while "@done" not in self.gdb.line():
            pass

    def leave(self) -> None:
        self.do("delete")
        self.do("detach")
