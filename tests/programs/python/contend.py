"""Threads that share the GIL, one that works without it, and one that C code calls back."""

import ctypes
import os
import sys
import threading
import zlib

libc = ctypes.CDLL(None)


def spin():
    ready.release()
    while True:
        pass


whirl = twirl = spin


def compress():
    data = os.urandom(1 << 22)
    ready.release()
    while True:
        zlib.compress(data)


def compare(first, second):
    ready.release()
    libc.pause()


def sort():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, callback)


ready = threading.Semaphore(0)
for name in sys.argv[1:]:
    threading.Thread(target=globals()[name], name=name, daemon=True).start()
    ready.acquire()
print("ready", flush=True)
sys.stdin.read()
