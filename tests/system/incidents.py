"""Stages incidents on real servers. Each function returns once its trouble has begun."""

import contextlib
import os
import re
import socket
import subprocess
import uuid
from pathlib import Path
from types import SimpleNamespace

import harness
import jvm
import servers
from harness import children_of, need, ready, wait_for
from servers import SOURCES

CGROUPS = Path("/sys/fs/cgroup")


class Stage(contextlib.ExitStack):
    """Owns an incident's processes, connections, folders, cgroups and disks."""

    def start(self, *command, **options):
        return self.enter_context(harness.running(*command, **options))

    def keep(self, connections):
        return [self.enter_context(each) for each in connections]

    def folder(self):
        return self.enter_context(servers.open_folder())

    def cgroup(self, controller, old_name=None):
        """Makes one, and tells whether it is of version 1."""
        old = CGROUPS / (old_name or controller)
        top = old if (old / "tasks").exists() else CGROUPS
        if not os.access(top, os.W_OK):
            harness.missing("a writable cgroup hierarchy")
        if top != old:
            (top / "cgroup.subtree_control").write_text(f"+{controller}")
        folder = top / f"threadtop-{uuid.uuid4().hex[:8]}"
        folder.mkdir()
        self.callback(wait_for, lambda: remove_cgroup(folder), "the cgroup to empty")
        return folder, top == old

    def disk(self):
        """A file system on a loop device of its own: its folder, and the device's number."""
        folder = self.folder() / "disk"
        image = folder.with_name("image")
        folder.mkdir()
        subprocess.run([need("mkfs.ext4"), "-qO", "^has_journal", image, "64M"], check=True)
        if subprocess.run(["mount", "-o", "loop", image, folder]).returncode:
            harness.missing("a loop device")
        self.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        device = folder.stat().st_dev
        return folder, f"{os.major(device)}:{os.minor(device)}"


class Incident(SimpleNamespace):
    """The process `pid` should get the `finding`, with a line that has the pattern `says`."""

    def found_in(self, row):
        """The first such finding of a row of JSON, or None."""
        return next((finding for finding in row["findings"] if finding["id"] == self.finding
                     and re.search(self.says, finding["text"])), None)


def remove_cgroup(folder):
    for pid in (folder / "cgroup.procs").read_text().split():
        with contextlib.suppress(ProcessLookupError):
            (folder.parent / "cgroup.procs").write_text(pid)
    with contextlib.suppress(OSError):
        folder.rmdir()
    return not folder.exists()


def line_of(source, mark):
    return harness.line_of(f"hangs/{source}", ("// " if source.endswith(".java") else "# ") + mark)


def opposite_orders(stage, beforehand=lambda: None):
    java = jvm.run(stage.start, jvm.DEBIAN, "Ledger", path=servers.java_classes("Ledger"))
    beforehand()
    java.tell()
    assert java.line() == "hung"
    pays, ships = line_of("Ledger.java", "pays"), line_of("Ledger.java", "ships")
    return Incident(
        pid=java.pid, finding="deadlock",
        says=f"payments in Ledger.pay:{pays}, shipping in Ledger.ship:{ships}; 6 behind")


def fork_under_a_mutex(stage):
    parent = stage.start(need("ruby"), SOURCES / "forked.rb")
    return Incident(
        pid=int(parent.line()), parent=parent.pid, finding="orphaned",
        says=rf"flush_traces:{line_of('forked.rb', 'locks')} for a mutex that a fork left behind")


def mute_peers(stage):
    listeners = stage.keep(socket.create_server(("127.0.0.1", 0), backlog=n) for n in (0, 8))
    full, mute = (listener.getsockname()[1] for listener in listeners)
    stage.keep([servers.connect(full)])
    ruby = ready(stage.start, need("ruby"), SOURCES / "mailer.rb", full, mute)
    return Incident(
        pid=ruby.pid, full=full, mute=mute, finding="stuck",
        says=rf"6 of 9 stuck \d+s connecting to 127.0.0.1:{full}, "
             rf"in \S*open_session:{line_of('mailer.rb', 'connects')}; "
             f"3 wait for a reply from 127.0.0.1:{mute}")


def synchronized_method(stage):
    tomcat = servers.tomcat(stage.start, stage.folder())
    stage.keep(servers.send_get(tomcat.port, "/reprice") for _ in range(40))
    return Incident(pid=tomcat.pid, finding="convoy",
                    says=r"\d\d queue for a monitor; its holder sleeps in "
                         f"Store.reprice:{line_of('Store.java', 'holds')}")


def empty_pool(stage):
    database = servers.mariadb(stage.start, stage.folder())
    tomcat = servers.tomcat(stage.start, stage.folder(), database)
    holder = stage.start(*database.client, "shop")
    holder.tell("BEGIN; SELECT n FROM stock WHERE id = 1 FOR UPDATE;")
    assert holder.line() == "0"
    stage.keep(servers.send_get(tomcat.port, "/reserve") for _ in range(50))
    return Incident(
        pid=tomcat.pid, database=database.pid, finding="stuck",
        says=rf"42 of 50 stuck \d+s in getConnection, "
             rf"in Store.reserve:{line_of('Store.java', 'borrows')}; "
             rf"8 wait for a reply from 127.0.0.1:{database.port} \(mariadbd {database.pid}\)")


def contended_gil(stage):
    master = servers.gunicorn(stage.start, "--threads", 6, "--worker-connections", 6,
                              "--timeout", 0)
    stage.keep(servers.send_get(master.port, f"/?{10**12}") for _ in range(12))
    wait_for(lambda: len(children_of(master.pid)) == 2, "both workers")
    first, second = children_of(master.pid)
    return Incident(pid=first, other=second, finding="convoy",
                    says=r"(9|10) queue for the GIL, [78]\d% .* in price_cart:")


def locked_session_file(stage):
    folder = stage.folder()
    master = servers.php_fpm(stage.start, folder)
    script, mark = folder / "cart.php", folder / "holder"
    script.write_text("<?php session_id('cart'); session_start();"
                      "file_put_contents(__DIR__ . '/holder', getmypid()); sleep(1000);")
    stage.keep(servers.send_fastcgi(master.port, REQUEST_METHOD="GET", SCRIPT_FILENAME=str(script))
               for _ in range(7))
    holder = int(wait_for(lambda: mark.exists() and mark.read_text()))
    waiter = next(pid for pid in children_of(master.pid) if pid != holder)
    return Incident(pid=waiter, holder=holder, file=folder / "sess_cart", finding="convoy",
                    says=rf"6 queue for sess_cart; php-fpm\S* {holder} sleeps")


def full_pipe(stage, beforehand=lambda: None):
    parent = ready(stage.start, "/usr/bin/python3", SOURCES / "exporter.py")
    beforehand()
    parent.tell()
    child = int(parent.line())
    return Incident(
        pid=parent.pid, child=child, finding="deadlock",
        says=rf"python3 {parent.pid} in export:{line_of('exporter.py', 'waits')}, head {child}")


def slow_disk(stage):
    folder, device = stage.disk()
    group, old = stage.cgroup("io", "blkio")
    redis = servers.redis(stage.start, folder, "--appendonly", "yes", "--appendfsync", "always")
    (group / "cgroup.procs").write_text(str(redis.pid))

    def throttle(rate):
        if old:
            (group / "blkio.throttle.write_bps_device").write_text(f"{device} {rate or 0}")
        else:
            (group / "io.max").write_text(f"{device} wbps={rate or 'max'}")

    # The write is slow but moves, so it ends within a minute even if this program is killed.
    stage.callback(throttle, None)
    throttle(64 << 10)
    value = stage.start("head", "-c", "3M", "/dev/zero").stdout
    stage.start(*redis.client, "-x", "SET", "key", stdin=value)
    wait_for(lambda: ") D " in Path(f"/proc/{redis.pid}/stat").read_text(), "state D")
    return Incident(pid=redis.pid, folder=folder, finding="stuck",
                    says=r"in state D, fdatasync of appendonly\S*aof")


def cpu_quota(stage):
    group, old = stage.cgroup("cpu")
    (group / ("cpu.cfs_quota_us" if old else "cpu.max")).write_text("3000")
    server = stage.start(servers.hasher(), "busy")
    server.line()
    (group / "cgroup.procs").write_text(str(server.pid))
    return Incident(pid=server.pid, cgroup=group.name, finding="throttled",
                    says=r"in \d+ of \d+ periods by a CPU quota of 3%")


def fork_for_each_connection(stage):
    """This is no finding: the answer is the rate on the parent's row."""
    folder = stage.folder()
    postgres = servers.postgres(stage.start, folder)
    (folder / "script").write_text("SELECT 1")
    stage.start(servers.postgres_tool("pgbench"), *postgres.address, "-nC", "-R", 40, "-T", 300,
                "-f", folder / "script", "postgres")
    return Incident(pid=postgres.pid, finding=None, says=rf"{postgres.pid} postgres .*forks [1-9]")
