"""One thread has a C mutex and wants the GIL; another has the GIL and wants that mutex.

Runs on Python 2 too.
"""

import ctypes
import threading
import time

releasing, keeping = ctypes.CDLL(None), ctypes.PyDLL(None)
mutex = ctypes.create_string_buffer(64)
locked = threading.Event()


def has_mutex():
    releasing.pthread_mutex_lock(mutex)
    locked.set()
    while True:
        time.sleep(0.001)


def has_gil():
    locked.wait()
    keeping.write(1, b"ready\n", 6)
    keeping.pthread_mutex_lock(mutex)


for work in has_mutex, has_gil:
    threading.Thread(target=work, name=work.__name__).start()
