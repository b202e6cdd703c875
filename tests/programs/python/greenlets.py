"""Parks 100 greenlets of the library named, and runs one that never yields."""

import gc
import importlib
import sys

library = importlib.import_module(sys.argv[1])


def pause():
    if library.__name__ == "greenlet":
        library.getcurrent().parent.switch()
    else:
        library.sleep(1000)


def wait_for_reply(_):
    pause()


def client():
    list(map(wait_for_reply, [0]))


def spin():
    print("ready", flush=True)
    while True:
        pass


def launch(function):
    if library.__name__ != "greenlet":
        return library.spawn(function)
    started = library.greenlet(function)
    started.switch()
    return started


kept = [launch(client) for _ in range(60)]
gc.collect()
kept += [launch(client) for _ in range(40)]
kept.append(launch(spin))
pause()
