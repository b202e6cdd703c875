"""A QEMU guest that runs shell scripts."""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE

from harness import Child
from machines import prepared

KERNELS = {
    "5.10": ("bullseye", "amd64", "5.10"),
    "6.1": ("bookworm", "amd64", "6.1"),
    "6.12": ("bookworm-security", "amd64", "6.12"),
    "arm64": ("bookworm", "arm64", "6.1"),
}

# until_in FILE PATTERN waits for a line. talk NAME PROGRAM... starts a program that speaks in
# lines, and returns once it has said one: its input is descriptor 3, its output the file NAME.
PRELUDE = """
until_in() { until grep -qs "$2" "$1"; do sleep 0.1; done; }
talk() {
    name=$1; shift; rm -f input "$name"; mkfifo input
    "$@" <input >"$name" & pid=$!
    exec 3>input; until_in "$name" .
}
watch() {
    rm -f table; threadtop -b --json -d 0.5 "$@" >table 3>&- & watcher=$!
    until_in table processes
}
finish() { kill $watcher; wait $watcher || true; tail -n 1 table; }
"""
GARBLED = -1  # the answer to a script that did not arrive whole, and so was not run


class Guest:
    def __init__(self, architecture: str, kernel: Path, portable: bool = False,
                 add: Callable[[Path], None] = lambda tree: None) -> None:
        machine, initramfs = prepared(architecture, kernel, portable, add)
        # With a thread for each CPU, guests die or misread their console on a busy host.
        self.qemu = Child([
            *machine.qemu, "-accel", "tcg,thread=single", "-smp", "2", "-m", "1024", "-nodefaults",
            "-no-reboot", "-display", "none", "-serial", "stdio", "-kernel", str(kernel),
            "-initrd", str(initramfs),
            "-append", f"console={machine.console} loglevel=1 panic=-1 mitigations=off",
        ], stdin=PIPE, stdout=PIPE, errors="replace")
        self.answer()

    def answer(self) -> tuple[str, int]:
        lines = []
        while "@@ " not in (line := self.qemu.stdout.readline()):
            assert line, "the guest has died:\n" + "".join(lines[-60:])
            lines.append(line)
        return "".join(lines).removesuffix("\n"), int(line.split()[-1])

    def run(self, script: str, status: int = 0) -> str:
        """Standard output and error together."""
        line, returned = base64.b64encode((PRELUDE + script).encode()).decode(), GARBLED
        while returned == GARBLED:
            self.qemu.tell(f"{len(line)} {line}")
            text, returned = self.answer()
        assert returned == status, text
        return text

    def row(self, script: str, comm: str) -> dict:
        """A process of the JSON table that a script prints last."""
        table = json.loads(self.run(script).splitlines()[-1])
        assert table["lost"] == 0
        return max((row for row in table["processes"] if row["comm"] == comm),
                   key=lambda row: row["spawned"])
