"""The Timeline tab."""

import re
import time

import servers
from harness import build, ready
from terminal import lacks, selects

FINE = ("-d", "0.2", "-i", "20ms")
BUSY = "[CQ]+"  # on a loaded machine a thread that spins is mostly queued


def percent_of(screen, name):
    return max(float(match[1]) for _, match in screen.matches(rf"([\d.]+)% .*% .*% .*\b{name}\b"))


def stretches(screen, lane):
    """Where each stretch of sustained work begins in a lane."""
    lanes = screen.matches(f"^{lane} ")
    return [(match.start(), y) for y, _ in lanes[-1:]
            for match in re.finditer(BUSY, screen.lines[y])]


def work(ui, child, shift, count):
    """Runs one shift, with idle time on the screen before and after it."""
    ui.wait(r"^office +.*[·.]{3}$")
    child.tell(shift)
    child.line()
    return ui.wait(r"^office +.*[·.]{3}$", lambda screen: len(stretches(screen, "office")) == count)


def test_ranges_drive_the_tree_and_the_threads_and_can_be_compared(terminal, start):
    child = ready(start, build("ui/office.c"), "shifts")
    ui = terminal(*FINE, "-p", child.pid)
    ui.wait("6 Timeline")
    ui.keys("6")
    work(ui, child, "morning", 1)
    work(ui, child, "evening", 2)

    screen = ui.keys("p", "Home", "H", "Enter").wait(r"\[1 Tree\]", r"[\d.]+s-[\d.]+s", "morning")
    assert percent_of(screen, "morning") > 95
    ui.keys("Escape").wait(r"\[6 Timeline\]", "^[\\d.]+s-[\\d.]+s .*==")
    ui.keys("H", "3").wait(r"office \d+ +(cpu|queued) .* spin:", r"IN +[\d.]+s-[\d.]+s")
    screen = ui.keys("1").wait("evening", lacks("morning"))
    assert percent_of(screen, "evening") > 95

    ui.keys("6", "c").wait("is the OLD range")
    ui.keys("Home", "H", "c").wait("^From .* to ", "CHANGE", r"\+(9\d|100)\.\d .* morning",
                                   r"-(9\d|100)\.\d .* evening")
    ui.keys("Escape").wait(r"\[6 Timeline\]")

    ui.keys("Home", "Space", "Right", "Space").wait(r"^0s-\d+s +=▼")
    ui.keys("1").wait("await_work", lacks("morning|evening"))
    ui.keys("6", "Escape").wait(lacks("=▼"))
    ui.keys("1").type("t/period\r\r").wait("Period +last 10s")


def test_zooming_out_keeps_a_short_stall_in_ascii_with_no_colour(terminal, start):
    child = ready(start, build("ui/office.c"), "shifts")
    ui = terminal(*FINE, "-p", child.pid, env={"NO_COLOR": "1", "LC_ALL": "C"})
    ui.wait("6 Timeline")
    ui.keys("6")
    screen = work(ui, child, "morning", 1)
    assert str(screen).isascii() and "^spawns" in screen and "C cpu +Q queued +L lock" in screen

    ui.keys("p").click(stretches(screen, "office")[0]).wait(r"(cpu|queued) \d+% .*spin:")
    ui.keys("z").wait(r"^0\.0\ds a column", "[CQ]{25}")
    ui.keys("-", "-").wait(r"^0\.[12]s a column", lacks("[CQ]{25}"))
    ui.keys("z").resize(12, 24).wait(f"^offi.* \\.*{BUSY}")
    ui.resize(80, 24).keys("?").wait("Timeline", "zoom in and out")


def test_each_stall_of_redis_shows_and_opens_on_keys_command(terminal, start, tmp_path):
    redis = servers.redis(start, tmp_path)
    stall = servers.slow_keys(redis)
    ui = terminal("-p", redis.pid)
    ui.wait("6 Timeline")
    ui.keys("6").wait(r"^redis-server +.*·{4}$")
    # A client that comes every 20 s. Its last KEYS is long enough for a finding on any machine.
    began = time.monotonic()
    for earlier, seconds in enumerate([2, 2, 3.3]):
        time.sleep(max(0, began + 20 * earlier - time.monotonic()))
        stall(seconds)
        ui.wait(r"^redis-server +.*··$", lambda s: len(stretches(s, "redis-server")) == earlier + 1)
    screen = ui.keys("p").wait("FROZEN", "^findings .*!")

    for place in stretches(screen, "redis-server"):
        ui.click(place).keys("Enter").wait(r"\[1 Tree\]", rf"s-[\d.]+s +thread {redis.pid}")
        assert percent_of(ui.type("/keysCommand\r").wait(selects("keys")), "keysCommand") > 90
        ui.keys("Escape").wait(r"\[6 Timeline\]")
