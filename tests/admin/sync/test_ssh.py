import subprocess

import pytest

from palmgate.exchange.keys import Keys
from palmgate.store.state import ReaderState
from palmgate_admin.site.doors import readers
from palmgate_admin.site.doors.signing import ssh_key
from palmgate_admin.site.vault import backup
from palmgate_admin.sync import openssh, pipe
from tests.support.admin import Door, restored_from
from tests.support.sshd import SSHD, Sshd, new_key

pytestmark = pytest.mark.skipif(SSHD is None, reason="OpenSSH's sshd is not installed")


@pytest.fixture
def pi(tmp_path):
    server = Sshd(tmp_path / "pi", tmp_path / "reader's state")
    yield server
    server.stop()


def test_one_command_pairs_and_each_sync_confirms_at_once(admin, pi):
    admin.people("tenant-1", "tenant-2")
    said = pi.pair(admin, "--admit", "everyone").stdout
    door = Door("front", ReaderState.open(pi.state))
    assert door.identity.fingerprint in said and "Every door has confirmed every change" in said
    assert door.knows() == ["tenant-1", "tenant-2"]

    door.log(("denied", "stranger"))
    admin.run("revoke", "tenant-1")
    admin.run("sync")
    assert door.palms() == ["tenant-2"]
    (status,) = admin.lines("status")
    assert status["pending"] == []
    assert status["health"]["clock_trusted"] and abs(status["clock_error_s"]) < 120
    assert len(admin.lines("log", "--outcome", "denied")) == 1

    admin.run("door", "invite", "front", "visitor")
    assert "service is not running" in admin.run("door", "capture", "front", "visitor", expect=1).stderr
    assert "@localhost" in admin.run("reader", "edit", "front", "--address", "localhost").stdout
    admin.run("sync")
    pi.pair(admin)
    assert pi.authorized_keys.read_text().count("palmgate-sync") == 1


def test_the_sync_key_can_run_nothing_but_sync(admin, pi, tmp_path):
    pi.pair(admin, "--admit", "everyone")
    link = readers.get_reader(admin.site, "front").ssh
    command = openssh.sync_command_line(admin.site, link, tmp_path)

    def attempt(*options, remote=()):
        words = [command[0], *options, *command[1:], *remote]
        return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)

    ran = attempt(remote=["touch", str(tmp_path / "was-run")])
    assert ran.returncode == 0 and not (tmp_path / "was-run").exists()
    assert "administratively prohibited" in attempt("-W", f"127.0.0.1:{pi.port}").stderr


def test_a_changed_host_key_stops_that_door_and_no_other(admin, pi, tmp_path):
    pi.pair(admin, "--admit", "everyone")
    other = Sshd(tmp_path / "other", tmp_path / "back")
    try:
        other.pair(admin, "--admit", "everyone", name="back")
        admin.people("tenant-1")
        pi.stop()
        pi.start("impostor")
        result = admin.run("sync", expect=1)
    finally:
        other.stop()
    assert "front: Its SSH host key is not the one pinned" in result.stderr
    assert [bool(line["pending"]) for line in admin.lines("status")] == [False, True]
    assert "got no bundle this time: front." in result.stdout


def test_pairing_needs_the_right_host_key(admin, pi):
    for host_key in (None, new_key(pi.folder / "unrelated")):
        pi.host_key = host_key
        assert "could not be verified" in pi.pair(admin, "--admit", "everyone", expect=1).stderr
    assert not pi.state.exists() and readers.list_readers(admin.site) == []


def test_pairing_never_takes_over_another_sites_reader(admin, pi):
    ReaderState.create(pi.state, Keys.for_site().identity)
    assert "trusts another site" in pi.pair(admin, "--admit", "everyone", expect=1).stderr
    assert "palmgate-sync" not in pi.authorized_keys.read_text()


def test_a_reader_that_hangs_or_is_off_is_reported(admin, pi, monkeypatch):
    pi.pair(admin, "--admit", "everyone")
    key = ssh_key(admin.site, openssh.make_key)[1]
    pi.authorized_keys.write_text(f'restrict,command="cat > /dev/null" {key}\n')
    with monkeypatch.context() as patch:
        patch.setattr(pipe, "ANSWER_WITHIN_S", 0.5)
        assert "did not answer" in admin.run("sync", "front", expect=1).stderr
    pi.stop()
    assert "Connection refused" in admin.run("sync", "front", expect=1).stderr


def test_an_address_cannot_be_an_option_and_an_unpaired_reader_is_explained(admin):
    result = admin.run("reader", "pair", "--admit", "everyone", "--", "front", "-oBatchMode=no", expect=1)
    assert "is not an address" in result.stderr
    admin.door("front")
    assert "not paired for SSH" in admin.run("sync", "front", expect=1).stderr


# What the real one says and does, as the installer's long test checks.
SUDO = """#!/bin/sh
[ "$1 $2" = "--stdin --prompt=" ] || { echo "sudo: a password is required" >&2; exit 1; }
IFS= read -r typed; [ "$typed" = " it's a test " ] || { echo "sudo: 1 incorrect password attempt" >&2; exit 1; }
shift 2; exec "$@"
"""


def test_a_sudo_that_wants_a_password_is_explained_and_can_be_given_one(admin, pi, monkeypatch):
    (sudo := pi.folder / "sudo").write_text(SUDO)
    sudo.chmod(0o755)
    for password, expect, said in (("", 1, "wants the password"), ("no", 1, "refused that"), (" it's a test ", 0, "")):
        monkeypatch.setenv("PALMGATE_SUDO_PASSWORD", password)
        assert said in pi.pair(admin, "--admit", "everyone", through=[sudo], expect=expect).stderr
    assert [reader.name for reader in readers.list_readers(admin.site)] == ["front"]


def test_one_sync_catches_up_after_a_restore_and_a_new_signing_key_replaces_the_sync_key(admin, pi):
    admin.people("tenant-1")
    pi.pair(admin, "--admit", "everyone")
    again, thief = restored_from(backup.make_backup(admin.site, admin.folder).path, admin), admin
    admin.run("people", "edit", "tenant-1", "--until", "2040-01-01")
    admin.run("sync")
    again.run("change-signing-key", "--yes")
    assert "Every door has confirmed" in again.run("sync").stdout
    assert [str(each.valid_until) for each in Door("front", ReaderState.open(pi.state)).bundle().passes] == [
        "2040-01-01"
    ]
    assert "Permission denied" in thief.run("sync", expect=1).stderr
    again.run("sync")
