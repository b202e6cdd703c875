"""Leaves threads in each kind of wait, and prints for each its kind, object and holder.

Runs on Python 2 too.
"""

import json
import os
import sys
import threading
import time

try:
    import queue
except ImportError:
    import Queue as queue

NEVER = os.pipe()[0]
expected = {}


def park():
    os.read(NEVER, 1)


def spawn(name, work, *wait):
    thread = threading.Thread(target=work, name=name)
    thread.daemon = True
    thread.start()
    if wait:
        expected[name] = wait
    return thread


def hold(name, lock, then=park):
    """Returns once a new thread is inside `with lock`, some calls up."""
    inside = threading.Event()

    def work():
        for _ in range(1):
            with lock:
                try:
                    inside.set()
                    then()
                finally:
                    pass

    thread = spawn(name, work)
    inside.wait()
    return thread


def enter(lock):
    with lock:
        pass


def cycle(first, second, take):
    """Two threads that take two RLocks in opposite orders."""
    locks, go = {first: threading.RLock(), second: threading.RLock()}, threading.Event()
    for name, other in (first, second), (second, first):
        hold(name, locks[name], lambda other=other: (go.wait(), take(locks[other])))
        expected[name] = ("lock", "threading.RLock", other)
    go.set()
    return locks


def locks():
    books = cycle("debit", "credit", enter)
    spawn("audit", lambda: enter(books["debit"]), "lock", "threading.RLock", "debit")

    plain = threading.Lock()
    hold("writer", plain)
    spawn("reader", lambda: enter(plain), "lock", "threading.Lock", "writer")
    spawn("caller", plain.acquire, "lock", "threading.Lock", "writer")

    # One thread has left its `with`, and another then took the lock without one.
    bare, left = threading.Lock(), threading.Event()

    def leave():
        for _ in range(1):
            for _ in range(1):
                for _ in range(1):
                    with bare:
                        pass
        left.set()
        os.read(NEVER, 1)

    spawn("former", leave)
    left.wait()
    bare.acquire()
    spawn("unowned", lambda: enter(bare), "lock", "threading.Lock", None)


def notified():
    """A thread that has been notified, and now needs the condition's lock back."""
    condition, waiting = threading.Condition(), threading.Event()

    def wait():
        with condition:
            waiting.set()
            condition.wait()

    spawn("notified", wait, "lock", "threading.RLock", "notifier")
    waiting.wait()
    hold("notifier", condition, lambda: (condition.notify(), park()))


def others():
    spawn("joiner", spawn("joined", park).join, "join", "threading.Thread", "joined")
    condition, full = threading.Condition(), queue.Queue(1)
    full.put(1)
    spawn("condition", lambda: (condition.acquire(), condition.wait()),
          "condition", "threading.Condition", None)
    spawn("event", threading.Event().wait, "condition", "threading.Event", None)
    spawn("semaphore", threading.Semaphore(0).acquire, "semaphore", "threading.Semaphore", None)
    spawn("get", queue.Queue().get, "channel", "queue.Queue.get", None)
    spawn("put", lambda: full.put(2), "channel", "queue.Queue.put", None)
    spawn("sleep", lambda: time.sleep(1000), "sleep", None, None)


def newer():
    from concurrent.futures import Future

    cycle("patient", "polite", lambda lock: lock.acquire(timeout=1000))
    spawn("future", Future().result, "future", "concurrent.futures.Future", None)
    spawn("barrier", threading.Barrier(2).wait, "condition", "threading.Barrier", None)
    if hasattr(queue, "SimpleQueue"):
        spawn("simple", queue.SimpleQueue().get, "channel", "queue.SimpleQueue.get", None)


locks()
notified()
others()
if sys.version_info[0] > 2:
    newer()
print(json.dumps(expected))
sys.stdout.flush()
sys.stdin.read()
os._exit(0)
