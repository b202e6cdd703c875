"""Real Java servers under load, and the lines that create Java threads."""

import contextlib
import http.client
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

import harness
import jvm
from jvm import DEBIAN, JDKS

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86-64 only")

TOMCAT = Path("/usr/share/tomcat10")
SERVER_XML = """<Server port="-1"><Service name="Catalina">
<Connector address="127.0.0.1" port="0"/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost" appBase="webapps"/></Engine>
</Service></Server>"""
WEB_XML = """<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
<servlet><servlet-name>shop</servlet-name><servlet-class>Shop</servlet-class></servlet>
<servlet-mapping><servlet-name>shop</servlet-name><url-pattern>/*</url-pattern></servlet-mapping>
</web-app>"""


@contextlib.contextmanager
def load(*ports):
    """One client for each loopback port, asking again as soon as it has been answered."""
    stop, statuses = threading.Event(), [None] * len(ports)

    def ask(index):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", ports[index])) as client:
            while not stop.is_set():
                client.request("GET", "/")
                with client.getresponse() as response:
                    response.read()
                    statuses[index] = response.status

    clients = [threading.Thread(target=ask, args=[index]) for index in range(len(ports))]
    for client in clients:
        client.start()
    try:
        harness.wait_for(lambda: all(statuses), "the first answers")
        assert max(statuses) < 300
        yield
    finally:
        stop.set()
        for client in clients:
            client.join()


def categories(tmp_path, pid, frames):
    """{frame: the categories that it is found under}, once each frame has been seen."""
    found = {frame: set() for frame in frames}

    def look():
        profile = harness.record(tmp_path, "-p", pid, "-D", "0.5", "-i", "10ms")
        for stack in harness.folded(profile, "--group-by", "category"):
            for frame in found.keys() & set(stack):
                if stack[1] != "[cut]":
                    found[frame].add(stack[0])
        return all(found.values())

    harness.wait_for(look, f"all of {frames}")
    return found


def test_tomcat(start, tmp_path):
    built = jvm.classes("Shop", "Work", libraries=jvm.jars("tomcat10-servlet-api"))
    application = tmp_path / "webapps/ROOT/WEB-INF"
    shutil.copytree(built, application / "classes")
    (application / "web.xml").write_text(WEB_XML)
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/server.xml").write_text(SERVER_XML)
    child = start(*jvm.command(DEBIAN, f"-Dcatalina.home={TOMCAT}", f"-Dcatalina.base={tmp_path}",
                               "org.apache.catalina.startup.Bootstrap", "start",
                               path=jvm.class_path(TOMCAT / "bin/*", TOMCAT / "lib/*")),
                  stderr=subprocess.STDOUT)
    while not (started := re.search(r'Starting ProtocolHandler .*-(\d+)"', child.line())):
        pass
    with load(*[int(started[1])] * 4):
        assert categories(tmp_path, child.pid, ["Shop.doGet"]) == {"Shop.doGet": {"Web Request"}}


def test_jetty_netty_the_jdk_server_and_background_work(start, tmp_path):
    libraries = jvm.jars("servlet-api", *(f"jetty9-{part}" for part in
                                          ("server", "util", "http", "io")),
                         *(f"netty-{part}" for part in
                           ("transport", "common", "buffer", "codec", "codec-http", "resolver")),
                         "jctools-core")
    built = jvm.classes("Servers", "Work", libraries=libraries)
    child = start(*jvm.command(DEBIAN, "Servers", path=jvm.class_path(built, *libraries)))
    expected = {
        "Servers$Jetty.handle": {"Web Request"},
        "Servers$Netty.channelRead0": {"Web Request"},
        "Servers$Jdk.handle": {"Web Request"},
        "Servers$Tick.run": {"Background"},
        "Servers.scheduled": {"Background"},
        "Servers.queued": {"Background"},
        "java.lang.ref.Reference$ReferenceHandler.run": {"Other"},
    }
    with load(*map(int, child.line().split())):
        assert categories(tmp_path, child.pid, list(expected)) == expected


def test_collector_and_compiler_threads_are_other(start, tmp_path):
    child = jvm.run(start, DEBIAN, "-XX:+UseG1GC", "Crowd", 1)
    profile = harness.record(tmp_path, "-p", child.pid, "-D", "0.2")
    others = harness.by_thread(profile, "--category", "other")
    assert {"C2 CompilerThread0", "GC Thread#0"} <= set(others)


def site_at(row, program, mark):
    place = (f"{program}.java", harness.line_of(f"java/{program}.java", f"// {mark}"))
    return next((site for site in row["sites"] if (site["file"], site["line"]) == place), None)


@pytest.mark.parametrize("jdk", JDKS)
def test_spawn_sites(start, jdk):
    child = jvm.run(start, jdk, "Spawner")
    watch = harness.Watch(start, "-p", child.pid)
    child.tell()

    def both(row):
        sites = [site_at(row, "Spawner", mark) for mark in ("direct", "pooled")]
        return all(site and site["spawned"] == 5 and "thread-" in (site["thread_name"] or "")
                   for site in sites)

    row = watch.until(child.pid, both)
    direct, pooled = site_at(row, "Spawner", "direct"), site_at(row, "Spawner", "pooled")
    assert direct["start_func"] == "Spawner.direct"
    assert direct["stack"][:3] == ["Spawner.main", "Spawner.direct", "java.lang.Thread.start"]
    assert direct["thread_name"].startswith("a-directly-started-thread-")
    assert pooled["start_func"] == "Spawner.pooled"
    assert "java.util.concurrent.ThreadPoolExecutor.addWorker" in pooled["stack"]


def test_leaked_http_clients(start):
    child = jvm.run(start, DEBIAN, "Clients", path=jvm.classes("Clients"))
    watch = harness.Watch(start, "-p", child.pid)
    row = watch.until(child.pid, lambda row: any(one["id"] == "leak" for one in row["findings"]))
    leak = next(finding for finding in row["findings"] if finding["id"] == "leak")
    site = site_at(row, "Clients", "build")
    assert f"Clients.connect (Clients.java:{site['line']})" in leak["text"]
    assert site["thread_name"] == "HttpClient-#-SelectorManager"
    assert site["alive"] >= 50
