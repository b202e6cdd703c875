"""Threads that wait on descriptors, each named for how. Prints its own account as JSON."""

import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import struct
import threading
import time

BULK = bytes(1 << 24)
kept = []


def start(name, function, *args):
    def run():
        ctypes.CDLL(None).prctl(15, name.encode())  # PR_SET_NAME
        named.release()
        function(*args)

    named = threading.Semaphore(0)
    threading.Thread(target=run, daemon=True).start()
    named.acquire()


def child(prepare):
    """A process that keeps open only the descriptor that prepare() returns."""
    done, tell = os.pipe()
    if not (pid := os.fork()):
        keep = prepare()
        for fd in set(map(int, os.listdir("/proc/self/fd"))) - {keep, tell}:
            os.closerange(fd, fd + 1)
        os.close(tell)
        while True:
            signal.pause()
    os.close(tell)
    os.read(done, 1)
    os.close(done)
    return pid


def hand_over(fd):
    pid = child(lambda: fd)
    os.close(fd)
    return pid


def poll(*fds, events=select.POLLIN, timeout=None):
    poller = select.poll()
    for fd in fds:
        poller.register(fd, events)
    poller.poll(timeout)


def connect(listener, address=None):
    address = address or listener.getsockname()
    client = socket.socket(socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX)
    client.connect(address)
    kept.append(client)
    return client


def listen(family, address, backlog=8):
    listener = socket.socket(family)
    listener.bind(address)
    listener.listen(backlog)
    kept.append(listener)
    return listener


def locked(path, lock):
    fd = os.open(path, os.O_RDWR | os.O_CREAT)
    lock(fd)
    return fd


def record_lock(command, first):
    request = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, first, 10, 0)
    return lambda fd: fcntl.fcntl(fd, command, request)


def flock(fd):
    fcntl.flock(fd, fcntl.LOCK_EX)


peers, jobs = {}, []


def wait(name, peer, function, *args):
    peers[name] = peer
    jobs.append((name, function, *args))


source, sink = os.pipe()
wait("pipe_read", hand_over(sink), os.read, source, 1)
wait("pipe_select", peers["pipe_read"], select.select, [source], [], [])
source, sink = os.pipe()
wait("pipe_write", hand_over(source), open(sink, "wb").write, BULK)
wake, _ = os.pipe()
wait("self_pipe", None, poll, wake)
os.mkfifo("fifo")
writer = child(lambda: os.open("fifo", os.O_RDWR))
wait("fifo", writer, os.read, os.open("fifo", os.O_RDONLY), 1)
os.mkfifo("unopened")
wait("fifo_open", None, os.open, "unopened", os.O_WRONLY)
ours, theirs = socket.socketpair()
wait("pair", hand_over(theirs.detach()), ours.recv, 1)

tcp = listen(socket.AF_INET, ("127.0.0.1", 0))
client = connect(tcp)
server = hand_over(tcp.accept()[0].detach())
wait("reply", server, client.recv, 1)
wait("reply_poll", server, poll, client)
wait("reply_woken", server, poll, client, wake, os.eventfd(0))
wait("reply_select", server, select.select, [client, wake], [], [], 86400)
wait("send", server, client.sendall, BULK)
other = connect(tcp)
served = tcp.accept()[0]
wait("request", hand_over(other.detach()), served.recv, 1)
wait("two_sockets", None, poll, client, served)
wait("accept", None, tcp.accept)
wait("accept_poll", None, poll, tcp)

deaf = listen(socket.AF_INET6, ("::", 0), backlog=0)
deaf_address = "127.0.0.1", deaf.getsockname()[1]
pending = connect(deaf, deaf_address)
wait("unaccepted", hand_over(deaf.detach()), pending.recv, 1)
wait("connect", peers["unaccepted"], connect, None, deaf_address)

local = listen(socket.AF_UNIX, "my shop.sock")
asking = connect(local)
wait("unix_reply", hand_over(local.accept()[0].detach()), asking.recv, 1)
other = connect(local)
wait("unix_request", hand_over(other.detach()), local.accept()[0].recv, 1)
deaf = listen(socket.AF_UNIX, "deaf.sock", backlog=0)
pending = connect(deaf)
wait("unix_pending", hand_over(deaf.detach()), pending.recv, 1)
wait("unix_connect", peers["unix_pending"], connect, None, "deaf.sock")

wait("flock", child(lambda: locked("whole", flock)), locked, "whole", flock)
wait("inherited", hand_over(locked("left", flock)), locked, "left", flock)
child(lambda: locked("parts", record_lock(fcntl.F_SETLK, 0)))
wait("fcntl", child(lambda: locked("parts", record_lock(fcntl.F_SETLK, 100))),
     locked, "parts", record_lock(fcntl.F_SETLKW, 105))
wait("ofd", child(lambda: locked("parts", record_lock(fcntl.F_OFD_SETLK, 200))),
     locked, "parts", record_lock(fcntl.F_OFD_SETLKW, 200))
os.mkdir("other")
child(lambda: locked("other/whole", flock))

wait("waitpid", server, os.waitpid, server, 0)
wait("waitid", writer, os.waitid, os.P_PID, writer, os.WEXITED)
wait("any_child", None, os.wait)
wait("sleep", None, time.sleep, 86400)
wait("empty_select", None, select.select, [], [], [], 86400)
wait("epoll", None, select.epoll().poll)
wait("terminal", None, os.read, os.openpty()[1], 1)
wait("timed_poll", server, lambda: poll(client, timeout=86400000))

for job in jobs:
    start(*job)
print(json.dumps({"peers": peers, "server": "%s:%d" % client.getpeername(),
                  "client": "%s:%d" % client.getsockname(), "deaf": "%s:%d" % deaf_address}),
      flush=True)
while True:
    signal.pause()
