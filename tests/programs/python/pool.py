"""pool.py THREADS DEPTH [SECONDS]: threads that wait so many frames deep, and wake that often."""

import sys
import threading

count, depth = map(int, sys.argv[1:3])
timeout = float(sys.argv[3]) if sys.argv[3:] else None
arrived = threading.Semaphore(0)
FRAMES_OF_THREADING = 3


def descend(left):
    if left > 1:
        descend(left - 1)
    never = threading.Lock()
    never.acquire()
    arrived.release()
    while True:
        never.acquire(timeout=timeout or -1)


for _ in range(count):
    threading.Thread(target=descend, args=[depth - FRAMES_OF_THREADING], daemon=True).start()
    arrived.acquire()
print("ready", flush=True)
sys.stdin.read()
