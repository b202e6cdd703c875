"""`profile` and `view` on a terminal, and the mail that is sent from there."""

import email
import email.policy
import os
import re

import pytest

import harness
import pprof_file
from harness import THREADTOP, folded, share, wait_for
from terminal import terminal  # noqa: F401


@pytest.fixture
def shop(start):
    child = start(harness.build("profiles/shop.c"))
    child.line()
    return child


def saved(tmp_path):
    return list(tmp_path.glob("state/threadtop/profiles/[0-9]*.pb.gz"))


def test_the_tree_appears_when_the_recording_ends(terminal, shop, tmp_path):  # noqa: F811
    window = terminal("profile", "-D", "0.5", "-p", shop.pid)
    window.wait(r"60\.0%.*take_orders")
    assert len(saved(tmp_path)) == 1
    assert window.keys("q").status() == 0


def test_a_dropped_connection_leaves_the_profile_whole(terminal, shop, tmp_path):  # noqa: F811
    window = terminal("profile", "-D", "10m", "-p", shop.pid)
    window.wait(r"[1-9][\d,]* samples")
    window.tmux("new-session", "-d", "cat", ";", "kill-session", "-t", "0")
    (path,) = wait_for(lambda: saved(tmp_path), "the profile")
    assert share(folded(path), "await_order") == pytest.approx(0.6)


def test_with_a_file_there_is_a_line_of_progress(terminal, shop, tmp_path):  # noqa: F811
    window = terminal("profile", "-D", "10m", "-o", tmp_path / "p", "-p", shop.pid)
    window.wait(r"\[\.+\] [1-9]\d*s of 10m")
    assert window.keys("C-c").status() == 0
    assert share(folded(tmp_path / "p"), "await_order") == pytest.approx(0.6)


def test_view_reads_a_pipe_and_keys(terminal):  # noqa: F811
    window = terminal("-c", f"echo 'main;piped 3' | {THREADTOP} view -", program="sh")
    window.wait(r"100\.0%.*piped")
    assert window.keys("q").status() == 0


def test_binary_is_kept_off_the_terminal(terminal, tmp_path):  # noqa: F811
    window = terminal("report", "--format", "pprof", pprof_file.write(tmp_path / "p", []))
    assert window.status() == 2


def test_mail_keeps_hostile_names_out_of_its_headers(terminal, tmp_path):  # noqa: F811
    hostile = "é" * 30 + '"\r\nBcc:root\x1b[2J'
    path = pprof_file.write(tmp_path / "p", [(["main", ".\n"], 1, {"thread": hostile})],
                            command=hostile, host=hostile)
    sendmail = tmp_path / "sendmail"
    sendmail.write_text(f'#!/bin/sh\necho "$@" >{tmp_path}/arguments; cat >{tmp_path}/message\n'
                        f'! grep nobody {tmp_path}/message\n')
    sendmail.chmod(0o755)
    window = terminal("view", "--group-by", "thread", path, size=(100, 30),
                      env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})

    def send(to):
        window.wait("main")
        window.keys("x").wait("Mail")
        window.keys("End", "Enter").wait("Mail to")
        return window.type(to).keys("Enter")

    send("-ops@example.org").wait("Handed to sendmail")
    assert (tmp_path / "arguments").read_text() == "-t -i\n"
    raw = (tmp_path / "message").read_bytes()
    assert re.fullmatch(rb"([ -~]{0,78}\n)+", raw)
    message = email.message_from_bytes(raw, policy=email.policy.strict)
    assert message.keys() == ["To", "Subject", "MIME-Version", "Content-Type"]
    harmless = "é" * 30 + '"??Bcc:root?[2J'
    assert message["Subject"] == f"Profile of {harmless} on {harmless}"
    text, page = (part.get_content() for part in message.iter_parts())
    assert f"!! {harmless}\n" in text and page.startswith("<!DOCTYPE html>")

    send("nobody@example.org").wait("sendmail refused.*nobody")
