"""Running the system's OpenSSH with the site's own key and pinned host keys."""

import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from palmgate.files import write_atomically
from palmgate.model.errors import PalmgateError
from palmgate.model.text import printable
from palmgate_admin.site import leftovers
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors.readers import SshLink
from palmgate_admin.site.doors.signing import earlier_ssh_keys, ssh_key
from palmgate_admin.sync.pipe import last_line

HOST_ALIAS = "palmgate-reader"
"""Host keys are pinned under this name, so they still hold when a reader's address changes."""
CONNECT_WITHIN_S = 10
HOST_KEY_FAILURE = "Host key verification failed"
_PASSWORD_VARIABLE = "PALMGATE_ASKPASS"
_ADDRESS = re.compile(r"(?:\w[\w.-]*@)?[\w:][\w.:%-]*", re.ASCII)


def program(name: str) -> str:
    if (path := shutil.which(name)) is None:
        raise PalmgateError(f"Sync over SSH needs OpenSSH, and `{name}` was not found. Install the OpenSSH client.")
    return path


def checked_address(address: str) -> str:
    if not _ADDRESS.fullmatch(address):
        raise PalmgateError(
            f'"{printable(address)}" is not an address such as pi@front.local. Give any port apart from it.'
        )
    return address


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """OpenSSH takes keys only from files. These last for one command, and only this user can read them."""
    folder = leftovers.new_key_folder_name()
    # On Windows the temporary folder is already the user's own, and mode 0o700 adds a right that OpenSSH refuses.
    folder.mkdir(mode=0o700 if os.name == "posix" else 0o777)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def answering_with(password: str, folder: Path) -> dict[str, str]:
    """An environment in which ssh gets this password without a terminal. No file or command line holds it."""
    if os.name == "posix":
        helper, text = folder / "askpass", f'#!/bin/sh\nprintf "%s\\n" "${_PASSWORD_VARIABLE}"\n'
    else:
        code = f"import os, sys; sys.stdout.buffer.write(os.environ['{_PASSWORD_VARIABLE}'].encode())"
        helper, text = folder / "askpass.cmd", f'@"{sys.executable}" -c "{code}"\n'
    helper.write_text(text, "utf-8")
    helper.chmod(0o700)
    return {**os.environ, "SSH_ASKPASS": str(helper), "SSH_ASKPASS_REQUIRE": "force", _PASSWORD_VARIABLE: password}


def offered_host_keys(address: str, port: int | None) -> dict[str, str]:
    """What answers at this address says its host keys are, by their fingerprints. Nothing vouches for them."""
    host = checked_address(address).rpartition("@")[2]
    command = [program("ssh-keyscan"), "-T", str(CONNECT_WITHIN_S), "-t", "ed25519", "-p", str(port or 22), host]
    found = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    keys = re.findall(r"^[^#\s]+ (ssh-ed25519 ([A-Za-z0-9+/]{68}))$", found.stdout, re.MULTILINE)
    return {f"SHA256:{b64encode(sha256(b64decode(data)).digest()).decode().rstrip('=')}": key for key, data in keys}


def make_key() -> tuple[bytes, str]:
    """A new private and public SSH key."""
    with scratch_folder() as folder:
        command = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(folder / "key")]
        made = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
        if made.returncode:
            raise PalmgateError(f"ssh-keygen failed: {last_line(made.stderr)}")
        return (folder / "key").read_bytes(), (folder / "key.pub").read_text("ascii").strip()


def command_line(address: str, port: int | None, known_hosts: Path, *extra: str, **options: str) -> list[str]:
    """Up to the remote command. These options outrank the user's own configuration, which still applies."""
    options = {
        "UserKnownHostsFile": quoted(known_hosts),
        "GlobalKnownHostsFile": "none",
        "HostKeyAlias": HOST_ALIAS,
        "CheckHostIP": "no",
        "UpdateHostKeys": "no",
        "VerifyHostKeyDNS": "no",
        "NoHostAuthenticationForLocalhost": "no",
        "ConnectTimeout": str(CONNECT_WITHIN_S),
        # A connection that is already open would skip both the host check and the choice of key.
        "ControlPath": "none",
        "ForwardAgent": "no",
        "ClearAllForwardings": "yes",
        **options,
    }
    flags = [f"-o{name}={value}" for name, value in options.items()] + ([] if port is None else ["-p", str(port)])
    return [program("ssh"), *flags, *extra, "--", checked_address(address)]


def sync_command_line(site: Site, link: SshLink, folder: Path) -> list[str]:
    newest_first = [ssh_key(site, make_key)[0], *earlier_ssh_keys(site)[:4]]  # A server gives up after six keys.
    keys = {folder / f"key-{age}": key for age, key in enumerate(newest_first)}
    for path, key in keys.items():
        write_atomically(path, key)
    write_atomically(folder / "known_hosts", link.host_keys.encode())
    return command_line(
        *(link.address, link.port, folder / "known_hosts", "-T"),
        *(f"-oIdentityFile={quoted(path)}" for path in keys),
        StrictHostKeyChecking="yes",
        BatchMode="yes",
        IdentitiesOnly="yes",
        IdentityAgent="none",
        PreferredAuthentications="publickey",
        ServerAliveInterval="10",
    )


def quoted(path: Path) -> str:
    return '"' + path.as_posix().replace("%", "%%") + '"'
