"""What threads wait for and who can end the wait, against each program's own account."""

import json
import os
import re
import signal
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

import harness
import native
from harness import build, children_of, need, ready

Wait = namedtuple("Wait", "tid kind id shared endless object peer local holder holder_pointer "
                          "holder_pid holder_tid probable gone all_peers peers")
CONTAINER = ["unshare", "--pid", "--fork", "--kill-child"]


def read_waits(pid):
    """{thread name: Wait}, once no thread moves any more."""
    def parse(line):
        name, *fields, peers = line.split("\t")
        return name, Wait(*(int(field) if field.isdigit() else field for field in fields),
                          set(map(int, peers.split())))

    def calls():
        return harness.thread_files(pid, "syscall")

    def look():
        before = calls()
        text = subprocess.check_output([tool, str(pid)], text=True)
        waits = dict(map(parse, text.splitlines()))
        return ("running\n" not in before and calls() == before
                and "gil" not in {wait.kind for wait in waits.values()} and waits)

    tool = harness.made("tests/tools/waits.tool")
    return harness.wait_for(look, "the threads to settle")


def start_locks(start, program, *prefix, **options):
    """Returns the process, the id of its owner thread as it knows it, and its children."""
    child = start(*prefix, program, **options)
    owner = int(child.line().split()[0])
    pid = children_of(child.pid)[0] if prefix else child.pid
    return pid, owner, children_of(pid)


def kinds_and_holders(waits):
    return {name: (wait.kind, wait.holder) for name, wait in waits.items()}


@pytest.mark.parametrize("flags, prefix", [([], []), ([], CONTAINER), (["-static"], [])],
                         ids=["shared", "container", "static"])
def test_holders_of_glibcs_locks(start, flags, prefix):
    pid, owner, (left, sharing) = start_locks(start, build("native/locks.c", *flags), *prefix)
    waits = read_waits(pid)
    mutexes = ["normal", "recursive", "checked", "robust", "inheriting", "marked", "timed"]
    assert kinds_and_holders(waits) == {
        **{name: ("mutex", owner) for name in mutexes},
        "shared": ("mutex", 0), "abandoned": ("mutex", 0),
        "stream": ("futex" if flags else "mutex", 0),
        "reader": ("rwlock", owner), "writer": ("rwlock", owner), "after_reader": ("rwlock", 0),
        "join": ("join", owner), "condition": ("condition", 0), "barrier": ("condition", 0),
        "semaphore": ("semaphore", 0), "imitation": ("futex", 0),
        "main": ("signal", 0), "owner": ("signal", 0)}
    assert [name for name, wait in waits.items() if not wait.endless] == ["timed"]
    assert not any(wait.probable for wait in waits.values())
    assert waits["reader"].id == waits["writer"].id != waits["after_reader"].id
    assert waits["normal"].id == waits["timed"].id
    assert flags or waits["stream"].holder_pointer

    assert read_waits(left)["main"].holder == owner
    elsewhere = read_waits(sharing)["main"]
    assert elsewhere.shared and elsewhere.id == waits["shared"].id != waits["abandoned"].id
    for wait in elsewhere, waits["shared"]:
        assert (wait.holder_pid, wait.holder_tid, wait.gone) == (pid, waits["owner"].tid, False)
    assert waits["abandoned"].gone and not waits["abandoned"].holder_tid


def test_without_symbols_a_holder_is_only_probable(start):
    pid, owner, _ = start_locks(start, build("native/locks.c", "-static", "-s"))
    waits = read_waits(pid)
    assert waits["normal"].holder == owner
    assert [name for name, wait in waits.items()
            if wait.holder and not wait.probable] == ["inheriting"]


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["shared", "static"])
def test_musl_has_holders_only_where_it_keeps_them(start, flags):
    program = build("native/locks.c", *flags, compiler="musl-gcc")
    pid, owner, _ = start_locks(start, program, *CONTAINER)
    found = kinds_and_holders(read_waits(pid))
    assert {name: holder for name, (_, holder) in found.items() if holder} == {
        name: owner for name in ["recursive", "checked", "robust", "inheriting", "join"]}
    assert [found[name][0] for name in ("normal", "reader", "writer", "condition", "semaphore")] \
        == ["mutex", "rwlock", "rwlock", "condition", "semaphore"]


def test_rusts_locks_have_no_holder(start):
    child = ready(start, *CONTAINER, native.build_rust(source="native/locks.rs"))
    assert kinds_and_holders(read_waits(children_of(child.pid)[0])) == {
        "locks": ("futex", 0), "mutex": ("mutex", 0), "reader": ("rwlock", 0),
        "writer": ("rwlock", 0)}


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_holders_under_a_sanitizer(start, sanitizer):
    program = build("native/locks.c", f"-fsanitize={sanitizer}")
    child = start("setarch", "-R", program, env=os.environ | {"TSAN_OPTIONS": "report_bugs=0"})
    owner = int(child.line().split()[0])
    found = kinds_and_holders(read_waits(child.pid))
    assert [found[name] for name in ("normal", "writer", "join", "condition")] == [
        ("mutex", owner), ("rwlock", owner), ("join", owner), ("condition", 0)]


KINDS = {
    "pipe-read": "pipe_read pipe_select fifo pair",
    "pipe-write": "pipe_write fifo_open",
    "reply": "reply reply_poll reply_woken reply_select timed_poll unaccepted unix_reply "
             "unix_pending",
    "send": "send",
    "request": "request unix_request",
    "accept": "accept accept_poll",
    "connect": "connect unix_connect",
    "events": "self_pipe two_sockets epoll",
    "file-lock": "flock inherited fcntl ofd",
    "child": "waitpid waitid any_child",
    "sleep": "sleep empty_select",
    "terminal": "terminal",
}


def start_descriptors(start, tmp_path, *prefix):
    child = start(*prefix, sys.executable, harness.PROGRAMS / "native/descriptors.py", cwd=tmp_path)
    return child, json.loads(child.line())


def assert_kinds(waits):
    expected = {name: kind for kind, names in KINDS.items() for name in names.split()}
    assert {name: waits[name].kind for name in expected} == expected


def test_waits_on_descriptors(start, tmp_path):
    child, account = start_descriptors(start, tmp_path)
    waits = read_waits(child.pid)
    assert_kinds(waits)

    many = waits.pop("any_child")
    assert len(many.peers) == 4 and many.peers < set(children_of(child.pid)) and not many.all_peers
    assert {name: wait.peers for name, wait in waits.items() if wait.peers} == {
        name: {peer} for name, peer in account["peers"].items() if peer}
    assert all(wait.all_peers for wait in waits.values() if wait.peers)
    assert {name: wait.holder_pid for name, wait in waits.items() if wait.holder_pid} == {
        name: account["peers"][name] for name in KINDS["file-lock"].split()}

    assert (waits["reply"].local, waits["reply"].peer) == (account["client"], account["server"])
    assert waits["connect"].peer == waits["unaccepted"].peer == account["deaf"]
    assert waits["unix_reply"].peer == "my shop.sock"
    assert waits["unix_request"].object == "unix my shop.sock"
    assert waits["unix_connect"].peer == waits["unix_pending"].peer == "deaf.sock"
    assert waits["flock"].object == str(tmp_path / "whole")
    assert waits["pipe_read"].id == waits["pipe_select"].id != waits["pipe_write"].id
    for name in "pipe_read", "pipe_write", "reply_poll", "flock", "fcntl", "waitpid":
        assert waits[name].endless, name
    for name in "reply", "reply_woken", "reply_select", "timed_poll", "sleep":
        assert not waits[name].endless, name


def test_calls_that_go_on_after_a_stop(start, tmp_path):
    child, _ = start_descriptors(start, tmp_path)
    locks = start(build("native/locks.c"))
    owner = int(locks.line().split()[0])
    for each in child, locks:
        read_waits(each.pid)
        each.stop()
        each.send_signal(signal.SIGCONT)
    assert_kinds(read_waits(child.pid))
    timed = read_waits(locks.pid)["timed"]
    assert (timed.kind, timed.holder, timed.endless) == ("mutex", owner, False)


def test_peers_in_a_container(start, tmp_path):
    script = f'{need("ip")} link set lo up && exec "$@"'
    child, account = start_descriptors(start, tmp_path, *CONTAINER, "--net", "sh", "-c", script, "")
    [pid] = children_of(child.pid)
    waits = read_waits(pid)
    assert_kinds(waits)
    own_ids = {each: int(Path(f"/proc/{each}/status").read_text().split("NSpid:")[1].split()[1])
               for each in children_of(pid)}
    for name, peer in account["peers"].items():
        assert not peer or [own_ids[each] for each in waits[name].peers] == [peer], name


def test_a_peer_in_another_network_namespace(start):
    def python(script):
        return start("unshare", "--net", sys.executable, "-uc",
                     f"import socket; print('ready'); input(); {script}")

    def ip(child, *commands):
        subprocess.run(["nsenter", "-n", "-t", str(child.pid), need("ip"), "-batch", "-"],
                       input="\n".join(commands) + "\n", text=True, check=True)

    server = python("s = socket.create_server(('10.9.0.1', 5432)); print(); c = s.accept(); "
                    "print(); input()")
    client = python("c = socket.create_connection(('10.9.0.1', 5432)); print(); c.recv(1)")
    assert server.line() == client.line() == "ready"
    ip(server, f"link add near type veth peer name far netns {client.pid}",
       "address add 10.9.0.1/24 dev near", "link set near up")
    ip(client, "address add 10.9.0.2/24 dev far", "link set far up")
    for each in server, client:
        each.tell()
        each.line()
    server.line()
    [wait] = read_waits(client.pid).values()
    assert (wait.kind, wait.peer, wait.peers) == ("reply", "10.9.0.1:5432", {server.pid})


def test_dump_shows_what_threads_wait_on(start):
    child = ready(start, build("native/parked.c"))
    harness.wait_until_asleep(child.pid)

    def dumped():
        said = harness.threadtop("dump", "--json", "-D", "0.3", "-p", child.pid).stdout
        [row] = json.loads(said)["processes"]
        waits = {thread["name"]: thread["wait"] for thread in row["thread_list"]}
        return all(waits.values()) and waits

    waits = harness.wait_for(dumped, "every thread to be read")
    for name, kind, pattern, holder in [("in_read", "pipe-read", r"pipe:\[\d+\]", None),
                                        ("in_accept", "accept", r"tcp 127\.0\.0\.1:\d+", None),
                                        ("in_condition", "condition", "0x[0-9a-f]+", None),
                                        ("in_mutex", "mutex", "0x[0-9a-f]+", child.pid)]:
        assert (waits[name]["kind"], waits[name]["holder_tid"]) == (kind, holder)
        assert re.fullmatch(pattern, waits[name]["object"])
