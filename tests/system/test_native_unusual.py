"""Programs that move their code, switch stacks, or are built or started in unusual ways."""

import re
import subprocess
import time
from pathlib import Path

import pytest

import harness
import native
from harness import THREADTOP, Watch, build, line_of, need, ready, threadtop, wait_for


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-Wl,-z,noseparate-code"], ["-static"]],
                         ids="".join)
def test_code_that_was_moved_to_huge_pages(start, tmp_path, flags):
    child = ready(start, build("native/huge.c", "-fno-toplevel-reorder", *flags))
    assert re.search(r"r-xp 0+ 00:00 0 *\n", Path(f"/proc/{child.pid}/maps").read_text())
    [stack] = native.glance(tmp_path, child.pid, "--lines")
    line = line_of("native/huge.c", "line: parks")
    assert re.match(rf"_start;.*;main .*;serve .*;take_order \(huge.c:{line}\);park", stack)


def test_fibers_are_followed_to_their_base(start, tmp_path):
    if not Path("/usr/include/boost/context/fiber.hpp").exists():
        harness.missing("libboost-context-dev")
    child = ready(start, build("native/fibers.cc", "-lboost_context"))
    stacks = "\n".join(native.glance(tmp_path, child.pid))
    assert re.search(r"^\[fiber\];in_context;park;pause$", stacks, re.M), stacks
    assert re.search(r"^\[fiber\];.*fiber_entry.*;in_boost;park;pause$", stacks, re.M), stacks


def test_the_threads_of_io_uring_are_not_cut(start, tmp_path):
    child = start(build("native/uring.c"))
    if child.line() != "ready" or len(list(Path(f"/proc/{child.pid}/task").iterdir())) < 2:
        pytest.skip("this kernel gives a process no threads of io_uring")
    assert native.glance(tmp_path, child.pid, "--thread", "iou-") == ["[io_uring]"]


def site_of(start, child):
    def is_ours(site):
        """TSan starts a thread of its own from the same call."""
        return site["start_func"] == "run_job" and "second" in site["stack"]

    watch = Watch(start, "-p", child.pid)
    child.tell()
    assert child.line() == "second"
    sites = watch.until(child.pid, lambda row: any(map(is_ours, row["sites"])), 20)["sites"]
    return next(filter(is_ours, sites))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_the_start_function_under_a_sanitizer(start, compiler, sanitizer):
    program = build("native/steps.c", f"-fsanitize={sanitizer}", compiler=compiler)
    site = site_of(start, ready(start, "setarch", "-R", program))
    assert (site["stack"][-1], site["spawned"]) == ("second", 1)


@pytest.mark.parametrize("limit", ["8192", "unlimited"])
def test_musls_stack_size_is_the_programs(start, limit):
    """Without a limit on the stack, the loader lies below the program."""
    program = build("native/steps.c", "-Wl,-z,stack-size=1048576", compiler="musl-gcc")
    child = ready(start, "sh", "-c", f"ulimit -s {limit}; exec {program}")
    assert site_of(start, child)["stack_size"] == 1 << 20


def test_verbose_says_why_a_stack_was_cut(start, tmp_path):
    child = ready(start, build("native/parked.c"))
    harness.wait_until_asleep(child.pid)
    said = threadtop("profile", "--verbose", "-p", child.pid, "-D", "0.1", "-i", "20ms",
                     "-o", tmp_path / "profile").stderr
    assert re.findall(r"was cut after .*: (.*)", said) == ["it has too many frames"]


def test_large_debug_information_is_loaded_once(start, tmp_path):
    size, program, strings = 128 << 20, tmp_path / "steps", tmp_path / "strings"
    objcopy, built = need("objcopy"), build("native/steps.c")
    subprocess.run([objcopy, f"--dump-section=.debug_str={strings}", built, program], check=True)
    with open(strings, "ab") as file:
        file.truncate(size)
    subprocess.run([objcopy, f"--update-section=.debug_str={strings}", built, program], check=True)
    child = ready(start, program)
    profiler = start(THREADTOP, "profile", "-p", child.pid, "-D", "200", "-i", "20ms",
                     "-o", tmp_path / "out")

    def in_proc(name):
        return Path(f"/proc/{harness.worker_of(profiler.pid)}/{name}")

    def loads():
        return int(in_proc("io").read_text().split()[1]) // size

    def holds_file():
        listing = subprocess.run(["ls", "-l", in_proc("fd")], capture_output=True)
        return bytes(program) in listing.stdout

    wait_for(loads, "the debug information to be read")
    # It is idle from here on, which is when small tables are dropped.
    wait_for(lambda: not holds_file(), "the file to be closed")
    time.sleep(0.5)
    child.tell()
    child.line()
    wait_for(holds_file, "the new address to be met")
    wait_for(lambda: not holds_file(), "it to be named")
    assert loads() == 1
    child.tell()
    assert profiler.wait() == 0
    line = line_of("native/steps.c", "line: second")
    assert harness.share(harness.folded(tmp_path / "out", "--lines"), f"second (steps.c:{line})")
    program.unlink()
