"""Runs a program in a tmux server of its own, presses its keys, and reads its text and colours."""

import contextlib
import fcntl
import os
import re
import select
import shlex
import signal
import struct
import subprocess
import tempfile
import termios
import time
import unicodedata
from collections import namedtuple
from pathlib import Path

import pytest

from harness import THREADTOP, Child, need, wait_for

Style = namedtuple("Style", "color bold dim underline reverse", defaults=(None,) + (False,) * 4)

COLORS = dict(enumerate("black red green yellow blue magenta cyan white".split(), 30))
SGR = {1: {"bold": True}, 2: {"dim": True}, 4: {"underline": True}, 7: {"reverse": True},
       22: {"bold": False, "dim": False}, 24: {"underline": False}, 27: {"reverse": False},
       39: {"color": None}, 0: Style()._asdict(),
       **{code: {"color": name} for code, name in COLORS.items()}}

CONFIG = """
set -g status off
set -g default-terminal tmux-256color
set -g remain-on-exit on
set -g remain-on-exit-format ""
set -g set-clipboard on
set -g escape-time 0
"""


def columns(text):
    """How many cells of a terminal the text fills."""
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
               for c in text)


class Screen:
    """What the terminal showed at one instant. Patterns are regular expressions for one line."""

    def __init__(self, dump):
        self.lines, self.styles, style = [], [], Style()
        for raw in dump.split("\n")[:-1]:
            line, styles = "", []
            for codes, text in re.findall(r"\033\[([\d;:]*)m|([^\033]+)", raw):
                # One of 256 colours is none of the terminal's own.
                for code in codes.replace("38;5;", "39:").split(";") if codes else []:
                    style = style._replace(**SGR.get(int(code.split(":")[0]), {}))
                text = text.replace("\016", "").replace("\017", "")
                line += text
                styles += [style] * len(text)
            self.lines.append(line.rstrip())
            self.styles.append(styles)

    def __str__(self):
        return "\n".join(self.lines)

    def __contains__(self, pattern):
        return bool(self.matches(pattern))

    def matches(self, pattern):
        """(line number, match) for each line that has one."""
        found = ((y, re.search(pattern, line)) for y, line in enumerate(self.lines))
        return [(y, match) for y, match in found if match]

    def first(self, pattern):
        assert pattern in self, f"no {pattern!r} in\n{self}"
        return self.matches(pattern)[0]

    def line(self, pattern):
        return self.lines[self.first(pattern)[0]]

    def place(self, pattern):
        """The (x, y) where the pattern begins, or its last group if it has one."""
        y, match = self.first(pattern)
        return columns(self.lines[y][:match.start(match.lastindex or 0)]), y

    def style(self, pattern):
        """The style at that same place."""
        y, match = self.first(pattern)
        return self.styles[y][match.start(match.lastindex or 0)]

    @property
    def selected(self):
        """The last line that is a bar of reverse video, or ""."""
        bars = [line for line, styles in zip(self.lines[:-1], self.styles)
                if sum(style.reverse for style in styles) > 24]
        return bars[-1] if bars else ""


class Terminal:
    def __init__(self, command, size=(80, 24), env=None, cwd=None):
        self.folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        self.socket = Path(self.folder.name) / "socket"
        config = Path(self.folder.name) / "config"
        config.write_text(CONFIG)
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        self.tmux("-f", config, "new-session", "-d", "-x", size[0], "-y", size[1],
                  "-c", cwd or self.folder.name,
                  "exec " + shlex.join(["env", *settings, *map(str, command)]))
        self.pid = int(self.ask("pane_pid"))

    def tmux(self, *words):
        command = [need("tmux"), "-u", "-S", self.socket, *words]
        environment = {name: value for name, value in os.environ.items() if name != "TMUX"}
        return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE,
                              env=environment | {"SHELL": "/bin/sh"}, errors="replace").stdout

    def close(self):
        self.tmux("kill-server")
        self.folder.cleanup()

    def ask(self, variable):
        """One of tmux's format variables, such as alternate_on."""
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def keys(self, *names):
        """Presses keys by tmux's names for them: "j", "Enter", "Escape", "F6", "C-z"."""
        self.tmux("send-keys", "--", *names)
        return self

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))
        return self

    def mouse(self, button, place, release=False):
        report = f"\033[<{button};{place[0] + 1};{place[1] + 1}"
        return self.type(report + "M" + (report + "m" if release else ""))

    def click(self, place):
        return self.mouse(0, place, release=True)

    def hover(self, place):
        return self.mouse(35, place)

    def wheel(self, down):
        return self.mouse(64 + down, (0, 0))

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)
        return self

    def screen(self):
        return Screen(self.tmux("capture-pane", "-p", "-e", "-N"))

    def wait(self, *wanted, timeout=60):
        """The first screen that has every pattern and satisfies every function."""
        deadline = time.monotonic() + timeout
        while True:
            screen = self.screen()
            unmet = [w for w in wanted if not (w(screen) if callable(w) else w in screen)]
            if not unmet:
                return screen
            if time.monotonic() > deadline:
                pytest.fail(f"gave up waiting for {unmet} in\n{screen}")
            time.sleep(0.02)

    def status(self):
        """Waits for the program to end. A signal gives its number, negated."""
        def end():
            os.kill(server, signal.SIGCHLD)  # tmux 3.3 sometimes misses the real one
            return self.ask("pane_dead_status}#{?pane_dead_signal,-,}#{pane_dead_signal")

        server = int(self.ask("pid"))
        return int(wait_for(end, "the program to end"))


class Pty(Child):
    """A program on a bare pseudo-terminal, where tmux would be too slow or hide the bytes."""

    def __init__(self, *command, size=(80, 24), **options):
        self.master, slave = os.openpty()
        self.resize(*size)
        super().__init__(list(map(str, command)), stdin=slave, stdout=slave,
                         env=os.environ | {"TERM": "xterm-256color"},
                         preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **options)
        os.close(slave)
        assert select.select([self.master], [], [], 60)[0], "it draws nothing"

    def __exit__(self, *failure):
        self.end()
        os.close(self.master)

    def resize(self, width, height):
        self.size = width, height
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

    def send(self, text):
        with contextlib.suppress(OSError):
            os.write(self.master, text.encode())

    def receive(self, patience=0.0):
        """All that it has written, waiting so many seconds for the first byte."""
        output = b""
        with contextlib.suppress(OSError):
            while select.select([self.master], [], [], 0 if output else patience)[0]:
                output += os.read(self.master, 1 << 16)
        return output


def lacks(pattern):
    return lambda screen: pattern not in screen


def says(pattern):
    """For a screen whose text has the pattern, on one line or wrapped."""
    return lambda screen: re.search(pattern, " ".join(line.strip() for line in screen.lines))


def selects(pattern):
    return lambda screen: re.search(pattern, screen.selected)


@pytest.fixture
def terminal():
    """terminal(ARG...) runs threadtop, or with program= something else, until the test ends."""
    opened = []

    def open_terminal(*args, program=THREADTOP, **options):
        opened.append(Terminal([program, *args], **options))
        return opened[-1]

    yield open_terminal
    for each in opened:
        each.close()
