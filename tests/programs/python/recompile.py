"""Compiles, runs and frees two functions in turn, which are alike in all but name."""

import time


def run(name):
    scope = {}
    exec(f"def from_{name}(sleep): sleep(0.01)", scope)
    scope.pop(f"from_{name}")(time.sleep)


def tick():
    run("tick")


def tock():
    run("tock")


print("ready", flush=True)
while True:
    tick()
    tock()
