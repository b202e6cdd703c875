"""Builds Go programs, and reads goroutines from the walker and from the runtime's own dump."""

import os
import re
import subprocess
from collections import Counter, namedtuple

import harness

STRIPPED = "-ldflags=-s -w"

Group = namedtuple("Group", "count reason kind wait_id waited_ns creator stack")
Reading = namedtuple("Reading", "runtime thread_limit passes")


def build(name, *flags, release=None):
    """A program of tests/programs/go, by Debian's Go or by one that .ci/runtimes lists."""
    source = harness.PROGRAMS / f"go/{name}.go"
    go = harness.runtime(release) / "bin/go" if release else harness.need("go")
    command = [str(go), "build", *flags]
    env = os.environ | {"CGO_ENABLED": "0", "GOCACHE": str(harness.BUILT / "go-cache")}
    return harness.cached(name, (command, source.read_bytes()), lambda out: subprocess.run(
        [*command, "-o", out, source], env=env, check=True))


def read(pid, passes=1):
    """What tests/tools/parked.c prints. A stack is (name, place) pairs, outermost first."""
    def group(line):
        count, reason, kind, wait_id, waited_ns, creator, *frames = line.split("\t")
        return Group(int(count), reason, kind, int(wait_id, 0), int(waited_ns), creator,
                     tuple(tuple(frame.rsplit(" ", 1)) for frame in frames))

    text = subprocess.check_output([harness.made("tests/tools/parked.tool"), str(pid), str(passes)],
                                   text=True)
    head, body = text.split("\n", 1)
    runtime, limit = head.split("\t")
    return Reading(runtime, int(limit),
                   [[group(line) for line in block.splitlines()]
                    for block in body.split("\n\n")[:-1]])


def is_shown(name, place):
    """runtime.Stack leaves out the runtime's own functions, and the compiler's wrappers."""
    return not re.match(r"runtime\.[a-z]|.*\.(gowrap\d+|func\d+)$", name) and "<auto" not in place


def own_dump(child):
    """Counts the waiting goroutines by (reason, creator, stack), as the program prints them."""
    child.tell()
    found = Counter()
    for block in "\n".join(iter(child.line, "end")).split("\n\n"):
        reason = re.match(r"goroutine \d+ \[([^],]+)", block)[1]
        creator = re.search(r"^created by .*\n\t(\S+)", block, re.MULTILINE)
        frames = re.findall(r"^(\S+)\(.*\)\n\t(\S+)", block, re.MULTILINE)[::-1]
        if creator:
            found[reason, creator[1], tuple(frame for frame in frames if is_shown(*frame))] += 1
    return found


def as_dumped(groups):
    """The same of our groups."""
    found = Counter()
    for group in groups:
        stack = tuple(frame for frame in group.stack if is_shown(*frame))
        if group.creator != ":0" and "/src/runtime/" not in group.creator:
            found[group.reason, group.creator, stack] += group.count
    return found
