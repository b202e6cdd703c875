"""Python's frames, thread names, GIL, spawn sites and parked stacks, in each version of CPython."""

import json
import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness import PROGRAMS, Watch, by_thread, folded, record, share

DEBIAN = "/usr/bin/python3"
SCRIPTS = PROGRAMS / "python"
WITH_GREENLET = ["debian", "3.9", "3.10", "3.12", "3.13", "3.14"]
VERSIONS = [*WITH_GREENLET, "3.15", "3.13t", "3.14t"]
OLDER = ["3.6", "3.7", "3.8"]


def python(version):
    return DEBIAN if version == "debian" else harness.runtime(f"python-{version}") / "bin/python"


def run(start, version, script, *args):
    child = start(python(version), SCRIPTS / script, *args)
    assert child.line() == "ready"
    return child


def sample(tmp_path, pid, duration="0.1", interval="20ms"):
    return record(tmp_path, "-p", pid, "-D", duration, "-i", interval)


def parked(profile):
    """{(name, outermost, ..., innermost): count} for the stacks that have no thread."""
    stacks = folded(profile, "--parked", "--group-by", "thread")
    return {bare(stack[1:]): count for stack, count in stacks.items() if stack[0] == "[parked]"}


def bare(stack):
    """Without the classes and enclosing functions, which versions before 3.11 do not record."""
    return tuple(name.rsplit(".", 1)[-1] for name in stack)


def assert_stacks_equal_pythons(tmp_path, child, pid=None):
    expected = json.loads(child.line())
    threads = by_thread(sample(tmp_path, pid or child.pid), "--lines")
    assert len(expected["recursion"]) > 900
    for name, frames in expected.items():
        stack = tuple(f"{function} ({Path(file).name}:{line})" for function, file, line in frames)
        assert [*threads[name]] == [stack]


@pytest.mark.parametrize("version", ["2.7", *OLDER, *VERSIONS])
def test_parked_threads_equal_pythons_own_view(start, tmp_path, version):
    script = "parked2.py" if version == "2.7" else "parked.py"
    child = start(python(version), SCRIPTS / script, env={"LC_ALL": "C.UTF-8"})
    assert_stacks_equal_pythons(tmp_path, child)


def test_virtualenv_whose_interpreter_was_deleted(start, tmp_path):
    subprocess.run([DEBIAN, "-m", "venv", "--copies", "--without-pip", tmp_path], check=True)
    child = start(tmp_path / "bin/python", SCRIPTS / "parked.py")
    shutil.rmtree(tmp_path / "bin")
    assert_stacks_equal_pythons(tmp_path, child)


def test_container(start, tmp_path):
    """Its interpreter is at a path that exists only inside, and its thread ids are its own."""
    inside = f"mount -t tmpfs none /mnt && cp {DEBIAN} /mnt/app && exec /mnt/app $0"
    child = start("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", inside,
                  SCRIPTS / "parked.py")
    assert_stacks_equal_pythons(tmp_path, child, harness.child_of(child.pid))


def build_host(linkage):
    config = [harness.need("/usr/bin/python3-config"), "--includes", "--ldflags", "--embed"]
    flags = subprocess.check_output(config, text=True).split()
    if linkage == "static":
        flags = [re.sub(r"^-l(python.*)", r"-l:lib\1.a", flag) for flag in flags]
        flags += ["-no-pie", "-rdynamic", "-lz", "-lexpat"]
    return harness.build("python/embed.c", "-s", *flags)


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_embedded(start, tmp_path, linkage):
    assert_stacks_equal_pythons(tmp_path, start(build_host(linkage), SCRIPTS / "parked.py"))


def test_embedded_above_its_libraries(start, tmp_path):
    """With no limit on the stack, libraries are mapped below a position-independent program."""
    host = shutil.copy(python("3.12"), tmp_path / "host")
    child = start("prlimit", "--stack=unlimited", host, SCRIPTS / "parked.py",
                  env={"PYTHONHOME": str(harness.runtime("python-3.12")), "PATH": "/usr/bin"})
    assert_stacks_equal_pythons(tmp_path, child)
    assert "/host" not in Path(f"/proc/{child.pid}/maps").read_text().splitlines()[0]


@pytest.mark.parametrize("version", ["3.6", "3.9", "3.10", "debian", "3.12", "3.14"])
def test_threads_in_subinterpreters_have_the_frames_of_both(start, tmp_path, version):
    child = run(start, version, "tenants.py")
    child.tell()
    assert child.line() == "ready"
    base = ("_bootstrap", "_bootstrap_inner", "run", "launch", "<module>", "serve")
    profile = sample(tmp_path, child.pid, "0.3", "5ms")
    threads = {name: {*map(bare, stacks)} for name, stacks in by_thread(profile).items()}
    assert threads["waiter"] == {(*base, "wait")}
    assert threads["worker"] <= {base, (*base, "work"), (*base, "work", "crunch")}
    native, = by_thread(profile, "--native")["waiter"]
    assert in_order(native, "PyEval_EvalFrame", "launch", "PyRun_", "PyEval_EvalFrame", "serve")


def test_program_frozen_by_pyinstaller_is_blamed_on_its_own_line(start):
    """Its file names are relative, those of the standard library too."""
    def freeze(out):
        subprocess.run([harness.runtime("pyinstaller") / "bin/pyinstaller", "--log-level", "ERROR",
                        "--distpath", out, SCRIPTS / "spawner.py"], cwd=out.parent, check=True)

    folder = harness.cached("frozen", (SCRIPTS / "spawner.py").read_bytes(), freeze)
    child = harness.ready(start, folder / "spawner/spawner")
    watch = Watch(start, "-p", child.pid)
    child.tell()
    row = watch.until(child.pid, lambda row: sum(site["spawned"] for site in row["sites"]) == 30)
    assert {(site["file"], site["line"]) for site in row["sites"]} == {("spawner.py", 8),
                                                                       ("spawner.py", 12)}


def assert_only_native_frames(start, tmp_path, interpreter, reason):
    child = start(interpreter, SCRIPTS / "contend.py", "sort")
    child.line()
    profile = tmp_path / "profile"
    result = harness.threadtop("profile", "-p", child.pid, "-D", "0.1", "-o", profile)
    assert result.stderr.count(reason) == 1
    stacks = folded(profile, "--lines")
    assert all("PyEval_EvalFrame" in str(stack) for stack in stacks)
    assert stacks and ".py:" not in str(stacks)


def test_old_version(start, tmp_path):
    assert_only_native_frames(start, tmp_path, python("3.5"), "older than 3.6")


def patched_python(tmp_path, symbol, offset, value):
    """A copy of Debian's, with one word changed."""
    def table(*command):
        return subprocess.check_output([*command, DEBIAN], text=True)

    address = int(re.search(rf"(\w+) \w {symbol}\n", table("nm", "-D"))[1], 16) + offset
    segments = re.findall(r"LOAD +(\w+) (\w+)", table("readelf", "-lW"))
    position = [address - int(at, 16) + int(place, 16) for place, at in segments
                if int(at, 16) <= address][-1]
    with open(shutil.copy(DEBIAN, tmp_path), "r+b") as copy:
        copy.seek(position)
        copy.write(struct.pack("Q", value))
    return copy.name


def test_future_version(start, tmp_path):
    future = patched_python(tmp_path, "Py_Version", 0, 0x036300f0)
    assert_only_native_frames(start, tmp_path, future, "CPython 3.99.0 is unknown")


def test_unusual_structures(start, tmp_path):
    larger_code_objects = patched_python(tmp_path, "PyCode_Type", 32, 256)
    assert_only_native_frames(start, tmp_path, larger_code_objects, "structures that differ")


def count_dropped(profile):
    report = harness.threadtop("report", profile).stdout
    said = re.search(r"([\d,]+) samples? that could not", report)
    return int(said[1].replace(",", "")) if said else 0


def possible_paths(depth):
    base = ("<module>", *["descend"] * (depth + 1), "work")
    paths = {base}
    for side in "heavy", "light":
        numbers, leaf = f"{side}_numbers", f"{side}_leaf"
        paths |= {(*base, side, *calls) for calls in [(), (leaf,), (numbers,), (numbers, leaf)]}
    return paths


def sample_busy_until(start, tmp_path, version, depth, condition):
    """Samples until under 1% were dropped and condition(stacks) holds. Every path must be possible.

    A program that waits for a CPU is found in one place again and again, so on a loaded machine
    no fixed number of samples is enough to judge a share by.
    """
    child = run(start, version, "busy.py", depth)
    stacks, dropped = Counter(), []

    def sample_more():
        profile = sample(tmp_path, child.pid, "0.4", "1ms")
        stacks.update(folded(profile))
        dropped.append(count_dropped(profile))
        assert set(stacks) <= possible_paths(depth)
        print(stacks.total(), sum(dropped), share(stacks, "heavy"), share(stacks, "light"))
        return sum(dropped) < 0.01 * stacks.total() and condition(stacks)

    harness.wait_for(sample_more, "the shares to settle")


@pytest.mark.parametrize("version, depth", [*((v, 3) for v in ["3.6", *VERSIONS]), ("debian", 400)])
def test_busy_program_shows_only_paths_that_it_takes(start, tmp_path, version, depth):
    sample_busy_until(start, tmp_path, version, depth,
                      lambda stacks: stacks.total() >= 300 and len(stacks) >= 6)


def test_no_instruction_shows_a_path_that_is_not_taken(start):
    """Through the generator and then map(), whose calls enter the loop at the same depth."""
    child = run(start, "debian", "busy.py", 3)
    stepper = start(harness.made("tests/tools/stepper.tool"), child.pid, child.pid, 1)
    for callee in "_numbers", "_leaf":
        stack = ()
        while not (len(stack) == 8 and stack[-1].endswith(callee)):
            address, frames = stepper.line().split(" ", 1)
            stack = tuple(frame for frame in frames.split(";") if frame not in ("", "native"))
            assert not stack or stack in possible_paths(3), address


def test_busy_program_splits_70_to_30(start, tmp_path):
    sample_busy_until(start, tmp_path, "debian", 3, lambda stacks: (
        stacks.total() >= 1500
        and (share(stacks, "heavy"), share(stacks, "light")) == pytest.approx((0.7, 0.3), abs=0.05)
    ))


@pytest.mark.parametrize("version", ["3.9", "debian", "3.12", "3.15"])
def test_who_holds_the_gil_and_who_waits(start, terminal, version):
    child = run(start, version, "contend.py", "spin", "whirl", "twirl", "sort")
    screen = terminal("-p", child.pid, "-d", "0.1", size=(160, 30))
    screen.wait("Threads")
    screen.keys("3")

    def count(shown, pattern):
        return len(shown.matches(f"^ *(spin|whirl|twirl) .*{pattern}"))

    shown = screen.wait(lambda now: (count(now, "holds the GIL"), count(now, "GIL")) == (1, 3))
    assert "GIL" not in shown.line("^ *sort ")


@pytest.mark.parametrize("version", ["3.9", "debian", "3.14"])
def test_code_at_a_reused_address_gets_its_own_name(start, tmp_path, version):
    child, pairs = run(start, version, "recompile.py"), set()
    # Only a profile that has seen both can have confused them.
    while len({caller for caller, *_ in pairs}) < 2:
        stacks = folded(sample(tmp_path, child.pid, "0.4", "2ms"))
        pairs = {stack[1::2] for stack in stacks if "from_" in stack[-1]}
        assert pairs <= {("tick", "from_tick"), ("tock", "from_tock")}


def in_order(stack, *parts):
    frames = iter(stack)
    return all(any(part in frame for frame in frames) for part in parts)


@pytest.mark.parametrize("version", ["3.6", "3.8", *VERSIONS])
def test_native_frames_lie_among_pythons(start, tmp_path, version):
    child = run(start, version, "contend.py", "sort", "compress")
    profile = sample(tmp_path, child.pid)
    threads = by_thread(profile, "--native")
    loop = "_PyEval_EvalFrameDefault"
    expected = [loop, "sort", "qsort_r", loop, "compare", "pause"]
    for stack in threads["sort"]:
        landmarks = [name for name in stack if name in expected]
        assert landmarks[-len(expected):] == expected
    assert any(in_order(stack, "compress", "deflate") for stack in threads["compress"])
    assert {bare(stack)[-2:] for stack in by_thread(profile)["compress"]} == {("run", "compress")}


@pytest.mark.parametrize("version", ["2.7", *OLDER, *VERSIONS])
def test_spawn_sites_are_the_lines_that_called_start(start, version):
    child = run(start, version, "spawner.py")
    watch = Watch(start, "-p", child.pid)
    child.tell()
    row = watch.until(child.pid, lambda row: sum(site["spawned"] for site in row["sites"]) == 30)
    assert sorted((bare(site["stack"]), site["file"], site["line"], site["spawned"])
                  for site in row["sites"]) == [
        (("<module>", "serve", "resize_image", "start"), "spawner.py", 12, 10),
        (("<module>", "serve", "send_mail", "start"), "spawner.py", 8, 10),
        (("<module>", "serve", "send_mail", "start"), "spawner.py", 8, 10),
    ]


def test_leaked_pools_are_blamed_on_the_application(start):
    child = run(start, "debian", "pools.py")
    row = Watch(start, "-p", child.pid).until(
        child.pid, lambda row: any(finding["id"] == "leak" for finding in row["findings"]))
    text, = (finding["text"] for finding in row["findings"] if finding["id"] == "leak")
    assert "write_batch (pools.py:10)" in text
    assert "threading.py" not in text


@pytest.mark.parametrize("version", ["3.8", *VERSIONS])
def test_waiting_tasks(start, tmp_path, version):
    profile = sample(tmp_path, run(start, version, "tasks.py").pid)
    assert {bare(stack)[-1] for stack in folded(profile)} == {"spin"}
    tasks = parked(profile)
    once = tasks["Task-streamer", "stream", "rows", "wait"]
    assert tasks == {
        ("asyncio task", "main"): once,
        ("asyncio task", "fetch", "query", "sleep"): 50 * once,
        ("Task-streamer", "stream", "rows", "wait"): once,
        ("in Python", "query", "sleep"): once,
    }


@pytest.mark.parametrize("version, library", [
    *((version, "greenlet") for version in WITH_GREENLET),
    ("debian", "gevent"),
    ("debian", "eventlet"),
])
def test_greenlets(start, tmp_path, version, library):
    if subprocess.run([python(version), "-c", f"import {library}"]).returncode:
        harness.missing(library)
    profile = sample(tmp_path, run(start, version, "greenlets.py", library).pid)
    running, = folded(profile)
    assert running[-1] == "spin" and "<module>" not in running
    assert not any("cut]" in stack[0] for stack in folded(profile, "--native"))

    def count(*calls):
        return sum(n for stack, n in greenlets.items() if in_order(stack, "greenlet", *calls))

    greenlets = parked(profile)
    assert count("client", "wait_for_reply", "pause") == 100 * count("<module>") > 0
    assert count("spin") == 0
