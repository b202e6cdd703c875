"""Frames get the best name that the machine can give, and never a wrong one."""

import contextlib
import http.server
import os
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest

import native
from harness import Watch, build, folded, line_of, need, ready, record, threadtop, wait_until_asleep

WAIT = f"hidden (plugin.c:{line_of('native/plugin.c', 'line: wait')})"


def shell(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)


@pytest.fixture
def program(tmp_path):
    """A copy of a program whose function "hidden" is not exported, and "enter" is."""
    built = build("native/plugin.c", "-DPROGRAM", "-DNAME=hidden", "-rdynamic")
    return Path(shutil.copy(built, tmp_path / "app"))


def build_id(path):
    notes = subprocess.check_output(["readelf", "-n", path], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def look(start, tmp_path, *command, **options):
    """The one stack of the command, with lines, and what threadtop had to say."""
    child = start(*command)
    assert child.line() == "in"
    wait_until_asleep(child.pid)
    path = tmp_path / "profile"
    said = threadtop("profile", "-p", child.pid, "-D", "0.1", "-i", "20ms", "-o", path, timeout=60,
                     **options).stderr
    [stack] = folded(path, "--lines")
    return stack, said


SPLIT = "objcopy --only-keep-debug app app.debug; strip app; "
LINK = SPLIT + "objcopy --add-gnu-debuglink=app.debug app; "


@pytest.mark.parametrize("script", [
    "objcopy --compress-debug-sections=zlib app",
    "objcopy --compress-debug-sections=zlib-gnu app",
    LINK,
    LINK + "mkdir .debug; mv app.debug .debug",
    "objcopy -R .note.gnu.build-id app; " + LINK,
], ids=["compressed", "zdebug", "debuglink", "debug-folder", "checksum"])
def test_debug_information_is_found(start, tmp_path, program, script):
    shell(tmp_path, script)
    stack, said = look(start, tmp_path, program)
    assert WAIT in stack and "stripped" not in said


def test_mini_debug_info(start, tmp_path, program):
    shell(tmp_path, SPLIT + "strip -g app.debug; xz app.debug; "
          "objcopy --add-section .gnu_debugdata=app.debug.xz app")
    assert "hidden" in look(start, tmp_path, program)[0]


def test_dwz(start, tmp_path):
    for name in "one", "two":
        shutil.copy(build("native/parked.c"), tmp_path / name)
    shell(tmp_path, f"{need('dwz')} -m shared.debug one two")
    child = start(tmp_path / "one")
    child.line()
    [stack] = native.glance(tmp_path, child.pid, "--lines", "--thread", "in_read")
    assert ";".join(f"{name} (parked.c:{line_of('native/parked.c', 'line: ' + mark)})"
                    for name, mark in [("in_read", "in_read"), ("inlined_outer", "outer"),
                                       ("inlined_inner", "inner")]) in stack


def test_no_name_is_borrowed(start, tmp_path, program):
    symbols = subprocess.check_output(["nm", program], text=True)
    address = int(re.search(r"(\w+) t hidden", symbols)[1], 16)
    shell(tmp_path, "strip app")
    stack, said = look(start, tmp_path, program)
    assert stack[stack.index("enter") + 1] == f"app+{address:#x}"
    assert re.search(f"{program} is stripped.*DEBUGINFOD_URLS", said)


@pytest.mark.parametrize("spoil", [
    "cp {other} app.debug",
    "mkfifo app.debug",
    "ln -s /dev/zero app.debug",
    "head -c 3000 good > app.debug",
], ids=["stale", "fifo", "device", "truncated"])
def test_bad_debug_file_is_passed_over(start, tmp_path, program, spoil):
    other = build("native/plugin.c", "-DPROGRAM", "-DNAME=stale")
    shell(tmp_path, LINK + "mv app.debug good; " + spoil.format(other=other))
    stack, said = look(start, tmp_path, program)
    assert stack[0] == "_start" and stack[stack.index("enter") + 1].startswith("app+0x")
    assert "stripped" in said


@pytest.mark.parametrize("escape", [False, True])
def test_debug_files_of_a_container(start, tmp_path, program, escape):
    """Its own are found by build id, and so is our libc's; a link does not lead out of it."""
    found = build_id(program)
    place = f"root/usr/lib/debug/.build-id/{found[:2]}"
    shell(tmp_path, SPLIT + f"mkdir -p {place} root/old; cp app root; "
          "cp --parents $(ldd app | grep -o '/[^ ]*') root; "
          + ("ln -s" if escape else "cp") + f" $PWD/app.debug {place}/{found[2:]}.debug")
    enter = f"cd {tmp_path}; mount --bind root root; cd root; pivot_root . old; exec /app"
    stack, _ = look(start, tmp_path, "unshare", "-m", "sh", "-ec", enter)
    assert (WAIT in stack) != escape
    assert any(frame.startswith("__libc_start_call_main (") for frame in stack)


@pytest.fixture
def debuginfod(tmp_path):
    """debuginfod(ANSWER) serves ANSWER(path), and gives the environment for it.

    An answer is None, or its parts as bytes.
    """
    servers = []

    def serve(answer):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                body = answer(self.path)
                with contextlib.suppress(ConnectionError):
                    self.send_response(200 if body else 404)
                    self.end_headers()
                    self.wfile.writelines(body or [])

        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.02], daemon=True).start()
        return os.environ | {"DEBUGINFOD_URLS": f"http://127.0.0.1:{servers[-1].server_port}",
                             "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "no_proxy": "*"}

    yield serve
    for server in servers:
        server.shutdown()


@pytest.mark.sanitized
def test_debuginfod(start, tmp_path, program, debuginfod):
    shell(tmp_path, SPLIT)
    files = {f"/buildid/{build_id(program)}/debuginfo": [(tmp_path / "app.debug").read_bytes()]}
    stack, said = look(start, tmp_path, program, env=debuginfod(files.get))
    assert WAIT in stack and "stripped" not in said


def test_unfinished_download_is_tried_again(start, tmp_path, program, debuginfod):
    def trickle():
        while True:
            time.sleep(0.005)  # the server's speed: nothing waits for this
            yield bytes(1024)

    shell(tmp_path, SPLIT)
    url = f"/buildid/{build_id(program)}/debuginfo"
    _, said = look(start, tmp_path, program, env=debuginfod({url: trickle()}.get))
    assert "debuginfod server" in said
    files = {url: [(tmp_path / "app.debug").read_bytes()]}
    assert WAIT in look(start, tmp_path, program, env=debuginfod(files.get))[0]


def test_silent_debuginfod_holds_nothing_up(start, tmp_path, program, debuginfod):
    asked, over = threading.Event(), threading.Event()
    shell(tmp_path, SPLIT)
    env = debuginfod(lambda path: asked.set() or over.wait() and None)
    try:
        stack, said = look(start, tmp_path, program, env=env)
    finally:
        over.set()
    assert asked.is_set() and "enter" in stack and "debuginfod server" in said
    assert any(frame.startswith("read (") for frame in stack)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp(start, tmp_path, compiler):
    child = start(build("native/names.cc", compiler=compiler))
    child.line()
    wanted = ";shop::Cart<int>::add;shop::(anonymous namespace)::hidden;park;pause"
    assert any(stack.endswith(wanted) for stack in native.glance(tmp_path, child.pid))


@pytest.mark.parametrize("flags, add", [
    ([], "names::shop::Cart::add|<names::shop::Cart>::add"),
    (["-Csymbol-mangling-version=v0"], "<names::shop::Cart>::add"),
], ids=["default", "v0"])
def test_rust(start, tmp_path, flags, add):
    child = start(native.build_rust(*flags))
    child.line()
    [stack] = native.glance(tmp_path, child.pid)
    assert re.match(f"_start;.*;names::main;({add});names::shop::wait;.*;read$", stack)
    assert not re.search("::h[0-9a-f]{16}|;_R|;_Z", stack)


def test_lines_equal_eu_addr2line(start, tmp_path):
    child = start(build("native/varied.cc"))
    child.line()
    pairs = native.compare_with_addr2line(
        native.samples(record(tmp_path, "-p", child.pid, "-D", "1", "-i", "1ms")))
    assert len(pairs) > 50 and max(len(ours) for ours, _ in pairs.values()) > 3
    assert [place for place, (ours, theirs) in pairs.items()
            if ours != theirs and not native.binutils_agrees(*place, ours)] == []


def test_split_function_is_one_frame_and_recursion_is_not(start, tmp_path):
    stack, _ = look(start, tmp_path, build("native/split.c"))
    calls = [f"descend (split.c:{line_of('native/split.c', 'line: ' + mark)})"
             for mark in ("again", "again", "wait")]
    assert [frame for frame in stack if frame.startswith("descend")] == calls
    assert len([frame for frame in stack if "read" in frame.split()[0]]) == 1


def test_plt_stub(start, tmp_path):
    stack, _ = look(start, tmp_path, build("native/stub.c", "-Wl,-z,now,-z,relro"))
    assert re.search(r"main \S+;getppid@plt;\[signal\];handler", ";".join(stack))


def test_dwarf_too_large_for_memory(start, tmp_path, program):
    shell(tmp_path, "objcopy --compress-debug-sections=zlib app")
    table = subprocess.check_output(["readelf", "-SW", program], text=True)
    with program.open("r+b") as file:
        file.seek(int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", table)[1], 16) + 8)
        file.write((1 << 50).to_bytes(8, "little"))  # the size that it claims once inflated
    stack, said = look(start, tmp_path, program)
    assert "hidden" in stack and f"{program} needs more memory than is free" in said


def test_large_dwarf_is_not_loaded_again_after_a_quiet_spell(start, tmp_path):
    def creates_at(mark):
        line = line_of("native/two_sites.c", mark)
        child.tell()
        watch.until(child.pid, lambda row: line in [site["line"] for site in row["sites"]], 20)

    shutil.copy(build("native/two_sites.c"), tmp_path / "app")
    shell(tmp_path, "objcopy --only-keep-debug app app.debug; truncate -s 200M padding; "
          "objcopy --add-section .debug_addr=padding app.debug; "
          "objcopy --compress-debug-sections=zlib app.debug; "
          "objcopy --strip-debug --add-gnu-debuglink=app.debug app")
    child = ready(start, tmp_path / "app")
    watch = Watch(start, "-p", child.pid)
    creates_at("line: first")

    # A second load would find no file. Small tables are dropped after a second; this is three.
    (tmp_path / "app.debug").unlink()
    for _ in range(30):
        watch.next()
    creates_at("line: second")


def test_dwarf_whose_siblings_are_children(start, tmp_path):
    stack, _ = look(start, tmp_path, build("native/tangled.c", "-g0"))
    assert stack[stack.index("main") + 1] == "tangled"


def test_stripped_files_share_a_note(start, tmp_path, program):
    other = shutil.copy(program, tmp_path / "other")
    shell(tmp_path, "strip app other")
    children = [start(program), start(other)]
    assert [child.line() for child in children] == ["in", "in"]
    said = threadtop("profile", "-p", ",".join(str(child.pid) for child in children), "-D", "0.1",
                     "-i", "20ms", "-o", tmp_path / "profile").stderr
    [note] = [line for line in said.splitlines() if " stripped" in line]
    assert str(program) in note and str(other) in note
