"""Java frames and thread names, against what the JVM itself says."""

import os
import re
import shutil
import time
from collections import Counter

import pytest

import harness
import jvm
from jvm import DEBIAN, JDKS

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")

# -Xcomp would spend seconds on the JDK's start-up, so it gets only what the threads are parked in.
COMPILE_ONLY = [f"-XX:CompileCommand=compileonly,{name}::*" for name in [
    "Parked*", "java.lang.Thread", "java.lang.Object", "java.lang.ref.*", "*.reflect.Method",
    "*MethodAccessor*", "*$Holder", "java.lang.invoke.LambdaForm$*", "*.Unsafe", "*Socket*",
    "java.util.concurrent.locks.*"]]
MODES = {"interpreted": ["-Xint", "Parked", 1], "warm": ["Parked", 30000],
         "compiled": ["-Xcomp", "-XX:CompileCommand=quiet", *COMPILE_ONLY, "Parked", 1]}
COLLECTORS = {"G1": ["-XX:+UseG1GC"], "Z": ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"]}
PARKED_CASES = 12


def glance(tmp_path, pid):
    return harness.record(tmp_path, "-p", pid, "-D", "0.2", "-i", "20ms")


def sample_main(tmp_path, pid, at_least):
    """The main thread's stacks: that many, not counting those that only repeat the last one."""
    stacks, fresh = Counter(), 0
    while fresh < at_least:
        began, used = time.monotonic(), harness.cpu_seconds(pid)
        profile = harness.record(tmp_path, "-p", pid, "-D", f"{at_least * 5 // 4}ms", "-i", "1ms")
        on_cpu = min(1, (harness.cpu_seconds(pid) - used) / (time.monotonic() - began))
        batch = harness.by_thread(profile)["main"]
        stacks.update(batch)
        fresh += sum(batch.values()) * on_cpu
    return stacks


def whole_share(stacks, base):
    """The part that reaches `base`. The rest must be marked."""
    assert {stack[0] for stack in stacks} <= {base, "[cut]"}
    return 1 - harness.share(stacks, "[cut]")


def by_ascii_name(threads):
    """Java 11's jstack spoils a character that straddles two of its reads."""
    return {name.encode("ascii", "ignore"): stack for name, stack in threads.items()}


def assert_equals_jstack(tmp_path, jdk, pid):
    # A thread that has reported itself parked may have a few instructions to go.
    for _ in range(3):
        ours, theirs = jvm.usual_stacks(glance(tmp_path, pid)), jvm.jstack(jdk, pid)
        assert {"case sleep café", "case monitor 線程"} <= set(ours)
        theirs = by_ascii_name(theirs)
        ours = {name: by_ascii_name(ours).get(name) for name in theirs}
        if ours == theirs:
            break
    assert sum(name.startswith(b"case ") for name in theirs) == PARKED_CASES
    assert ours == theirs


@pytest.mark.parametrize("jdk, mode, collector", [
    (jdk, mode, collector) for jdk in JDKS for mode in MODES for collector in COLLECTORS
    if (jdk, collector) != ("8", "Z")])
def test_parked_threads_equal_jstack(start, tmp_path, jdk, mode, collector):
    child = jvm.run(start, jdk, *COLLECTORS[collector], *MODES[mode])
    assert_equals_jstack(tmp_path, jdk, child.pid)


@pytest.mark.parametrize("jdk, flags", [
    (DEBIAN, "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers -Xshare:off"),
    (DEBIAN, "-XX:+PreserveFramePointer -XX:-CompactStrings -XX:+UseShenandoahGC"),
    ("21", "-XX:+UseZGC -XX:+ZGenerational"),
    ("25", "-XX:+UseCompactObjectHeaders -XX:+UseParallelGC"),
    ("8", "-XX:+UseSerialGC -XX:-UseCompressedOops")])
def test_other_layouts_equal_jstack(start, tmp_path, jdk, flags):
    child = jvm.run(start, jdk, *flags.split(), *MODES["warm"])
    assert_equals_jstack(tmp_path, jdk, child.pid)


@pytest.mark.parametrize("jdk, flags", [
    (DEBIAN, []), ("21", []), ("21", ["-XX:+ZGenerational"]), ("25", [])])
def test_names_that_zgc_has_moved(start, tmp_path, jdk, flags):
    child = jvm.run(start, jdk, "-XX:+UseZGC", "-Xmx64m", *flags, "Moving")
    expected = {f"a-thread-whose-name-moves-{number}" for number in range(50)}
    assert expected <= set(harness.by_thread(glance(tmp_path, child.pid)))


@pytest.mark.parametrize("jdk", JDKS)
def test_busy_shares(start, tmp_path, jdk):
    child = jvm.run(start, jdk, "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Busy::*",
                    "Busy")
    stacks = sample_main(tmp_path, child.pid, 1500)
    assert whole_share(stacks, "Busy.main") >= 0.99
    assert harness.share(stacks, "Busy.heavy") == pytest.approx(0.7, abs=0.05)
    assert harness.share(stacks, "Busy.light") == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("jdk", JDKS)
def test_no_frame_is_lost_or_invented_between_calls(start, tmp_path, jdk):
    child = jvm.run(start, jdk, "-XX:CompileCommand=quiet", "-XX:-Inline",
                    "-XX:CompileCommand=exclude,Calls::interpreted", "Calls")
    stacks = sample_main(tmp_path, child.pid, 400)
    assert whole_share(stacks, "Calls.main") >= 0.99
    assert {stack for stack in stacks if stack[0] != "[cut]"} <= jvm.PATHS_OF_CALLS
    assert harness.share(stacks, "Calls.interpreted") > 0


@pytest.mark.parametrize("jdk", JDKS)
def test_no_instruction_of_a_stub_loses_a_frame(start, jdk):
    """One instruction adds or removes a frame at most, so a greater change is a false stack."""
    child = jvm.run(start, jdk, "-Xbatch", "-XX:-Inline", "-XX:TieredStopAtLevel=1", "Rebind")
    main = sorted(map(int, os.listdir(f"/proc/{child.pid}/task")))[1]
    stepper = start(harness.made("tests/tools/stepper.tool"), child.pid, main, 64)
    stepper.line()
    child.tell()
    last, leaves = None, Counter()
    while leaves["Rebind$Second.applyAsLong"] < 1000:
        address, frames = stepper.line().split(" ", 1)
        stack = [frame for frame in frames.split(";") if frame != "native"]
        if stack[:1] == ["[cut]"] or not (last or "Rebind.outer" in stack):
            continue
        shared = len(os.path.commonprefix([stack, last or stack]))
        assert max(len(stack), len(last or stack)) <= shared + 1, (address, last, stack)
        last = stack
        leaves[stack[-1]] += 1
    assert all(any(stub in leaf for leaf in leaves) for stub in ("ic_miss", "unwind_exception"))


@pytest.mark.parametrize("jdk", ["8", DEBIAN, "25"])
def test_javac_stacks_reach_their_base(start, tmp_path, jdk):
    sources = [jvm.SOURCES / f"{name}.java" for name in ("Parked", "Calls", "Virtual", "Reload")]
    child = jvm.run(start, jdk, "Compile", "-d", tmp_path, *sources)
    stacks = sample_main(tmp_path, child.pid, 700)
    assert whole_share(stacks, "Compile.main") >= 0.97
    assert harness.share(stacks, "com.sun.tools.javac.main.JavaCompiler.compile") > 0.5


@pytest.mark.parametrize("jdk, flag", [("21", "-Xint"), ("21", "-XX:+UseG1GC"),
                                       ("25", "-XX:+UseG1GC"), ("25", "-XX:+UseZGC")])
def test_mounted_virtual_threads(start, tmp_path, jdk, flag):
    child = start(*jvm.command(jdk, flag, "-Djdk.virtualThreadScheduler.parallelism=2", "Virtual"))
    theirs = [[jvm.their_frame(frame) for frame in child.line().split()][::-1] for _ in range(2)]

    def mounted():
        stacks = jvm.usual_stacks(glance(tmp_path, child.pid)).values()
        stacks = [stack for stack in stacks if stack[-1][0] == "java.io.FileInputStream.read0"]
        return len(stacks) == 2 and stacks

    def own(stack):
        return [(name, line) for name, file, line in stack
                if file == "Virtual.java" and name != "Virtual.stay"]

    ours = harness.wait_for(mounted, "both threads to read")
    assert sorted(map(own, ours)) == sorted(map(own, theirs))
    assert {stack[0][0] for stack in ours} == {"java.util.concurrent.ForkJoinWorkerThread.run"}


@pytest.mark.parametrize("jdk, flag", [(DEBIAN, "-Xint"), (DEBIAN, "-Xbatch"), ("25", "-Xbatch")])
def test_unloaded_code_leaves_no_names(start, tmp_path, jdk, flag):
    child = jvm.run(start, jdk, flag, "Reload", jvm.classes() / "Plugin00000.class")
    seen = set()
    while len(seen) < 15:
        profile = harness.record(tmp_path, "-p", child.pid, "-D", "0.7", "-i", "3ms")
        for thread, stacks in harness.by_thread(profile).items():
            plugins = set(re.findall(r"Plugin\d+", repr(stacks)))
            if thread.startswith("Plugin"):
                assert plugins <= {thread}
                seen |= plugins


def test_native_code_without_unwind_tables(start, tmp_path):
    library = harness.build("java/foreign.c", "-shared", "-fPIC", "-g0",
                            "-fno-asynchronous-unwind-tables")
    child = jvm.run(start, DEBIAN, "Foreign", library)
    expected = ("Foreign.main", "Foreign.callBack", "Foreign.calledBack", "Foreign.sleep")
    harness.wait_for(
        lambda: set(harness.by_thread(glance(tmp_path, child.pid))["main"]) == {expected},
        "the Java frames", timeout=20)


def test_native_frames_lie_on_both_sides(start, tmp_path):
    child = jvm.run(start, DEBIAN, *MODES["interpreted"])
    stacks = harness.by_thread(glance(tmp_path, child.pid), "--native")["case initialiser"]
    stack = max(stacks, key=stacks.get)
    assert stack[0] != "[cut]"
    assert stack.count("call_stub") == 2
    assert "pthread_cond_wait" in " ".join(stack[stack.index("Parked.park"):])


def test_no_safepoint(start, tmp_path):
    log = tmp_path / "safepoints"
    child = jvm.run(start, DEBIAN, f"-Xlog:safepoint:file={log}", "-XX:+UnlockDiagnosticVMOptions",
                    "-XX:GuaranteedSafepointInterval=0", "Crowd", 20)
    before = log.read_text()
    profile = harness.record(tmp_path, "-p", child.pid, "-D", "0.5", "-i", "5ms")
    assert "pool-1-thread-20" in harness.by_thread(profile)
    assert log.read_text() == before
    jvm.jstack(DEBIAN, child.pid)
    assert "PrintThreads" in log.read_text()


def test_in_a_container(start, tmp_path):
    """Its threads have other ids, and its JDK is at a path that is empty outside."""
    inside = tmp_path / "jdk"
    inside.mkdir()
    home = os.path.realpath(jvm.tool(DEBIAN, "java")).removesuffix("/bin/java")
    words = jvm.command(DEBIAN, *MODES["warm"])[1:]
    child = start(harness.need("unshare"), "--pid", "--fork", "--mount-proc", "sh", "-c",
                  f'mount --bind {home} {inside} && exec {inside}/bin/java "$@"', "sh", *words)
    assert child.line() == "ready"
    assert_equals_jstack(tmp_path, DEBIAN, harness.child_of(child.pid))


@pytest.mark.parametrize("flags, reason", [([], "not HotSpot"),
                                           (["-DTABLES"], "does not describe")])
def test_an_unknown_jvm_gets_native_frames_and_a_reason(start, tmp_path, flags, reason):
    library = shutil.copy(harness.build("java/stranger.c", "-shared", "-fPIC", *flags),
                          tmp_path / "libjvm.so")
    child = start("cat", env={**os.environ, "LD_PRELOAD": str(library)})
    child.tell("ready")
    assert child.line() == "ready"
    result = harness.threadtop("profile", "-p", child.pid, "-D", "0.2", "-o", tmp_path / "profile")
    assert result.stderr.count("Java frames are not shown") == 1
    assert reason in result.stderr
    assert "read" in repr(harness.folded(tmp_path / "profile"))
