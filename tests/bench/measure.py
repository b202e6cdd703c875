"""What the benchmarks share: taking turns, reading a process's cost, and printing a verdict."""

import os
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "system"))
from harness import (  # noqa: E402, F401
    PROGRAMS, THREADTOP, Child, build, cpu_seconds, need, running, wait_for, worker_of)
from terminal import Pty  # noqa: E402, F401

RUNTIMES = Path(os.environ.get("THREADTOP_RUNTIMES", Path.home() / ".cache/threadtop/runtimes"))
MISSED: list[str] = []


@contextmanager
def workload(source: str, *args: object) -> Iterator[Child]:
    with running(build(source), *args) as child:
        child.line()
        yield child


def usage_of(*command: object, **options) -> resource.struct_rusage:
    """What a command used, from its start to its end. Its output is dropped."""
    child = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return usage


def cost_of(*command: object) -> float:
    """The user and kernel time of a command."""
    usage = usage_of(*command, stderr=subprocess.DEVNULL)
    return usage.ru_utime + usage.ru_stime


def cpu_share(pid: int, seconds: float) -> float:
    """Of one core, over the next so many seconds."""
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def map_megabytes(pid: int) -> float:
    """The kernel's memory for its BPF maps and programs."""
    objects = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            text = path.read_text()
        except OSError:
            continue
        if found := re.search(r"memlock:\s+(\d+).*?((?:map|prog)_id:\s+\d+)", text, re.S):
            objects[found[2]] = int(found[1])
    return sum(objects.values()) / 2**20


def megabytes(pid: int) -> float:
    """Resident memory and BPF maps. A ring is mapped twice; it is counted once, as a map.
    Of threadtop's front, only what it does not share with the worker is added."""
    worker = worker_of(pid)
    if worker != pid:
        front = Path(f"/proc/{pid}/smaps_rollup").read_text()
        return megabytes(worker) + sum(map(int, re.findall(r"Private_\w+:\s+(\d+)", front))) / 1024
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    resident = sum(int(size) for name, size in re.findall(
        r"^[0-9a-f]+-[0-9a-f]+ (.*)\n(?:.*\n)*?Rss:\s+(\d+)", smaps, re.M) if "bpf-map" not in name)
    return resident / 1024 + map_megabytes(pid)


def take_turns(repeats: int, **runs: Callable[[], object]) -> dict[str, list]:
    """Runs each once a round, starting each round with another."""
    results: dict[str, list] = {name: [] for name in runs}
    names = list(runs)
    for turn in range(repeats):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            results[name].append(runs[name]())
    return results


def figure(title: str, value: float, unit: str, remark: str = "") -> float:
    """Prints a result, and keeps it for the summary of several runs."""
    print(f"  {title:<44} {value:9.3f} {unit:<4} {remark}".rstrip(), flush=True)
    with open(os.environ.get("THREADTOP_FIGURES", os.devnull), "a") as kept:
        print(f"{Path(sys.argv[0]).stem}: {title}", value, unit, sep="\t", file=kept)
    return value


def show(title: str, values: list[float], unit: str) -> float:
    """Prints the median and the middle half of the values, and returns the median."""
    # A single value has no quartiles.
    low, median, high = statistics.quantiles(values if values[1:] else 2 * values, n=4,
                                             method="inclusive")
    return figure(title, median, unit, f"({low:.3f} to {high:.3f})")


def judge(title: str, figure: str, target: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'} {title}: {figure}; the target is {target}", flush=True)
    if not met:
        MISSED.append(title)


def finish() -> None:
    sys.exit(1 if MISSED else 0)
