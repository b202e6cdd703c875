"""Healthy servers, and programs that only look as if they could deadlock, give no finding."""

import contextlib
import glob
import http.client
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dotnet
import harness
import jvm
import servers
from harness import Watch, need, ready, threadtop, wait_for
from servers import folders  # noqa: F401

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")

ABOUT_WAITING = {"deadlock", "orphaned", "convoy", "stuck", "stall", "throttled", "starved"}
IDLE_SECONDS, LOADED_SECONDS = 60, 15


def alarms(table, names=ABOUT_WAITING):
    """Of every process but this one, which makes the load."""
    return "\n".join(f"{row['comm']}: {finding}" for row in table["processes"]
                     for finding in row["findings"]
                     if finding["id"] in names and row["pid"] != os.getpid())


def announcing(child):
    """A server whose first line ends with its port."""
    child.port = int(child.line().rsplit(":", 1)[-1])
    return child


def talker(child, question):
    def ask():
        child.tell(question)
        assert child.line() == "1"

    return ask


def web_client(stack, port, path):
    client = stack.enter_context(contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)))

    def ask(again=True):
        try:
            client.request("GET", path)
            with client.getresponse() as response:
                assert response.read() and response.status == 200
        except ConnectionError:  # the server has closed a connection that was kept alive
            client.close()
            assert again
            ask(False)

    return ask


def memcached_client(stack, port):
    client = stack.enter_context(servers.connect(port))

    def ask():
        client.sendall(b"get key\r\n")
        assert client.recv(100) == b"END\r\n"

    return ask


def threads():
    """Those of the tests' PID namespace."""
    return set(glob.glob("/proc/[0-9]*/task/*"))


def favour(tasks):
    """Other work on the machine would starve the servers, and that finding would be true."""
    for task in tasks:
        tid = int(os.path.basename(task))
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            os.setpriority(os.PRIO_PROCESS, tid, -15)
            # Where the kernel shares out the CPUs by session, the session's own value counts.
            if os.getsid(tid) == tid:
                Path(f"/proc/{tid}/autogroup").write_text("-15")


def start_listeners(start, folders, terminal, mariadb, postgres, redis):  # noqa: F811
    """Each reads a connection that it opened, for as long as nothing happens."""
    start(*redis.client, "BLPOP", "jobs", 0)
    start(*redis.client, "SUBSCRIBE", "news")
    start(servers.postgres_tool("pg_receivewal"), *postgres.address, "-s", 0, "-D", folders())
    servers.mariadb_replica(start, folders(), mariadb)

    control, session = folders() / "ssh", folders() / "tmux"
    start("ssh", "-MNS", control, "host")
    start(need("tmux"), "-D", "-f", "/dev/null", "-S", session)
    wait_for(lambda: control.exists() and session.exists(), "their sockets")
    start("ssh", "-S", control, "host", "sh")
    terminal("-S", session, "new", "-s", "inner", "sh", program="tmux").wait("inner")


@pytest.fixture
def machine(folders, start, terminal, sshd):  # noqa: F811
    """Every server with a client connected. Gives functions that each make one request."""
    before = threads()
    mariadb = servers.mariadb_with_log(start, folders())
    postgres = servers.postgres(start, folders())
    redis = servers.redis(start, folders(), "--appendonly", "yes")
    kestrel = dotnet.launch(start, 8, dotnet.build("Web", framework="Microsoft.AspNetCore.App"))
    web = [
        (servers.tomcat(start, folders(), mariadb), "/reserve"),
        (servers.nginx(start, folders()), "/"),
        *((servers.apache(start, folders(), mpm), "/index")
          for mpm in ("event", "worker", "prefork")),
        (servers.gunicorn(start), "/"),
        (servers.gunicorn(start, "--threads", 4), "/"),
        (servers.puma(start, folders()), "/"),
        (announcing(kestrel), "/checkout"),
        (announcing(start(need("node"), harness.PROGRAMS / "native/server.js")), "/"),
        (announcing(start(servers.hasher())), "/"),
    ]
    servers.php_fpm(start, folders())
    start_listeners(start, folders, terminal, mariadb, postgres, redis)
    shell = terminal("--norc", program="bash")
    shell.type(f"{need('vim')} -u NONE -i NONE -n\n").wait("^~")
    terminal("--norc", program="bash").type(f"seq 1000000 | {need('less')}\n").wait("^:")
    login = start("ssh", "host", "sh")
    assert "Welcome" in login.line()
    with contextlib.ExitStack() as stack:
        requests = [web_client(stack, server.port, path) for server, path in web] + [
            memcached_client(stack, servers.memcached(start).port),
            talker(start(*mariadb.client), "SELECT 1;"),
            talker(start(*postgres.client), "SELECT 1;"),
            talker(start(*redis.client), "ECHO 1"),
            talker(login, "echo 1"),
        ]
        for request in requests:
            request()
        favour(threads() - before)
        yield requests


def not_idle(dump):
    """Threads that have waited for a second, and that no rule calls idle."""
    return {(row["comm"], thread["wait"] and thread["wait"]["kind"])
            for row in dump["processes"] for thread in row["thread_list"] or []
            if row["pid"] != os.getpid() and row["comm"] != "threadtop"
            and thread["activity"] not in ("cpu", "queued", "idle")
            and (thread["since_s"] or 0) >= 1}


def test_healthy_servers_idle_and_under_load(start, machine):
    watch = Watch(start, "-d", 1)
    end = time.monotonic() + IDLE_SECONDS
    while time.monotonic() < end:
        assert not alarms(watch.next())
    looked_at = {row["comm"] for row in watch.last["processes"] if row["activity"]}
    assert looked_at >= {"mariadbd", "postgres", "redis-server", "memcached", "nginx", "apache2",
                         "java", "gunicorn", "sshd", "dotnet", "node", "hasher", "bash", "vim",
                         "pg_receivewal", "ssh", "tmux: client"}

    # Kestrel's main thread reads its standard input, and seq writes to the pager.
    dump = json.loads(threadtop("dump", "--json", "--all").stdout)
    assert not_idle(dump) == {("dotnet", "pipe-read"), ("seq", "pipe-write")}

    end, done, rounds = time.monotonic() + LOADED_SECONDS, threading.Event(), []

    def load():
        while not done.wait(0.05):
            rounds.append([request() for request in machine])

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        try:
            while not loading.done() and (time.monotonic() < end or len(rounds) < 20):
                assert not alarms(watch.next())
        finally:
            done.set()
        loading.result()


def test_locks_in_one_order_and_with_time_limits_are_no_deadlock(start):
    programs = [ready(start, harness.build("hangs/orderly.c")),
                jvm.run(start, jvm.DEBIAN, "Orderly", path=servers.java_classes("Orderly"))]
    watch = Watch(start)
    crossings = {program.pid: 0 for program in programs}

    def rounds(program):
        program.tell()
        return int(program.line())

    def seen_enough():
        assert not alarms(watch.next(), {"deadlock", "orphaned"})
        for row in watch.last["processes"]:
            if row["pid"] in crossings and row["activity"]:
                crossings[row["pid"]] += row["activity"]["lock"] >= 2
        return min(crossings.values()) >= 80 and min(map(rounds, programs)) > 3_000_000

    wait_for(seen_enough, "millions of rounds", timeout=200)
