"""Fixtures that every test may use, and the rules of a run."""

import os
import signal
from contextlib import ExitStack

import pytest

import harness
from ssh import sshd, sshd_for_user  # noqa: F401
from terminal import terminal  # noqa: F401


def pytest_sessionstart(session):
    if os.geteuid() == 0 and not os.environ.get("THREADTOP_ISOLATED"):
        pytest.exit("start the tests with tests/run, which keeps probes off the machine", 2)
    # Under nohup or in the background these are ignored, and children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU:
        signal.signal(number, signal.SIG_DFL)


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test reads the user's settings or writes among their profiles."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER", "DEBUGINFOD_URLS", "NO_COLOR", "LANGUAGE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def start():
    """start(PROGRAM, ARG...) gives a harness.Child, which is killed when the test ends."""
    with ExitStack() as stack:
        yield lambda *command, **options: stack.enter_context(harness.running(*command, **options))
