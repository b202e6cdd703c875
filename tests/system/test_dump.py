"""`dump`, and what the table's JSON and metrics say of activities, on real processes."""

import json
import re

import pytest

import harness
from harness import threadtop
from ledger import SECRET, SOURCE, start_ledger


@pytest.fixture
def ledger(start):
    return start_ledger(start)


@pytest.fixture
def idler(start):
    code = "import socket; s = socket.create_server(('127.0.0.1', 0)); print('ready'); s.accept()"
    return harness.ready(start, "/usr/bin/python3", "-uc", code)


def test_json_has_each_thread_with_its_line_and_holder(ledger):
    result = threadtop("dump", "--json", "--strict", "--parked", "-p", ledger.pid, status=3)
    [process] = json.loads(result.stdout)["processes"]
    threads = {thread["name"]: thread for thread in process["thread_list"]}
    payments = threads["payments"]
    assert (payments["tid"], payments["activity"]) == (ledger.payments, "lock")
    assert (payments["caller"], payments["file"]) == ("pay", "ledger.c")
    assert payments["line"] == harness.line_of(SOURCE, "pay waits")
    assert "pay" in payments["stack"][:-1] and payments["since_s"] >= 1
    assert payments["wait"].items() >= {"kind": "mutex", "holder_pid": ledger.pid, "peer": None,
                                        "holder_tid": ledger.shipping, "peer_pid": None}.items()
    assert "probable" not in payments["wait"] and threads["door-1"]["wait"]["holder_tid"] is None
    assert process["activity"] == {"cpu": 0, "queued": 0, "lock": 5, "io": 0, "wait": 0, "idle": 3,
                                   "stopped": 0}
    assert (process["stuck"], process["unreadable"], process["parked_list"]) == (5, None, [])
    finding = process["findings"][0]
    assert finding["id"] == "deadlock" and {*finding["tids"]} == {ledger.payments, ledger.shipping}
    assert process["command"].endswith("--password=***")


def test_text_has_findings_then_groups_and_leaves_out_what_is_idle(ledger, idler):
    text = threadtop("dump").stdout
    assert re.search(rf"(?m)^! ledger {ledger.pid} \[deadlock\]: ", text)
    threads = text[text.index(f"\nledger {ledger.pid}  "):]
    line = harness.line_of(SOURCE, "pay waits")
    assert re.search(rf"payments \({ledger.payments}\)  lock \S+  mutex .*held by shipping "
                     rf"\({ledger.shipping}\)\n(      .*\n)+    > pay \(ledger.c:{line}\)", threads)
    assert re.search(r"audit-# ×3 \(\d+ \d+ \d+\)  lock .*held by payments", threads)
    assert re.search(r"door-# ×2  idle .* in await_client", threads)
    assert threads.index("payments") < threads.index("audit-#") < threads.index("door-#")
    assert "> await_client" not in text and SECRET not in text
    assert f"python3 {idler.pid}  " not in text and "left out" in text


def test_all_and_full_command(ledger, idler, tmp_path):
    threadtop("dump", "--all", "--full-command", "-D", "0.5", "-o", tmp_path / "dump")
    text = (tmp_path / "dump").read_text()
    assert "> await_client" in text and f"python3 {idler.pid}  " in text and SECRET in text
    assert (tmp_path / "dump").stat().st_mode & 0o777 == 0o600


def test_strict_is_0_with_no_finding(idler):
    text = threadtop("dump", "--strict", "-D", "0.5", "-p", idler.pid).stdout
    assert "No findings" in text and f"python3 {idler.pid}  " in text


def test_several_names_and_several_words_of_pids(start, tmp_path):
    pids = [start_ledger(start, tmp_path / name).pid for name in ("one", "t,wo", "three", "four")]

    def watched(*scope):
        return sorted(row["pid"] for row in harness.last_table("-n1", "-d.1", *scope)["processes"])

    assert watched("-C", r"one,t\,wo", "-C", tmp_path / "three") == pids[:3]
    assert watched("-p", *pids[1:], "--no-latency") == pids[1:]


def test_the_table_masks_secrets_and_counts_activities_and_forks(ledger, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    assert "--password=***" in threadtop("-b", "-n1", "-p", ledger.pid).stdout
    metrics = threadtop("-b", "--prometheus", "-n2", "-p", ledger.pid).stdout
    labels = f'pid="{ledger.pid}",comm="ledger"'
    assert f'threadtop_process_activity{{{labels},activity="lock"}} 5\n' in metrics
    assert f"threadtop_process_forked_total{{{labels}}} 0\n" in metrics
    table = harness.last_table("--", "sh", "-c", "/bin/true; /bin/true; /bin/true; :")
    assert table["forked"] == 3 == max(row["forked"] for row in table["processes"])


def test_json_escapes_what_reorders_a_line(start, tmp_path):
    child = start_ledger(start, tmp_path / "a\u2066b\u2069")
    text = threadtop("dump", "--json", "-D", "0.1", "-p", child.pid).stdout
    assert r'"comm": "a\u2066b\u2069"' in text and text.isascii()
