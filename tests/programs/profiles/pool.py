"""pool.py THREADS RATE: a pool that serves so many requests a second, each in three steps."""

import queue
import random
import sys
import threading
import time

requests = queue.Queue()


def authorize():
    time.sleep(random.expovariate(1 / 0.02))


def query():
    time.sleep(random.expovariate(1 / 0.1))


def respond():
    time.sleep(random.expovariate(1 / 0.03))


def serve():
    while requests.get():
        authorize()
        query()
        respond()


for _ in range(int(sys.argv[1])):
    threading.Thread(target=serve, daemon=True).start()
print("ready", flush=True)
while True:
    time.sleep(random.expovariate(float(sys.argv[2])))
    requests.put(True)
