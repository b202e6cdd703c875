"""Reads the figures of whole runs, a line each, and prints the median and range of each."""

import statistics
import sys


def main() -> None:
    runs: dict[tuple[str, str], list[float]] = {}
    for line in sys.stdin:
        title, value, unit = line.rstrip("\n").split("\t")
        runs.setdefault((title, unit), []).append(float(value))
    print("\n== median (lowest to highest) of the runs")
    for (title, unit), values in runs.items():
        print(f"  {title:<56} {statistics.median(values):9.3f} {unit:<4} "
              f"({min(values):.3f} to {max(values):.3f})")


if __name__ == "__main__":
    main()
