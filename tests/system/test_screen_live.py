"""The live screens, on real programs."""

import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import THREADTOP, build, folded, need, wait_for, worker_of
from terminal import lacks, selects


FAST = ("-d", "0.2")


@pytest.fixture
def spawner(start):
    def start_spawner(name, rate=0, kept=0):
        child = start(build("ui/spawner.c"), name, rate, kept)
        child.line()
        return child

    return start_spawner


@pytest.fixture
def crowd(start):
    child = start(build("ui/crowd.c"))
    child.line()
    threads = list(Path(f"/proc/{child.pid}/task").glob("*/stat"))
    wait_for(lambda: sum(") S " in stat.read_text() for stat in threads) == 19, "all to settle")
    return child


@pytest.fixture
def watch(terminal):
    def open_on(*children, flags=(), **options):
        ui = terminal(*FAST, *flags, "-p", ",".join(str(child.pid) for child in children),
                      **options)
        ui.wait("Esc back|q quit")
        return ui

    return open_on


def create(child, count):
    child.tell(str(count))
    child.line()


def in_order(*wanted):
    return lambda screen: [match[1] for _, match in
                           screen.matches(r"^[! ] +\d+ (\w+) +\d+ ")] == list(wanted)


def saved_profiles(tmp_path):
    return sorted((tmp_path / "state/threadtop/profiles").glob("*.pb.gz"))


def test_the_table_sorts_searches_filters_and_follows(watch, spawner):
    ui = watch(spawner("idle", 0, 9), spawner("busy", 400, 1), spawner("calm", 20, 5))
    screen = ui.wait(in_order("busy", "calm", "idle"), selects("busy"), "SPAWN/s▼",
                     r"^spawns \d+/s .* exits \d+/s +failed 0/s +forks 0/s +tasks \d+")
    assert r"idle +10 +0 +\S+ +- +- " in screen, f"what is unknown is no 0:\n{screen}"

    ui.type("/calm\rI").wait("SPAWN/s▲", in_order("idle", "calm", "busy"), selects("calm"))
    ui.keys("<").wait("THREADS▼", in_order("idle", "calm", "busy"))
    ui.keys("k").wait(selects("idle"))
    ui.click(ui.screen().place("COMMAND")).wait("COMMAND▲", in_order("busy", "calm", "idle"),
                                                selects("idle"))
    ui.click(ui.screen().place("COMMAND")).wait("COMMAND▼", in_order("idle", "calm", "busy"))
    ui.keys("F6").wait("Sort by")
    ui.keys("Home", "Enter").wait("PID▲", in_order("idle", "busy", "calm"))

    ui.keys("F3").type("BUS\r").wait(selects("busy"))
    ui.type("\\calm\r").wait(in_order("calm"), "filter: calm")
    ui.keys("Escape").wait(in_order("idle", "busy", "calm"), selects("calm"))
    ui.click(ui.screen().place(r"\d (idle)")).wait(selects("idle"))
    ui.hover(ui.screen().place(r"\d (calm)")).wait("^calm:", selects("idle"))

    ui.resize(220, 30).wait("RSS", "RUNTIME", "COMMAND LINE", r"spawner calm")
    ui.resize(40, 10).wait(lacks("LIMIT"), "PID▲", "q quit")
    ui.resize(80, 24).wait("LIMIT")
    ui.keys("Enter").wait(r"^\d+ idle .* 10 threads")
    ui.keys("Escape").wait(selects("idle"))
    assert ui.keys("q").status() == 0


def test_a_finding_is_marked_and_latency_has_its_colour(watch, spawner, tmp_path):
    config = tmp_path / "config.ini"
    config.write_text("[latency]\nyellow = 2000\nred = 2000\n")
    slow, quick = spawner("slow"), spawner("quick")
    ui = watch(slow, quick, flags=("--config", config))
    slow.tell("lock")
    slow.line()
    create(slow, 6)
    create(quick, 100)
    screen = ui.type("/slow\r").wait(r"^! slow \d+: ", r"^! +\d+ slow", "^slow: .*went to memory",
                                     r"quick .* \d+µs", selects("slow"))
    median = screen.style(r"\d slow .*? ([\d.]+m?s) ")
    assert median.color == "red" and median.reverse, "it stays on the selected row"
    assert screen.style(r"\d quick .*? ([\d.]+µs) ").color == "green"

    ui.keys("Enter", "5").wait(r"\[5 Findings \(1\)\]", "! slow-", "What to do:")
    screen = ui.keys("4").wait("6 creations .* took over 1 ms", "memory .*%", "Lifetime")
    assert screen.style(r"^[^█]{22}(█)").color == "red"


@pytest.mark.sanitized
def test_the_live_tree_is_true_and_keeps_its_folds(watch, crowd):
    ui = watch(crowd)
    # The C library's inlined calls are named last, and move the rows below them.
    screen = ui.wait(r"60\.0% .* ▾ take_stock", r"25\.0% .* ▸ timer", r"5\.0% .*100% .* ▸ spinner",
                     "lll_mutex_lock_optimized")
    assert [screen.style(f"[▾▸] ({name})").color for name in ("checkout", "timer", "spinner")] == [
        "red", "yellow", None]

    ui.click(screen.place("▸ timer")).wait("take_nap")
    screen = ui.click(screen.place("▾ checkout")).wait(selects("▸ checkout"))
    samples = screen.first(r"[\d,]+ samples")[1][0]
    ui.wait(lacks(samples), selects("▸ checkout"), "take_nap", lacks("take_stock"))
    ui.hover(ui.screen().place("take_nap")).wait(r"^take_nap +crowd\.c:\d+ +5 threads .*sleep")

    ui.keys("w").wait("active threads only", "checkout", "spinner")
    ui.keys("w").wait("running threads only", r"100\.0% .* burn", lacks("timer"))
    ui.keys("w").wait("waiting threads only", "timer", lacks("spinner"))
    ui.keys("w").wait("running or waiting", "▸ checkout", "take_nap")

    frozen = ui.keys("p").wait("FROZEN")
    ui.keys("3").wait("pool-#")
    assert ui.keys("1").wait(r"\[1 Tree\]").line("samples$") == frozen.line("samples$")
    ui.keys("Z").wait(lacks("FROZEN"), lacks(re.escape(frozen.line("samples$"))))


def test_like_threads_fold_and_open_their_tree(watch, crowd):
    ui = watch(crowd)
    ui.keys("Tab", "Tab").wait(rf"^▾ crowd {crowd.pid} ",
                               rf"^  ▸ pool-# ×12 +lock .* ← crowd {crowd.pid} +take_stock:\d+",
                               r"spin-1 +(cpu|queued) .* burn")
    ui.type("/pool\r").wait(r"^pool-#  12 threads  mutex .*← crowd", r"^take_stock \(crowd\.c:")
    ui.type("/timer-3\r").wait(selects("timer-3"), "▾ timer-# ×5")
    ui.keys("Enter").wait(r"thread \d+", r"100\.0% .* take_nap", lacks("checkout"))
    ui.keys("Escape").wait(selects("timer-3"))
    ui.type("/pool\r\r").wait(r"100\.0% .* take_stock", "12 threads")
    ui.keys("Escape", "1").wait(r"60\.0% .* checkout")


@pytest.mark.sanitized
def test_sites_events_probes_and_starting_afresh(watch, spawner):
    child = spawner("worker")
    ui = watch(child, size=(120, 30))
    create(child, 8)
    screen = ui.keys("2").wait(r"▾ run_job \(spawner\.c:\d+\) +job .* 6 .* 256K",
                               r"▾ run_flush .* flush .* 2 ", r"dispatch \(spawner\.c:\d+\)")
    line = int(screen.first(r"dispatch \(spawner\.c:(\d+)\)")[1][1])
    source = Path(__file__).parent.parent / "programs/ui/spawner.c"
    assert "run_job" in source.read_text().splitlines()[line - 1]

    ui.keys("e").wait("Waiting for a thread")
    create(child, 40)
    ui.wait("40 creations", selects("run_flush"), r"created by \d+ in flush_log")
    ui.keys("p").wait("FROZEN")
    create(child, 4)
    ui.type("\\flush\r").wait("40 creations", lambda s: len(s.matches("run_")) == 10)
    ui.keys("p").wait("44 creations", lambda s: len(s.matches("run_")) == 11)
    ui.keys("Escape", "Escape").wait("run_job", "CALLERS")

    ui.keys("0").wait("Forget all")
    ui.keys("n").wait(lacks("Forget all"), "run_job")
    ui.keys("0", "y").wait("No thread has been created")
    ui.keys("Escape", "L").wait("latency off")
    ui.keys("L").wait("failed 0/s")


@pytest.mark.sanitized
def test_recording_saves_lists_opens_and_deletes(watch, crowd, tmp_path):
    ui = watch(crowd)
    ui.type("rsoon\r").wait("not a length of time", "for how long")
    ui.type("0.3\r").wait("Saved as", "take_stock")
    ui.keys("Escape").type("r1h\r").wait("Recording", r"░ +0%", r"│.* [1-9][\d,]* samples")
    ui.keys("Enter").wait("Saved as", "take_stock")
    first, second = saved_profiles(tmp_path)
    assert any("take_stock" in stack for stack in folded(second))

    ui.keys("o").wait(lambda screen: len(screen.matches(r"^\d{4}-.* crowd$")) == 2)
    ui.keys("Enter").wait("take_stock")
    ui.keys("Escape", "d").wait(r"Delete .*\(y/n\)")
    ui.keys("Escape").wait(lacks("y/n"))
    assert len(saved_profiles(tmp_path)) == 2
    ui.keys("d", "y").wait("Deleted")
    assert len(saved_profiles(tmp_path)) == 1


def test_a_dropped_connection_keeps_the_recording(watch, crowd, tmp_path):
    ui = watch(crowd)
    ui.type("r1h\r").wait(r"│.* [1-9][\d,]* samples")
    ui.tmux("respawn-pane", "-k", "cat")
    (path,) = wait_for(lambda: saved_profiles(tmp_path), "the profile")
    assert any("take_stock" in stack for stack in folded(path))


def test_a_command_that_ends_stays_on_the_screen(terminal):
    ui = terminal(*FAST, "--", "sh", "-c", f"echo 12 | {build('ui/spawner.c')} brief; exit 3",
                  size=(120, 24))
    screen = ui.wait("^threadtop .* ended", "ended with status 3", r"\d brief")
    assert Path(screen.first(r"Output: (\S+)")[1][1]).read_text() == "ready\nready\n"
    screen = ui.keys("End").wait(lambda s: "brief" not in s.selected)
    assert screen.style(r"\d (brief)").dim
    ui.type("/brief\r\r").wait(r"^\d+ brief +ended", r"run_job .* 9 ")
    assert ui.keys("q").status() == 3


def test_sampling_that_is_turned_off_names_the_file(watch, crowd, tmp_path):
    (tmp_path / "off.ini").write_text("[thread_profiler]\nenabled = false\n")
    ui = watch(crowd, flags=("--config", "off.ini"), cwd=tmp_path)
    ui.wait(r"Stack sampling is off: .*off\.ini", "not sampled")


@pytest.fixture
def as_nobody(terminal):
    """as_nobody(ARG...) runs threadtop as a user who may create no thread, in `.folder`."""
    def open_terminal(*args):
        return terminal("--reuid=65534", "--regid=65534", "--clear-groups", need("prlimit"),
                        "--nproc=1", shutil.copy(THREADTOP, folder), *args,
                        program=need("setpriv"), cwd=folder,
                        env={"XDG_CONFIG_HOME": folder, "XDG_STATE_HOME": folder})

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        open_terminal.folder = Path(folder)
        yield open_terminal


def test_slow_work_is_done_even_where_no_thread_can_be_created(as_nobody):
    (as_nobody.folder / "large").write_text("".join(f"main;f{i} 1\n" for i in range(5000)))
    ui = as_nobody("view", "--min-percent", "0", "large")
    ui.wait("row 1 of 5001")
    assert len(os.listdir(f"/proc/{worker_of(ui.pid)}/task")) == 1
    ui.type("x\r\r").wait("denied")


def test_without_privilege_the_table_says_what_it_cannot_see(as_nobody, spawner):
    child, other = spawner("pool", 0, 7), spawner("other")
    ui = as_nobody(*FAST, "-p", f"{child.pid},{other.pid}")
    ui.wait("short-lived threads unseen", "sudo", r"pool +8 +0 \S+ +- +- ")
    ui.keys("e").wait("Events need BPF")
    ui.keys("Enter").wait(r"^\d+ pool", "not sampled", "sudo")


def test_a_stalled_terminal_loses_no_counts_and_cannot_hold_us(watch, spawner):
    child = spawner("worker")
    ui = watch(child, spawner("other"), size=(200, 24))
    ui.keys("C-s")
    create(child, 5000)
    ui.keys("C-q").wait(r"worker .* 5000 +5000")
    ui.keys("C-s")
    os.kill(ui.pid, signal.SIGTERM)
    assert ui.status() == 0
