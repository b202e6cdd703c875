"""What parked.py does, for Python 2."""

import glob
import json
import os
import sys
import threading
import time

NEVER = os.pipe()[0]


def park():
    os.read(NEVER, 1)


def recurse(depth):
    if depth:
        return recurse(depth - 1)
    park()


def recurse_through_c(depth):
    return map(recurse_through_c, [depth - 1]) if depth else park()


def numbers():
    yield 1
    yield park()


def in_generators():
    return sum(
        value
        for value in numbers()
    )


class OldStyle:
    def handle(self):
        try:
            raise ValueError
        except ValueError:
            with threading.Lock():
                park()


def far_apart():
    """Jumps of line that take several entries of a line table, which are unsigned here."""
    source = "[" + "len(''), " * 300 + "]" + "\n" * 700 + "(lambda _: park())(" + "\n" * 200 + "0)"
    eval(compile(source, "far.py", "exec"))


def stack(frame):
    while frame:
        yield [frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno]
        frame = frame.f_back


def count_readers():
    calls = (open(path).read() for path in glob.glob("/proc/self/task/*/syscall"))
    return sum(call.split()[1:2] == [hex(NEVER)] for call in calls)


sys.setrecursionlimit(5000)
targets = {
    "recursion": lambda: recurse(900),
    "recursion through C": lambda: recurse_through_c(150),
    "generators": in_generators,
    "a name far longer than the kernel keeps": OldStyle().handle,
    "far": far_apart,
}
threads = [threading.Thread(target=target, name=name) for name, target in targets.items()]
for thread in threads:
    thread.start()
while count_readers() < len(threads):
    time.sleep(0.01)
frames = sys._current_frames()
print(json.dumps({thread.name: list(stack(frames[thread.ident]))[::-1] for thread in threads}))
sys.stdout.flush()
sys.stdin.read()
os._exit(0)
