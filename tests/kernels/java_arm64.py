"""Debian's Java on arm64, against its own thread dump.

An emulated JVM takes minutes, so this runs only by name: tests/run ../kernels/java_arm64.py
"""

import json
import shutil
from guest import Guest
from collections import Counter

import pytest

import debian
import harness
import jvm
import managed_waits

pytestmark = pytest.mark.timeout(3600)

JAVA = "/jdk/bin/java -Xmx64m -XX:+UseSerialGC -XX:-UsePerfData -Xshare:off -cp /classes"


def add_java(tree):
    root = debian.sysroot("bookworm", "arm64", ["openjdk-17-jre-headless"])
    shutil.copytree(root / "usr/lib/jvm/java-17-openjdk-arm64", tree / "jdk", symlinks=True,
                    ignore=shutil.ignore_patterns("client", "legal", "man", "jvm.cfg"))
    (tree / "jdk/lib/jvm.cfg").write_text("-server KNOWN\n")
    shutil.copytree(jvm.classes(), tree / "classes")
    for name in "libstdc++.so.6", "libm.so.6", "libgcc_s.so.1":
        shutil.copy(next(root.glob(f"**/aarch64-linux-gnu/{name}")), tree / "lib")


@pytest.fixture(scope="module")
def guest():
    booted = Guest("arm64", debian.kernel("bookworm", "arm64", "6.1"), add=add_java)
    yield booted
    booted.qemu.end()


def launch(guest, arguments):
    return int(guest.run(f"""
        tail -f /dev/null | {JAVA} {arguments} >said 2>&1 &
        until_in said .; grep -q ready said || {{ cat said; false; }}; echo $!"""))


def thread_dump(guest, pid):
    """Ends the program."""
    return guest.run(f"kill -QUIT {pid}; until_in said '^Heap'; kill -KILL {pid}; cat said") + "\n"


def sample(guest, pid, options):
    """{thread: {stack: count}}"""
    threads = {}
    for line in guest.run(f"""
            threadtop profile -p {pid} {options} -o profile >/dev/null 2>&1
            threadtop report --format folded --group-by thread --lines profile""").splitlines():
        path, count = line.rsplit(" ", 1)
        name, *stack = path.split(";")
        threads.setdefault(name, Counter())[tuple(map(jvm.our_frame, stack))] += int(count)
    return threads


@pytest.mark.parametrize("arguments", [
    "-Xint Parked 1",
    "-Xcomp -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Parked*::* "
    "-XX:CompileCommand=compileonly,java.lang.Thread::sleep "
    "-XX:CompileCommand=compileonly,java.util.concurrent.locks.*::* Parked 1"],
    ids=["interpreted", "compiled"])
def test_parked_threads_equal_the_thread_dump(guest, arguments):
    pid = launch(guest, f"-Dfile.encoding=UTF-8 {arguments}")
    ours = {name: list(stacks.most_common(1)[0][0])
            for name, stacks in sample(guest, pid, "-D 3").items()}
    theirs = jvm.dumped_stacks(thread_dump(guest, pid))
    assert sum(name.startswith("case ") for name in theirs) == 12
    assert {name: ours.get(name) for name in theirs} == theirs


def test_deadlocks_equal_the_thread_dump(guest):
    pid = launch(guest, "-XX:+PrintConcurrentLocks Deadlock")
    # A monitor's waiter polls, so its cycle takes several looks to prove, and looks are slow here.
    dump = guest.run(f"threadtop dump --json -D 20 -p {pid} 2>/dev/null")
    [process] = json.loads(dump)["processes"]
    text = thread_dump(guest, pid)
    assert len(jvm.dumped_holders(text)) == 12
    assert managed_waits.lock_holders(process) == jvm.dumped_holders(text)
    managed_waits.assert_deadlocks(process, jvm.dumped_cycles(text))


def test_no_frame_is_lost_or_invented_between_calls(guest):
    pid = launch(guest, "-XX:CompileCommand=quiet -XX:-Inline "
                        "-XX:CompileCommand=exclude,Calls::interpreted Calls")
    stacks = Counter()
    for stack, count in sample(guest, pid, "-D 20 -i 20ms")["main"].items():
        stacks[tuple(name for name, _, _ in stack)] += count
    guest.run(f"kill -KILL {pid}")
    assert len(stacks) > 3
    assert harness.share(stacks, "[cut]") <= 0.1
    assert {stack for stack in stacks if stack[0] != "[cut]"} <= jvm.PATHS_OF_CALLS
