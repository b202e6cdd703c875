"""An sshd of our own on loopback, and the real ssh set up to reach nothing else."""

import contextlib
import os
import socket
import subprocess

import pytest

from harness import THREADTOP, need

SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/key
AuthorizedKeysFile {home}/key.pub
PidFile none
StrictModes no
AuthenticationMethods publickey
SetEnv PATH={home}:/usr/bin:/bin HOME={home} THREADTOP_ISOLATED=1 {more}
"""

# Every name leads to loopback; "down" to a port where nothing listens.
CLIENT = """\
Host down
    Port {closed}
Host *
    HostName 127.0.0.1
    Port {port}
    User {user}
    IdentityFile {folder}/key
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {folder}/known
    BatchMode yes
"""


# sshd insists on /run/sshd, which it gets in a mount namespace of its own.
PRIVATE_RUN = "mount -t tmpfs run /run && mkdir -m 755 /run/sshd"
# There the user "guest" exists, is at home in /run/user, and may use sudo.
WITH_GUEST = """
mkdir /run/etc /run/work /run/user
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work etc /etc
echo guest:*:4321:4321::/run/user:/bin/sh >>/etc/passwd
echo 'guest:*:20000::::::' >>/etc/shadow
printf 'Defaults !fqdn\\nguest ALL=(root) NOPASSWD: ALL\\n' >/etc/sudoers
cp {folder}/key.pub {folder}/threadtop /run/user
mkdir -m 1777 {folder}/tmp /run/user/tmp
mount --bind {folder}/tmp /run/user/tmp
"""


@contextlib.contextmanager
def serving(start, folder, monkeypatch, as_guest):
    folder.mkdir()
    subprocess.run([need("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", folder / "key"],
                   check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        facts = {"folder": folder, "port": port, "closed": closed.getsockname()[1],
                 "home": "/run/user" if as_guest else folder,
                 "user": "guest" if as_guest else "root",
                 "more": "TMPDIR=/run/user/tmp" if as_guest else ""}
        (folder / "server").write_text(SERVER.format(**facts))
        (folder / "client").write_text(CLIENT.format(**facts))
        (folder / "known").write_text(f"[127.0.0.1]:{port} " + (folder / "key.pub").read_text())
        (folder / ".bashrc").write_text("echo Welcome to a chatty login script\n")
        (folder / "threadtop").symlink_to(THREADTOP)
        (folder / "ssh").write_text(
            f'#!/bin/sh\nexec {need("ssh")} -F {folder}/client "$@"\n')
        (folder / "ssh").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

        script = "\n".join([PRIVATE_RUN, WITH_GUEST.format(**facts) * as_guest, 'exec "$@" 2>&1'])
        server = start("unshare", "--mount", "sh", "-ec", script, "sh", need("sshd"), "-De", "-f",
                       folder / "server")
        assert "listening" in server.line()
        yield folder


@pytest.fixture
def sshd(start, tmp_path, monkeypatch):
    """Puts an `ssh` that leads to it first in PATH, and gives the remote home."""
    with serving(start, tmp_path / "ssh", monkeypatch, False) as folder:
        yield folder


@pytest.fixture
def sshd_for_user(start, tmp_path, monkeypatch):
    """The same for a login as an ordinary user, whose TMPDIR is "tmp" in the folder."""
    need("sudo")
    with serving(start, tmp_path / "ssh", monkeypatch, True) as folder:
        yield folder
