"""Runs one job after another, each in a forked worker that lives 0.3 s, and prints its PID."""

import multiprocessing
import time


def job():
    end = time.monotonic() + 0.3
    while time.monotonic() < end:
        pass


print("ready", flush=True)
while True:
    worker = multiprocessing.get_context("fork").Process(target=job)
    worker.start()
    print(worker.pid, flush=True)
    worker.join()
