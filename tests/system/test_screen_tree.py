"""The tree on a saved profile, where every figure is known beforehand."""

import email
import os
import re

import pytest

import pprof_file
import servers
from harness import THREADTOP, folded, record, threadtop, wait_for
from terminal import columns, lacks, selects
from test_java_servers import load

pytestmark = pytest.mark.unprivileged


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
    ui.type("wwww?").wait("expand all")
    ui.keys("Escape").wait("inner")
    assert ui.type("wq").status() == 0


def java(*names):
    return [pprof_file.frame(name, "java") for name in names]


def waiting_in(call, activity):
    return {"wait": call, "activity": activity}


FRAMEWORK = java("java.lang.Thread.run", "org.apache.tomcat.util.net.SocketProcessorBase.run",
                 "org.apache.catalina.core.StandardEngineValve.invoke",
                 "org.apache.catalina.core.ApplicationFilterChain.doFilter")


def test_idle_subtrees_stay_closed_and_come_last(terminal, tmp_path):
    path = pprof_file.write(tmp_path / "p", [
        (["worker", "take", "epoll_wait"], 90, waiting_in("epoll_wait", "idle")),
        (["worker", "handle", "query"], 10, {"state": "running", "activity": "cpu"})])
    ui = terminal("view", path)
    screen = ui.wait(r"90\.0% .* ▸ take  idle", r"10\.0% .* query", lacks(r"\d +epoll_wait"))
    assert screen.first("query")[0] < screen.first("take")[0] and screen.style("(take)").dim
    ui.keys("H").wait(selects("query"))
    ui.keys("w").wait("active threads only", r"100\.0% .* query", lacks("take"))
    ui.type("t/activity\r").keys("Left", "Left", "Left").wait("Activity +idle")
    ui.keys("Escape").wait(r"100\.0% .* take", lacks("query"))


def test_library_frames_fold_and_names_keep_their_end(terminal, tmp_path):
    own = java("com.example.warehouse.checkout.web.CheckoutServlet.doGet",
               "java.util.HashMap.computeIfAbsent")
    path = pprof_file.write(tmp_path / "p", [(FRAMEWORK + own, 95), (FRAMEWORK[:3], 5)])
    ui = terminal("view", path)
    screen = ui.wait("▸ 4 library frames", r"└ c\.e\.w\.[\w.]*CheckoutServlet\.doGet$",
                     r"HashMap\.computeIfAbsent$", lacks("Valve"))
    assert screen.style("(CheckoutServlet)").bold and not screen.style("(HashMap)").bold

    ui.keys("Right").wait(r"5\.0% .*\.StandardEngineValve\.invoke$", "doFilter$", "doGet$")
    ui.keys("Left").type("/valve\r").wait(selects("StandardEngineValve"))
    ui.type("\\valve\r").wait("filter: valve", "doGet$", lacks("SocketProcessor"))
    ui.keys("Escape").resize(160, 45).wait("com.example.warehouse.checkout.web.CheckoutServlet")


def test_the_hottest_path_ends_where_the_time_is(view):
    ui = view("main;serve;hash 610\nmain;serve;hash;grow;copy 16\nmain;serve;log 374\n")
    ui.keys("H").wait(selects(r"61\.0% .* hash"), lacks("copy"))


def test_a_profile_with_no_time_says_so(view):
    ui = view()
    ui.type("t/period\r\r").wait("has no time, so all of it")
    ui.keys("Escape", "6").wait(r"\[6 Timeline\]", "This profile has no time")


def box(screen, name):
    """The first column of a flame graph's box and its line."""
    return screen.place(f"([▏|>]){name}")


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1", "LC_ALL": "C"}])
def test_the_flame_graph_is_to_scale_and_shares_the_cursor(view, env):
    ui = view(SHOP, env=env)
    screen = ui.type("/checkout\rf").wait(">checkout", r"^60\.0% checkout", lacks("SAMPLES"))
    top = box(screen, "main")[1]
    assert [box(screen, name) for name in ("serve", "tick", "browse", "price", "park")] == [
        (0, top + 1), (72, top + 1), (48, top + 2), (40, top + 3), (0, top + 4)]
    assert str(screen).isascii() if env else screen.style("▏(browse)").color == "yellow"

    ui.keys("Right").wait(">browse")
    ui.keys("Down").wait(">render")
    ui.keys("Left").wait(">price")
    ui.keys("Up", "Enter").wait(">checkout", "zoomed", lacks("browse"),
                                lambda screen: "price" in screen and box(screen, "price")[0] == 67)
    ui.keys("f").wait("SAMPLES", selects("checkout"), "zoomed", lacks("browse"))
    ui.keys("f", "Escape").wait(">checkout", "browse")

    ui.hover(ui.screen().place("render")).wait(r"^20\.0% render", ">checkout")
    ui.click(ui.screen().place("tick")).wait(">tick")
    ui.type("/rare\r").wait(r"^0\.1% rare")
    ui.keys("f").wait(selects("rare$"))


def test_a_diff_as_a_flame_graph(terminal, tmp_path):
    (tmp_path / "old").write_text("main;parse 60\nmain;gone 40\n")
    (tmp_path / "new").write_text("main;parse 40\nmain;lock 60\n")
    ui = terminal("view", "--diff", "old", "new", cwd=tmp_path, size=(120, 24))
    ui.wait("CHANGE")
    screen = ui.keys("f").wait(r"▏lock +\+60\.0", r"▏gone +-40\.0", r"▏parse +-20\.0")
    assert (screen.style("▏(lock)").color, screen.style("▏(gone)").color) == ("red", "green")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")
@pytest.mark.root
def test_a_profile_of_tomcat_opens_on_the_servlet(terminal, start, tmp_path):
    tomcat = servers.tomcat(start, tmp_path)
    with load(*[tomcat.port] * 2), servers.send_get(tomcat.port, "/reprice"):
        profile = record(tmp_path, "-p", tomcat.pid, "-D", "2", "-i", "20ms")
    ui = terminal("view", profile)
    screen = ui.wait(r"% .* Store\.doGet", "library frames", lacks("stripped"))
    assert screen.style(r"(Store)\.doGet").bold and r"^ *[\d.]+% .*…$" not in screen
    ui.type("/Store.doGet\rf").wait(r"^[\d.]+% Store\.doGet", r"^.*>.*doGet|doGet >")
