"""Parks threads in many kinds of frame, and prints their stacks as Python itself sees them."""

import asyncio
import json
import os
import sys
import threading
import time

NEVER = os.pipe()[0]
arrived = threading.Semaphore(0)


def park():
    arrived.release()
    os.read(NEVER, 1)


def recurse(depth):
    if depth:
        return recurse(depth - 1)
    park()


def recurse_through_c(depth):
    return list(map(recurse_through_c, [depth - 1])) if depth else park()


def inner_generator():
    yield 1
    yield park()


def outer_generator():
    yield from inner_generator()


def in_generators():
    return sum(
        value
        for value in outer_generator()
    )


def in_comprehension():
    return [
        (lambda: park())()
        for _ in range(1)
    ]


async def inner_coroutine():
    await asyncio.sleep(0)
    park()


async def outer_coroutine():
    await inner_coroutine()


def in_handler():
    try:
        raise ValueError
    except ValueError:
        with threading.Lock():
            park()


class Cart:
    def __init__(self, full):
        if full:
            self.add()

    def add(self):
        def closure():
            park()
        closure()


def in_warm_constructor():
    for i in range(3000):
        Cart(i == 2999)


def größe():
    数据()


def 数据():
    exec(compile("def 𠮷():\n    park()\n𠮷()", "/données/🐍.py", "exec"))


def far_apart():
    """Jumps of line and of bytecode that take several entries of a line table, both ways."""
    source = "[" + "len(''), " * 300 + "]" + "\n" * 700 + "(lambda _: park())(" + "\n" * 300 + "0)"
    exec(compile(source, "far.py", "exec"))


class Renamed(threading.Thread):
    """Has a dict of its own, which other threads make do without."""

    def run(self):
        vars(self)["colour"] = "red"
        self.name = "renamed by itself"
        park()


def stack(frame):
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        yield [name, code.co_filename, frame.f_lineno]
        frame = frame.f_back


def is_reading(tid):
    with open(f"/proc/self/task/{tid}/syscall") as file:
        return file.read().split()[1:2] == [hex(NEVER)]


def main():
    sys.setrecursionlimit(5000)
    targets = {
        "recursion": lambda: recurse(900),
        "recursion through C": lambda: recurse_through_c(150),
        "generators": in_generators,
        "comprehension": in_comprehension,
        "coroutines": lambda: asyncio.new_event_loop().run_until_complete(outer_coroutine()),
        "handler": in_handler,
        "a name far longer than the kernel keeps": in_warm_constructor,
        "Übergröße 線程 🧵": größe,
        "far": far_apart,
    }
    threads = [threading.Thread(target=target, name=name) for name, target in targets.items()]
    threads.append(Renamed())
    for thread in threads:
        thread.start()
        arrived.acquire()
    while sum(map(is_reading, os.listdir("/proc/self/task"))) < len(threads):
        time.sleep(0.01)
    frames = sys._current_frames()
    print(json.dumps({thread.name: list(stack(frames[thread.ident]))[::-1] for thread in threads}),
          flush=True)
    sys.stdin.read()
    os._exit(0)


main()
