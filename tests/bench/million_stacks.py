#!/usr/bin/python3
"""How long a profile of a million distinct stacks takes to open, and how that grows with its size.

usage: tests/bench/million_stacks.py [REPEATS]

Opening is `threadtop report`: it reads the file, builds the tree and prints it. Stacks are 20
frames deep, among 5,000 functions. The targets are 5 s of CPU time, and about ten times that of
100,000 stacks, which is taken as under 15.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

from measure import THREADTOP, figure, usage_of

SIZES = (100_000, 1_000_000)
TARGET_SECONDS, TARGET_GROWTH = 5, 15


def write_stacks(path: Path, count: int) -> None:
    """Each digit of a stack's number chooses among ten runs of calls, so no two are the same."""
    chance = random.Random(1)
    names = [f"shop::Module{i % 97}::function_{i}" for i in range(5000)]
    runs = [[";".join(chance.sample(names, 3)) for _ in range(10)] for _ in range(6)]
    with path.open("w") as out:
        for number in chance.sample(range(10**6), count):
            calls = ";".join(run[int(digit)] for run, digit in zip(runs, f"{number:06}"))
            out.write(f"main;{calls};{chance.choice(names)} {chance.randint(1, 9)}\n")


def measure(*args: object) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one run."""
    usage = usage_of(THREADTOP, *args)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(kind: str, paths: list[Path], repeats: int) -> bool:
    rounds = [[measure("report", path) for path in paths] for _ in range(repeats)]
    small, large = (statistics.median(run[0] for run in runs) for runs in zip(*rounds))
    met = large < TARGET_SECONDS and large / small < TARGET_GROWTH
    figure(f"{kind}: CPU", large, "s")
    figure(f"{kind}: memory", rounds[0][1][1], "MB")
    print(f"{kind}: {large / small:.1f} times a tenth as many: {'met' if met else 'MISSED'}")
    return met


def main() -> None:
    repeats = int(sys.argv[1]) if sys.argv[1:] else 1
    with tempfile.TemporaryDirectory() as folder:
        folded = [Path(folder, f"{size}.folded") for size in SIZES]
        pprof = [path.with_suffix(".pb.gz") for path in folded]
        for size, source, converted in zip(SIZES, folded, pprof):
            write_stacks(source, size)
            measure("report", "--format", "pprof", "-o", converted, source)
        met = [compare("pprof", pprof, repeats), compare("folded", folded, repeats)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
