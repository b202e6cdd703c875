"""`go tool pprof`, the second opinion on pprof files."""

import collections
import re
import subprocess

import harness


def run(*args):
    return subprocess.run([harness.need("go"), "tool", "pprof", "-symbolize=none", *args],
                          check=True, capture_output=True, text=True).stdout


def top(path):
    """{function: (flat, cumulative)} in samples."""
    text = run("-top", "-sample_index=samples", "-nodefraction=0", "-nodecount=0", path)
    rows = re.findall(r"(?m)^ *(-?\d+) +\S+% +\S+% +(-?\d+) +\S+%  (.*?)(?: \(\S*inline\))?$", text)
    return {name: (int(flat), int(total)) for flat, total, name in rows}


def top_of(stacks):
    """The same, from harness.folded()."""
    flat, total = collections.Counter(), collections.Counter()
    for stack, count in stacks.items():
        flat[stack[-1]] += count
        total.update(dict.fromkeys(stack, count))
    return {name: (flat[name], total[name]) for name in total}
