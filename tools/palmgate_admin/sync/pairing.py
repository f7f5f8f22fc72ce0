"""Pairing a reader over SSH in one step, through the admin's own login on the Pi."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from palmgate.exchange.keys import Identity, Role
from palmgate.exchange.pairing import REPLY_MARK, PairingReply, PairingRequest
from palmgate.model.errors import PalmgateError
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.doors.policy import Policy
from palmgate_admin.site.doors.readers import Reader, SshLink
from palmgate_admin.site.doors.signing import ssh_key
from palmgate_admin.sync import openssh
from palmgate_admin.sync.pipe import last_line

PAIR_COMMAND = "sudo -H -u palmgate palmgate pair"
STATION_PAIR_COMMAND = 'PATH="$HOME/palmgate/bin:$PATH" palmgate-admin station pair'
"""That is where its kit installs it."""
SUDO_PASSWORD_VARIABLE = "PALMGATE_SUDO_PASSWORD"
_MAX_OUTPUT_BYTES = 2**20


@dataclass(frozen=True)
class Login:
    """How the admin gets a shell on the Pi. It is used once, and not kept."""

    address: str
    port: int | None = None
    key_file: Path | None = None
    host_key: str | None = None
    """The Pi's host key, or its fingerprint. Without it, the user's `known_hosts` vouches, or OpenSSH asks."""
    command: str = PAIR_COMMAND
    interactive: bool = False
    """Whether OpenSSH and sudo may ask questions on this terminal."""
    password: str = field(default_factory=lambda: os.environ.get(SUDO_PASSWORD_VARIABLE, ""), repr=False)
    """For SSH and for sudo, whichever asks. It is never on a command line, where a list of processes would show it."""


def pair_reader(site: Site, name: str, login: Login, policy: Policy | None = None) -> Reader:
    """Set the reader up if it is new, let the site's sync key in, and pin its host key.

    A reader that the site already has keeps its rules unless `policy` is given.
    """
    name, known = reader_changes.checked_reader_name(name), readers.find_reader(site, name)
    if known is None and policy is None:
        raise PalmgateError(f'"{name}" is a new reader, so say which groups to admit.')
    if known and known.is_station and login.command == PAIR_COMMAND:
        login = replace(login, command=STATION_PAIR_COMMAND)
    request = PairingRequest(site.identity.to_text(), ssh_key(site, openssh.make_key)[1])
    reply, host_keys = _ask(login, request)
    identity = Identity.parse(reply.identity, Role.READER, "The reader's answer")
    if known and known.identity != identity:
        raise PalmgateError(
            f'That Pi ({identity.fingerprint}) is not the reader "{known.name}". To put it at that door, save the '
            "output of `palmgate identity` on it, replace the reader with that file, and pair again."
        )
    with site.writing():
        if policy and known:
            reader_changes.set_policy(site, name, policy)
        elif policy:
            reader_changes.add_reader(site, name, identity, policy)
        return reader_changes.set_ssh_link(
            site, name, SshLink(_address(reply.user, login.address), login.port, host_keys)
        )


def move_reader(site: Site, name: str, host: str) -> Reader:
    """Its pinned host key stays, so only the same Pi can answer at the new address."""
    with site.writing():
        if (link := readers.get_reader(site, name).ssh) is None:
            raise PalmgateError(f'"{name}" is not paired for SSH. Pair it first.')
        return reader_changes.set_ssh_link(
            site, name, replace(link, address=_address(link.address.partition("@")[0], host))
        )


def _address(user: str, host: str) -> str:
    return openssh.checked_address(f"{user}@{host.rpartition('@')[2]}")


def _ask(login: Login, request: PairingRequest) -> tuple[PairingReply, str]:
    with openssh.scratch_folder() as folder:
        known_hosts = folder / "known_hosts"
        known_hosts.write_text("".join(f"{openssh.HOST_ALIAS} {key}\n" for key in _known_host_keys(login)), "utf-8")
        options = {"StrictHostKeyChecking": "ask" if login.interactive else "yes"}
        environment = None
        if login.password and not login.interactive:
            environment = openssh.answering_with(login.password, folder)
            options |= {"BatchMode": "no", "NumberOfPasswordPrompts": "1"}
        elif not login.interactive:
            options["BatchMode"] = "yes"
        if login.key_file:
            options |= {"IdentityFile": openssh.quoted(login.key_file), "IdentitiesOnly": "yes"}
        # A terminal would echo a password that is sent before sudo asks for it.
        terminal = "-t" if login.interactive and not login.password else "-T"
        pair = login.command.replace("sudo ", "sudo --stdin --prompt= ", 1) if login.password else login.command
        command = openssh.command_line(login.address, login.port, known_hosts, terminal, LogLevel="ERROR", **options)
        output = _run([*command, f"{pair} {shlex.quote(request.to_text())}"], login, environment)
        if REPLY_MARK not in output:
            raise PalmgateError(_failure(output, login))
        return PairingReply.find_in(output), known_hosts.read_text("utf-8")


def _run(command: list[str], login: Login, environment: dict[str, str] | None) -> bytes:
    """On a terminal, all that comes before the reply is passed on as it comes: it may be sudo's question."""
    stdin = None if login.interactive and not login.password else subprocess.PIPE
    output, shown = b"", 0
    with subprocess.Popen(
        command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0, env=environment
    ) as process:
        assert process.stdout
        if process.stdin:
            with suppress(OSError), process.stdin:  # ssh may have ended already, and its output says why.
                process.stdin.write(f"{login.password}\n".encode() if login.password else b"")
        while len(output) < _MAX_OUTPUT_BYTES and (piece := process.stdout.read(4096)):
            output += piece
            if login.interactive:
                before_reply = output.partition(REPLY_MARK)[0]
                sys.stderr.buffer.write(before_reply[shown:])
                sys.stderr.buffer.flush()
                shown = len(before_reply)
    return output


def _known_host_keys(login: Login) -> list[str]:
    if login.host_key and (fingerprint := re.search(r"SHA256:[A-Za-z0-9+/]*", login.host_key)):
        key = openssh.offered_host_keys(login.address, login.port).get(fingerprint[0])
        return [key] if key else []
    if login.host_key is not None:
        return [" ".join(login.host_key.split()[:2])]
    host = login.address.rpartition("@")[2]
    name = host if login.port in (None, 22) else f"[{host}]:{login.port}"
    found = subprocess.run([openssh.program("ssh-keygen"), "-F", name], capture_output=True, text=True, check=False)
    return [" ".join(line.split()[1:3]) for line in found.stdout.splitlines() if not line.startswith(("#", "@"))]


def _failure(output: bytes, login: Login) -> str:
    said = last_line(output)
    if openssh.HOST_KEY_FAILURE in said:
        offered = ", ".join(openssh.offered_host_keys(login.address, login.port))
        return (
            f"The host key of {login.address} could not be verified. Its fingerprint is {offered or 'unknown'}. On the "
            "Pi, `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` prints the true one. If they agree, give it as "
            "the host key."
        )
    if "Permission denied (" in said:
        advice = "Check the user's name and the password" if login.password else "Give its password, or a key file"
        return f"The Pi refused the login {login.address}. {advice}."
    if said.startswith("sudo:") and "password" in said:
        return (
            f"sudo on the Pi {'refused that' if login.password else 'wants the'} password of {login.address}. "
            f"Type it when asked in a terminal, in the console's form, or give it in {SUDO_PASSWORD_VARIABLE}."
        )
    return f"Pairing with {login.address} failed: {said}"
