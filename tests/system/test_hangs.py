"""Hangs of real servers. With no scope and no key, the screen and the JSON give the answer."""

import os
import re
import time
from pathlib import Path

import pytest

import incidents
import servers
from harness import Watch, need
from incidents import Incident
from terminal import says, selects

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")

STUCK_SECONDS = 10


class Operator:
    """Starts the bare threadtop at 80x24, and `-b --json` beside it."""

    def __init__(self, start, terminal):
        self.start, self.open_terminal = start, terminal
        self.terminal = self.watch = None

    def arrive(self):
        if not self.terminal:
            self.terminal = self.open_terminal()
            self.watch = Watch(self.start)

    def finding(self, incident):
        """The first finding that fits the incident."""
        self.arrive()
        self.row = self.watch.until(incident.pid, incident.found_in, timeout=90)
        self.terminal.wait(says(incident.says), rf"^! .*{re.escape(self.row['comm'])}")
        return incident.found_in(self.row)

    def opens_on(self, function):
        """Enter opens the guilty process, whose screen has the function outside its finding."""
        self.terminal.wait(selects("^!"))
        self.terminal.keys("Enter")
        self.terminal.wait("Findings", lambda screen: any(
            re.search(function, line) for line in screen.lines[4:]))


@pytest.fixture
def stage():
    with incidents.Stage() as owner:
        yield owner


@pytest.fixture
def user(stage, terminal):
    return Operator(stage.start, terminal)


@pytest.fixture(params=["hung first", "watched first"])
def beforehand(request, user):
    return user.arrive if request.param == "watched first" else lambda: None


def test_a_monitor_and_a_lock_in_opposite_orders(stage, user, beforehand):
    finding = user.finding(incidents.opposite_orders(stage, beforehand))
    names = {Path(f"/proc/{tid}/comm").read_text().strip() for tid in finding["tids"]}
    assert names == {"payments", "shipping"}
    assert re.search(r'"payments" .* a monitor \(java.lang.Object\), held by shipping',
                     finding["evidence"])
    assert re.search(r'"shipping" .*ReentrantLock.*, held by payments', finding["evidence"])
    assert "pool" not in str(finding)
    assert [each["id"] for each in user.row["findings"]] == ["deadlock"]
    user.opens_on(r"Ledger\.(pay|ship|report)")


def test_a_worker_forked_while_a_mutex_was_held(stage, user):
    worker = incidents.fork_under_a_mutex(stage)
    finding = user.finding(worker)
    assert (finding["tids"], finding["pids"]) == ([worker.pid], [worker.parent])
    assert f"of the parent, ruby {worker.parent}" in finding["evidence"]
    user.opens_on("flush_traces")


def test_workers_wait_to_connect_and_for_a_reply(stage, user):
    mailer = incidents.mute_peers(stage)
    time.sleep(STUCK_SECONDS)
    started = time.monotonic()
    finding = user.finding(mailer)
    assert len(finding["tids"]) == 9
    assert finding["since_s"] > time.monotonic() - started, "the wait was not dated"
    reads = incidents.line_of("mailer.rb", "reads")
    assert f"read_greeting (mailer.rb:{reads})" in finding["evidence"]
    user.opens_on("open_session")
    user.terminal.keys("3").wait(rf"×6 .*127.0.0.1:{mailer.full}.*open_session",
                                 rf"×3 .*127.0.0.1:{mailer.mute}.*read_greeti")


def test_requests_behind_a_synchronized_method(stage, user):
    finding = user.finding(incidents.synchronized_method(stage))
    assert len(finding["tids"]) == 1
    assert re.search(r"held by http-nio-\S+-exec-\d+\.", finding["evidence"])
    user.opens_on(r"Store\.reprice")


def test_an_empty_pool_behind_a_row_lock(stage, user):
    tomcat = incidents.empty_pool(stage)
    finding = user.finding(tomcat)
    assert (len(finding["tids"]), finding["pids"]) == (50, [tomcat.database])
    assert (f"In mariadbd {tomcat.database}, each of 8 threads waits for a lock"
            in finding["evidence"])
    user.opens_on(r"Store\.reserve")


def test_workers_compete_for_the_gil(stage, user):
    worker = incidents.contended_gil(stage)
    finding = user.finding(worker)
    assert finding["pids"] == [worker.other]
    assert finding["evidence"].startswith("In 2 processes of the service")
    user.opens_on("price_cart")


def test_workers_queue_on_a_session_file(stage, user):
    waiter = incidents.locked_session_file(stage)
    finding = user.finding(waiter)
    assert finding["pids"] == finding["tids"] == [waiter.holder]
    assert f"the lock on {waiter.file}" in finding["evidence"]
    assert "session_write_close" in finding["remedy"]
    user.opens_on("php_session_start|flock")


def test_a_parent_waits_for_a_child_that_has_filled_its_pipe(stage, user, beforehand):
    parent = incidents.full_pipe(stage, beforehand)
    for pid, other in (parent.pid, parent.child), (parent.child, parent.pid):
        finding = user.finding(Incident(pid=pid, finding="deadlock", says=parent.says))
        assert (finding["tids"], finding["pids"]) == ([parent.pid, parent.child], [other])
    assert "room in a full pipe" in finding["evidence"]
    assert "communicate()" in finding["remedy"]


def test_redis_syncs_to_a_slow_disk(stage, user):
    redis = incidents.slow_disk(stage)
    finding = user.finding(redis)
    assert finding["tids"] == [redis.pid]
    assert f"{redis.folder}/" in finding["evidence"]
    user.opens_on("flushAppendOnlyFile")


def test_redis_is_stalled_by_keys(stage, user):
    redis = servers.redis(stage.start, stage.folder())
    stall = servers.slow_keys(redis)
    user.arrive()
    stall(3.3)
    finding = user.finding(Incident(pid=redis.pid, finding="stall",
                                    says=r"event loop stalled \S+s in keysCommand, \S+ ago"))
    assert re.search(r"From \d\d:\d\d:\d\d", finding["evidence"])
    assert "SCAN" in finding["remedy"]
    stall(3.3)
    user.finding(Incident(pid=redis.pid, finding="stall", says=r"keysCommand, .*; 2 times in"))


def test_go_under_a_cpu_quota(stage, user):
    server = incidents.cpu_quota(stage)
    finding = user.finding(server)
    assert "write 6000 to cpu.max" in finding["remedy"] and server.cgroup in finding["remedy"]
    assert [each["id"] for each in user.row["findings"]] == ["throttled"]


def test_postgresql_forks_for_each_connection(stage, user):
    postgres = incidents.fork_for_each_connection(stage)
    user.arrive()
    row = user.watch.until(postgres.pid, lambda row: row["forked"] >= 40 and row["fork_rate"])
    assert row["spawned"] == 0 and user.watch.last["fork_rate"] >= row["fork_rate"]
    user.terminal.wait(r"forks [1-9][\d.]*/s", postgres.says)


def test_a_process_is_starved_by_others(stage, user):
    cpu = str(min(os.sched_getaffinity(0)))
    # Two against one, since with autogroups nice has no effect from one session to another.
    hog, _, victim = (stage.start(need("taskset"), "-c", cpu, program, "/dev/zero")
                      for program in ("sha256sum", "sha1sum", "md5sum"))
    user.arrive()
    row = user.watch.until(victim.pid, lambda row: any(
        finding["id"] == "starved" and hog.pid in finding["pids"] for finding in row["findings"]))
    assert f"sha256sum {hog.pid}" in row["findings"][0]["evidence"]
