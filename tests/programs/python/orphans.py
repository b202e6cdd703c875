"""orphans.py ended|forked: a thread waits for an RLock whose holder is gone. Prints its PID."""

import os
import sys
import threading

lock, held = threading.RLock(), threading.Event()


def take_and_end():
    lock.acquire()


def take_and_stay():
    with lock:
        held.set()
        threading.Event().wait()


if sys.argv[1] == "ended":
    holder = threading.Thread(target=take_and_end)
    holder.start()
    holder.join()
else:
    threading.Thread(target=take_and_stay, daemon=True).start()
    held.wait()
    if os.fork():
        os.wait()
print(os.getpid(), flush=True)
lock.acquire()
