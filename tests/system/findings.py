"""Shared by the tests of printed output, limits and findings."""

import json

from harness import PROGRAMS, build, threadtop


def program(name, *flags, **options):
    return build(f"findings/{name}.c", *flags, **options)


def line_of(name, mark):
    """The number of the line of a program that carries the comment /* MARK */."""
    lines = (PROGRAMS / "findings" / f"{name}.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def found(row):
    return {finding["id"]: finding for finding in row["findings"]}


def last_row(comm, *args, **options):
    """Runs `-b --json ARGS` to its end. Returns that command's last row, and the result."""
    result = threadtop("-b", "--json", *args, **options)
    rows = json.loads(result.stdout.splitlines()[-1])["processes"]
    return next(row for row in rows if row["comm"] == comm), result


def ready(start, *command):
    """Starts a program, and returns it once it waits for a line."""
    child = start(*command)
    assert child.line() == "ready"
    return child
