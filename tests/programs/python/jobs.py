"""A job for Celery and for RQ. Run as a script, it queues some for the one named."""

import os
import sys
import time

import celery
import redis
import rq

SOCKET = os.environ["REDIS_SOCKET"]
app = celery.Celery("jobs", broker=f"redis+socket://{SOCKET}")


def make_invoice():
    print("working", file=sys.__stdout__, flush=True)
    time.sleep(0.3)


task = app.task(make_invoice, name="make_invoice")

if __name__ == "__main__":
    queue = rq.Queue(connection=redis.Redis(unix_socket_path=SOCKET))
    for _ in range(100):
        if sys.argv[1] == "celery":
            task.delay()
        else:
            queue.enqueue("jobs.make_invoice")
