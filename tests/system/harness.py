"""Builds test programs, runs threadtop, and reads what it prints."""

import ctypes
import fcntl
import hashlib
import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
PROGRAMS = TESTS / "programs"
BUILD = Path(os.environ.get("THREADTOP_BUILD", TESTS.parent / "_build")).resolve()
THREADTOP = Path(os.environ.get("THREADTOP", BUILD / "threadtop"))
RUNTIMES = Path(os.environ.get("THREADTOP_RUNTIMES", "/nonexistent"))
BUILT = BUILD / "tests" / "built"

COMPILERS = {".c": "gcc", ".cc": "g++"}


def missing(what):
    """Skips the test; in CI, which installs everything, fails it."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def need(program):
    """The path of a program that the test cannot do without."""
    return shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin") or missing(program)


def runtime(name):
    """The prefix of a runtime that .ci/runtimes lists, such as "python-3.12"."""
    return RUNTIMES / name if (RUNTIMES / name).is_dir() else missing(name)


def cached(name, inputs, make):
    """A file or folder that make(path) creates, once for each value of `inputs`."""
    folder = BUILT / hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            make(folder / name)
            (folder / "done").touch()
    return folder / name


def build(source, *flags, compiler=None):
    """Compiles a C or C++ file of tests/programs as production code is: -O2, no frame pointers."""
    path = PROGRAMS / source
    command = [need(compiler or COMPILERS[path.suffix]), "-O2", "-g", "-fomit-frame-pointer",
               "-pthread", "-D_GNU_SOURCE", "-Wall", "-Werror", str(path), *map(str, flags)]
    texts = [file.read_bytes() for file in [path, *sorted(path.parent.glob("*.h"))]]
    return cached(path.stem, (command, texts),
                  lambda out: subprocess.run([*command, "-o", out], check=True))


def made(target):
    """A program of the tests that is linked with threadtop's own code."""
    subprocess.run(["make", "-s", "-C", BUILD, target], check=True)
    return BUILD / target


def wait_for(condition, what="a condition", timeout=60):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def children_of(pid):
    """Those that its main thread forked."""
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def child_of(pid):
    """Its only child, once it has one."""
    [child] = wait_for(lambda: children_of(pid), "a child")
    return child


def worker_of(pid):
    """The process that does the work of the threadtop with this PID; for any other, `pid`."""
    with suppress(OSError):
        for child in children_of(pid):
            if Path(f"/proc/{pid}/comm").read_text() == Path(f"/proc/{child}/comm").read_text() \
                    == "threadtop\n":
                return child
    return pid


def thread_files(pid, name):
    """The text of that file of /proc for each thread, but for those that end meanwhile."""
    texts = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for task in sorted(Path(f"/proc/{pid}/task").iterdir()):
            with suppress(FileNotFoundError, ProcessLookupError):
                texts.append((task / name).read_text())
    return texts


def thread_states(pid):
    """The letter of each thread's state, as ps shows it."""
    return [text.rpartition(") ")[2][0] for text in thread_files(pid, "stat")]


def wait_until_asleep(pid):
    """A main thread that has ended before the others stays as a zombie."""
    wait_for(lambda: set(thread_states(pid)) - {"Z"} == {"S"}, "every thread to sleep")


def has_died(pid):
    """With all its threads. A listing of those can end early while they exit."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True
    return "\nState:\tZ" in status and "\nThreads:\t1\n" in status


def sleepers(pid):
    """The context switches of each sleeping thread."""
    found = {}
    for status in thread_files(pid, "status"):
        fields = dict(line.split(":\t", 1) for line in status.splitlines())
        if fields["State"].startswith("S"):
            found[fields["Pid"]] = (fields["voluntary_ctxt_switches"],
                                    fields["nonvoluntary_ctxt_switches"])
    return found


class Child(subprocess.Popen):
    """A process in a group of its own, spoken to in lines."""

    def __init__(self, command, **options):
        options.setdefault("text", True)
        super().__init__(command, start_new_session=True, **options)

    def line(self):
        line = self.stdout.readline()
        assert line, f"{self.args[0]} ended early"
        return line.rstrip("\n")

    def tell(self, line=""):
        self.stdin.write(line + "\n")
        self.stdin.flush()

    def stop(self):
        """Returns once all its threads stand still; for threadtop, those of its worker too."""
        self.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED)
        if (worker := worker_of(self.pid)) != self.pid:
            os.kill(worker, signal.SIGSTOP)
            wait_for(lambda: set(thread_states(worker)) <= set("TZ"), "the worker to stop")

    def end(self):
        """A worker of threadtop takes a while to die, and its probes go only then."""
        worker = worker_of(self.pid) if self.returncode is None else self.pid
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.wait()
        if worker != self.pid:
            wait_for(lambda: has_died(worker), "the worker to die")


@contextmanager
def running(*command, **options):
    """A Child with pipes for its input and output, which is killed afterwards."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
    child = Child([str(word) for word in command], **options)
    try:
        yield child
    finally:
        child.end()


def threadtop(*args, status=0, **options):
    """Runs threadtop to its end, and checks its exit status unless that is None."""
    options.setdefault("text", True)
    result = subprocess.run([THREADTOP, *map(str, args)], capture_output=True, **options)
    assert status in (None, result.returncode), f"exit {result.returncode}: {result.stderr}"
    return result


class Watch:
    """`threadtop -b --json` in the background. Its probes are in once this is made."""

    def __init__(self, start, *args, **options):
        self.child = start(THREADTOP, "-b", "--json", "-d", "0.1", *args, **options)
        self.next()

    def next(self):
        self.last = json.loads(self.child.line())
        return self.last

    def until(self, pid, condition, timeout=60):
        """The first row of that process for which condition(row) holds."""
        deadline, row = time.monotonic() + timeout, None
        while time.monotonic() < deadline:
            for row in (row for row in self.next()["processes"] if row["pid"] == pid):
                if condition(row):
                    return row
        pytest.fail(f"gave up; the last row was {row}")


def folded(profile, *settings):
    """A saved profile as {(outermost, ..., innermost): count}."""
    lines = threadtop("report", "--format", "folded", *settings, profile).stdout.splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines)
    return {tuple(path.split(";")): int(count) for path, count in pairs}


def record(tmp_path, *args):
    """Runs `threadtop profile ARGS`, and returns the file."""
    path = tmp_path / f"{time.monotonic_ns()}.pb.gz"
    threadtop("profile", "-o", path, *args)
    return path


def share(stacks, frame):
    """The part of the samples, from 0 to 1, whose stack holds a frame."""
    return sum(count for stack, count in stacks.items() if frame in stack) / sum(stacks.values())


def last_table(*args, **options):
    """The last refresh that `threadtop -b --json ARGS` prints."""
    return json.loads(threadtop("-b", "--json", *args, **options).stdout.splitlines()[-1])


def line_of(source, mark):
    """The number of the one line of a test program that holds `mark`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [i for i, line in enumerate(lines, 1) if mark in line]
    return number


def ready(start, *command, **options):
    """Starts a program, and returns it once it has said that it is ready."""
    child = start(*command, **options)
    assert child.line() == "ready"
    return child


def by_thread(profile, *settings):
    """A saved profile as {thread name: {stack: count}}."""
    threads = {}
    for stack, count in folded(profile, "--group-by", "thread", *settings).items():
        threads.setdefault(stack[0], {})[stack[1:]] = count
    return threads


def cpu_seconds(pid):
    """User and kernel time of all its threads, to the nanosecond; of threadtop, its worker's."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(worker_of(pid), ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)
