"""Doors are sent their bundles side by side."""

import io
import threading
from datetime import date

import pytest

from palmgate.exchange.bundle import open_own_bundle
from palmgate.exchange.stick import Stick
from palmgate.model.errors import PalmgateError
from palmgate_admin.site.doors import readers
from palmgate_admin.site.doors.bundles import Issuer
from palmgate_admin.site.doors.status import pending_changes
from palmgate_admin.site.people import directory
from palmgate_admin.sync import engine
from palmgate_admin.sync.doors import sync_doors


class LiveDoor:
    """A real reader's state, which takes its bundle once `before_taking` returns."""

    live = True

    def __init__(self, door, folder, before_taking):
        self._door, self._stick, self._before_taking = door, folder / door.name, before_taking
        self._stick.mkdir()

    def fetch_report(self):
        return io.BytesIO(self._door.report().read())

    def fetch_waiting(self):
        return None

    def send_bundle(self, sealed):
        self._before_taking(self._door.name)
        Stick(self._stick).bundle(self._door.identity).write(sealed)
        assert self._door.visit(self._stick) == []


def sync_live(admin, doors, before_taking):
    def route(door):
        return readers.get_reader(admin.site, door.name), lambda *_: LiveDoor(door, admin.folder, before_taking)

    return engine.run_sync(admin.site, [route(door) for door in doors], Issuer(admin.site))


def test_no_door_waits_for_another_and_one_that_fails_is_alone_in_that(admin):
    admin.people("tenant-1")
    doors, all_there = [admin.door(name) for name in ("back", "front", "yard")], threading.Barrier(3, timeout=60)

    def before_taking(name):
        all_there.wait()
        if name == "back":
            raise PalmgateError("It fell over.")

    result = sync_live(admin, doors, before_taking)
    outcomes = [(each.reader, each.bundle, list(map(str, each.errors))) for each in result.doors]
    assert outcomes == [("back", None, ["It fell over."]), ("front", 1, []), ("yard", 1, [])]
    assert [door.knows() for door in doors[1:]] == [["tenant-1"]] * 2


def test_large_bundles_go_one_at_a_time(admin, monkeypatch):
    admin.people("tenant-1")
    monkeypatch.setattr(engine, "MAX_BODY_BYTES", 6000)
    doors, confirmed = [admin.door(name) for name in ("back", "front", "yard")], []

    def before_taking(_):
        confirmed.append(sum(reader.bundle_in_force for reader in readers.list_readers(admin.site)))

    assert sync_live(admin, doors, before_taking).ok and confirmed == [0, 1, 2]


def test_a_change_made_between_two_bundles_is_in_the_second(admin):
    admin.people("tenant-1", "tenant-2")
    doors = [admin.door(name) for name in ("back", "front", "yard")]

    def changing_meanwhile(items, doing):
        for number, item in enumerate(items):
            if doing == "Syncing doors" and number == 2:
                directory.edit_person(admin.site, "tenant-1", valid_until=date(2020, 1, 1))
            yield item

    assert sync_doors(admin.site, folder=admin.stick, progress=changing_meanwhile).ok

    def ends_at(door):
        with Stick(admin.stick).bundle(door.identity).open() as sealed:
            bundle = open_own_bundle(sealed, admin.site.all_keys, door.identity)
        return {each.person: each.valid_until for each in bundle.passes}["tenant-1"]

    assert [*map(ends_at, doors)] == [None, None, date(2020, 1, 1)]


def test_after_ctrl_c_the_site_knows_of_every_bundle_on_the_stick(admin):
    admin.people("tenant-1")
    doors = [admin.door(f"door-{number}") for number in range(6)]

    def interrupted(items, doing):
        for number, item in enumerate(items):
            if doing == "Syncing doors" and number == 4:
                raise KeyboardInterrupt
            yield item

    with pytest.raises(KeyboardInterrupt):
        sync_doors(admin.site, folder=admin.stick, progress=interrupted)
    assert [Stick(admin.stick).bundle(door.identity).is_filled() for door in doors] == [True] * 4 + [False] * 2
    changes = [pending_changes(admin.site, reader) for reader in readers.list_readers(admin.site)]
    assert [{change.sent for change in each} for each in changes] == [{True}] * 4 + [{False}] * 2
