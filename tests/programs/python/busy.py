"""Spends 70% of its time under heavy() and 30% under light(), calling all the while.

No function is called from both, and the two sides lie at the same addresses in turn, so a stack
that was pieced together from two instants shows as a call that the program does not make.
"""

import random
import sys


def heavy_leaf(x):
    return x + 1


def light_leaf(x):
    return x - 1


def heavy_numbers():
    for i in range(50):
        yield heavy_leaf(i)


def light_numbers():
    for i in range(50):
        yield light_leaf(i)


def heavy():
    for _ in heavy_numbers():
        pass
    return sum(map(heavy_leaf, range(50)))


def light():
    for _ in light_numbers():
        pass
    return sum(map(light_leaf, range(50)))


def work():
    turns = [heavy] * 700 + [light] * 300
    random.shuffle(turns)
    print("ready", flush=True)
    while True:
        for turn in turns:
            turn()


def descend(depth):
    return descend(depth - 1) if depth else work()


descend(int(sys.argv[1]))
