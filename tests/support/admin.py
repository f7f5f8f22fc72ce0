"""A real site, its commands, and real reader states to sync it with."""

import io
import json
import shutil
import time
from contextlib import closing
from functools import cache

import cv2
import pytest
from nacl.pwhash import argon2id
from typer.testing import CliRunner

from palmgate.door.syncing import sync_stick
from palmgate.exchange.bundle import open_bundle
from palmgate.exchange.enrolment import DoorCapture, seal_capture
from palmgate.exchange.health import Health
from palmgate.exchange.stick import Stick
from palmgate.model.events import LogRow
from palmgate.simulation.drawn_hands import draw_hand
from palmgate.store.state import ReaderState
from palmgate.store.writer import Store
from palmgate_admin.cli.main import app
from palmgate_admin.site.doors import reader_changes
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.vault import backup, lifecycle
from palmgate_admin.sync.doors import sync_doors
from palmgate_lab.bench.big_site import give_palms

PASSPHRASE = "four unrelated words here"
_REMEMBERING_KDF = cache(argon2id.kdf)


@cache
def photo(person, shot=0, **options):
    return cv2.imencode(".jpg", draw_hand(person, shot, size=(640, 480), **options))[1].tobytes()


class Door:
    """A reader's real state folder, without its service."""

    def __init__(self, name, state):
        self.name, self.state, self.identity = name, state, state.identity

    def store(self):
        return closing(Store(self.state))

    def visit(self, stick):
        """Plug the stick in. Returns what the reader refused."""
        return sync_stick(self.state, Stick(stick)).problems

    def bundle(self):
        with self.store() as store:
            return store.bundle

    def palms(self):
        with self.state.folder.bundle.open("rb") as file:
            return sorted(each.person for each in open_bundle(file, self.state.keys, self.state.site).templates)

    def knows(self):
        return sorted(credential.person for credential in self.bundle().passes)

    def log(self, *events, time_ms=None):
        """Each event is its name and reason, and perhaps a token."""
        at_ms = round(time.time() * 1000) if time_ms is None else time_ms
        with self.store() as store:
            store.log([LogRow("", 0, at_ms, True, *event) for event in events])

    def capture(self, invitation_id, *samples, late_ms=-1000):
        """Keep what the reader's service does when a capture ends, this long after its session's expiry."""
        session = self.bundle().session
        token = next((each.token for each in session.invitations if each.id == invitation_id), "")
        made = DoorCapture(invitation_id, session.expires_ms + late_ms, True, samples)
        with self.store() as store:
            store.keep_capture(invitation_id, token, seal_capture(made, self.state.keys, self.state.site))

    def report(self, **health):
        with self.store() as store:
            return io.BytesIO(store.report(Health(**health)))


class Admin:
    def __init__(self, folder, site=None):
        self.folder = folder
        self.stick = folder / "stick"
        self.stick.mkdir(exist_ok=True)
        self.site = site or lifecycle.create_site(folder / "site", PASSPHRASE, timezone="Europe/London")

    def run(self, *arguments, expect=0, stdin=None, **environment):
        """A `palmgate-admin` command, in this process. Any exception but an exit fails the test."""
        words = ["--site", str(self.site.folder), *map(str, arguments)]
        environment = {"PALMGATE_PASSPHRASE": PASSPHRASE} | environment
        result = CliRunner().invoke(app, words, input=stdin, env=environment, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result

    def lines(self, *arguments, expect=0):
        return [json.loads(line) for line in self.run(*arguments, "--json", expect=expect).stdout.splitlines()]

    def photos(self, person, shots=(0,), folder=None, **options):
        folder = folder or self.folder / "photos"
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{person}-{shot}{''.join(map(str, options.values()))}.jpg" for shot in shots]
        for path, shot in zip(paths, shots, strict=True):
            path.write_bytes(photo(person, shot, **options))
        return paths

    def people(self, *person_ids):
        """With stand-in palms, which sync but cannot be matched."""
        give_palms(self.site, person_ids)

    def door(self, name, *admits, **policy):
        door = Door(name, ReaderState.create(self.folder / f"reader-{name}", self.site.identity))
        admitted = [Admit.parse(text) for text in admits or ["everyone"]]
        reader_changes.add_reader(self.site, name, door.identity, Policy(admitted, **policy))
        return door

    def sync(self, *names, stick=None, **options):
        return sync_doors(self.site, names, stick or self.stick, **options)

    def round_trip(self, *doors):
        """Carry the stick to each door and back. Returns the last sync's result."""
        assert self.sync().ok
        for door in doors:
            assert door.visit(self.stick) == []
        return self.sync()


def restored_from(path, admin):
    """The laptop is lost, and so is the stick."""
    (folder := admin.folder / "new-laptop").mkdir()
    return Admin(folder, backup.restore(path, folder / "site", PASSPHRASE))


def copy_of(admin):
    """The site's folder copied by hand, with a stick of its own."""
    folder = shutil.copytree(admin.site.folder, admin.folder / "copy" / "site")
    return Admin(folder.parent, lifecycle.open_site(folder, PASSPHRASE))


@pytest.fixture
def admin(tmp_path, monkeypatch):
    # Every command unlocks the site, and stretching the same passphrase again would be most of the suite's time.
    monkeypatch.setattr(argon2id, "kdf", _REMEMBERING_KDF)
    made = Admin(tmp_path)
    with made.site:
        yield made
