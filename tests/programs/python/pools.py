"""Makes a pool of threads for each batch, and never closes one."""

import time
from multiprocessing.pool import ThreadPool

kept = []


def write_batch(rows):
    pool = ThreadPool(4)
    kept.append(pool)
    pool.map(str, rows)


print("ready", flush=True)
for batch in range(200):
    write_batch(range(8))
    time.sleep(0.3)
