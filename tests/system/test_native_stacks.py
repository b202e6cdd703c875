"""Native stacks reach their thread's base, by the calls that were really made."""

import re

import pytest

import native
from harness import (PROGRAMS, build, child_of, folded, need, ready, record, runtime, wait_for,
                     wait_until_asleep)

PATHS = {
    "in_read": "in_read;inlined_outer;inlined_inner;.*read",
    "in_accept": "in_accept;.*accept",
    "in_mutex": "in_mutex;.*pthread_mutex",
    "in_condition": "in_condition;.*pthread_cond",
    "in_handler": r"in_handler;raise;.*\[signal\];handler;park;pause",
    "on_other_stack": r"on_other_stack;raise;.*\[signal\];handler;park;pause",
    "realigned": "realigned;park;pause",
    "wide": "wide;park;pause",
    "deep": "deep;(recurse;){4000}park;pause",
}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []),
    ("gcc", ["-static"]),
    ("gcc", ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]),  # only .debug_frame
    ("clang", []),
    ("musl-gcc", []),
    ("musl-gcc", ["-static"]),
], ids=lambda value: "".join(value))
def test_hard_places(start, tmp_path, compiler, flags):
    child = ready(start, build("native/parked.c", *flags, compiler=compiler))
    stacks = dict(line.split(";", 1)
                  for line in native.glance(tmp_path, child.pid, "--group-by", "thread"))
    for thread, path in PATHS.items():
        assert re.match(rf"[^[;]+;[^;]+;run;{path}", stacks[thread]), thread
    assert re.match("_start;.*main;", stacks["parked"])
    assert stacks["too_deep"].startswith("[cut];recurse;")


@pytest.mark.parametrize("flag, outer", [("-fomit-frame-pointer", "[cut]"),
                                         ("-fno-omit-frame-pointer", "clone3;start_thread")])
def test_code_without_any_rules(start, tmp_path, flag, outer):
    """A realigned frame names its caller, but only a frame pointer leads on from there."""
    program = build("native/parked.c", "-g0", "-fno-asynchronous-unwind-tables",
                    "-fno-unwind-tables", flag)
    stacks = native.glance(tmp_path, ready(start, program).pid)
    assert "clone3;start_thread;run;wide;park;pause" in stacks
    assert f"{outer};run;realigned;park;pause" in stacks


def test_parked_threads_equal_eu_stack(start, tmp_path):
    child = ready(start, build("native/parked.c"))
    wait_until_asleep(child.pid)
    pairs = native.compare_with_eu_stack(tmp_path, child.pid)
    assert len(pairs) == 11  # all but the one that is too deep
    for ours, theirs in pairs.values():
        assert ours == theirs


def test_running_threads_beyond_the_copy(start, tmp_path):
    child = ready(start, build("native/parked.c"), "spin")
    wanted = {("run", "wide", "spin"), ("run", "deep", *["recurse"] * 4000, "spin")}
    wait_for(lambda: wanted <= {stack[2:] for stack in folded(
        record(tmp_path, "-p", child.pid, "-D", "0.2", "-i", "20ms"))}, "both stacks", 20)


def test_busy_loop_has_only_true_paths(start, tmp_path):
    child = ready(start, build("native/busy.c", "-fno-builtin"))
    found = native.samples(record(tmp_path, "-p", child.pid, "-D", "2", "-i", "1ms"))
    assert native.share_where(found, native.is_whole) >= 0.999
    assert [";".join(native.names(sample)) for sample in found
            if native.is_whole(sample) and not native.is_possible_in_busy(sample)] == []
    assert {"[signal]", "compare", "clock_gettime", "copy"} <= {
        name for sample in found for name in native.names(sample)}


def test_our_return_probe_hides_no_caller(tmp_path):
    profile = record(tmp_path, "-D", "1", "-i", "1ms", "--", build("native/creating.c"))
    stacks = {stack: count for stack, count in folded(profile).items()
              if "pthread_create" in stack}
    assert stacks
    assert {stack[:stack.index("pthread_create")][-2:] for stack in stacks} == {("main", "create")}


@pytest.mark.parametrize("arguments, outer", [([], "_start;.*;main"), (["hide"], r"\[cut\]")])
def test_compiled_code(start, tmp_path, arguments, outer):
    """The map is found in the process's own /tmp, under the id that it knows itself by."""
    script = 'exec 3<"$0" && mount -t tmpfs tmp /tmp && exec /proc/self/fd/3 "$@"'
    child = ready(start, "unshare", "-mpf", "--mount-proc", "sh", "-c", script,
                  build("native/compiled.c"), *arguments)
    inner = child_of(child.pid)
    [stack] = native.glance(tmp_path, inner)
    assert re.fullmatch(f"{outer};made here;called_back;park;pause", stack)


@pytest.mark.parametrize("release, flags", [
    (None, ["-ldflags=-s -w"]),
    ("go-1.26", ["-ldflags=-s -w", "-buildmode=pie"]),
])
def test_stripped_go(start, tmp_path, release, flags):
    go = runtime(release) / "bin/go" if release else need("go")
    child = ready(start, native.build_go(*flags, go=go), "busy")
    profile = record(tmp_path, "-p", child.pid, "-D", "1", "-i", "2ms")
    lines = "\n".join(";".join(stack) for stack in folded(profile, "--lines"))
    text = (PROGRAMS / "native/go/main.go").read_text()
    outer, inner = (text[:text.index(f"line: {mark}")].count("\n") + 1
                    for mark in ("inlined", "read"))
    assert f";main.blocked (main.go:{outer});main.inlinedRead (main.go:{inner});syscall." in lines
    assert re.search(r"^runtime.goexit.*main.askTime.*;time.Now.*(vdso|clock_gettime)", lines, re.M)
    assert re.search(r"^runtime.goexit.*;runtime.systemstack [^;]*;", lines, re.M)
    waiting = [each for each in native.samples(profile) if each.labels["state"] == "waiting"]
    assert native.share_where(waiting, native.is_whole) >= 0.999


def test_go_through_c_and_back(start, tmp_path):
    child = ready(start, native.build_go("-buildmode=pie", go=need("go"), cgo=True))
    wanted = ("runtime.goexit;main.intoC;.*" + "c_outer;callback;.*;main.callback;.*" * 2
              + "runtime.asmcgocall;c_outer;pause")
    [stack] = wait_for(lambda: [stack for stack in native.glance(tmp_path, child.pid)
                                if stack.endswith("pause")], "the call into C")
    assert re.fullmatch(wanted, stack) and stack.count("c_outer;callback") == 2


def test_kernel_frames(start, tmp_path):
    child = ready(start, build("native/parked.c"))
    [stack] = native.glance(tmp_path, child.pid, "--kernel", "--thread", "in_read")
    assert re.search(r";read;.*pipe_read", stack)
