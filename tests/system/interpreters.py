"""What the tests of Python and of Ruby share."""

import json
import re

import harness


def assert_most_jobs_are_seen(tmp_path, parent, function):
    """Of the short-lived children in one profile's span, three in four must show the function.

    The parent prints the PID of each child. Returns the stacks that hold the function.
    """
    profile = harness.record(tmp_path, "-p", parent.pid, "--children", "-D", "2.5", "-i", "10ms")
    parent.end()
    jobs = [int(word) for word in parent.stdout.read().split()]
    stacks = harness.folded(profile, "--group-by", "process")

    def pids(stacks):
        return {int(re.findall(r"\d+", stack[0])[-1]) for stack in stacks} & set(jobs)

    places = [jobs.index(pid) for pid in pids(stacks)]
    span = jobs[min(places):max(places) + 1]
    working = [stack for stack in stacks if function in stack]
    assert len(span) >= 4
    assert len(pids(working)) >= 0.75 * len(span)
    return working


class Threads:
    """Those of one process in `threadtop dump --json`."""

    def __init__(self, row):
        self.row = row
        self.threads = {thread["name"]: thread for thread in self.row["thread_list"]}
        self.names = {thread["tid"]: name for name, thread in self.threads.items()}

    def wait(self, name):
        """Its kind, its object, and the name of its holder."""
        wait = self.threads[name]["wait"] or {}
        holder = self.names.get(wait.get("holder_tid"))
        return [wait.get("kind"), wait.get("object") or None, holder]

    def blamed(self, finding_id):
        """The names of the threads at fault, for each such finding."""
        return [{self.names[tid] for tid in finding["tids"]} for finding in self.row["findings"]
                if finding["id"] == finding_id]


def dump_of(pid, *args, seconds=2):
    """A finding may need the default of two seconds."""
    table = json.loads(harness.threadtop("dump", "--json", "-D", seconds, "-p", pid, *args).stdout)
    return Threads(*(row for row in table["processes"] if row["pid"] == pid))
