"""What the build promises: a hardened program, a whole tarball, and completion for bash and zsh."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, TESTS, THREADTOP, missing, need

pytestmark = pytest.mark.unprivileged

SOURCE = TESTS.parent
COMPLETION = SOURCE / "build-aux/completion"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def test_the_program_is_hardened():
    elf = subprocess.check_output([need("readelf"), "-dlW", "--dyn-syms", THREADTOP], text=True)
    assert re.search(r"FLAGS_1.*NOW.*PIE", elf) and "GNU_RELRO" in elf
    assert re.search(r"GNU_STACK.* RW ", elf) and "__stack_chk_fail" in elf
    fortified = "-D_FORTIFY_SOURCE" in (BUILD / "Makefile").read_text()
    assert not fortified or "printf_chk" in elf


def test_the_tarball_would_lack_no_source():
    """A header that no list names builds well from a checkout."""
    listed = subprocess.check_output(["make", "-s", "-C", BUILD, "--eval",
                                      "list: ; @echo $(DISTFILES)", "list"], text=True)
    packed = {(base / name).resolve() for name in listed.split() for base in (SOURCE, BUILD)}
    sources = [path for folder in ("src", "bpf") for path in (SOURCE / folder).rglob("*.[ch]")
               if not path.name.endswith((".skel.h", ".pb-c.c", ".pb-c.h"))]
    assert sources and [path for path in sources if path not in packed] == []


@pytest.fixture(params=["bash", "zsh"])
def shell(request, terminal, tmp_path):
    """shell(LINE, WANTED...) types a line and Tab, waits for the patterns, and gives the screen."""
    if request.param == "bash":
        if not BASH_COMPLETION.exists():
            missing("bash-completion")
        setup = (f". {BASH_COMPLETION}; . {COMPLETION}/threadtop; "
                 "bind 'set show-all-if-ambiguous on'")
    else:
        setup = f"fpath=({COMPLETION} $fpath); autoload compinit; compinit -u -D"
    (tmp_path / "saved.pb.gz").touch()
    ui = terminal("--norc" if request.param == "bash" else "-f", program=need(request.param),
                  size=(200, 80), cwd=tmp_path, env={"HISTFILE": "/dev/null"})
    ui.type(f"{setup}; PATH={THREADTOP.parent}:$PATH; echo $((6 * 7))\r").wait("^42")

    def complete(line, *wanted):
        ui.keys("C-u", "C-l").wait(lambda screen: "threadtop" not in screen)
        return ui.type(f"threadtop {line}\t").wait(*wanted)

    return complete


@pytest.mark.root  # outside a PID namespace there are too many PIDs to list
def test_completion_follows_the_table_of_options(shell):
    table = (SOURCE / "src/cli/flags.c").read_text()
    flags = re.findall(r"""^\t\{ "([a-z-]+)", (?:0|'.'),""", table, re.M)
    commands = re.findall(r'\[COMMAND_\w+\] = \{ "(\w+)"', table)
    assert len(flags) > 30 and len(commands) > 5
    shell("--", *(rf"--{flag}\b" for flag in flags))
    shell("", *(rf"\b{command}\b" for command in commands))

    assert "--invert" not in shell("snoop --", "--min-latency")
    shell("report --format ht", "--format html")
    shell("view --state=wai", "--state=waiting")
    shell("-b -s ", r"\brate\b", r"\brss\b")
    shell("-p 7,", r"\b(7,)?1\b")
    shell("report --invert sav", r"saved\.pb\.gz")
    shell("profile -- unam", "-- uname")
