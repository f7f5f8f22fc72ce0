"""Changing the signing key, while a thief has a copy of the site."""

import pytest

from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.people import directory
from tests.support.admin import copy_of


@pytest.fixture
def front(admin):
    admin.people("tenant-1", "tenant-2", "leaver")
    admin.run("revoke", "leaver")
    door = admin.door("front")
    admin.round_trip(door)
    return door


def test_a_door_follows_and_then_refuses_the_thief(admin, front):
    thief = copy_of(admin)
    for _ in range(2):
        admin.run("change-signing-key", "--yes")
    assert "has not followed" in admin.run("status").stdout
    admin.sync()
    front.visit(admin.stick)
    assert front.state.site == admin.site.identity != thief.site.identity

    # The report is lost, so the site cannot know that the door has followed.
    for report in admin.stick.glob("*/*.report"):
        report.unlink()
    admin.run("reinstate", "leaver")
    assert admin.round_trip(front).unconfirmed == [] and "leaver" in front.knows()
    assert "has not followed" not in admin.run("status").stdout

    thief.run("revoke", "tenant-2")
    thief.sync(stick=admin.stick)
    admin.sync()
    assert directory.get_person(admin.site, "tenant-2").status == "active"

    thief.run("change-signing-key", "--yes")
    for _ in range(9):
        thief.sync()
    assert "signed by another site" in front.visit(thief.stick)[0]
    assert "meant for another site" in str(thief.sync().doors[0].errors[0])


def test_what_a_thief_told_a_door_first_is_not_believed(admin, front):
    admin.door("back")
    thief = copy_of(admin)
    thief.people("intruder")
    thief.run("reinstate", "leaver")
    thief.run("erase", "tenant-1", "--yes")
    reader_changes.remove_reader(thief.site, "back")
    thief.sync()
    thief.round_trip(front)

    admin.run("change-signing-key", "--yes")
    admin.sync("front")
    assert "out of date" in front.visit(admin.stick)[0]
    assert "under the old signing key" in admin.run("sync", "front", "--folder", admin.stick).stderr
    front.visit(admin.stick)
    assert [each.person for each in front.bundle().passes if not each.suspended] == ["tenant-2"]
    statuses = {each.id: each.status for each in directory.list_people(admin.site).people}
    assert statuses == {"intruder": "suspended", "leaver": "revoked", "tenant-1": "revoked", "tenant-2": "active"}
    assert len(readers.list_readers(admin.site)) == 2

    admin.run("erase", "intruder", "--yes")
    admin.run("reinstate", "tenant-1")
    admin.round_trip(front)
    assert front.knows() == ["tenant-1", "tenant-2"]


def test_a_door_that_may_be_unable_to_follow_still_gets_bundles(admin):
    admin.people("tenant-1")
    door = admin.door("front")
    admin.run("change-signing-key", "--yes")
    admin.round_trip(door)
    assert door.knows() == ["tenant-1"] and door.state.site != admin.site.identity
    admin.round_trip(door)
    assert door.state.site == admin.site.identity
