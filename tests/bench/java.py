#!/usr/bin/python3
"""The cost of profiling 1,000 parked Java threads at 10 Hz, and of a dump, beside one jstack's.

usage: tests/isolate tests/bench/java.py [SECONDS]

The target for profiling is 3% of a core, counted from threadtop's start to its end. That for a dump
is half the CPU time of jstack, in itself and in the JVM, with no pause.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import PROGRAMS, THREADTOP, cpu_seconds, figure, finish, judge

JDK = Path("/usr/lib/jvm/default-java/bin")
THREADS, TARGET_PERCENT = 1000, 3
DUMPS, TARGET_RATIO = 3, 0.5


def run(*command: object) -> tuple[str, float]:
    """A command's output, and its user and system time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output([*map(str, command)], text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def pauses_ms(log: Path) -> list[float]:
    return [int(ns) / 1e6 for ns in re.findall(r"Total: (\d+) ns", log.read_text())]


def measure_threadtop(pid: int, seconds: int, folder: Path) -> float:
    before = len(pauses_ms(folder / "log"))
    profile = [THREADTOP, "profile", "-p", pid, "-i", "100ms", "-o", folder / "out", "-D"]
    _, first = run(*profile, 1)
    _, cpu = run(*profile, seconds)
    folded, _ = run(THREADTOP, "report", "--format", "folded", folder / "out")
    stacks = sum(map(int, re.findall(r"^java.lang.Thread.run;.*getTask;.* (\d+)$", folded, re.M)))
    print(f"threadtop: {cpu:.3f} s in {seconds} s, {100 * cpu / seconds:.2f}% of a core, for "
          f"{stacks} stacks of the pool; {len(pauses_ms(folder / 'log')) - before} pauses")
    print(f"  {first:.3f} s for starting and the first second, "
          f"then {100 * (cpu - first) / (seconds - 1):.2f}% of a core")
    return 100 * cpu / seconds


def measure_dump(pid: int, folder: Path) -> float:
    before = len(pauses_ms(folder / "log"))
    dump, cpu = run(THREADTOP, "dump", "--json", "--all", "-p", pid)
    [process] = json.loads(dump)["processes"]
    stacks = sum(any(frame.endswith(".getTask") for frame in thread["stack"] or [])
                 for thread in process["thread_list"])
    pauses = len(pauses_ms(folder / "log")) - before
    print(f"one dump: {cpu:.3f} s, for {stacks} stacks of the pool; {pauses} pauses")
    if stacks != THREADS or pauses:
        sys.exit("the dump must have every stack, and cause no pause")
    return cpu


def measure_jstack(pid: int, folder: Path) -> float:
    known, before = len(pauses_ms(folder / "log")), cpu_seconds(pid)
    dump, cpu = run(JDK / "jstack", pid)
    in_jvm = cpu_seconds(pid) - before
    print(f"one jstack: {cpu:.3f} s, and {in_jvm:.3f} s in the JVM, for "
          f"{dump.count('.getTask(')} stacks of the pool")
    figure("pause for jstack", sum(pauses_ms(folder / "log")[known:]), "ms")
    return cpu + in_jvm


def main() -> None:
    seconds = max(2, int(sys.argv[1])) if sys.argv[1:] else 30
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(JDK / "javac", "-d", folder, PROGRAMS / "java/Crowd.java")
        command = [JDK / "java", f"-Xlog:safepoint:file={folder / 'log'}",
                   "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0",
                   "-XX:+PerfDisableSharedMem", "-cp", folder, "Crowd", THREADS]
        with subprocess.Popen([*map(str, command)], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as crowd:
            try:
                assert crowd.stdout and crowd.stdout.readline()
                percent = measure_threadtop(crowd.pid, seconds, folder)
                dump = median(measure_dump(crowd.pid, folder) for _ in range(DUMPS))
                jstack = median(measure_jstack(crowd.pid, folder) for _ in range(DUMPS))
            finally:
                crowd.kill()
    figure("profiling", percent, "%")
    ratio = figure("dump to jstack", figure("dump", dump, "s") / figure("jstack", jstack, "s"), "")
    judge("a dump", f"{ratio:.2f} of jstack's CPU time", f"{TARGET_RATIO}", ratio <= TARGET_RATIO)
    judge("profiling", f"{percent:.1f}%", f"under {TARGET_PERCENT}%", percent < TARGET_PERCENT)
    finish()


if __name__ == "__main__":
    main()
