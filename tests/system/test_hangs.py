"""Hangs of real servers. With no scope and no key, the screen and the JSON give the answer."""

import contextlib
import os
import re
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest

import harness
import jvm
import servers
from harness import Watch, need, ready, wait_for
from servers import SOURCES, folders  # noqa: F401
from terminal import selects

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")

CGROUPS = Path("/sys/fs/cgroup")
STUCK_SECONDS = 10


def line_of(source, mark):
    return harness.line_of(f"hangs/{source}", ("// " if source.endswith(".java") else "# ") + mark)


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def says(pattern):
    """For a screen whose text has the pattern, on one line or wrapped."""
    def check(screen):
        return re.search(pattern, " ".join(line.strip() for line in screen.lines))

    return check


class Operator:
    """Starts the bare threadtop at 80x24, and `-b --json` beside it."""

    def __init__(self, start, terminal):
        self.terminal = terminal()
        self.watch = Watch(start)

    def finding(self, pid, name, pattern):
        """The first finding of that name whose one line has the pattern."""
        def fitting(row):
            return next((finding for finding in row["findings"] if finding["id"] == name
                         and re.search(pattern, finding["text"])), None)

        self.row = self.watch.until(pid, fitting, timeout=90)
        self.terminal.wait(says(pattern), rf"^! .*{re.escape(self.row['comm'])}")
        return fitting(self.row)

    def opens_on(self, function):
        """Enter opens the guilty process, whose screen has the function outside its finding."""
        self.terminal.wait(selects("^!"))
        self.terminal.keys("Enter")
        self.terminal.wait("Findings", lambda screen: any(
            re.search(function, line) for line in screen.lines[4:]))


@pytest.fixture
def operator(start, terminal):
    return lambda: Operator(start, terminal)


@pytest.fixture
def clients():
    """Closes the connections that are added to it."""
    with contextlib.ExitStack() as stack:
        yield lambda connections: [stack.enter_context(each) for each in connections]


@pytest.fixture
def cgroup():
    """cgroup(CONTROLLER) makes a cgroup, and tells whether it is of version 1."""
    made = []

    def make(controller, old_name=None):
        old = CGROUPS / (old_name or controller)
        top = old if (old / "tasks").exists() else CGROUPS
        if not os.access(top, os.W_OK):
            harness.missing("a writable cgroup hierarchy")
        if top != old:
            (top / "cgroup.subtree_control").write_text(f"+{controller}")
        made.append(top / f"threadtop-{uuid.uuid4().hex[:8]}")
        made[-1].mkdir()
        return made[-1], top == old

    def remove(folder):
        for pid in (folder / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                (folder.parent / "cgroup.procs").write_text(pid)
        with contextlib.suppress(OSError):
            folder.rmdir()
        return not folder.exists()

    yield make
    for folder in made:
        wait_for(lambda: remove(folder), "the cgroup to empty")


@pytest.mark.parametrize("watched", [False, True], ids=["hung first", "watched first"])
def test_a_monitor_and_a_lock_in_opposite_orders(start, operator, watched):
    java = jvm.run(start, jvm.DEBIAN, "Ledger", path=servers.java_classes("Ledger"))
    user = watched and operator()
    java.tell()
    assert java.line() == "hung"
    user = user or operator()
    pays, ships = line_of("Ledger.java", "pays"), line_of("Ledger.java", "ships")
    finding = user.finding(java.pid, "deadlock", f"payments in Ledger.pay:{pays}, "
                           f"shipping in Ledger.ship:{ships}; 6 behind")
    names = {Path(f"/proc/{tid}/comm").read_text().strip() for tid in finding["tids"]}
    assert names == {"payments", "shipping"}
    assert re.search(r'"payments" .* a monitor \(java.lang.Object\), held by shipping',
                     finding["evidence"])
    assert re.search(r'"shipping" .*ReentrantLock.*, held by payments', finding["evidence"])
    assert "pool" not in str(finding)
    assert [each["id"] for each in user.row["findings"]] == ["deadlock"]
    user.opens_on(r"Ledger\.(pay|ship|report)")


def test_a_worker_forked_while_a_mutex_was_held(start, operator):
    parent = start(need("ruby"), SOURCES / "forked.rb")
    worker = int(parent.line())
    user = operator()
    finding = user.finding(worker, "orphaned", rf"flush_traces:{line_of('forked.rb', 'locks')} "
                           "for a mutex that a fork left behind")
    assert (finding["tids"], finding["pids"]) == ([worker], [parent.pid])
    assert f"of the parent, ruby {parent.pid}" in finding["evidence"]
    user.opens_on("flush_traces")


def test_workers_wait_to_connect_and_for_a_reply(start, operator, clients):
    full, mute = clients(socket.create_server(("127.0.0.1", 0), backlog=n) for n in (0, 8))
    ports = [listener.getsockname()[1] for listener in (full, mute)]
    clients([servers.connect(ports[0])])
    ruby = ready(start, need("ruby"), SOURCES / "mailer.rb", *ports)
    time.sleep(STUCK_SECONDS)
    started, user = time.monotonic(), operator()
    finding = user.finding(ruby.pid, "stuck",
                           rf"6 of 9 stuck \d+s connecting to 127.0.0.1:{ports[0]}, "
                           rf"in \S*open_session:{line_of('mailer.rb', 'connects')}; "
                           f"3 wait for a reply from 127.0.0.1:{ports[1]}")
    assert len(finding["tids"]) == 9
    assert finding["since_s"] > time.monotonic() - started, "the wait was not dated"
    assert f"read_greeting (mailer.rb:{line_of('mailer.rb', 'reads')})" in finding["evidence"]
    user.opens_on("open_session")
    user.terminal.keys("3").wait(rf"×6 .*127.0.0.1:{ports[0]}.*open_session",
                                 rf"×3 .*127.0.0.1:{ports[1]}.*read_greeti")


def test_requests_behind_a_synchronized_method(start, operator, clients, tmp_path):
    tomcat = servers.tomcat(start, tmp_path)
    clients(servers.send_get(tomcat.port, "/reprice") for _ in range(40))
    user = operator()
    finding = user.finding(tomcat.pid, "convoy", r"\d\d queue for a monitor; its holder sleeps in "
                           f"Store.reprice:{line_of('Store.java', 'holds')}")
    assert len(finding["tids"]) == 1
    assert re.search(r"held by http-nio-\S+-exec-\d+\.", finding["evidence"])
    user.opens_on(r"Store\.reprice")


def test_an_empty_pool_behind_a_row_lock(start, operator, clients, folders):  # noqa: F811
    database = servers.mariadb(start, folders())
    tomcat = servers.tomcat(start, folders(), database)
    holder = start(*database.client, "shop")
    holder.tell("BEGIN; SELECT n FROM stock WHERE id = 1 FOR UPDATE;")
    assert holder.line() == "0"
    clients(servers.send_get(tomcat.port, "/reserve") for _ in range(50))
    user = operator()
    finding = user.finding(
        tomcat.pid, "stuck",
        rf"42 of 50 stuck \d+s in getConnection, "
        rf"in Store.reserve:{line_of('Store.java', 'borrows')}; "
        rf"8 wait for a reply from 127.0.0.1:{database.port} \(mariadbd {database.pid}\)")
    assert (len(finding["tids"]), finding["pids"]) == (50, [database.pid])
    assert f"In mariadbd {database.pid}, each of 8 threads waits for a lock" in finding["evidence"]
    user.opens_on(r"Store\.reserve")


def test_workers_compete_for_the_gil(start, operator, clients):
    master = servers.gunicorn(start, "--threads", 6, "--worker-connections", 6, "--timeout", 0)
    clients(servers.send_get(master.port, f"/?{10**12}") for _ in range(12))
    wait_for(lambda: len(children_of(master.pid)) == 2, "both workers")
    first, second = children_of(master.pid)
    user = operator()
    finding = user.finding(first, "convoy", r"(9|10) queue for the GIL, [78]\d% .* in price_cart:")
    assert finding["pids"] == [second]
    assert finding["evidence"].startswith("In 2 processes of the service")
    user.opens_on("price_cart")


def test_workers_queue_on_a_session_file(start, operator, clients, tmp_path):
    master = servers.php_fpm(start, tmp_path)
    script = tmp_path / "cart.php"
    script.write_text("<?php session_id('cart'); session_start();"
                      "file_put_contents(__DIR__ . '/holder', getmypid()); sleep(1000);")
    clients(servers.send_fastcgi(master.port, REQUEST_METHOD="GET", SCRIPT_FILENAME=str(script))
            for _ in range(7))
    holder = int(wait_for(lambda: (tmp_path / "holder").exists()
                          and (tmp_path / "holder").read_text()))
    waiter = next(pid for pid in children_of(master.pid) if pid != holder)
    user = operator()
    finding = user.finding(waiter, "convoy", rf"6 queue for sess_cart; php-fpm\S* {holder} sleeps")
    assert finding["pids"] == finding["tids"] == [holder]
    assert f"the lock on {tmp_path}/sess_cart" in finding["evidence"]
    assert "session_write_close" in finding["remedy"]
    user.opens_on("php_session_start|flock")


@pytest.mark.parametrize("watched", [False, True], ids=["hung first", "watched first"])
def test_a_parent_waits_for_a_child_that_has_filled_its_pipe(start, operator, watched):
    parent = ready(start, "/usr/bin/python3", SOURCES / "exporter.py")
    user = watched and operator()
    parent.tell()
    child = int(parent.line())
    user = user or operator()
    line = rf"python3 {parent.pid} in export:{line_of('exporter.py', 'waits')}, head {child}"
    for pid, other in (parent.pid, child), (child, parent.pid):
        finding = user.finding(pid, "deadlock", line)
        assert (finding["tids"], finding["pids"]) == ([parent.pid, child], [other])
    assert "room in a full pipe" in finding["evidence"]
    assert "communicate()" in finding["remedy"]


@pytest.fixture
def disk(tmp_path):
    """A file system on a loop device of its own: its folder, and the device's number."""
    image, folder = tmp_path / "image", tmp_path / "disk"
    folder.mkdir()
    subprocess.run([need("mkfs.ext4"), "-qO", "^has_journal", image, "64M"], check=True)
    if subprocess.run(["mount", "-o", "loop", image, folder]).returncode:
        harness.missing("a loop device")
    device = folder.stat().st_dev
    yield folder, f"{os.major(device)}:{os.minor(device)}"
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_redis_syncs_to_a_slow_disk(disk, cgroup, start, operator):
    folder, device = disk
    group, old = cgroup("io", "blkio")
    redis = servers.redis(start, folder, "--appendonly", "yes", "--appendfsync", "always")
    (group / "cgroup.procs").write_text(str(redis.pid))

    def throttle(rate):
        if old:
            (group / "blkio.throttle.write_bps_device").write_text(f"{device} {rate or 0}")
        else:
            (group / "io.max").write_text(f"{device} wbps={rate or 'max'}")

    # The write is slow but moves, so it ends within a minute even if this test is killed.
    throttle(64 << 10)
    try:
        value = start("head", "-c", "3M", "/dev/zero").stdout
        start(*redis.client, "-x", "SET", "key", stdin=value)
        wait_for(lambda: ") D " in Path(f"/proc/{redis.pid}/stat").read_text(), "state D")
        user = operator()
        finding = user.finding(redis.pid, "stuck", r"in state D, fdatasync of appendonly\S*aof")
        assert finding["tids"] == [redis.pid]
        assert f"{folder}/" in finding["evidence"]
        user.opens_on("flushAppendOnlyFile")
    finally:
        throttle(None)


def test_redis_is_stalled_by_keys(start, operator, tmp_path):
    redis = servers.redis(start, tmp_path)
    stall = servers.slow_keys(redis, 3.3)
    user = operator()
    stall()
    finding = user.finding(redis.pid, "stall", r"event loop stalled \S+s in keysCommand, \S+ ago")
    assert re.search(r"From \d\d:\d\d:\d\d", finding["evidence"])
    assert "SCAN" in finding["remedy"]
    stall()
    user.finding(redis.pid, "stall", r"keysCommand, .*; 2 times in")


def test_go_under_a_cpu_quota(cgroup, start, operator):
    group, old = cgroup("cpu")
    (group / ("cpu.cfs_quota_us" if old else "cpu.max")).write_text("3000")
    server = start(servers.hasher(), "busy")
    server.line()
    (group / "cgroup.procs").write_text(str(server.pid))
    user = operator()
    finding = user.finding(server.pid, "throttled", r"in \d+ of \d+ periods by a CPU quota of 3%")
    assert "write 6000 to cpu.max" in finding["remedy"] and group.name in finding["remedy"]
    assert [each["id"] for each in user.row["findings"]] == ["throttled"]


def test_postgresql_forks_for_each_connection(start, operator, folders):  # noqa: F811
    folder = folders()
    postgres = servers.postgres(start, folder)
    (folder / "script").write_text("SELECT 1")
    start(servers.postgres_tool("pgbench"), *postgres.address, "-nC", "-R", 40, "-T", 300,
          "-f", folder / "script", "postgres")
    user = operator()
    row = user.watch.until(postgres.pid, lambda row: row["forked"] >= 40 and row["fork_rate"])
    assert row["spawned"] == 0 and user.watch.last["fork_rate"] >= row["fork_rate"]
    user.terminal.wait(r"forks [1-9][\d.]*/s", rf"{postgres.pid} postgres .*forks [1-9]")


def test_a_process_is_starved_by_another(start, operator):
    cpu = str(min(os.sched_getaffinity(0)))
    hog = start(need("taskset"), "-c", cpu, "sha256sum", "/dev/zero")
    victim = start("taskset", "-c", cpu, "nice", "md5sum", "/dev/zero")
    user = operator()
    row = user.watch.until(victim.pid, lambda row: any(
        finding["id"] == "starved" and hog.pid in finding["pids"] for finding in row["findings"]))
    assert f"sha256sum {hog.pid}" in row["findings"][0]["evidence"]
