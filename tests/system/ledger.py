"""A real process with a deadlock and a password on its command line."""

import shutil

import harness

SOURCE = "profiles/ledger.c"
SECRET = "hunter2"


def start_ledger(start, path=None):
    """The process, with the ids of its deadlocked threads as `payments` and `shipping`."""
    program = shutil.copy(harness.build(SOURCE), path) if path else harness.build(SOURCE)
    child = harness.ready(start, program, f"--password={SECRET}")
    child.payments, child.shipping = map(int, child.line().split())
    return child
