"""JavaScript frames in Node, which is started with no flag for threadtop's sake."""

import json
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

import native
from harness import (PROGRAMS, Watch, cpu_seconds, folded, line_of, made, need, ready, record,
                     runtime, share, threadtop, wait_until_asleep)

RELEASES = [None, "node-18", "node-22", "node-24", "node-25", "node-26"]
OPTIMISED = ("maglev", "turbofan")
TIERS = {
    "interpreted": ["--no-sparkplug", PROGRAMS / "node/parked.js", "cold"],
    "baseline": ["--always-sparkplug", PROGRAMS / "node/parked.js", "cold"],
    "maglev": ["--allow-natives-syntax", "--maglev", PROGRAMS / "node/parked.js", "maglev"],
    "turbofan": ["--allow-natives-syntax", PROGRAMS / "node/parked.js", "turbofan"],
}


def node(release):
    return runtime(release) / "bin/node" if release else need("node")


def last_word(name):
    """Error().stack puts the receiver's class before a name, and has none for what is anonymous."""
    name = name.removeprefix("new ").split(" [as ")[0].rpartition(".")[2]
    return "(anonymous)" if name in ("", "<anonymous>") else name


def frames_in(stack):
    """Innermost first. V8's own functions have no line, and are native frames to us."""
    return [(last_word(name), file, int(line)) for name, file, line
            in re.findall(r"^    at (?:(.*) \()?(\S+):(\d+):\d+\)?$", stack, re.MULTILINE)]


def script_frames(sample):
    return [(last_word(frame.name), frame.file, frame.line) for location in sample.stack
            for frame in location.frames if not location.module and frame.file]


@pytest.mark.parametrize("release, tier, deoptimise", [
    (release, tier, deoptimise) for release in RELEASES for tier in TIERS
    for deoptimise in (["", "deoptimised"] if tier in OPTIMISED else [""])
    if tier != "maglev" or release in ("node-24", "node-25", "node-26")])
def test_frames_are_those_of_error_stack(start, tmp_path, release, tier, deoptimise):
    child = start(node(release), *TIERS[tier], env=os.environ | {"DEOPTIMISE": deoptimise})
    reports = [json.loads(child.line()) for _ in ("main", "worker")]
    wait_until_asleep(child.pid)
    samples = native.samples(record(tmp_path, "-p", child.pid, "-D", "0.1", "-i", "50ms"))
    in_script = {sample.labels["tid"]: sample for sample in samples if script_frames(sample)}

    assert {report["optimised"] for report in reports} == {tier in OPTIMISED}
    assert len(in_script) == 2 and child.pid in in_script
    assert (sorted(map(script_frames, in_script.values()))
            == sorted(frames_in(report["stack"]) for report in reports))
    assert all(map(native.is_whole, samples))


def running(tmp_path, child, seconds):
    """The main thread's stacks over so much of its CPU time: while it is queued they repeat."""
    stacks = {}
    while seconds > 0:
        seconds += cpu_seconds(child.pid)
        profile = record(tmp_path, "-p", child.pid, "-D", "1", "-i", "1ms")
        seconds -= cpu_seconds(child.pid)
        for sample in native.samples(profile):
            if sample.labels["tid"] == child.pid and sample.labels["state"] == "running":
                names = tuple(name for name, file, _ in script_frames(sample)[::-1]
                              if file.endswith("busy.js"))
                key = names if native.is_whole(sample) else ("[cut]",)
                stacks[key] = stacks.get(key, 0) + sample.count
    return stacks


@pytest.mark.parametrize("release", [None, "node-24", "node-26"])
def test_time_is_split_as_the_work_is(start, tmp_path, release):
    child = ready(start, node(release), PROGRAMS / "node/busy.js", "split")
    stacks = running(tmp_path, child, 3)

    assert share(stacks, "most") == pytest.approx(0.7, abs=0.05)
    assert share(stacks, "rest") == pytest.approx(0.3, abs=0.05)


VARIED_PATH = re.compile(r"(varied(( fibonacci)+| allocate( item| compare)?| match"
                         r"| attempt( fail)?)?)?")


@pytest.mark.parametrize("release", RELEASES)
def test_busy_stacks_are_whole_and_possible(start, tmp_path, release):
    child = ready(start, node(release), PROGRAMS / "node/busy.js", "varied")
    stacks = running(tmp_path, child, 0.8)

    assert share(stacks, "[cut]") <= 0.01
    assert share(stacks, "varied") > 0.5  # the event loop collects garbage too
    assert not [stack for stack in stacks
                if stack != ("[cut]",) and not VARIED_PATH.fullmatch(" ".join(stack))]


@pytest.mark.parametrize("release, flags", [
    (None, ["--no-sparkplug", "--no-opt"]),
    (None, ["--no-opt"]),
    (None, ["--no-turbo-inlining"]),
    ("node-18", ["--no-turbo-inlining"]),
    ("node-26", ["--no-opt", "--no-maglev"]),
    ("node-26", ["--no-opt", "--no-maglev-inlining"]),
    ("node-26", ["--no-turbo-inlining", "--no-maglev-inlining"]),
])
def test_stack_is_right_at_each_instruction(start, release, flags):
    child = ready(start, node(release), "--no-concurrent-recompilation", *flags,
                  PROGRAMS / "node/busy.js", "recurse")
    assert child.line() == "warm"
    stepper = start(made("tests/tools/stepper.tool"), child.pid, child.pid, 1)
    depths = ""
    while depths.count("0") < 3:
        path = re.sub(";?native", "", stepper.line().partition(" ")[2])
        depth = str(path.count("fibonacci"))
        assert path.replace(";fibonacci", "") == ";processImmediate;recurse"
        depths += "" if depths.endswith(depth) else depth

    # The nine calls of fibonacci(4). A frame that came and went would show as one more.
    assert depths.split("0")[1:3] == ["12343432321232321"] * 2


def test_unknown_version_says_so_and_takes_a_perf_map(start, tmp_path):
    program = node("node-18")
    child = ready(start, program, "--perf-basic-prof", PROGRAMS / "node/busy.js", "recurse",
                  cwd=tmp_path)
    assert child.line() == "warm"
    [library] = program.parent.parent.glob("lib/libnode.so.*")
    symbols = subprocess.check_output(["nm", "-D", library], text=True)
    offset = int(re.search(r"(\w+) . _ZN2v88internal7Version6major_E", symbols)[1], 16)
    base = next(line for line in Path(f"/proc/{child.pid}/maps").read_text().splitlines()
                if line.endswith(library.name)).partition("-")[0]
    with open(f"/proc/{child.pid}/mem", "wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), bytes([99]), int(base, 16) + offset)
    try:
        result = threadtop("profile", "-o", tmp_path / "p", "-p", child.pid, "-D", "0.3")
        dumps = [threadtop("dump", *flags, "-p", child.pid, "-D", "0.5").stdout
                 for flags in ([], ["--json"])]
    finally:
        Path(f"/tmp/perf-{child.pid}.map").unlink()
    names = {name for stack in folded(tmp_path / "p") for name in stack}

    for said in result.stderr, *dumps:
        assert "JavaScript frames cannot be read from this build of V8 99.2" in said
    assert "recurse" not in names
    assert any(re.search(r"[*^~]recurse", name) for name in names)


def test_site_of_a_worker(start):
    watch = Watch(start, "-C", "node")
    child = start(node(None), PROGRAMS / "node/parked.js", "cold")
    row = watch.until(child.pid, lambda row: any(
        site["caller"] == "startWorker" for site in row["sites"]))
    [site] = [site for site in row["sites"] if site["caller"] == "startWorker"]

    assert (site["spawned"], site["line"]) == (1, line_of("node/parked.js", "the site"))


def test_handler_that_blocks_the_event_loop(start):
    child = start(node(None), PROGRAMS / "node/busy.js", "stall")
    port = int(child.line())
    watch = Watch(start, "-p", child.pid)
    row = watch.until(child.pid, lambda row: (row["activity"] or {}).get("idle") == row["threads"])
    assert not row["findings"]

    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: shop\r\n\r\n")
        [finding] = watch.until(child.pid, lambda row: row["findings"])["findings"]

    assert (finding["id"], finding["tids"]) == ("stall", [child.pid])
    assert f"checkout (busy.js:{line_of('node/busy.js', 'the stall')})" in finding["evidence"]
