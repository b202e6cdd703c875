"""`report` and `profiles`, on profiles whose samples are known exactly."""

import gzip
import json
import os
import re
import subprocess

import pytest

import go_pprof
import harness
import pprof_file
from harness import folded, threadtop
from pprof_file import frame

pytestmark = pytest.mark.unprivileged

RUN = frame("java.lang.Thread.run", "java", "Thread.java", 840)
SERVE = frame("org.apache.catalina.connector.CoyoteAdapter.service", "java", "Coyote.java", 3)
TIMER = frame("java.util.TimerThread.run", "java", "Timer.java", 516)


def pay(line):
    return frame("shop.Cart.pay", "java", "src/shop/Cart.java", line)


def labels(thread, tid, **more):
    return {"host": "web-3", "process": "java", "pid": 7, "thread": thread, "tid": tid, **more}


SHOP = [
    (["start_thread", RUN, SERVE, pay(88), "futex_wait", frame("schedule", "kernel")], 50,
     labels("http-exec-1", 11, wait="futex")),
    (["start_thread", RUN, SERVE, pay(92)], 20, labels("http-exec-2", 12, state="running")),
    (["start_thread", TIMER], 25, labels("cleaner", 13, host="web-4")),
    (["start_thread", "collect"], 5, labels("GC Thread#0", 14, state="running")),
    ([frame("fetch", "python")], 400, labels("", 0, state="parked")),
]
PAY = (RUN[0], SERVE[0], "shop.Cart.pay")
COLLECT = ("start_thread", "collect")


@pytest.fixture
def shop(tmp_path):
    return pprof_file.write(tmp_path / "shop.pb.gz", SHOP, host="web-3", command="java -jar shop")


def rows(text):
    """{name: [figure, ..., mark]} of a text tree."""
    found = re.findall(r"(?m)^ *(\S+%) +(\S+%) +(\S+) +(\d+) (!!|! |  ) +(.*)$", text)
    return {row[-1]: [word.strip() for word in row[:-1]] for row in found}


@pytest.mark.parametrize("settings, expected", [
    ("", {PAY: 70, (TIMER[0],): 25, COLLECT: 5}),
    ("--category web", {PAY: 70}),
    ("--category background", {(TIMER[0],): 25}),
    ("--category other", {COLLECT: 5}),
    ("--state running", {PAY: 20, COLLECT: 5}),
    ("--state waiting", {PAY: 50, (TIMER[0],): 25}),
    ("--thread exec-[2-9]|^GC", {PAY: 20, COLLECT: 5}),
    ("--thread exec-1 --native", {("start_thread", *PAY, "futex_wait"): 50}),
    ("--thread exec-1 --kernel", {(*PAY, "schedule"): 50}),
    ("--thread exec --invert", {PAY[::-1]: 70}),
    ("--thread exec --group-by thread", {("http-exec-1", *PAY): 50, ("http-exec-2", *PAY): 20}),
    ("--thread exec --group-by state", {("waiting", *PAY): 50, ("running", *PAY): 20}),
    ("--thread exec --group-by category --invert", {("Web Request", *PAY[::-1]): 70}),
    ("--thread exec --group-by process", {("java (7)", *PAY): 70}),
    ("--state waiting --group-by host", {("web-3", *PAY): 50, ("web-4", TIMER[0]): 25}),
    ("--category other --parked", {COLLECT: 5, ("[parked]", "fetch"): 400}),
    ("--min-percent 50", {PAY: 70, (TIMER[0],): 25, COLLECT: 5}),
])
def test_settings_apply_to_folded_and_pprof(shop, tmp_path, settings, expected):
    assert folded(shop, *settings.split()) == expected
    threadtop("report", "--format", "pprof", "-o", tmp_path / "cut", *settings.split(), shop)
    assert folded(tmp_path / "cut", "--native", "--kernel", "--parked") == expected


def test_lines_split_a_function(shop):
    stacks = folded(shop, "--lines", "--category", "web")
    assert {stack[-1]: count for stack, count in stacks.items()} == {
        "shop.Cart.pay (Cart.java:88)": 50, "shop.Cart.pay (Cart.java:92)": 20}


def test_text_tree(shop, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    assert threadtop("report", shop).stdout == """\
Profile of java on web-3

Command    java -jar shop
Host       web-3
Collected  2026-01-31 14:02:11 UTC
Duration   5.0s
Interval   100ms
Time       none: the file does not say when each sample was taken
Samples    100

 TOTAL   SELF   RUN  SAMPLES
 70.0%   0.0%   29%       70 !! java.lang.Thread.run
 70.0%   0.0%   29%       70 !!   org.apache.catalina.connector.CoyoteAdapter.service
 70.0%  70.0%   29%       70 !!     shop.Cart.pay
 25.0%  25.0%    0%       25 !  java.util.TimerThread.run
  5.0%   0.0%  100%        5    start_thread
  5.0%   5.0%  100%        5      collect
"""


def test_thresholds_and_the_cut():
    counts = {"over_30": 3001, "at_30": 3000, "over_10": 1001, "at_10": 1000, "five": 5, "four": 4}
    counts["rest"] = 10000 - sum(counts.values())
    stacks = "".join(f"main;{name} {count}\n" for name, count in counts.items())
    text = threadtop("report", "-", input=stacks).stdout
    assert {name: row[-1] for name, row in rows(text).items()} == {
        "main": "!!", "over_30": "!!", "at_30": "!", "rest": "!", "over_10": "!", "at_10": "",
        "five": ""}
    assert "1 node under 0.05%" in text
    assert rows(text)["main"][2] == "-", "folded stacks do not say what was running"
    assert "four" in rows(threadtop("report", "--min-percent", 0, "-", input=stacks).stdout)


def test_a_deep_stack_stays_within_a_mail():
    text = threadtop("report", "-", input=";".join(["f"] * 5000) + " 1\n").stdout
    assert text.endswith("[5000] f\n") and max(map(len, text.splitlines())) < 100


def test_losses_and_estimates_are_stated(tmp_path):
    path = pprof_file.write(tmp_path / "p", [([frame("[cut]", "mark"), "f"], 3), (["g"], 9)],
                            dropped=4, longest_interval_ns=4 * 10**8, note="no symbols")
    text = threadtop("report", path).stdout
    for words in ("Cut +3 samples", "Dropped +4 samples", "400ms.*estimates", "Note +no symbols"):
        assert re.search(words, text)


def test_files_of_any_format_merge(shop, tmp_path):
    other = tmp_path / "other.folded.gz"
    other.write_bytes(gzip.compress(b"\xef\xbb\xbf# made elsewhere\r\nstart_thread;collect 2\r\n\n")
                      + gzip.compress(b"operator new;a b 1"))
    assert folded(shop, shop, other) == {
        PAY: 140, (TIMER[0],): 50, COLLECT: 12, ("operator new", "a b"): 1}
    assert "different sample intervals" in threadtop("report", shop, other).stdout


def test_diff_shows_what_grew_and_shrank(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("idle 50\nmain;parse 40\nmain;gone 5\nmain;lock 5\n")
    new.write_text("idle 100\nmain;parse 10\nmain;lock 80\nmain;fresh 10\n")
    tree = rows(threadtop("report", "--diff", old, new).stdout)
    assert list(tree)[0] == "main", "its share is the same, but the change is within it"
    assert tree["lock"] == ["+35.0%", "5.0%", "40.0%", "80", "!!"]
    assert tree["parse"] == ["-35.0%", "40.0%", "5.0%", "10", ""]
    assert (tree["gone"][0], tree["fresh"][0], tree["idle"][0]) == ("-5.0%", "+5.0%", "+0.0%")
    assert threadtop("report", "--diff", "--format", "folded", old, new).stdout == (
        "idle 50 100\nmain;fresh 0 10\nmain;gone 5 0\nmain;lock 5 80\nmain;parse 40 10\n")

    threadtop("report", "--diff", "--format", "pprof", "-o", tmp_path / "diff", old, new)
    changes = go_pprof.top(tmp_path / "diff")
    assert (changes["lock"], changes["parse"]) == ((75, 75), (-30, -30))
    assert "--diff" in threadtop("report", tmp_path / "diff", status=1).stderr


def test_hostile_names_stay_text(tmp_path):
    name = 'a"b\n\x1b]0;x\x07;\u202e\udcff 7'
    path = pprof_file.write(tmp_path / "p", [([name], 1, {"thread": name})], command=name,
                            host=name, note=name)
    assert folded(path, "--group-by", "thread") == {('a"b??]0:x?:?? 7',) * 2: 1}
    text = threadtop("report", "--group-by", "thread", path).stdout
    assert all(line.isprintable() for line in text.split("\n"))
    assert 'a"b??]0;x?;?? 7' in rows(text)


def test_config_adds_categories_and_moves_thresholds(shop, tmp_path):
    saved = tmp_path / "saved"
    threadtop("report", "--format", "pprof", "--native", "-o", saved, shop)
    config = tmp_path / "config.ini"
    config.write_text("[categories]\nbackground_frame = coll*\n[tree]\nred = 70\n")
    assert folded(saved, "--config", config, "--category", "background") == {
        (TIMER[0],): 25, COLLECT: 5}
    assert rows(threadtop("report", "--config", config, shop).stdout)[RUN[0]][-1] == "!"


def test_a_profile_from_go_has_the_counts_that_pprof_gives(tmp_path):
    source = harness.PROGRAMS / "profiles" / "self_profile.go"
    program = harness.cached("self_profile", source.read_bytes(), lambda out: subprocess.run(
        [harness.need("go"), "build", "-o", out, source], check=True))
    subprocess.run([program, tmp_path / "cpu"], check=True)
    stacks = folded(tmp_path / "cpu")
    assert "main.main" in go_pprof.top_of(stacks)
    assert go_pprof.top_of(stacks) == go_pprof.top(tmp_path / "cpu")
    assert folded(tmp_path / "cpu", "--state", "running") == stacks


def test_the_list_is_newest_first_and_names_what_is_broken(shop, tmp_path):
    assert threadtop("profiles", "--json").stdout == ""
    store = tmp_path / "state" / "threadtop" / "profiles"
    store.mkdir(parents=True)
    threadtop("report", "--format", "pprof", "-o", store / "a.pb.gz", shop)
    pprof_file.write(store / "b.pb.gz", [(["f"], 3)], time_ns=10**18, command='x"\x1b[2J')
    (store / "c.pb.gz").write_bytes((store / "a.pb.gz").read_bytes()[:-9])

    listed = {row["file"][-7]: row
              for row in map(json.loads, threadtop("profiles", "--json").stdout.splitlines())}
    assert [name for name in listed if name != "c"] == ["a", "b"]
    assert listed["a"] == {
        "file": str(store / "a.pb.gz"), "time": "2026-01-31T14:02:11Z", "host": "web-3",
        "command": "java -jar shop", "duration_s": 5, "samples": 100, "error": None,
        "bytes": (store / "a.pb.gz").stat().st_size}
    assert (listed["b"]["host"], listed["b"]["samples"]) == (None, 3)
    assert listed["c"]["samples"] is None and "truncated" in listed["c"]["error"]

    result = threadtop("profiles")
    assert re.search(r"web-3 +5.0s +100 +java -jar shop +\S+a.pb.gz", result.stdout)
    assert "\x1b" not in result.stdout and "c.pb.gz: the file is truncated" in result.stderr


def test_a_reader_that_leaves_is_no_error(start, tmp_path):
    (tmp_path / "wide").write_text("".join(f"function_{i} 1\n" for i in range(50000)))
    child = start(harness.THREADTOP, "report", "--format", "folded", tmp_path / "wide")
    child.line()
    child.stdout.close()
    assert child.wait() == 0


def test_a_file_of_format_version_1_opens():
    """It was recorded once, of profiles/shop.c and a Python script, and must never be made anew."""
    path = harness.TESTS / "fixtures" / "profile-v1.pb.gz"
    text = threadtop("report", path).stdout
    for words in (r"Command +\./shop", "Host +example", "Duration +1.0s", "Interval +100ms"):
        assert re.search(words, text)
    assert rows(text)["await_order"] == ["57.1%", "0.0%", "0%", "120", "!!"]
    assert folded(path, "--lines", "--thread", "python") == {
        ("<module> (rest.py:8)", "rest (rest.py:5)"): 10}
    assert harness.share(folded(path, "--category", "background"), "await_tick") == 1
    assert harness.share(folded(path, "--native", "--kernel"), "hrtimer_nanosleep") == 80 / 210


def test_the_list_of_profiles_ends_quietly_at_a_closed_pipe(tmp_path):
    store = tmp_path / "state" / "threadtop" / "profiles"
    store.mkdir(parents=True)
    (store / "one.folded").write_text("main 1\n")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([harness.THREADTOP, "profiles"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")
