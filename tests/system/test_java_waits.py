"""What Java threads wait for and who holds it, against jstack and the program's own account."""

import os
import re
from collections import Counter

import pytest

import harness
import jvm
import managed_waits
from jvm import DEBIAN, JDKS

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")

CONCURRENT = "java.util.concurrent."
LOCK = CONCURRENT + "locks.ReentrantLock"
RWLOCK = CONCURRENT + "locks.ReentrantReadWriteLock"
UNLOCK = "-XX:+UnlockExperimentalVMOptions -XX:+UnlockDiagnosticVMOptions"


@pytest.mark.parametrize("jdk, flags", [
    *((jdk, "") for jdk in JDKS),
    ("8", "-XX:BiasedLockingStartupDelay=0"),
    ("21", f"{UNLOCK} -XX:LockingMode=2"),
    ("21", f"{UNLOCK} -XX:LockingMode=2 -XX:+UseZGC -XX:+ZGenerational"),
    ("25", "-XX:-PrintWarnings -XX:LockingMode=0"),
    ("25", "-XX:-PrintWarnings -XX:LockingMode=1"),
    ("25", "-XX:+UseCompactObjectHeaders")])
def test_deadlocks_equal_jstacks(start, jdk, flags):
    child = jvm.run(start, jdk, *flags.split(), "Deadlock")
    text = jvm.ask(jdk, "jstack", "-l", child.pid)
    holders, cycles = jvm.dumped_holders(text), jvm.dumped_cycles(text)
    assert (len(holders), len(cycles)) == (12, 3)

    process = managed_waits.dump_asleep(child.pid, set(holders))
    waits = managed_waits.waits(process)
    assert managed_waits.lock_holders(process) == holders
    managed_waits.assert_deadlocks(process, cycles)
    assert waits["monitors left"][:2] == ("monitor", "Deadlock.class")
    assert waits["monitors right"][:2] == ("monitor", "Deadlock$Ledger")
    assert waits["mixed left"][:2] == ("lock", LOCK)


def test_holders_of_heavy_monitors_equal_jstacks(start):
    """This jstack's own search for cycles finds no owner of such a monitor."""
    child = jvm.run(start, DEBIAN, "-XX:+UseHeavyMonitors", "-XX:+UseShenandoahGC", "Deadlock")
    holders = jvm.dumped_holders(jvm.ask(DEBIAN, "jstack", "-l", child.pid))
    assert len(holders) == 12
    process = managed_waits.dump_asleep(child.pid, set(holders), "-D", "0.5")
    assert managed_waits.lock_holders(process) == holders


@pytest.mark.parametrize("jdk", JDKS)
def test_each_wait_is_named_for_what_it_is(start, jdk):
    expected = {
        "holder": ("sleep", None, None),
        "notified": ("monitor", "Waits$Inbox", "holder"),
        "lock": ("lock", LOCK, "holder"),
        "tryLock": ("lock", LOCK, "holder"),
        "abandoned": ("lock", LOCK, "gone"),
        "behind a writer": ("rwlock", RWLOCK, "holder"),
        "behind a reader": ("rwlock", RWLOCK, None),
        "own synchronizer": ("lock", "Waits$Gate", "holder"),
        "join": ("join", "java.lang.Thread", "holder"),
        "timed join": ("join", "java.lang.Thread", "holder"),
        "wait on a thread": ("condition", "java.lang.Thread", None),
        "wait": ("condition", "Waits$Inbox", None),
        "take": ("condition", CONCURRENT + "locks.Condition", None),
        "handoff": ("channel", CONCURRENT + "SynchronousQueue", None),
        "semaphore": ("semaphore", CONCURRENT + "Semaphore", None),
        "latch": ("condition", CONCURRENT + "CountDownLatch", None),
        "task": ("future", CONCURRENT + "FutureTask", None),
        "promise": ("future", CONCURRENT + "CompletableFuture", None),
        "fork": ("future", CONCURRENT + "ForkJoinTask", None),
        "park": ("condition", None, None),
        "patient": ("lock", LOCK, "impatient"),
        "impatient": ("lock", LOCK, "patient"),
    }
    process = managed_waits.dump_asleep(jvm.run(start, jdk, "Waits").pid, set(expected))
    waits = managed_waits.waits(process)
    assert {name: waits[name] for name in expected} == expected
    assert managed_waits.blamed(process, "orphaned")
    # The last two are in a cycle, but one of them has set a time limit.
    assert not managed_waits.blamed(process, "deadlock")


def unmounted(start, jdk, flags, *args):
    export = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"
    path = jvm.newer_classes("Unmounted", export)
    return jvm.run(start, jdk, export, "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames",
                   *flags.split(), "Unmounted", 200, *args, path=path)


def up_to_yield(frames):
    """The jcmd of 21 leaves out the frame of Continuation.yield0(), and that of 25 does not."""
    return tuple(frame for frame in frames if "Continuation.yield0" not in repr(frame))


def jcmd_virtual_threads(jdk, pid, path):
    """[(thread, frames from the outermost)] for each virtual thread."""
    jvm.ask(jdk, "jcmd", pid, "Thread.dump_to_file", path)
    threads = re.findall(r'^#(\d+) "(.*)" virtual.*\n((?: .*\n)*)', path.read_text(), re.MULTILINE)
    frame = re.compile(r"^ +(?:at )?(\S+\(.*\))$", re.MULTILINE)
    return [(f"VirtualThread[#{number},{name}]",
             up_to_yield(map(jvm.their_frame, frame.findall(body)))[::-1])
            for number, name, body in threads]


@pytest.mark.parametrize("jdk, flags, args", [
    ("21", "", []), ("21", "-Xint -XX:+UseZGC", ["collect"]), ("25", "-Xbatch", []),
    ("25", "-XX:+UseCompactObjectHeaders -XX:+UseG1GC", ["collect"]),
    ("25", "-Xint -XX:+UseZGC", ["collect"])])
def test_unmounted_virtual_threads_equal_jcmds(start, tmp_path, jdk, flags, args):
    child = unmounted(start, jdk, flags, *args)
    theirs = jcmd_virtual_threads(jdk, child.pid, tmp_path / "threads")
    assert len(theirs) > 210

    holders = {"behind the lock": "has the lock"}
    if jdk == "25":
        holders |= {f"behind the {form} monitor": f"has the {form} monitor"
                    for form in ("plain", "inflated")}
    process = managed_waits.dump_asleep(child.pid, {*holders, "behind the deserter"},
                                        "--parked", "-D", "1")
    ours = Counter()
    for group in process["parked_list"]:
        ours[up_to_yield(group["stack"])] += group["count"]
    assert ours == Counter(tuple(name for name, _, _ in stack) for _, stack in theirs)
    queued = [group["count"] for group in process["parked_list"] if group["activity"] == "lock"]
    assert sorted(queued) == ([3, 5] if jdk == "25" else [5])

    waits = {thread["name"]: thread["wait"] for thread in process["thread_list"]}
    for waiter, holder in holders.items():
        assert [waits[waiter]["holder_name"]] == [name for name, _ in theirs if holder in name]
        assert waits[waiter]["holder_tid"] is None
    assert managed_waits.waits(process)["behind the deserter"] == ("lock", LOCK, "gone")

    profile = harness.record(tmp_path, "-p", child.pid, "--parked", "-D", "0.3")
    with_lines = harness.by_thread(profile, "--lines", "--parked")["[parked]"]
    assert ({up_to_yield(map(jvm.our_frame, stack[1:])) for stack in with_lines}
            == {stack for _, stack in theirs})
