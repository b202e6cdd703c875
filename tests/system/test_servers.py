"""Servers as Debian ships them, against their own counters."""

import socket
import subprocess
import urllib.request

from harness import Watch, folded, need, record, wait_for

HTTP_SERVER = """
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()
    def log_message(self, *args):
        pass
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""


def accepts(path):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


def test_mariadb_without_a_thread_cache(start, tmp_path):
    path = tmp_path / "socket"
    start(need("mariadbd"), "--no-defaults", "--user=root", f"--datadir={tmp_path}",
          f"--socket={path}", "--skip-networking", "--skip-grant-tables", "--skip-innodb",
          "--default-storage-engine=MyISAM", "--thread-cache-size=0", stderr=subprocess.DEVNULL)
    wait_for(lambda: accepts(path), "the server")

    def client(program, *args):
        command = [need(program), "--no-defaults", "-S", path, *args]
        return subprocess.check_output(command, text=True)

    def threads_created():
        return int(client("mariadb", "-Ne", "SHOW GLOBAL STATUS LIKE 'Threads_created'").split()[1])

    before = threads_created()
    watch = Watch(start, "-C", "mariadbd")
    pid = watch.last["processes"][0]["pid"]
    client("mariadb-slap", "--concurrency=10", "--iterations=30", "--query=SELECT 1",
           "--create-schema=information_schema")
    created = threads_created() - before
    row = watch.until(pid, lambda row: row["exited"] >= created)
    assert created > 300
    assert row["spawned"] == row["latency_us"]["count"] == created


def test_memcached(start, tmp_path):
    path = tmp_path / "socket"
    server = start(need("memcached"), "-u", "root", "-s", path, "-t", 6)
    wait_for(lambda: accepts(path), "the server")
    stacks = folded(record(tmp_path, "-p", server.pid, "-D", "0.1"), "--group-by", "thread")
    workers = {stack: count for stack, count in stacks.items() if stack[0] == "mc-worker"}
    assert sum(workers.values()) == 6
    assert all("event_base_loop" in stack and "[cut]" not in stack for stack in workers)


def test_a_python_server_with_a_thread_for_each_request(start):
    server = start("/usr/bin/python3", "-c", HTTP_SERVER)
    url = f"http://127.0.0.1:{server.line()}/"
    watch = Watch(start, "-p", server.pid)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(300):
        assert opener.open(url).status == 204
    row = watch.until(server.pid, lambda row: row["exited"] == 300 and row["findings"])
    assert (row["spawned"], row["short_lived"]) == (300, 300)
    assert "ThreadingMixIn.process_request" in row["sites"][0]["stack"]
    assert [finding["id"] for finding in row["findings"]].count("churn") == 1
