"""Starts Debian's servers on loopback, each with files of its own. Each has a `port`."""

import contextlib
import os
import shutil
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
import jvm
from harness import need, wait_for

SOURCES = harness.PROGRAMS / "hangs"
TOMCAT = Path("/usr/share/tomcat10")
POSTGRES = Path("/usr/lib/postgresql")
NOBODY = {"user": "nobody", "group": "nogroup", "extra_groups": []}
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

SERVER_XML = """<Server port="-1"><Service name="Catalina">
<Connector address="127.0.0.1" port="{port}"/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost" appBase="webapps"/></Engine>
</Service></Server>"""
WEB_XML = """<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
<servlet><servlet-name>store</servlet-name><servlet-class>Store</servlet-class></servlet>
<servlet-mapping><servlet-name>store</servlet-name><url-pattern>/*</url-pattern></servlet-mapping>
</web-app>"""
PHP_FPM = """[global]
error_log = /dev/null
[www]
listen = 127.0.0.1:{port}
pm = static
pm.max_children = 7
php_value[session.save_path] = {folder}
"""
NGINX = """daemon off; worker_processes 2; pid {folder}/pid; error_log stderr;
events {{}}
http {{
    access_log off; keepalive_timeout 300; client_body_temp_path {folder}; proxy_temp_path {folder};
    fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{ listen 127.0.0.1:{port}; return 200 "ok"; }}
}}"""
APACHE = """LoadModule mpm_{mpm}_module /usr/lib/apache2/modules/mod_mpm_{mpm}.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
ServerName localhost
Listen 127.0.0.1:{port}
User nobody
Group nogroup
PidFile pid
ErrorLog /dev/null
DocumentRoot {folder}
KeepAliveTimeout 300
StartServers 2
"""


@contextlib.contextmanager
def open_folder():
    """One that servers which drop their privilege can use."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as path:
        shutil.chown(path, NOBODY["user"])
        os.chmod(path, 0o750)
        yield Path(path)


@pytest.fixture
def folders():
    """folders() makes an open_folder() that lasts until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(open_folder())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def connect(port):
    return socket.create_connection(("127.0.0.1", port))


def listening(server, port):
    def accepts():
        assert server.poll() is None, f"{server.args[0]} has ended"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_for(accepts, server.args[0], timeout=200)
    server.port = port
    return server


def configured(folder, template, **values):
    """Writes a server's config file. Returns its path, and the port that it names."""
    port = free_port()
    (folder / "config").write_text(template.format(folder=folder, port=port, **values))
    return folder / "config", port


def send_get(port, path):
    """Sends a request, and returns its connection without waiting for the answer."""
    client = connect(port)
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return client


def send_fastcgi(port, **parameters):
    """The same for FastCGI."""
    def record(kind, body=b""):
        return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body

    pairs = b"".join(struct.pack(">II", len(name) | 1 << 31, len(value) | 1 << 31)
                     + (name + value).encode() for name, value in parameters.items())
    client = connect(port)
    client.sendall(record(1, struct.pack(">H6x", 1)) + record(4, pairs) + record(4) + record(5))
    return client


def java_classes(name, *libraries):
    source = SOURCES / f"{name}.java"
    command = [jvm.tool(jvm.DEBIAN, "javac"), "-J-XX:TieredStopAtLevel=1",
               "-cp", jvm.class_path(SOURCES, *libraries), source]
    return harness.cached("classes", (command, source.read_bytes()),
                          lambda out: subprocess.run([*command, "-d", out], check=True))


def hasher():
    source = SOURCES / "hasher.go"
    pure = os.environ | {"CGO_ENABLED": "0"}
    return harness.cached("hasher", source.read_bytes(), lambda out: subprocess.run(
        [need("go"), "build", "-o", out, source], check=True, env=pure))


def tomcat(start, folder, database=None):
    """Runs Store.java, whose pool leads to `database`."""
    libraries = jvm.jars("tomcat10-servlet-api", "tomcat10-dbcp", "mariadb-java-client")
    application, port = folder / "webapps/ROOT/WEB-INF", free_port()
    shutil.copytree(java_classes("Store", *libraries), application / "classes")
    (application / "web.xml").write_text(WEB_XML)
    (folder / "conf").mkdir()
    (folder / "conf/server.xml").write_text(SERVER_XML.format(port=port))
    url = f"jdbc:mariadb://127.0.0.1:{database.port}/shop" if database else ""
    path = jvm.class_path(TOMCAT / "bin/*", TOMCAT / "lib/*", *libraries)
    server = listening(start(*jvm.command(
        jvm.DEBIAN, "-XX:TieredStopAtLevel=1", f"-Dcatalina.home={TOMCAT}",
        f"-Dcatalina.base={folder}", f"-Ddatabase={url}", "org.apache.catalina.startup.Bootstrap",
        "start", path=path), **QUIET), port)
    with send_get(port, "/") as client:
        assert client.recv(12) == b"HTTP/1.1 200"
    return server


def mariadb(start, folder, *settings):
    """Has a table shop.stock with one row. `client` is the command that talks to it."""
    port = free_port()
    server = listening(start(need("mariadbd"), "--no-defaults", "--user=root", "-h", folder,
                             f"--socket={folder}/socket", "--bind-address=127.0.0.1",
                             f"--port={port}", "--skip-grant-tables", "--skip-name-resolve",
                             "--innodb-log-file-size=8M", "--innodb-lock-wait-timeout=600",
                             *settings, **QUIET), port)
    server.client = [need("mariadb"), "--no-defaults", "-nNh", "127.0.0.1", "-P", str(port)]
    subprocess.run([*server.client, "-e", "CREATE DATABASE shop; USE shop; CREATE TABLE stock "
                    "(id INT PRIMARY KEY, n INT); INSERT INTO stock VALUES (1, 0)"], check=True)
    return server


def mariadb_with_log(start, folder, *settings):
    """Can replicate, which takes the system tables as well."""
    subprocess.run([need("mariadb-install-db"), "--no-defaults", "--user=root", "--skip-test-db",
                    f"--datadir={folder}", "--innodb-log-file-size=8M"], check=True, **QUIET)
    return mariadb(start, folder, "--log-bin", *settings)


def mariadb_replica(start, folder, primary):
    """Follows the primary's log, and applies none of it."""
    replica = mariadb_with_log(start, folder, "--server-id=2", "--replicate-do-db=none")
    subprocess.run([*replica.client, "-e", "CHANGE MASTER TO master_host='127.0.0.1', "
                    f"master_port={primary.port}, master_user='root'; START SLAVE"], check=True)
    wait_for(lambda: b"Binlog Dump" in subprocess.check_output(
        [*primary.client, "-e", "SHOW PROCESSLIST"]), "the replica")


def postgres_tool(name):
    return max(POSTGRES.glob(f"*/bin/{name}"), default=None) or harness.missing("postgresql")


def postgres(start, folder):
    """`client` is the command that talks to it."""
    port, data = free_port(), folder / "data"
    subprocess.run([postgres_tool("initdb"), "--no-sync", "-A", "trust", "-U", "postgres", data],
                   check=True, cwd=folder, **NOBODY, **QUIET)
    server = listening(start(postgres_tool("postgres"), "-D", data, "-k", folder, "-h", "127.0.0.1",
                             "-p", port, "-F", "-c", "dynamic_shared_memory_type=mmap", "-c",
                             "shared_buffers=8MB", cwd=folder, **NOBODY, **QUIET), port)
    server.address = ["-h", "127.0.0.1", "-p", str(port), "-U", "postgres"]
    server.client = [postgres_tool("psql"), "-XAt", *server.address]
    wait_for(lambda: not subprocess.run([*server.client, "-c", "SELECT 1"], **QUIET).returncode)
    return server


def redis(start, folder, *settings):
    """`client` is the command that talks to it."""
    port = free_port()
    server = listening(start(need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save",
                             "", *settings, cwd=folder, **QUIET), port)
    server.client = [need("redis-cli"), "-h", "127.0.0.1", "-p", str(port)]
    return server


def slow_keys(server):
    """Fills a Redis. Returns a function that runs a KEYS of about so many seconds of CPU time."""
    script = "for i = 1, 100 do redis.call('SET', string.rep('a', 60000) .. i, i) end"
    subprocess.run([*server.client, "EVAL", script, "0"], check=True)

    # Each byte of the pattern is compared at each byte of each key.
    def keys(length):
        before = harness.cpu_seconds(server.pid)
        subprocess.run([*server.client, "KEYS", "*" + "a" * length + "b"], check=True)
        return harness.cpu_seconds(server.pid) - before

    bytes_a_second = 50 / min(keys(50) for _ in range(3))
    return lambda seconds: keys(int(bytes_a_second * seconds))


def memcached(start):
    port = free_port()
    return listening(start(need("memcached"), "-u", "root", "-l", "127.0.0.1", "-p", port), port)


def nginx(start, folder):
    config, port = configured(folder, NGINX)
    return listening(start(need("nginx"), "-e", "stderr", "-c", config), port)


def apache(start, folder, mpm):
    (folder / "index").write_text("ok")
    config, port = configured(folder, APACHE, mpm=mpm)
    return listening(start(need("apache2"), "-DFOREGROUND", "-d", folder, "-f", config), port)


def php_fpm(start, folder):
    program = max(Path("/usr/sbin").glob("php-fpm*"), default=None) or harness.missing("php-fpm")
    config, port = configured(folder, PHP_FPM)
    return listening(start(program, "-nFR", "-y", config, **QUIET), port)


def gunicorn(start, *settings):
    """Runs pricing.py."""
    port = free_port()
    return listening(start(need("gunicorn"), "--bind", f"127.0.0.1:{port}", "--workers", 2,
                           "--keep-alive", 300, "--chdir", SOURCES, *settings, "pricing",
                           env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}, **QUIET), port)


def puma(start, folder):
    port = free_port()
    return listening(start(need("puma"), "-w", 2, "-t", "2:4", "-b", f"tcp://127.0.0.1:{port}",
                           harness.PROGRAMS / "ruby/config.ru", cwd=folder, **QUIET), port)
