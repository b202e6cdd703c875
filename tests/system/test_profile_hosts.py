"""`profile --host` and `dump --host`, through the real ssh to an sshd of our own on loopback."""

import json
import os
import re
import shutil
import signal

import pytest

import harness
from harness import THREADTOP, folded, share, threadtop
from ledger import start_ledger

pytestmark = pytest.mark.usefixtures("sshd")


def start_shop(start, tmp_path, name):
    child = start(shutil.copy(harness.build("profiles/shop.c"), tmp_path / name))
    child.line()
    return child


def test_hosts_merge_and_one_that_fails_is_named(start, tmp_path):
    start_shop(start, tmp_path, "far-shop")
    result = threadtop("profile", "--host", "one,down,two", "-C", "far-shop", "-D", "0.5", status=1)
    assert "down: this host failed" in result.stderr and "refused" in result.stderr
    stacks = folded(result.stdout.strip(), "--group-by", "host")
    assert {stack[0] for stack in stacks if "await_order" in stack} == {"one", "two"}
    assert share(stacks, "await_order") == pytest.approx(0.6, abs=0.02)
    assert "down: this host failed" in threadtop("report", result.stdout.strip()).stdout


@pytest.mark.parametrize("name", ["-x;>made", "'$(>made)\\ `\"*"])
def test_a_command_name_stays_an_argument(start, tmp_path, name):
    start_shop(start, tmp_path, name)
    path = harness.record(tmp_path, "--host", "one", "-C", name, "-D", "0.3")
    assert share(folded(path), "await_order") == pytest.approx(0.6, abs=0.02)


def test_a_host_name_stays_an_argument(tmp_path):
    made = tmp_path / "made"
    hosts = [f"-oProxyCommand=touch {made}", f"a;touch {made}", "-V"]
    result = threadtop("profile", "--host=" + ",".join(hosts), "-p", 2**22 - 1,
                       "-o", tmp_path / "p", status=1)
    assert all(f"{host}: this host failed" in result.stderr for host in hosts)
    assert "OpenSSH" not in result.stderr, "-V was taken for an option"
    assert not made.exists() and not (tmp_path / "p").exists()


def test_a_remote_refusal_is_passed_on(tmp_path, monkeypatch):
    arguments = ("profile", "--host", "one", "-p", 2**22 - 1, "-o", tmp_path / "p")
    assert str(2**22 - 1) in threadtop(*arguments, status=1).stderr
    monkeypatch.setenv("THREADTOP_REMOTE", "env no-such-program")
    assert "no-such-program" in threadtop(*arguments, status=1).stderr


def test_an_interrupt_keeps_what_the_hosts_took(start, tmp_path):
    script = f"sleep 0.5; touch {tmp_path}/sampled; exec sleep 600"
    recorder = start(THREADTOP, "profile", "--host", "one", "-i", "10ms", "-o", tmp_path / "p",
                     "--", "sh", "-c", script)
    harness.wait_for((tmp_path / "sampled").exists)
    os.killpg(recorder.pid, signal.SIGINT)
    assert recorder.wait() == 0
    assert folded(tmp_path / "p")


def test_on_a_terminal_the_merged_tree_appears(start, terminal, tmp_path):  # noqa: F811
    start_shop(start, tmp_path, "far-shop")
    window = terminal("profile", "--host", "one,two", "-C", "far-shop", "-D", "0.3")
    window.wait(r"60\.0%.*take_orders")
    assert window.keys("q").status() == 0


@pytest.fixture
def fleet(start, sshd, tmp_path):
    """On the host "sick" the name "app" is a deadlocked process's; on "well", nobody's."""
    start_ledger(start, tmp_path / "app")
    wrapper = sshd / "ssh"
    rename = """[ "$3" = well ] && set -- "$1" "$2" "$3" "$(echo "$4" | sed s/app/none/)"\n"""
    wrapper.write_text(wrapper.read_text().replace("exec ", rename + "exec "))
    return "dump", "--host", "well,down,sick", "-C", "app"


def test_a_dump_of_hosts_has_their_findings_first(fleet):
    result = threadtop(*fleet, status=1)
    assert "down: this host failed" in result.stderr and "2 of 3 answered" in result.stdout
    assert re.findall(r"(?m)^(?:! \w+: app|==== \w+)", result.stdout) == [
        "! sick: app", "==== sick", "==== well"]
    assert "held by shipping" in result.stdout and "Welcome" not in result.stdout


def test_a_dump_of_hosts_as_json(fleet):
    sick, well, down = map(json.loads,
                           threadtop(*fleet, "--json", "--strict", status=3).stdout.splitlines())
    assert (sick["remote"], sick["processes"][0]["findings"][0]["id"]) == ("sick", "deadlock")
    assert (well["remote"], well["processes"]) == ("well", [])
    assert down["remote"] == "down" and "refused" in down["error"]
