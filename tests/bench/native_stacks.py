#!/usr/bin/python3
"""How right native stacks are, on servers as Debian ships them and on Go, Rust and C++ programs.

usage: tests/isolate tests/bench/native_stacks.py [SECONDS] [NAME...]

For each program under load: the share of samples that reach the thread's base (target 99.9%), and,
once the load is off, the parked threads whose addresses equal eu-stack's where it finishes (all).
"busy" is sampled at 1 ms and must show no impossible call path. "lines" compares files and lines
with eu-addr2line. Needs mariadb-server-core, mariadb-client, memcached, redis-server, apache2-bin,
apache2-utils, nodejs, golang-go and rustc.
"""

import socket
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Callable

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "system"))

import harness  # noqa: E402
import native  # noqa: E402

Command = list[object]
Setup = tuple[Command, Command]  # the program, and its load if it needs one

MEMCACHED_LOAD = """
import socket, sys
while True:
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as server:
        for i in range(100):
            server.sendall(b"set k%d 0 0 5\\r\\nvalue\\r\\nget k%d\\r\\n" % (i, i) * 50)
            server.recv(1 << 16)
"""


def mariadb(folder: Path, port: int) -> Setup:
    common = ["--no-defaults", f"--datadir={folder}/data", "--user=root"]
    subprocess.run([harness.need("mariadb-install-db"), *common], check=True, capture_output=True)
    return ([harness.need("mariadbd"), *common, f"--port={port}", "--bind-address=127.0.0.1",
             f"--socket={folder}/socket", "--thread-cache-size=0"],
            [harness.need("mariadb-slap"), "--no-defaults", f"--socket={folder}/socket", "-a",
             "--concurrency=8", "--iterations=10000", "--number-of-queries=800"])


def memcached(folder: Path, port: int) -> Setup:
    return ([harness.need("memcached"), "-u", "root", "-l", "127.0.0.1", "-p", port],
            [sys.executable, "-c", MEMCACHED_LOAD, port])


def redis(folder: Path, port: int) -> Setup:
    return ([harness.need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""],
            [harness.need("redis-benchmark"), "-p", port, "-l", "-n", 5000, "-P", 16])


def web_load(port: int) -> Command:
    return [harness.need("ab"), "-n", 10**7, "-c", 8, f"http://127.0.0.1:{port}/conf"]


def apache(folder: Path, port: int) -> Setup:
    modules = (f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
               for name in ("mpm_event", "authz_core"))
    (folder / "conf").write_text(
        f"{''.join(modules)}Listen 127.0.0.1:{port}\nServerName localhost\nErrorLog log\n"
        f"PidFile pid\nDocumentRoot {folder}\nUser nobody\nGroup nogroup\n")
    folder.chmod(0o755)
    return [harness.need("apache2"), "-d", folder, "-f", "conf", "-X"], web_load(port)


def node(folder: Path, port: int) -> Setup:
    return (["env", f"PORT={port}", harness.need("node"), harness.PROGRAMS / "native/server.js"],
            web_load(port))


PROGRAMS: dict[str, Callable[[Path, int], Setup]] = {
    "mariadb": mariadb,
    "memcached": memcached,
    "redis": redis,
    "apache2": apache,
    "node": node,
    "go": lambda *_: ([native.build_go("-ldflags=-s -w", go=harness.need("go")), "busy"], []),
    "rust": lambda *_: ([native.build_rust(), "busy"], []),
    "c++": lambda *_: ([harness.build("native/varied.cc")], []),
}


def launch(command: Command, folder: Path) -> harness.Child:
    return harness.Child([*map(str, command)], cwd=folder, stdin=subprocess.PIPE,
                         stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))


def sample(folder: Path, pid: int, seconds: str, interval: str) -> list[native.Sample]:
    """Those of threads, without parked goroutines."""
    profile = harness.record(folder, "-p", pid, "-D", seconds, "-i", interval)
    return [each for each in native.samples(profile) if "tid" in each.labels]


def show_worst(found: list[native.Sample]) -> None:
    paths: Counter[str] = Counter()
    for each in found:
        paths[";".join(native.names(each))] += each.count
    for path, count in paths.most_common(4):
        print(f"    {count} {path[:400]}")


def measure(name: str, folder: Path, seconds: str) -> None:
    port = free_port()
    command, load = PROGRAMS[name](folder, port)
    children = [launch(command, folder)]
    try:
        if load:
            harness.wait_for(lambda: listens(port), name)
            children.append(launch(load, folder))
        found = sample(folder, children[0].pid, seconds, "2ms")
        if load:
            assert children[1].poll() is None, "the load ended early"
            children[1].end()
        pairs = native.compare_with_eu_stack(folder, children[0].pid).values()
    finally:
        for child in children:
            child.end()
    running = [each for each in found if each.labels["state"] == "running"]
    print(f"{name:10} {sum(each.count for each in found):8} "
          f"{native.share_where(found, native.is_whole):9.3%} "
          f"{sum(each.count for each in running):8} "
          f"{native.share_where(running, native.is_whole):9.3%} "
          f"{sum(ours == theirs for ours, theirs in pairs):6} of {len(pairs)}", flush=True)
    show_worst([each for each in found if not native.is_whole(each)])


def sample_own(folder: Path, seconds: str, *build: str) -> list[native.Sample]:
    child = harness.Child([harness.build(*build)], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    try:
        child.line()
        return sample(folder, child.pid, seconds, "1ms")
    finally:
        child.end()


def busy(folder: Path, seconds: str) -> None:
    found = sample_own(folder, seconds, "native/busy.c", "-fno-builtin")
    odd = [each for each in found if not native.is_possible_in_busy(each)]
    print(f"busy: {sum(each.count for each in found)} samples, "
          f"{native.share_where(found, native.is_whole):.3%} whole, "
          f"{sum(each.count for each in odd if native.is_whole(each))} impossible")
    show_worst(odd)


def lines(folder: Path, seconds: str) -> None:
    pairs = {}
    for flags in ["-DWITH_REGEX"], [], ["-O3"], ["-Os"]:
        if len(pairs) < 1000:
            found = sample_own(folder, seconds, "native/varied.cc", *flags)
            pairs.update(native.compare_with_addr2line(found))
    print(f"lines: {sum(ours == theirs for ours, theirs in pairs.values())} of {len(pairs)} "
          "addresses equal eu-addr2line -i")
    for (module, address), (ours, theirs) in pairs.items():
        if ours != theirs:
            side = "us" if native.binutils_agrees(module, address, ours) else "neither, or it"
            print(f"    {Path(module).name} {address:#x}: binutils agrees with {side}")


def main() -> None:
    seconds = sys.argv[1] if len(sys.argv) > 1 else "10"
    checks = {"busy": busy, "lines": lines}
    print("program     samples     whole  running     whole  equal to eu-stack")
    for name in sys.argv[2:] or [*PROGRAMS, *checks]:
        with tempfile.TemporaryDirectory() as folder:
            if name in checks:
                checks[name](Path(folder), seconds)
            else:
                measure(name, Path(folder), seconds)


if __name__ == "__main__":
    main()
