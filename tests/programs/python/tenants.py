"""Two threads that each call into an interpreter of their own: one waits there, one works."""

import sys
import threading

import _testcapi

TENANT = """
import os
def crunch():
    sum(range(1000))
def work():
    while True:
        crunch()
def wait():
    os.read(os.pipe()[0], 1)
def serve():
    os.write(1, b"ready\\n")
    {}()
serve()
"""


def launch(job):
    _testcapi.run_in_subinterp(TENANT.format(job))


threading.Thread(target=launch, args=["wait"], name="waiter").start()
sys.stdin.readline()
threading.Thread(target=launch, args=["work"], name="worker").start()
