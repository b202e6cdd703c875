"""An sshd of our own on loopback, and the real ssh set up to reach nothing else."""

import os
import socket
import subprocess

import pytest

from harness import THREADTOP, need

SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/key
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
AuthenticationMethods publickey
SetEnv PATH={path} HOME={folder} THREADTOP_ISOLATED=1
"""

# Every name leads to loopback; "down" to a port where nothing listens.
CLIENT = """\
Host down
    Port {closed}
Host *
    HostName 127.0.0.1
    Port {port}
    IdentityFile {folder}/key
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {folder}/known
    BatchMode yes
"""


@pytest.fixture
def sshd(start, tmp_path, monkeypatch):
    """Puts an `ssh` that leads to it first in PATH, and gives the remote home."""
    folder = tmp_path / "ssh"
    folder.mkdir()
    subprocess.run([need("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", folder / "key"],
                   check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        facts = {"folder": folder, "port": port, "closed": closed.getsockname()[1],
                 "path": f"{folder}:/usr/bin:/bin"}
        (folder / "server").write_text(SERVER.format(**facts))
        (folder / "client").write_text(CLIENT.format(**facts))
        (folder / "known").write_text(f"[127.0.0.1]:{port} " + (folder / "key.pub").read_text())
        (folder / ".bashrc").write_text("echo Welcome to a chatty login script\n")
        (folder / "threadtop").symlink_to(THREADTOP)
        (folder / "ssh").write_text(
            f'#!/bin/sh\nexec {need("ssh")} -F {folder}/client "$@"\n')
        (folder / "ssh").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

        # sshd insists on /run/sshd, which it gets in a mount namespace of its own.
        server = start("unshare", "--mount", "sh", "-c",
                       'mount -t tmpfs run /run && mkdir -m 755 /run/sshd && exec "$@" 2>&1', "sh",
                       need("sshd"), "-De", "-f", folder / "server")
        assert "listening" in server.line()
        yield folder
