#!/usr/bin/python3
"""The cost of profiling 1,000 parked Java threads at 10 Hz, beside that of one jstack.

usage: tests/isolate tests/bench/java.py [SECONDS]

The target is 3% of a core, counted from threadtop's start to its end.
"""

import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PROGRAMS, THREADTOP, cpu_seconds

JDK = Path("/usr/lib/jvm/default-java/bin")
THREADS, TARGET_PERCENT = 1000, 3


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


def measure_jstack(pid: int, folder: Path) -> None:
    known, before = len(pauses_ms(folder / "log")), cpu_seconds(pid)
    dump, cpu = run(JDK / "jstack", pid)
    print(f"one jstack: {cpu:.3f} s, and {cpu_seconds(pid) - before:.3f} s in the JVM, for "
          f"{dump.count('.getTask(')} stacks of the pool; "
          f"paused for {sum(pauses_ms(folder / 'log')[known:]):.1f} ms")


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
                measure_jstack(crowd.pid, folder)
            finally:
                crowd.kill()
    if percent >= TARGET_PERCENT:
        sys.exit(f"missed the target of {TARGET_PERCENT}%")


if __name__ == "__main__":
    main()
