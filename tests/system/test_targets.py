"""Every kind of target is counted and timed where that is safe, and none is harmed."""

import os
import shutil
import signal
import subprocess

import pytest

from harness import (PROGRAMS, Watch, build, cached, child_of, last_table, line_of, need, ready,
                     runtime)


def with_old_glibc():
    root = runtime("glibc-2.28") / "x86_64-conda-linux-gnu/sysroot"
    return build("spawn/flood.c", f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/lib64",
                 f"-Wl,-rpath,{root}/lib64,--dynamic-linker,{root}/lib64/ld-linux-x86-64.so.2")


BUILDS = {
    "glibc 2.28": with_old_glibc,
    "glibc static": lambda: build("spawn/flood.c", "-static"),
    "glibc fixed address": lambda: build("spawn/flood.c", "-no-pie"),
    "musl": lambda: build("spawn/flood.c", compiler="musl-gcc"),
    "musl static": lambda: build("spawn/flood.c", "-static", compiler="musl-gcc"),
}


def compiled(source, *command):
    path = PROGRAMS / source
    environment = dict(os.environ, GOCACHE=f"/tmp/threadtop-go-cache-{os.getuid()}")
    return cached(path.stem, (command, path.read_bytes()), lambda out: subprocess.run(
        [need(command[0]), *command[1:], "-o", out, path], check=True, env=environment))


def timed(row):
    return (row["latency_us"] or {}).get("count", 0)


def until_timed(watch, child):
    """Has it create threads until some are timed: a probe may come a moment after the exec."""
    def burst_was_timed(row):
        child.tell()
        child.line()
        return timed(row) and any(site["start_func"] == "run_job" for site in row["sites"])

    return watch.until(child.pid, burst_was_timed)


@pytest.mark.parametrize("kind", BUILDS)
def test_a_command_is_timed_from_its_first_thread(kind):
    [row] = last_table("--", BUILDS[kind](), 40)["processes"]
    assert (row["spawned"], row["exited"], timed(row)) == (40, 40, 40)
    assert {site["start_func"] for site in row["sites"]} == {"run_job"}
    assert row["sites"][0]["stack"][-3:] == ["main", "flood", "often"]
    assert (row["sites"][0]["stack_size"] == 128 << 10) == kind.startswith("musl")


@pytest.mark.parametrize("kind", ["glibc 2.28", "glibc static", "musl"])
def test_a_process_that_starts_later(start, kind):
    watch = Watch(start)
    child = ready(start, BUILDS[kind](), 4, "wait")
    assert until_timed(watch, child)["failed"] == 0


def test_a_stripped_static_program_is_counted_with_latency_unknown():
    [row] = last_table("--", build("spawn/flood.c", "-static", "-s"), 40)["processes"]
    assert (row["spawned"], row["exited"], timed(row)) == (40, 40, 0)
    assert sorted(site["spawned"] for site in row["sites"]) == [10, 30]


@pytest.fixture
def root(tmp_path):
    """A small file system with a program and its own copy of the C library."""
    program = build("spawn/flood.c")
    for word in subprocess.check_output(["ldd", program], text=True).split():
        if word.startswith("/"):
            (tmp_path / "root" / word[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(word, tmp_path / "root" / word[1:])
    shutil.copy(program, tmp_path / "root/flood")
    return tmp_path / "root"


@pytest.mark.parametrize("by_pid", [False, True])
def test_a_container_with_its_own_libc_replaced_on_disk(start, root, by_pid):
    outer = start(need("unshare"), "--mount", "--pid", "--fork", "--kill-child", "--root", root,
                  "/flood", 4, "wait")
    assert outer.line() == "ready"
    [libc] = root.glob("**/libc.so.6")
    libc.unlink()
    libc.write_text("an upgrade")
    pid = child_of(outer.pid)
    watch = Watch(start, *(["-p", pid] if by_pid else []))
    outer.tell()
    row = watch.until(pid, lambda row: row["exited"] == 4
                      and any(site["line"] for site in row["sites"]))
    assert (timed(row), row["sites"][0]["start_func"]) == (4, "run_job")


def test_two_containers_of_one_image_count_once(start, root, tmp_path):
    children = []
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / f"empty-{name}").mkdir()
        script = (f"mount -t overlay none -o lowerdir={root}:{tmp_path}/empty-{name} "
                  f"{tmp_path}/{name} && exec chroot {tmp_path}/{name} /flood 40 wait")
        children.append(start(need("unshare"), "--mount", "sh", "-c", script))
        assert children[-1].line() == "ready"
    watch = Watch(start, "-C", "flood")
    for child in children:
        child.tell()
        assert timed(watch.until(child.pid, lambda row: row["exited"] == 40)) == 40


@pytest.mark.parametrize("exits_first", [True, False])
def test_latency_outlives_the_main_thread(start, exits_first):
    child = ready(start, build("spawn/orphan.c"))
    watch = None if exits_first else Watch(start, "-p", child.pid)
    child.tell()
    assert child.line() == "alone"
    watch = watch or Watch(start, "-p", child.pid)
    row = watch.until(child.pid, lambda row: timed(row) > 100)
    assert row["alive"] and row["threads"] in (1, 2)
    assert row["sites"][0]["stack"][-1] == "carry_on"


def test_a_thread_created_just_before_an_exec_is_named_from_the_old_program(start):
    child = ready(start, build("spawn/prelude.c"), build("spawn/flood.c"), 1, "wait")
    watch = Watch(start, "-C", "prelude")
    watch.child.stop()
    child.tell()
    assert child.line() == "ready"
    watch.child.send_signal(signal.SIGCONT)
    row = watch.until(child.pid, lambda row: row["sites"] and row["sites"][0]["line"], 10)
    assert (row["sites"][0]["start_func"], row["sites"][0]["stack"][-1]) == ("prepare", "main")


def test_stacks_beyond_the_bound_share_one_site(start):
    child = ready(start, build("spawn/descent.c"), 301)
    watch = Watch(start, "-p", child.pid)
    # All their stacks at once would not fit in the ring.
    for created in range(25, 301, 25):
        child.tell("\n" * 24)
        row = watch.until(child.pid,
                          lambda row: sum(site["spawned"] for site in row["sites"]) == created)
    assert len(row["sites"]) == 257
    assert [site["spawned"] for site in row["sites"] if not site["stack"]] == [300 - 256]


def test_std_thread_shows_the_applications_frame(start):
    def probed(row):
        """Threads made before the probes went in have a site too, with no start function."""
        return [site for site in row["sites"] if site["start_func"] and site["line"]]

    child = start(build("spawn/hazards.cc"), "exceptions")
    [site] = probed(Watch(start, "-p", child.pid).until(child.pid, probed))
    assert site["start_func"] == "spawn_and_throw"
    assert site["line"] == line_of("spawn/hazards.cc", "std::thread is made")


def test_rust_shows_the_applications_frame():
    [row] = last_table("--", compiled("spawn/spawner.rs", "rustc", "-O", "-g"))["processes"]
    assert sum(site["spawned"] for site in row["sites"]) == 10
    assert {(site["start_func"], site["thread_name"]) for site in row["sites"]} == {
        ("spawner::dispatch", "job")}


@pytest.mark.parametrize("kind", ["exceptions", "cancel", "vfork", "seccomp", "exec", "cgo"])
def test_targets_are_unharmed_even_when_threadtop_is_killed(start, kind):
    child = start(*([compiled("spawn/cgo.go", "go", "build")] if kind == "cgo"
                    else [build("spawn/hazards.cc"), kind]))
    assert child.line() == "running"
    for scope in ["-p", child.pid], []:
        watch = Watch(start, *scope)
        row = watch.until(child.pid, lambda row: row["spawned"] > 50 and timed(row) > 2)
        assert row["alive"]
        watch.child.end()
    child.stdin.close()
    assert child.line() == "intact"
    assert child.wait() == 0
