"""On a line of input, waits for a child whose output nobody reads."""

import subprocess


def export():
    child = subprocess.Popen(["head", "-c", "1M", "/dev/zero"], stdout=subprocess.PIPE)
    print(child.pid, flush=True)
    child.wait()  # waits


print("ready", flush=True)
input()
export()
