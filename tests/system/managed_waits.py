"""Reads the waits of a Java or .NET program from `threadtop dump --json`."""

import json
import re

import harness


def dump(pid, *args):
    output = harness.threadtop("dump", "--json", "--all", "-p", pid, *args).stdout
    [process] = json.loads(output)["processes"]
    return process


def waits(process):
    """{thread: (kind, object, holder)}, by name. A holder that has ended is "gone"."""
    names = {thread["tid"]: thread["name"] for thread in process["thread_list"]}
    return {thread["name"]: (wait["kind"], wait["object"] or None,
                             "gone" if wait.get("holder_gone") else names.get(wait["holder_tid"]))
            for thread in process["thread_list"] if (wait := thread["wait"])}


def blamed(process, kind):
    """For each finding of a kind, the names of its threads."""
    names = {thread["tid"]: thread["name"] for thread in process["thread_list"]}
    return [{names.get(tid) for tid in finding["tids"]}
            for finding in process["findings"] if finding["id"] == kind]


def lock_holders(process):
    """{thread: the holder of the lock that it waits for}"""
    return {name: holder for name, (kind, _, holder) in waits(process).items()
            if holder and kind != "join"}


def assert_deadlocks(process, cycles):
    """A process has one finding for all its cycles, which names one and counts the others."""
    [threads] = blamed(process, "deadlock")
    assert sorted(threads) in cycles
    more = re.findall(r"has (\d+) more such cycle", json.dumps(process["findings"]))
    assert 1 + sum(map(int, more)) == len(cycles), process["findings"]


def dump_asleep(pid, names, *args):
    """A dump in which those threads sleep. One that is said to wait may not be there yet."""
    def look():
        process = dump(pid, *args)
        return names <= set(waits(process)) and process

    return harness.wait_for(look, "the threads to sleep")
