"""Kinds and sizes of terminal, every way out, and a random walk."""

import os
import random
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from harness import THREADTOP, build, child_of, need, threadtop, wait_for
from terminal import Pty, Screen, lacks, selects


@pytest.fixture
def profile(tmp_path):
    path = tmp_path / "shop.folded"
    path.write_text("main;serve;checkout 70\nmain;serve;browse;render 20\nmain;tick;sweep 10\n")
    return path


@pytest.mark.parametrize("term, marks, red", [
    ("xterm-256color", "▾", "red"), ("tmux-256color", "▾", "red"), ("screen", "▾", "red"),
    ("linux", "-", "red"), ("vt100", "-", None)])
def test_kinds_of_terminal(terminal, profile, term, marks, red):
    ui = terminal("view", profile, env={"TERM": term})
    screen = ui.wait(f"{marks} serve", "checkout")
    assert screen.style("checkout").color == red
    ui.keys("End", "Right").wait(selects("tick"), "sweep")
    ui.keys("C-Left", "M-Up", "Home", "F1").wait("Help")
    ui.keys("Escape").wait(selects("main"), "sweep")
    assert ui.keys("F10").status() == 0


def test_inside_gnu_screen(terminal, profile, tmp_path):
    (sockets := tmp_path / "s").mkdir(0o700)
    ui = terminal("-U", "-c", "/dev/null", "-S", "s", THREADTOP, "view", profile,
                  program=need("screen"), env={"SCREENDIR": sockets})
    assert ui.wait("▾ serve", "checkout").style("checkout").color == "red"
    ui.keys("End", "Right").wait(selects("tick"), "sweep")
    ui.resize(100, 30).wait(lambda screen: "q quit" in screen.lines[29])
    assert ui.keys("F10").status() == 0


def test_a_serial_line_that_has_no_size(profile):
    with Pty(THREADTOP, "view", profile, size=(0, 0)) as pty:
        sent = bytearray()
        wait_for(lambda: sent.extend(pty.receive()) or b"checkout" in sent, "the tree")


@pytest.mark.parametrize("locale", ["C", "xx_XX.UTF-8"])
def test_other_locales_get_ascii(terminal, start, locale):
    child = start(build("ui/spawner.c"), "zähler", 100)
    child.line()
    ui = terminal("-d", "0.1", "-p", child.pid, env={"LC_ALL": locale})
    for key, pattern in ("1", r"- .*main"), ("4", r"\dus.*#"), ("Escape", r"z\?+hler.*\dus"), (
            "s", r"\+- Sort by"):
        assert str(ui.keys(key).wait(pattern)).isascii()


@pytest.mark.parametrize("term", ["no-such-terminal", "dumb", ""])
def test_a_terminal_that_cannot_work_is_refused(terminal, term):
    ui = terminal(env={"TERM": term}, size=(200, 24))
    assert ui.status() == 1
    assert f"{term}.*TERM=xterm.*-b" in Screen(ui.tmux("capture-pane", "-p", "-S", "-"))


def test_no_terminal_names_batch_mode():
    assert "-b" in threadtop(status=None, stdin=subprocess.DEVNULL).stderr


def is_sane(ui):
    return [ui.ask(name) for name in ("alternate_on", "mouse_any_flag", "keypad_cursor_flag",
                                      "cursor_flag")] == ["0", "0", "0", "1"]


def modes(ui):
    descriptor = os.open(ui.ask("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
    try:
        return termios.tcgetattr(descriptor)
    finally:
        os.close(descriptor)


def test_every_way_out_leaves_the_terminal_sane(terminal, profile):
    """The shell is one that does not mend the terminal's modes itself."""
    ui = terminal("-i", program="dash", env={"PS1": "ready> ", "ASAN_OPTIONS": "handle_segv=0"})
    ui.wait("ready>")
    ui.type("ulimit -c 0\r")
    before = modes(ui)

    def assert_given_back():
        ui.wait(lacks("checkout"), lambda screen: str(screen).rstrip().endswith("ready>"))
        assert is_sane(ui) and modes(ui) == before

    for way in "q", "C-c", "C-\\", signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV, signal.SIGABRT:
        ui.type(f"{THREADTOP} view {profile}\r").wait("checkout")
        assert not is_sane(ui) and modes(ui) != before
        if isinstance(way, str):
            ui.keys(way)
        else:
            os.kill(child_of(ui.pid), way)
        assert_given_back()

    ui.type(f"{THREADTOP} view {profile}\r").wait("checkout")
    ui.keys("C-z")
    assert_given_back()
    ui.resize(100, 30).type("fg\r").wait(lambda screen: "q quit" in screen.lines[29])
    ui.keys("Down").wait(selects("serve"))
    ui.click(ui.screen().place("tick")).wait("sweep")
    assert ui.ask("mouse_any_flag") == "1"
    ui.keys("q")
    assert_given_back()


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_kill_ends_it_while_it_is_suspended(terminal, profile):
    ui = terminal("--norc", program="bash", env={"HISTFILE": "/dev/null"})
    ui.type(f"{THREADTOP} view {profile}\r").wait("checkout")
    pid = child_of(ui.pid)
    ui.keys("C-z").wait("Stopped")
    ui.type("kill %1\r")
    wait_for(lambda: has_ended(pid), "threadtop to end")
    assert is_sane(ui)


def test_over_ssh_until_the_connection_drops(terminal, start, sshd):
    child = start(build("ui/spawner.c"), "remote", 100)
    child.line()
    ui = terminal("-t", "web", f"echo $$ >{sshd}/pid; exec threadtop -d 0.1 -p {child.pid}",
                  program="ssh")
    ui.wait(r"% .* main")
    ui.keys("2").wait("run_job")
    ui.resize(120, 30).wait(lambda screen: "Esc back" in screen.lines[29])
    os.kill(ui.pid, signal.SIGKILL)
    wait_for(lambda: has_ended(int((sshd / "pid").read_text())), "threadtop to end")
    assert child.poll() is None


def test_a_terminal_that_vanishes_without_a_signal_ends_it(start, profile):
    master, slave = os.openpty()
    child = start(THREADTOP, "view", profile, stdin=slave, stdout=slave,
                  env=os.environ | {"TERM": "xterm"})
    os.close(slave)
    os.read(master, 1)
    os.close(master)
    assert child.wait() == 0


# No "/", so that no typed path leaves the folder; and nothing that quits.
KEYS = [*"jkgGnNpZ1123456666?hsIeorLd+- *ECHzwtx0<>yffFc[[]{}@",
        *"\\\t\r\r\r\r\x7f\x15\x17\x0cäあ", "1\r",
        *["\033"] * 6, *(f"\033{rest}" for rest in
                         "OA OB OB OC OD OH OF OR OS [5~ [6~ [Z [17~ [1;5C [99;99x [M!!!".split())]
SIZES = [(1, 1), (2, 2), (500, 200), (1, 200), (500, 1), (80, 24), (80, 24), (132, 43)]


def random_step(chance, pty):
    width, height = pty.size
    kind = chance.random()
    if kind < 0.02:
        pty.resize(*chance.choice(SIZES))
    elif kind < 0.04:
        pty.resize(chance.randint(1, 140), chance.randint(1, 50))
    elif kind < 0.2:
        button = chance.choice([0, 0, 0, 35, 35, 64, 65, 2])
        pty.send(f"\033[<{button};{chance.randint(1, width + 2)};{chance.randint(1, height)}M")
    else:
        pty.send(chance.choice(KEYS))


def test_a_random_walk(start, tmp_path, monkeypatch):
    """Set WALK_SEED for another walk. It finds most on a build with sanitizers."""
    chance = random.Random(int(os.environ.get("WALK_SEED", 1)))
    spawner = build("ui/spawner.c")
    (tmp_path / "sendmail").write_text("#!/bin/sh\ncat >/dev/null\n")
    (tmp_path / "sendmail").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    targets = [start(spawner, "walked", rate, 3) for rate in (20, 100, 0)]
    errors = tmp_path / "errors"

    steps = 0
    while steps < 10_000:  # a click on "q quit" ends a leg of the walk
        with errors.open("w") as log, Pty(THREADTOP, "-d", "0.1", "-C", "walked", cwd=tmp_path,
                                          stderr=log) as pty:
            while steps < 10_000 and pty.poll() is None:
                if (steps := steps + 1) % 500 == 0:
                    targets.pop(0).end()
                    targets.append(start(spawner, "walked", chance.choice([0, 20, 200]), 3))
                    targets[0].tell("exec")
                random_step(chance, pty)
                pty.receive(0.001)
            while pty.poll() is None:
                pty.send("\033\033q")
                pty.receive(0.1)
        assert pty.returncode == 0 and "runtime error" not in errors.read_text(), errors.read_text()
