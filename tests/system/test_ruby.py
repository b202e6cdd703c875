"""Ruby's frames, against Ruby's own backtraces and programs whose behaviour is known."""

import json
import os
import re
import shutil
import subprocess
import threading
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness import folded, ready, record, share
from interpreters import assert_most_jobs_are_seen

PROGRAMS = harness.PROGRAMS / "ruby"
SERIES = ["3.1", "3.2", "3.3", "3.4", "4.0"]
OLDER = ["2.5", "2.6", "2.7"]
WITH_YJIT = ["3.1", "3.3", "3.4", "4.0"]  # conda-forge's 3.2 is built without
YJIT = ["--yjit", "--yjit-call-threshold=1"]


def interpreter(series):
    if series == "debian":
        return Path(harness.need("/usr/bin/ruby"))
    return harness.runtime(f"ruby-{series}") / "bin" / "ruby"


def library(series):
    script = "print File.join(RbConfig::CONFIG.values_at('libdir', 'LIBRUBY_SO'))"
    if series == "debian":
        script = script.replace("libdir", "archlibdir")
    return Path(subprocess.check_output([interpreter(series), "-e", script], text=True))


def by_thread(profile, *settings):
    """{thread name: its one stack}, for threads that stand still."""
    stacks = {}
    for name, *frames in folded(profile, "--group-by", "thread", *settings):
        stacks.setdefault(name, []).append(frames)
    return {name: found[0] if len(found) == 1 else found for name, found in stacks.items()}


def glance(tmp_path, pid, *args):
    return record(tmp_path, "-p", pid, "-D", "0.1", "-i", "30ms", *args)


def without_class(frame):
    """As Ruby before 3.4 spells it."""
    return re.sub(r"^((?:.* in )?)[A-Z][\w:]*[#.]", r"\1", frame)


def assert_backtraces_match(tmp_path, child, pid=None):
    truth = json.loads(child.line())
    stacks = by_thread(glance(tmp_path, pid or child.pid), "--lines")
    spell = without_class if truth["version"] < "3.4" else str
    assert len(truth["threads"]) > 20
    for name, frames in truth["threads"].items():
        expected = [f"{label} ({os.path.basename(path)}:{line})" if path else label
                    for label, path, line in frames]
        shown = [re.sub(r" \(/.*/", " (", spell(frame)) for frame in stacks[name]]
        assert shown == expected, name
    return {name: [frame.rsplit(" (", 1)[0] for frame in stacks[name]] for name in truth["threads"]}


@pytest.mark.parametrize("series, flags", [
    *(pytest.param(series, [], id=series) for series in ["debian", *OLDER, *SERIES]),
    *(pytest.param(series, YJIT, id=f"{series}-yjit") for series in WITH_YJIT),
])
def test_parked_threads_match_rubys_backtraces(start, tmp_path, series, flags):
    child = start(interpreter(series), *flags, PROGRAMS / "parked.rb")
    names = assert_backtraces_match(tmp_path, child)

    # Every version gets the classes that only the later ones print.
    assert names["blocks"][1:] == [
        "Shop::Cart.open", "Shop::Cart#add", "Array#each", "block in Shop::Cart#add", "Array#map",
        "block (2 levels) in Shop::Cart#add", "Kernel#sleep"]
    assert names["match"][1] == "Shop::Cart#match"
    assert names["module"][1:] == ["Shop::Billing.charge", "Kernel.sleep"]
    assert names["struct"][1] == "Shop::Row#load"
    assert names["anonymous"][1] == "run"
    assert "Größe#計算する" in names["naïve 名前 that is longer than the kernel keeps"]


def test_ruby_loaded_by_another_program(start, tmp_path):
    host = harness.build("ruby/embed.c")
    assert_backtraces_match(tmp_path, start(host, library("debian"), PROGRAMS / "parked.rb"))


def test_library_under_another_name(start, tmp_path):
    renamed = shutil.copy(library("debian"), tmp_path / "libengine.so")
    host = harness.build("ruby/embed.c")
    assert_backtraces_match(tmp_path, start(host, renamed, PROGRAMS / "parked.rb"))


def test_ruby_in_another_pid_namespace(start, tmp_path):
    child = start(harness.need("unshare"), "--pid", "--fork", "--mount-proc", interpreter("debian"),
                  PROGRAMS / "parked.rb")
    assert_backtraces_match(tmp_path, child, harness.child_of(child.pid))


@pytest.mark.parametrize("claimed, reason", [
    (b"9.9", "does not know Ruby 9.9"),
    (b"3.0", "does not know Ruby 3.0"),
    (b"2.7", "is not laid out as"),
    (b"3.2", "is not laid out as"),
    (b"4.0", "is not laid out as"),
])
def test_unknown_ruby_gets_native_frames_and_a_reason(start, tmp_path, claimed, reason):
    original = library("debian")
    version = subprocess.check_output([interpreter("debian"), "-e", "print RUBY_VERSION"]) + b"\0"
    impostor = tmp_path / original.name
    impostor.write_bytes(original.read_bytes().replace(version, claimed + version[3:]))
    child = ready(start, interpreter("debian"), "--disable-gems", PROGRAMS / "pool.rb", 2, 5,
                  env={"LD_PRELOAD": str(impostor)})

    profile = tmp_path / "profile"
    result = harness.threadtop("profile", "-p", child.pid, "-D", "0.1", "-o", profile)
    assert result.stderr.count(reason) == 1
    frames = {frame for stack in folded(profile) for frame in stack}
    assert "ruby_run_node" in frames
    assert not any("descend" in frame for frame in frames)


@pytest.mark.parametrize("series, flags", [
    ("debian", []), ("2.5", []), ("2.7", []), ("3.3", []), ("4.0", []),
    ("3.1", YJIT), ("3.4", YJIT), ("4.0", YJIT),
], ids=lambda value: value if isinstance(value, str) else "yjit" * bool(value))
def test_extension_frames_lie_between_rubys(start, tmp_path, series, flags):
    built = harness.build("ruby/relay.c", "-shared", "-fPIC")
    (tmp_path / "relay.so").write_bytes(built.read_bytes())
    stripped = tmp_path / library(series).name
    subprocess.run([harness.need("strip"), "-o", stripped, library(series)], check=True)
    child = ready(start, interpreter(series), "--disable-gems", *flags, PROGRAMS / "callback.rb",
                  tmp_path / "relay.so", env={"LD_PRELOAD": str(stripped)})

    stack = by_thread(glance(tmp_path, child.pid), "--native")["relay"]
    relay = ["Relay.pass", "relay_pass", "relay_yield", "rb_yield"]
    expected = ["start_thread", "block in <main>", "Object#outer", *relay, "block in Object#outer",
                "Object#inner", *relay, "block in Object#inner", "Kernel#sleep"]
    assert [frame for frame in stack if frame in expected] == expected
    assert stack[stack.index("Relay.pass") + 1] == "relay_pass"
    assert not any("cut]" in frame for frame in stack)
    assert ("[Ruby JIT code]" in stack) == bool(flags)


def possible_in_busy(stack, depth):
    base = ("<main>", *["Object#work"] * (depth + 1), "Kernel#loop", "block in Object#work")
    paths = [(*base, call) for call in ["Process.clock_gettime", "Integer#*", "Integer#+",
                                        "Integer#-", "Integer#>"]]
    for side in "Object#heavy", "Object#light":
        loop = (*base, side, "Integer#times")
        step = (*loop, f"block in {side}", f"{side}_step")
        paths += [(*loop, "Integer#succ"), (*loop, "Integer#<"), (*step, "Integer#abs"),
                  (*step, f"{side}_leaf", "Integer#+")]
    paths.append((*step, "Integer#magnitude"))  # no mere alias before Ruby 3
    return len(stack) >= len(base) - 1 and any(path[:len(stack)] == stack for path in paths)


def sample_busy(tmp_path, child, stacks):
    """Adds about a second of its main thread's stacks; returns how many samples were dropped."""
    profile = record(tmp_path, "-p", child.pid, "-D", "1.1", "-i", "1ms")
    stacks.update({stack: count for stack, count in folded(profile).items()
                   if "poll" not in stack[-1]})  # Ruby's own timer thread
    report = harness.threadtop("report", profile).stdout
    said = re.search(r"([\d,]+) samples? that could not", report)
    return int(said[1].replace(",", "")) if said else 0


@pytest.mark.parametrize("series, flags, depth", [
    ("debian", [], 0), ("3.2", [], 0), ("3.4", YJIT, 0), ("4.0", [], 300), ("2.5", [], 0),
], ids=["debian", "3.2", "3.4-yjit", "4.0-deep", "2.5"])
def test_busy_program_splits_70_to_30(start, tmp_path, series, flags, depth):
    child = ready(start, interpreter(series), *flags, PROGRAMS / "busy.rb", depth, 5000)
    stacks, dropped = Counter(), 0

    def error():
        return max(abs(share(stacks, "Object#heavy") - 0.7),
                   abs(share(stacks, "Object#light") - 0.3))

    # While it waits for a CPU, samples repeat each other: a loaded machine needs more of them.
    while stacks.total() < 1000 or (error() > 0.05 and stacks.total() < 20000):
        dropped += sample_busy(tmp_path, child, stacks)
    assert not [";".join(stack) for stack in stacks if not possible_in_busy(stack, depth)]
    assert error() <= 0.05
    assert dropped < 0.01 * stacks.total()


def test_frame_that_compiled_code_is_pushing_is_not_shown(start, tmp_path):
    """The calls alternate so fast that an unfinished frame often holds the other side's method."""
    child = ready(start, interpreter("debian"), *YJIT, PROGRAMS / "busy.rb", 0, 5)
    stacks = Counter()
    while stacks.total() < 1000:
        sample_busy(tmp_path, child, stacks)
    assert [stack for stack in stacks if not possible_in_busy(stack, 0)] == []


def test_running_stack_too_deep_to_copy_says_so(start, tmp_path):
    child = ready(start, interpreter("debian"), PROGRAMS / "busy.rb", 900, 500)
    stacks = folded(record(tmp_path, "-p", child.pid, "-D", "0.3", "-i", "5ms"))
    assert stacks
    for stack in stacks:
        # One that was waiting for a CPU is read whole.
        assert possible_in_busy(stack, 900) or (stack[0] == "[cut]" and len(stack) > 500)


@pytest.mark.parametrize("series", ["debian", "4.0"])
def test_code_at_a_reused_address_gets_its_own_name(start, tmp_path, series):
    child = ready(start, interpreter(series), "--disable-gems", PROGRAMS / "reload.rb")
    pairs = set()
    while len(pairs) < 2:
        stacks = folded(record(tmp_path, "-p", child.pid, "-D", "0.5", "-i", "2ms"))
        pairs |= {(stack[3], stack[5]) for stack in stacks if stack[-1] == "Kernel#sleep"}
    assert pairs == {("Object#tick", "from_tick"), ("Object#tock", "from_tock")}


@pytest.mark.parametrize("series", ["debian", "2.5", "2.7", *SERIES[1:]])
def test_who_holds_the_gvl_and_who_waits(start, terminal, series):
    child = ready(start, interpreter(series), PROGRAMS / "contend.rb")
    screen = terminal("-p", child.pid, "-d", "0.1", size=(160, 30))
    screen.wait("Threads")
    screen.keys("3")

    def one_holds_and_two_wait(shown):
        return (len(shown.matches("(red|green|blue) .*holds the GVL")),
                len(shown.matches("(red|green|blue) .*(?<!the) GVL"))) == (1, 2)

    assert "GVL" not in screen.wait(one_holds_and_two_wait).line("sleeper")


@pytest.mark.parametrize("series", ["debian", *OLDER, "3.2", "4.0"])
def test_watchdog_threads_are_traced_to_their_line(start, series):
    source = (PROGRAMS / "watchdog.rb").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(source) if text.endswith("# creates"))
    child = ready(start, interpreter(series), PROGRAMS / "watchdog.rb")
    watch = harness.Watch(start, "-p", child.pid)
    watch.next()
    child.tell()
    native = int(child.line())

    # From 2.6 to 3.2, a native thread that has fallen idle is used again.
    assert native == 15 if series in ("2.5", "4.0") else 3 <= native < 15
    row = watch.until(child.pid, lambda row: native == row["spawned"]
                      == sum(site["spawned"] for site in row["sites"]))
    for site in row["sites"]:
        assert (os.path.basename(site["file"]), site["line"]) == ("watchdog.rb", line)
        assert site["stack"][0] == "<main>"
        assert site["stack"][-4:] == ["Mailbox#fetch", "Mailbox#guarded", "Thread.new",
                                      "Thread#initialize"]


def test_short_lived_children_are_followed(start, tmp_path):
    child = ready(start, interpreter("debian"), PROGRAMS / "jobs.rb")
    jobs = assert_most_jobs_are_seen(tmp_path, child, "Job.perform")
    assert {"Kernel#sleep", "Time.now"} <= {frame for stack in jobs for frame in stack}


def test_puma_cluster_shows_its_handler_under_web_request(start, tmp_path):
    puma = start(harness.need("puma"), "-w", 2, "-t", "2:4", "-b", "tcp://127.0.0.1:0",
                 PROGRAMS / "config.ru", cwd=tmp_path)
    while not (listening := re.search(r"Listening on (\S+)", puma.line())):
        pass
    for _ in range(2):
        while "booted" not in puma.line():
            pass

    done = threading.Event()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def load():
        for _ in range(2000):
            if not done.is_set():
                opener.open(listening[1], timeout=30).read()

    def handling(profile, *settings):
        return [stack for stack in folded(profile, *settings) if "Storefront#checkout" in stack]

    def both_workers():
        profile = record(tmp_path, "-p", puma.pid, "--children", "-D", "1", "-i", "10ms")
        workers = {stack[0] for stack in handling(profile, "--group-by", "process")}
        return len(workers) == 2 and profile

    clients = [threading.Thread(target=load) for _ in range(6)]
    for client in clients:
        client.start()
    try:
        profile = harness.wait_for(both_workers, "requests in both workers")
    finally:
        done.set()
        for client in clients:
            client.join()

    assert {stack[0] for stack in handling(profile, "--group-by", "category")} == {"Web Request"}
    assert all("Puma::Server#process_client" in stack for stack in handling(profile))
    assert all(stack[0].startswith("puma srv tp")
               for stack in handling(profile, "--group-by", "thread"))


def test_sidekiq_job_is_background_work(start, tmp_path):
    path = tmp_path / "redis"
    start(harness.need("redis-server"), "--port", 0, "--unixsocket", path, "--save", "",
          cwd=tmp_path)
    harness.wait_for(path.exists)
    sidekiq = start(harness.need("sidekiq"), "-c", 2, "-r", PROGRAMS / "mailer.rb", cwd=tmp_path,
                    env={**os.environ, "REDIS_URL": f"unix://{path}"})
    while sidekiq.line() != "working":
        pass
    stacks = folded(glance(tmp_path, sidekiq.pid), "--group-by", "category")
    assert {stack[0] for stack in stacks if "Mailer#perform" in stack} == {"Background"}


def test_threads_that_the_mn_scheduler_has_parked(start, tmp_path):
    child = ready(start, interpreter("3.4"), PROGRAMS / "pool.rb", 20, 5,
                  env={"RUBY_MN_THREADS": "1"})
    stacks = folded(glance(tmp_path, child.pid, "--parked"), "--parked")
    asleep = [stack[-4:] for stack in stacks if "Object#descend" in stack]
    assert asleep == [(*["Object#descend"] * 3, "Kernel#sleep")]


def test_list_of_threads_that_leads_in_a_circle(start, tmp_path):
    child = ready(start, interpreter("3.4"), "-W0", PROGRAMS / "circle.rb",
                  env={"RUBY_MN_THREADS": "1"})
    stacks = folded(glance(tmp_path, child.pid, "--parked"), "--parked", "--group-by", "thread")
    parked = {stack[1]: count for stack, count in stacks.items() if stack[0] == "[parked]"}
    assert parked["last"] == parked["first"]
