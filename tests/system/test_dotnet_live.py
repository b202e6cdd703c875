""".NET programs at work: busy, creating threads, replacing code, and serving requests."""

import http.client
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import dotnet
import harness

each_version = pytest.mark.parametrize("version", dotnet.VERSIONS)
old_versions_too = pytest.mark.parametrize("version", dotnet.OLD_VERSIONS + dotnet.VERSIONS)


def launch(start, version, name, *args):
    child = dotnet.launch(start, version, dotnet.build_for(name, version), *args)
    assert child.line() == "ready"
    return child


def ask(child, request):
    child.tell(request)
    assert child.line() == "done"


def sample_busy(start, tmp_path, version, mode, samples, seconds=0, holding=()):
    """That many stacks of Busy.cs's thread, over that much CPU time, among them those frames."""
    child, stacks, used = launch(start, version, "Busy", mode), Counter(), []

    def enough():
        before = harness.cpu_seconds(child.pid)
        profile = harness.record(tmp_path, "-p", child.pid, "-D", "0.7", "-i", "1ms")
        used.append(harness.cpu_seconds(child.pid) - before)
        stacks.update(harness.folded(profile, "--thread", "^busy$", "--native"))
        return (stacks.total() >= samples and sum(used) >= seconds
                and all(harness.share(stacks, frame) for frame in holding))

    harness.wait_for(enough, "enough samples", timeout=120)
    return stacks


@each_version
def test_time_is_split_as_the_program_spends_it(start, tmp_path, version):
    # With 1,500 samples 5 points are four standard deviations. But a thread that waits for a CPU
    # gives the same stack over and over, so a loaded machine needs more.
    stacks = sample_busy(start, tmp_path, version, "split", 1500, seconds=2.5)
    assert harness.share(stacks, "Shop.Busy.Seventy") == pytest.approx(0.7, abs=0.05)
    assert harness.share(stacks, "Shop.Busy.Thirty") == pytest.approx(0.3, abs=0.05)
    assert harness.share(stacks, "[cut]") <= 0.01


@old_versions_too
def test_no_frame_is_lost_in_prologues_stubs_or_collections(start, tmp_path, version):
    stacks = sample_busy(start, tmp_path, version, "calls", 600,
                         holding=["Shop.Busy.Leaf", "[stub]", "OnHijackTripThread"])
    calls = {
        "Busy.Work": {"Busy.Calls"},
        "Busy.Calls": {"Net.Of", "Gross.Of", "Free.Of", "Busy.Outer", "Busy.Inner"},
        "Gross.Of": {"Busy.Outer", "Busy.Inner"},
        "Free.Of": {"Busy.Wide"},
        "Busy.Outer": {"Busy.Leaf", "Busy.Inner"},
        "Busy.Inner": {"Busy.Leaf"},
        "Busy.Wide": {"Busy.Leaf"},
    }
    assert harness.share(stacks, "[cut]") <= 0.01
    for stack in (stack for stack in stacks if "[cut]" not in stack):
        own = [frame[5:] for frame in stack[stack.index("Shop.Busy.Work"):] if "Shop." in frame]
        assert all(inner in calls[outer] for outer, inner in itertools.pairwise(own)), stack


@each_version
def test_library_code_reaches_the_base(start, tmp_path, version):
    stacks = sample_busy(start, tmp_path, version, "mixed", 400)
    assert harness.share(stacks, "[cut]") <= 0.01
    assert harness.share(stacks, "Shop.Busy.Work") >= 0.99
    assert harness.share(stacks, "[unnamed]") == 0


@each_version
def test_freed_code_leaves_no_stale_name(start, tmp_path, version):
    child, path = launch(start, version, "Spawner"), tmp_path / "emitted.pb.gz"
    numbers, seen = itertools.count(), set()
    while len(seen) < 10:
        profiler = start(harness.THREADTOP, "profile", "-p", child.pid, "-D", "0.5", "-i", "2ms",
                         "-o", path)
        while profiler.poll() is None:
            ask(child, f"emitted-{next(numbers)}")
        assert profiler.returncode == 0
        seen = {(stack[0], frame) for stack in harness.folded(path, "--group-by", "thread")
                for frame in stack[1:] if frame.startswith("emitted-")}
        assert all(thread == frame for thread, frame in seen if thread.startswith("emitted-"))


@old_versions_too
def test_spawn_site_is_the_line_that_started_the_thread(start, version):
    child = launch(start, version, "Spawner")
    watch = harness.Watch(start, "-p", child.pid)
    ask(child, "send")

    def senders(row):
        return [site for site in row["sites"] if "Shop.Mail.Send" in site["stack"]
                and site["thread_name"] == "mail sender with a long name"]

    [site] = senders(watch.until(child.pid, senders))
    assert site["stack"][0] == "Shop.Mail.Main"
    assert site["start_func"] == "Shop.Mail.Send"
    assert site["file"].endswith("Spawner.cs")
    assert site["line"] == harness.line_of("dotnet/Spawner.cs", "starts the sender")


@each_version
def test_starved_pool_shows_the_method_that_blocks_it(start, tmp_path, version):
    child = launch(start, version, "Spawner")
    watch = harness.Watch(start, "-p", child.pid)
    before = watch.until(child.pid, bool)["threads"]
    ask(child, "starve")
    watch.until(child.pid, lambda row: row["threads"] >= before + 8)

    profile = harness.record(tmp_path, "-p", child.pid, "-D", "0.3", "-i", "20ms")
    workers = harness.folded(profile, "--lines", "--thread", "TP Worker", "--state", "waiting")
    line = f"Spawner.cs:{harness.line_of('dotnet/Spawner.cs', 'blocks the pool')})"
    blocked = sum(count for stack, count in workers.items() if any(
        frame.startswith("Shop.Mail.Fetch (") and frame.endswith(line) for frame in stack))
    assert blocked > 0.9 * sum(workers.values())


def request_until(stop, address, path, answered):
    connection = http.client.HTTPConnection(address, timeout=60)
    while not stop.is_set():
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.read() and response.status == 200
        answered.add(path)


@each_version
def test_web_handlers_are_under_web_request(start, tmp_path, version):
    child = dotnet.launch(start, version, dotnet.build("Web", framework="Microsoft.AspNetCore.App"))
    address, paths = child.line().removeprefix("http://"), ["/checkout", "/stock", "/ship"]
    stop, answered = threading.Event(), set()
    with ThreadPoolExecutor(len(paths)) as pool:
        clients = [pool.submit(request_until, stop, address, path, answered) for path in paths]
        try:
            harness.wait_for(lambda: len(answered) == len(paths), "the first answers")
            profile = harness.record(tmp_path, "-p", child.pid, "-D", "0.5", "-i", "10ms")
        finally:
            stop.set()
    for client in clients:
        client.result()

    everything = harness.folded(profile)
    web = harness.folded(profile, "--category", "web")
    background = harness.folded(profile, "--category", "background")
    for handler in ("Shop.Web.Checkout", "Shop.StockController.Count"):
        stacks = {stack for stack in everything if handler in stack}
        assert stacks and stacks <= set(web)
    assert harness.share(everything, "Shop.Web.Ship") > 0
    assert harness.share(background, "Shop.Janitor.Sweep") > 0
    assert harness.share(web, "Shop.Web.Main") == 0
    assert harness.share(everything, "[cut]") <= 0.01
