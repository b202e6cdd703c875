"""Real Python servers and job runners at work: their handlers, categories and forked workers."""

import contextlib
import http.client
import importlib.util
import os
import socket
import subprocess
import threading

import pytest

import harness
from harness import folded, record
from interpreters import assert_most_jobs_are_seen

PYTHON = "/usr/bin/python3"
SCRIPTS = harness.PROGRAMS / "python"


@pytest.fixture(autouse=True)
def scripts_on_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SCRIPTS))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def need_modules(*names):
    for name in names:
        importlib.util.find_spec(name) or harness.missing(name)


def groups(profile, grouping, function):
    """The groups in which a function was seen."""
    return {stack[0] for stack in folded(profile, "--group-by", grouping) if function in stack}


@contextlib.contextmanager
def under_load(port):
    def get():
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as web:
            web.request("GET", "/")
            assert web.getresponse().read().isdigit()

    def client():
        for _ in range(2000):
            if not done.is_set():
                get()

    get()
    done = threading.Event()
    clients = [threading.Thread(target=client) for _ in range(4)]
    for thread in clients:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in clients:
            thread.join()


@pytest.mark.parametrize("worker, modules, app, handler", [
    ("gthread", [], "checkout", "checkout"),
    ("gevent", ["gevent"], "checkout", "checkout"),
    ("uvicorn.workers.UvicornH11Worker", ["uvicorn"], "application", "checkout_async"),
    ("uvicorn.workers.UvicornH11Worker", ["uvicorn"], "application3", "checkout_async"),
], ids=["threads", "gevent", "asgi2", "asgi3"])
def test_gunicorn(start, tmp_path, worker, modules, app, handler):
    need_modules("gunicorn", *modules)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = start(PYTHON, "-m", "gunicorn", "--workers", 2, "--threads", 3, "-k", worker,
                       "--bind", f"fd://{listener.fileno()}", f"shop:{app}",
                       pass_fds=[listener.fileno()])
        with under_load(listener.getsockname()[1]):
            profile = record(tmp_path, "-p", server.pid, "--children", "-D", "1", "-i", "5ms")

    assert groups(profile, "category", handler) == {"Web Request"}
    assert groups(profile, "category", "price_cart") == {"Web Request"}
    assert groups(profile, "category", "Arbiter.sleep") == {"Other"}
    assert not groups(profile, "category", "[cut]")


def test_uwsgi_with_an_interpreter_for_each_application(start, tmp_path):
    """The main thread makes the states of all the others, so each bears the wrong id."""
    path, app = str(tmp_path / "socket"), SCRIPTS / "site_app.py"
    server = start(harness.need("uwsgi"), "--plugin", "python3", "--http-socket", path,
                   "--threads", 4, "--manage-script-name", "--mount", f"/a={app}",
                   "--mount", f"/b={app}", stderr=subprocess.DEVNULL)
    harness.wait_for(lambda: os.path.exists(path), "uWSGI")
    with contextlib.ExitStack() as clients:
        for request in "a?wait", "b?wait", "b?wait", "b?work":
            client = clients.enter_context(socket.socket(socket.AF_UNIX))
            harness.wait_for(lambda: client.connect_ex(path) == 0, "uWSGI to listen")
            client.sendall(f"GET /{request} HTTP/1.0\r\n\r\n".encode())
            assert server.line() == "serving"
        profile = record(tmp_path, "-p", server.pid, "-D", "0.3", "-i", "10ms")

    stacks = folded(profile)
    assert set(stacks) == {("application", "wait"), ("application", "work")}
    assert harness.share(stacks, "work") == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("runner", ["celery", "rq"])
def test_job_runner(start, tmp_path, monkeypatch, runner):
    need_modules("celery", "redis", "rq")
    path = str(tmp_path / "redis")
    monkeypatch.setenv("REDIS_SOCKET", path)
    start(harness.need("redis-server"), "--port", 0, "--unixsocket", path, cwd=tmp_path)
    harness.wait_for(lambda: os.path.exists(path), "Redis")
    subprocess.run([PYTHON, SCRIPTS / "jobs.py", runner], check=True)
    command = {
        "celery": ["celery", "-A", "jobs", "worker", "-c", 1, "--without-mingle"],
        "rq": ["rq.cli", "worker", "--quiet", "--url", f"unix://{path}"],
    }[runner]
    worker = start(PYTHON, "-m", *command)
    while worker.line() != "working":
        pass

    # RQ imports the job anew for each run, which can outlast a profile.
    def categories():
        profile = record(tmp_path, "-p", worker.pid, "--children", "-D", "0.7", "-i", "10ms")
        return groups(profile, "category", "make_invoice")

    assert harness.wait_for(categories, "a job") == {"Background"}


def test_workers_that_live_under_a_second(start, tmp_path):
    assert_most_jobs_are_seen(tmp_path, harness.ready(start, PYTHON, SCRIPTS / "forker.py"), "job")
