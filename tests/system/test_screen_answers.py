"""The table and the Threads tab put what matters first, at 80 columns."""

import contextlib
import ctypes
import itertools
import os
import re
import signal
import sys

import pytest

from harness import build, line_of, ready, record, worker_of
from terminal import lacks, selects

OFFICE = "ui/office.c"


@pytest.fixture
def office(start):
    return lambda mode: ready(start, build(OFFICE), mode)


def rows(screen):
    """The lines between the headings and the first blank one."""
    headings = screen.matches("^THREAD|PID COMMAND")
    return list(itertools.takewhile(bool, screen.lines[headings[0][0] + 1:])) if headings else []


def test_a_hang_leads_from_the_bare_table_to_its_lines(terminal, office):
    child = office("hang")
    ui = terminal()
    screen = ui.wait(rf"^! office {child.pid}: .*deadlock", "CPU% +STUCK", r"load \d",
                     selects(rf"^! +{child.pid} office +26 .* 17 +\d+s$"))
    assert screen.selected == rows(screen)[0]

    pay, ship, report = (line_of(OFFICE, f"// {name} waits") for name in ("pay", "ship", "report"))
    wanted = [rf"▾ payments +lock +\d+s mutex ← shipping +pay:{pay}",
              rf"  ▸ pool-# ×12 +lock +\d+s mutex ← payments +report:{report}",
              rf"  shipping +lock +\d+s mutex ← payments +ship:{ship}",
              r"▸ mail-# ×3 +io +\d+s .*→127\.0\.0\.1:\d+ +send_mail:\d+",
              r"▸ pool-# ×8 +idle .*", r"  office \d+ +idle .*"]
    screen = ui.keys("Enter").wait(r"\[3 Threads\]", *wanted, "^payments .* 12 wait behind it")
    assert all(map(re.fullmatch, wanted, rows(screen))) and "CREATOR" not in screen

    ui.resize(160, 45).wait(r"payments +\d+ lock .* mutex \S+ ← shipping", "CPU%", lacks("CREATOR"))
    ui.keys("Down", "Right").wait("pool-12 ")
    ui.keys("Enter").wait(r"\[1 Tree\]", r"% .* report", lacks("% .* pay"))


def test_with_no_finding_it_says_what_it_checked_and_is_not_first(terminal, office):
    office("shifts")
    ui = terminal("-d", "0.2")
    screen = ui.wait(r"^No findings\W+\w.*\d", r"\d threadtop ", r"\d office .* 0$", "spawns 0/s")
    assert " threadtop " not in rows(screen)[0] and " threadtop " not in screen.selected


def test_sorting_by_stuck_threads(terminal, office, start):
    busy = ready(start, build("ui/spawner.c"), "busy", 50, 0)
    hung = office("hang")
    ui = terminal("-s", "stuck", "-p", f"{busy.pid},{hung.pid}")
    ui.wait("STUCK▼", r"busy +\d+ +[1-9]", selects(" office "))


def test_a_service_is_one_row_and_one_tree_as_workers_come_and_go(terminal, office):
    master = office("service")
    ui = terminal("-d", "0.2", "-C", "office")
    screen = ui.wait(lambda screen: len(screen.matches(r"\d office ")) == 4)
    worker = max(int(match[1]) for _, match in screen.matches(r"(\d+) office "))
    screen = ui.keys("F").wait(rf"{master.pid} office ×4 +4 ")
    assert len(rows(screen)) == 1

    ui.keys("Enter").wait(rf"^{master.pid} office ×4 .* 4 threads", "% .* serve")
    ui.keys("3").wait(r"office ×3 +wait .* serve:")
    master.tell("hire")
    os.kill(worker, signal.SIGKILL)
    ui.wait(r"office ×2 +wait .* serve:", r"office \d+ +wait .* learn:")
    ui.keys("1").type("/learn\r").wait(selects("% .* learn"))
    ui.keys("Escape", "F").wait(lacks("×"), lambda screen: len(rows(screen)) >= 4)


def test_forks_show_in_the_header_and_on_the_parent(terminal, office):
    master = office("shifts")
    ui = terminal("-p", f"{master.pid},{office('shifts').pid}")
    master.tell("storm")
    ui.wait(r"^spawns 0/s .* forks [1-9]\d*/s",
            selects(rf"{master.pid} office .* forks [1-9]\d*/s"))
    ui.resize(160, 45).wait("FORK/s", lacks(r"\d office .* forks"))


def test_one_of_several_interpreters_is_found_and_named(terminal, start, tmp_path):
    for name in "billing", "mailer", "search":
        (tmp_path / f"{name}.py").write_text("print('ready', flush=True)\ninput()\n")
    children = [ready(start, sys.executable, "-W", "ignore", tmp_path / f"{name}.py", queue)
                for name, queue in [("billing", "low"), ("mailer", "urgent"), ("search", "low")]]
    ui = terminal("-p", ",".join(str(child.pid) for child in children))
    ui.wait(r"\d billing\.py", r"\d mailer\.py", r"\d search\.py")
    ui.type("/urgent\r").wait(selects("mailer"), lacks("Nothing matches"))
    ui.type("\\y low\r").wait(lacks(r"\d mailer"), r"\d billing", r"\d search")
    ui.type("\\\x15root\r").wait("filter: root", r"\d mailer")

    ui.type("/billing\rr0.2\r").wait("Saved as")
    ui.resize(250, 24)
    assert ui.keys("q").status() == 0
    [path] = (tmp_path / "state/threadtop/profiles").glob("*billing*")
    assert str(path) in ui.tmux("capture-pane", "-p", "-J", "-S", "-")


SHIFTING = """
import threading
def pack(): first.wait(); ship()
def ship(): threading.Event().wait()
first = threading.Event()
for number in 1, 2, 3:
    threading.Thread(target=pack, name=f"packer-{number}", daemon=True).start()
print("ready", flush=True)
input(); first.set(); input()
"""


def test_the_cursor_stays_on_a_thread_whose_group_moves_on(terminal, start, tmp_path):
    (tmp_path / "shifting.py").write_text(SHIFTING)
    child = ready(start, sys.executable, tmp_path / "shifting.py")
    ui = terminal("-p", child.pid)
    ui.wait("3 Threads")
    ui.keys("3").wait("packer-# ×3 .* pack:")
    ui.type("/packer-2\r").wait(selects("packer-2 .* pack:"))
    child.tell()
    ui.wait("▾ packer-# ×3 .* ship:", selects("packer-2 .* ship:"), timeout=20)


def test_a_saved_profile_has_its_findings_and_threads(terminal, office, tmp_path):
    child = office("hang")
    ui = terminal("view", record(tmp_path, "-p", child.pid, "-D", "3"))
    ui.wait(rf"^! office {child.pid}: .*deadlock", r"5 Findings \(\d\)", "% .* report",
            "stand_by +idle")
    ui.keys("3").wait(r"pool-# ×12 +lock .* report:", r"mail-# ×3 +io .*→127\.0\.0\.1:")
    ui.keys("5").wait(rf"! deadlock, office {child.pid}: ", "What to do:")
    ui.keys("6").wait(r"^findings .*!", r"^payments +L{10}", r"^mail-# ×3 +I{10}")


@contextlib.contextmanager
def stopped_but_for_its_screen(pid):
    """Holds all threads but the first, as a debugger would."""
    seize, interrupt, detach, all_threads = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    held = [tid for tid in map(int, os.listdir(f"/proc/{pid}/task"))
            if tid != pid and not ptrace(seize, tid, None, None)]
    for tid in held:
        ptrace(interrupt, tid, None, None)
        os.waitpid(tid, all_threads)
    try:
        yield
    finally:
        for tid in held:
            ptrace(detach, tid, None, None)


def test_a_refresh_that_is_overdue_says_so(terminal, office):
    ui = terminal("-d", "0.2", "-p", f"{office('shifts').pid},{office('shifts').pid}")
    ui.wait("spawns 0/s")
    assert "STALE" not in ui.screen()
    with stopped_but_for_its_screen(worker_of(ui.pid)):
        ui.wait("STALE", r"No refresh for \d+s")
        ui.keys("?").wait("Help")
    ui.keys("Escape").wait("PID COMMAND", lacks("STALE"), lacks("No refresh"))
