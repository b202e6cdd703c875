#!/usr/bin/python3
"""The CPU time of profiling 200 Ruby threads, 30 frames deep, at 10 Hz: threadtop and rbspy.

usage: tests/isolate tests/bench/ruby.py [SECONDS]

The two do unequal work: rbspy reads one thread at each tick.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PROGRAMS, RUNTIMES, cost_of, figure, finish, judge
from python import DEPTH, THREADS, record

RBSPY = RUNTIMES / "rbspy/bin/rbspy"


def compare(title: str, seconds: int, out: Path, *wake: str) -> None:
    command = ["/usr/bin/ruby", str(PROGRAMS / "ruby/pool.rb"), str(THREADS), str(DEPTH)]
    with subprocess.Popen([*command, *wake], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pool:
        assert pool.stdout and pool.stdout.readline()
        ours, our_stacks = record(pool.pid, seconds, out)
        theirs = cost_of(RBSPY, "record", "--nonblocking", "--silent", "--pid", pool.pid,
                         "--duration", seconds, "--rate", 10, "--format", "collapsed",
                         "--file", out, "--raw-file", out.with_name("raw"))
        their_stacks = sum(int(line.split()[-1]) for line in out.read_text().splitlines())
    figure(f"{title}: threadtop", ours, "s", f"for {our_stacks} stacks")
    figure(f"{title}: rbspy", theirs, "s", f"for {their_stacks} stacks")
    judge(title, f"{100 * ours / seconds:.1f}% of a core", "5%", ours <= seconds / 20)


def main() -> None:
    seconds = int(sys.argv[1]) if sys.argv[1:] else 10
    if not RBSPY.exists():
        sys.exit(f"{RBSPY} is missing: micromamba create -p {RBSPY.parents[1]} rbspy")
    with tempfile.TemporaryDirectory() as folder:
        compare("waiting", seconds, Path(folder) / "out")
        compare("waking", seconds, Path(folder) / "out", "0.1")
    finish()


if __name__ == "__main__":
    main()
