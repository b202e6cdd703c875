"""Going back in time on the live screens."""

from harness import build, ready
from terminal import lacks, selects


def test_the_past_is_marked_and_escape_returns(terminal, start):
    spawner = build("ui/spawner.c")
    gone, other = ready(start, spawner, "gone", 0, 6), ready(start, spawner, "other", 0, 0)
    ui = terminal("-p", f"{gone.pid},{other.pid}")
    then = ui.wait(r"gone +7 +0 ").first(r"^threadtop .* (\d\d:\d\d:\d\d)")[1][1]
    ui.wait(lacks(then))
    then = ui.screen().first(r"^threadtop .* (\d\d:\d\d:\d\d)")[1][1]
    ui.wait(lacks(then))
    gone.end()
    ui.wait(lacks("gone +7"))

    screen = ui.keys("[").wait(r"^ THE PAST +[\d-]+ [\d:]+ +\d+s ago", "Esc latest")
    assert screen.style("THE PAST").reverse
    ui.type("@noon\r").wait('noon', "THE PAST")
    ui.type(f"@{then}\r").wait("THE PAST", r"gone +7 ")
    ui.type("/gone\r").wait(selects("gone"))
    ui.keys("Enter").wait("THE PAST", rf"^{gone.pid} gone .* 7 threads")
    ui.keys("Escape").wait("THE PAST", "PID COMMAND")
    ui.keys("Escape").wait(lacks("THE PAST"), lacks("gone +7"), "q quit")
