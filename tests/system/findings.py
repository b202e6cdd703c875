"""Shared by the tests of printed output, limits and findings."""

import json

import harness
from harness import build, threadtop


def program(name, *flags, **options):
    return build(f"findings/{name}.c", *flags, **options)


def line_of(name, mark):
    """The number of the line of a program that carries the comment /* MARK */."""
    return harness.line_of(f"findings/{name}.c", f"/* {mark} */")


def found(row):
    return {finding["id"]: finding for finding in row["findings"]}


def last_row(comm, *args, **options):
    """Runs `-b --json ARGS` to its end. Returns that command's last row, and the result."""
    result = threadtop("-b", "--json", *args, **options)
    rows = json.loads(result.stdout.splitlines()[-1])["processes"]
    return next(row for row in rows if row["comm"] == comm), result
