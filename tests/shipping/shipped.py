"""The release's tarball, and the job that any copy of threadtop must be able to do."""

import json
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, build, line_of, threadtop


def run(*command: object, **options) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def tarball() -> Path:
    """What `make dist` has made."""
    return BUILD / f"{threadtop('--version').stdout.strip().replace(' ', '-')}.tar.gz"


def unpack(archive: Path, into: Path) -> Path:
    shutil.rmtree(into, ignore_errors=True)
    into.mkdir()
    run("tar", "-C", into, "--strip-components=1", "-xzf", archive)
    return into


def does_its_main_job(program: list, start, folder: Path) -> None:
    """Counts and times creations, names their line, samples a tree, dumps, and keeps history."""
    lines = run(*program, "-b", "--json", "--", build("spawn/flood.c"), 8, cwd="/").splitlines()
    [row] = json.loads(lines[-1])["processes"]
    assert (row["spawned"], row["latency_us"]["count"]) == (8, 8)
    assert row["sites"][0]["line"] == line_of("spawn/flood.c", "often creates")

    twenty = start(build("spawn/twenty.c"))
    assert twenty.line() == "ready"
    run(*program, "profile", "-p", twenty.pid, "-D", 0.5, "-o", folder / "profile", cwd="/")
    stacks = run(*program, "report", "--format", "folded", folder / "profile")
    assert ";run;block_on_pipe;" in stacks
    assert "block_on_pipe" in run(*program, "dump", "--all", "-D", 0.3, "-p", twenty.pid, cwd="/")

    run(*program, "record", "--dir", folder / "history", "-D", 0.3, "-p", twenty.pid, cwd="/")
    replayed = run(*program, "replay", "-b", "--json", "-n", 1, "--dir", folder / "history")
    assert json.loads(replayed)["processes"][0]["threads"] == 20
