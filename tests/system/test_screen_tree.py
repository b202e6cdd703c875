"""The tree on a saved profile, where every figure is known beforehand."""

import email
import re

import pytest

from harness import THREADTOP, folded, threadtop, wait_for
from terminal import columns, lacks, selects


SHOP = """\
main;serve;checkout;reserve;park 5000
main;serve;checkout;price 1000
main;serve;browse;render 2000
main;serve;browse 1000
main;tick;sweep 991
main;tick;rare 5
main;tick;rarer 4
"""


@pytest.fixture
def view(terminal, tmp_path):
    def open_view(stacks=SHOP, *flags, **options):
        path = tmp_path / "shop.folded"
        path.write_text(stacks)
        opened = terminal("view", *flags, path, cwd=tmp_path, **options)
        opened.wait("SAMPLES", "main")
        return opened

    return open_view


def names(screen):
    """The functions in the tree's rows, in order."""
    return [match[1] for _, match in screen.matches(r"% .* \d+ +[▾▸]? (\w+)$")]


def shows(*wanted):
    return lambda screen: names(screen) == list(wanted)


def test_opens_along_the_hottest_path_with_heat_in_colour(view):
    ui = view()
    screen = ui.wait(shows("main", "serve", "checkout", "reserve", "park", "price", "browse",
                           "tick"))
    assert re.match(r" 60\.0% +0\.0% +- +6000 +▾ checkout", screen.line("checkout"))
    assert screen.style("checkout").color == screen.style(r"60\.0%").color == "red"
    assert screen.style("browse").color == "yellow", "exactly 30%"
    assert screen.style("price").color is None, "exactly 10%"
    assert screen.style("▾ (main)").color == "red" and screen.style("▾ (main)").reverse
    assert "1 node under 0.05% omitted" in screen

    screen = ui.keys("E").wait("sweep")
    assert "rare$" in screen and "rarer" not in screen


def test_every_key_that_folds(view):
    ui = view()
    ui.keys("C").wait(shows("main"))
    ui.keys("Right").wait(shows("main", "serve", "tick"))
    ui.keys("Right", "+").wait(shows("main", "serve", "checkout", "browse", "tick"),
                               selects("serve"))
    ui.keys("-").wait(shows("main", "serve", "tick"))
    ui.keys("Left").wait(selects("main"))
    ui.keys("G", "Space").wait(shows("main", "serve", "tick", "sweep", "rare"))
    ui.keys("Enter").wait(shows("main", "serve", "tick"))
    ui.keys("k", "*").wait("park", "render", lacks("sweep"))
    ui.keys("*").wait(shows("main", "serve", "tick"))
    ui.keys("g", "H").wait(selects("park"), lacks("render"))
    ui.keys("Up", "Up", "z").wait(shows("checkout", "reserve", "park", "price"), "zoomed")
    ui.keys("Escape").wait("tick", selects("checkout"), lacks("zoomed"))


def test_the_mouse_folds_scrolls_and_describes(view):
    ui = view()
    ui.click(ui.screen().place("browse")).wait(selects("▾ browse"), "render")
    screen = ui.hover(ui.screen().place("price")).wait(r"^price\b", selects("browse"))
    assert screen.style(" (price)$").underline
    ui.wheel(down=False).wait(selects("reserve"), r"^reserve\b")
    ui.click(ui.screen().place("t settings")).wait("Tree settings")


def test_search_finds_what_is_folded_and_a_filter_keeps_its_paths(view):
    ui = view()
    screen = ui.type("/RE").wait(selects("reserve"))
    assert screen.style("▾ (re)serve").underline
    ui.keys("Enter", "n").wait(selects("render"))
    ui.keys("n", "n").wait(selects("reserve"))
    ui.keys("N").wait(selects("rare"))
    ui.type("/nothing").wait("no match", selects("rare"))
    ui.keys("Enter").wait('Nothing matches "nothing"')

    ui.keys("F4").type("swe\r").wait(shows("main", "tick", "sweep"), "filter: swe")
    ui.keys("Escape").wait("checkout", lacks("filter:"))


def test_settings_rebuild_the_tree(view):
    ui = view()
    ui.type("t/omit\r\r0\r").wait(r"under +0%", lacks("omitted"))
    ui.type("\r200\r").wait("not a percentage")
    ui.type("/thread name\r\r(\r").wait("regular expression", "anything")
    ui.type("/invert\r\r").wait(r"hottest +yes")
    screen = ui.keys("Escape").wait(lacks("Tree settings"), "--invert")
    assert names(screen)[:3] == ["park", "reserve", "checkout"] and "rarer" in names(screen)


def test_a_deep_tree_keeps_its_names_on_the_screen(view):
    chain = ";".join(f"link{i}" for i in range(200))
    forks = "".join("main;" + ";".join(f"fork{i}" for i in range(depth)) + " 10\n"
                    for depth in range(1, 80))
    sides = forks.replace(" 10", ";side 10")
    ui = view(f"main;{chain};end_of_the_chain 9000\n{forks}{sides}")
    ui.keys("H").wait(selects("end_of_the_chain$"))
    ui.type("/fork78\r").wait(selects("fork78$"))


def test_without_colour_marks_say_the_same(view):
    screen = view(SHOP, env={"NO_COLOR": "1"}).screen()
    assert screen.line("checkout").startswith("!!")
    assert screen.line("browse").startswith(" !")
    assert "!" not in screen.line("price")
    assert not any(style.color for line in screen.styles for style in line)


def test_names_stay_text_and_columns_straight(view):
    ui = view("main;処理する関数 50\nmain;e\u0301te\u0301 30\nmain;bad\033[31m\u202ename 20\n"
              f"main;{'幅' * 60} 10\n")
    screen = ui.keys("Down").wait(selects("処理する関数"), "e\u0301te\u0301", r"bad\?\[31m\??name")
    assert len(screen.styles[screen.first("処理")[0]]) == 80 - 6, "the bar ends with the line"
    assert "幅…$" in screen and columns(screen.line("幅")) <= 80


def test_a_diff_shows_what_grew_and_shrank(terminal, tmp_path):
    (tmp_path / "old").write_text("main;parse 80\nmain;lock 20\n")
    (tmp_path / "new").write_text("main;parse 80\nmain;lock 120\n")
    screen = terminal("view", "--diff", "old", "new", cwd=tmp_path).wait("CHANGE", "parse")
    assert r"\+40\.0 +20\.0% +60\.0% +120 +lock" in screen and r"-40\.0 .*parse" in screen
    assert (screen.style("lock").color, screen.style("parse").color) == ("red", "green")


def test_a_profile_on_standard_input(terminal):
    ui = terminal("-c", f"echo 'main;piped 3' | {THREADTOP} view -", program="sh")
    ui.wait("piped")
    assert ui.keys("q").status() == 0


def test_sharing_to_files_the_clipboard_and_mail(view, tmp_path):
    sendmail = tmp_path / "sendmail"
    sendmail.write_text(f"#!/bin/sh\ncat >{tmp_path}/mail\n")
    sendmail.chmod(0o755)
    ui = view(env={"PATH": f"{tmp_path}:/usr/bin:/bin"})

    ui.type("x\r\r").wait("Saved as")
    assert "checkout" in next(tmp_path.glob("threadtop-*.html")).read_text()
    ui.type("x/pprof\r\rout.pb.gz\r").wait(r"Saved as", r"out\.pb\.gz|^[.pbgzout]+$")
    assert folded(tmp_path / "out.pb.gz") == folded(tmp_path / "shop.folded")

    ui.type("x/text\r\rshop.folded\r").wait("Replace it")
    ui.keys("n").wait(lacks("Replace it"))
    assert (tmp_path / "shop.folded").read_text() == SHOP
    ui.type("x\rmissing/folder\r").wait("No such file|directory")

    ui.type("x/clip\r\r").wait("Sent to your clipboard")
    wait_for(lambda: ui.tmux("list-buffers"), "the clipboard")
    assert ui.tmux("show-buffer") == threadtop("report", tmp_path / "shop.folded").stdout

    ui.type("x/mail\r\rops@example.org\r").wait("Handed to sendmail")
    mail = email.message_from_bytes((tmp_path / "mail").read_bytes())
    assert mail["To"] == "ops@example.org"
    assert "text/html" in [part.get_content_type() for part in mail.walk()]


def test_keys_work_while_a_large_tree_is_built(view):
    ui = view("".join(f"main;outer{i % 50};inner{i} 1\n" for i in range(20000)),
              "--min-percent", "0")
    ui.type("E/inner19999\r").wait(selects("inner19999"))
    ui.type("www?").wait("expand all")
    ui.keys("Escape").wait("inner")
    assert ui.type("wq").status() == 0
