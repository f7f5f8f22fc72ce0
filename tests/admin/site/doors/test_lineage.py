"""Old copies of a site, and old images of a card."""

import errno
import os
import re
import shutil
import time
from datetime import UTC, date, datetime

import pytest

from palmgate.access.decision import decide
from palmgate.exchange.bundle import Bundle, seal_bundle
from palmgate.exchange.enrolment import DoorCapture, seal_capture
from palmgate.exchange.report import Report, seal_report
from palmgate.exchange.stick import Stick
from palmgate.model.hands import Hand
from palmgate.model.recognition import Sample
from palmgate.model.rules import Moment
from palmgate.store.state import ReaderState
from palmgate_admin.site.doors import door_enrolment, reader_changes, readers
from palmgate_admin.site.log import queries
from palmgate_admin.site.people import directory, revocation
from palmgate_admin.site.vault import backup
from tests.support.admin import Door, copy_of, restored_from

MONDAY_NOON = datetime(2040, 6, 4, 11, tzinfo=UTC)


def admitted(door):
    bundle = door.bundle()
    return sorted(each.person for each in bundle.passes if decide(bundle.rules, each, Moment(MONDAY_NOON)).granted)


def listed(admin):
    return [(each["kind"], each["person"], each["doors"]) for each in admin.lines("widenings", "list")]


@pytest.fixture
def front(admin):
    admin.people("tenant-1", "tenant-2")
    admin.run("group", "add", "staff", "tenant-1", "tenant-2")
    admin.run("schedule", "set", "days", "mon-fri 08:00-18:00")
    door = admin.door("front", "staff@days")
    admin.round_trip(door)
    admin.backup = backup.make_backup(admin.site, admin.folder).path
    return door


@pytest.mark.parametrize("how", ["restored", "copied"])
@pytest.mark.parametrize(
    ("change", "left"),
    [
        (("people", "edit", "tenant-1", "--until", "2040-01-01"), ["tenant-2"]),
        (("group", "remove", "staff", "tenant-1"), ["tenant-2"]),
        (("schedule", "set", "days", "tue-fri 08:00-18:00"), []),
        (("holiday", "add", "2040-06-04"), []),
        (("reader", "edit", "front", "--pin", "always"), []),
    ],
    ids=["dates", "groups", "hours", "holiday", "pin-rule"],
)
def test_an_old_copy_widens_nothing_and_learns_what_it_missed(admin, front, how, change, left):
    old = restored_from(admin.backup, admin) if how == "restored" else copy_of(admin)
    admin.run(*change)
    admin.round_trip(front)
    for _ in range(3):
        old.sync()
        front.visit(old.stick)
        assert admitted(front) == left
    result = old.sync()
    assert (result.unconfirmed, result.widenings, front.bundle().made_of) == ([], 0, {})


def test_an_old_copy_narrows_at_once(admin, front):
    admin.round_trip(front)
    old = restored_from(admin.backup, admin)
    old.run("people", "edit", "tenant-1", "--until", "2040-01-01")
    old.sync()
    front.visit(old.stick)
    assert admitted(front) == ["tenant-2"] and len(front.bundle().made_of) == 2

    # Until the site has heard from the door, it cannot take back even its own change.
    old.run("people", "edit", "tenant-1", "--until", "2041-01-01")
    for _ in range(10):
        Stick(old.stick).report(front.identity).clear()
        old.sync()
        assert front.visit(old.stick) == []
    assert admitted(front) == ["tenant-2"] and len(front.bundle().made_of) == 3


def test_what_was_wider_in_the_lost_copy_waits_to_be_confirmed(admin, front):
    admin.run("people", "edit", "tenant-1", "--until", "2040-01-01")
    path = backup.make_backup(admin.site, admin.folder / "later.backup").path
    admin.run("people", "edit", "tenant-1", "--until", "2041-01-01")
    admin.round_trip(front)
    old = restored_from(path, admin)
    old.round_trip(front)
    assert "from (until 2040-01-01) to (until 2041-01-01)" in old.run("widenings", "list").stdout
    assert "1 change would widen access" in old.run("status").stdout
    old.run("widenings", "confirm", "--all", stdin="n\n", expect=1)
    old.run("widenings", "confirm", "99", "--yes", expect=1)
    old.round_trip(front)
    assert admitted(front) == ["tenant-2"]
    old.run("widenings", "confirm", "--all", "--yes")
    old.round_trip(front)
    assert admitted(front) == ["tenant-1", "tenant-2"]
    assert directory.get_person(old.site, "tenant-1").valid_until == date(2041, 1, 1)


@pytest.mark.parametrize(("answer", "at_back"), [("confirm", ["newcomer"]), ("decline", [])])
def test_someone_enrolled_since_keeps_their_door_and_gains_no_other_unasked(admin, answer, at_back):
    front, back = admin.door("front"), admin.door("back")
    admin.round_trip(front, back)
    path = backup.make_backup(admin.site, admin.folder).path
    admin.people("newcomer")
    admin.round_trip(front)
    old = restored_from(path, admin)
    for _ in range(2):
        old.round_trip(front, back)
        assert (admitted(front), admitted(back)) == (["newcomer"], [])
    assert listed(old) == [("newcomer", "newcomer", ["back"])]
    old.run("widenings", answer, "--all", "--yes")
    assert old.round_trip(front, back).unconfirmed == []
    assert admitted(back) == at_back and front.palms() == ["newcomer"]


def test_a_revocation_that_waits_on_the_stick_is_not_overwritten(admin, front):
    admin.run("revoke", "tenant-1")
    admin.run("people", "edit", "tenant-2", "--until", "2040-01-01")
    admin.sync()
    old = restored_from(admin.backup, admin)
    assert "tenant-1 is now revoked" in old.run("sync", "--folder", admin.stick).stderr
    front.visit(admin.stick)
    assert admitted(front) == []


def test_a_waiting_bundle_that_the_site_cannot_read_stays_until_the_door_has_it(admin, front):
    slot = Stick(admin.stick).bundle(front.identity)
    with pytest.MonkeyPatch.context() as patch:  # The first release chose each bundle's key at random.
        patch.setattr("palmgate.exchange.envelope.own_key", lambda *_: os.urandom(32))
        slot.write(sealed := seal_bundle(Bundle(50, 1), admin.site.keys, front.identity))
    assert "Take the stick to the door" in admin.run("sync", "--folder", admin.stick, expect=1).stderr
    assert slot.path.read_bytes() == sealed
    front.visit(admin.stick)
    assert admin.sync().ok


@pytest.mark.parametrize("heard_first", [False, True])
def test_enrolling_someone_again_does_not_undo_their_revocation(admin, front, heard_first):
    admin.people("leaver")
    admin.run("revoke", "leaver")
    front.log(("denied", "stranger", directory.get_person(admin.site, "leaver").token))
    admin.round_trip(front)
    old = restored_from(admin.backup, admin)
    if heard_first:
        old.round_trip(front)
    old.people("leaver")
    old.run("group", "add", "staff", "leaver")
    for _ in range(2):
        old.round_trip(front)
        assert "leaver" not in admitted(front)
    assert directory.get_person(old.site, "leaver").status == "revoked"
    assert not any(entry.erased for entry in queries.read_log(old.site))


@pytest.mark.parametrize("skew_s", [-(10**7), 10**7])
@pytest.mark.parametrize("command", [revocation.suspend, revocation.revoke])
def test_no_clock_lets_a_milder_status_outrank_a_revocation(admin, front, skew_s, command):
    lost = revocation.revoke if command is revocation.suspend else revocation.reinstate
    revocation.suspend(admin.site, "tenant-1")
    lost(admin.site, "tenant-1")
    admin.round_trip(front)
    old = restored_from(admin.backup, admin)
    old.site._clock = lambda: time.time() + skew_s
    command(old.site, "tenant-1")
    for _ in range(2):
        old.round_trip(front)
        assert front.knows() == ["tenant-2"]
    assert directory.get_person(old.site, "tenant-1").status == "revoked"
    revocation.reinstate(old.site, "tenant-1")
    old.round_trip(front)
    assert admitted(front) == ["tenant-1", "tenant-2"]


def test_doors_added_and_removed_since_are_learned(admin, front):
    stolen = admin.door("stolen")
    admin.round_trip(front, stolen)
    path = backup.make_backup(admin.site, admin.folder / "later.backup").path
    reader_changes.remove_reader(admin.site, "stolen")
    added = admin.door("added", "staff")
    admin.round_trip(front, added)
    old = restored_from(path, admin)
    added.visit(old.stick)
    assert "added the door added" in old.run("sync", "--folder", old.stick).stderr
    old.run("revoke", "tenant-1")
    old.round_trip(front, added)
    assert [each.name for each in readers.list_readers(old.site)] == ["added", "front"]
    assert old.round_trip(front, added).unconfirmed == [] and admitted(added) == ["tenant-2"]


def replace_front(admin):
    new = Door("front", ReaderState.create(admin.folder / "new", admin.site.identity))
    reader_changes.replace_reader(admin.site, "front", new.identity)
    return new


def test_a_replacement_for_a_door_not_heard_from_since_the_restore_waits(admin, front):
    old = restored_from(admin.backup, admin)
    new = replace_front(old)
    assert "no first bundle" in old.run("sync", "--folder", old.stick, expect=1).stderr
    old.run("sync", "--folder", old.stick, "--force")
    new.visit(old.stick)
    assert admitted(new) == ["tenant-1", "tenant-2"]


def test_replacing_a_reader_keeps_its_uncollected_report(admin, front):
    (invited,) = door_enrolment.open_session(admin.site, "front", ["visitor"])
    admin.sync()
    capture = DoorCapture(invited.id, admin.site.now_ms(), True, (Sample(b"picture", Hand.LEFT, True),))
    with front.store() as store:
        store.keep_capture(invited.id, invited.token, seal_capture(capture, front.state.keys, front.state.site))
    front.log(("denied", "its-last-row"))
    front.visit(admin.stick)
    admin.round_trip(replace_front(admin))
    assert [line["reason"] for line in admin.lines("log", "--outcome", "denied")] == ["its-last-row"]
    assert door_enrolment.capture_of(admin.site, "visitor")
    front.visit(admin.stick)
    assert admin.sync().warnings == ["A report from the removed reader front was refused."]
    assert list(admin.stick.glob("*/*.refused"))


def test_a_bundle_that_could_not_be_written_is_not_called_sent(admin, front, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    admin.run("revoke", "tenant-1")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        assert not admin.sync().ok
    assert "not yet in a bundle" in admin.run("status").stdout
    admin.sync()
    assert "not yet in a bundle" not in admin.run("status").stdout


def test_status_names_whom_a_rolled_back_card_may_admit(admin, front):
    card = front.state.folder.path
    (spare := admin.folder / "spare").mkdir()
    image = shutil.copytree(card, admin.folder / "image")
    admin.run("revoke", "tenant-1")
    admin.run("people", "edit", "tenant-2", "--until", "2040-01-01")
    admin.sync()
    front.visit(admin.stick)
    front.visit(admin.stick)
    assert admin.sync().unconfirmed == []
    shutil.rmtree(card)
    shutil.copytree(image, card)
    front.visit(spare)
    admin.sync(stick=spare)
    said = admin.run("status").stdout
    assert re.search("rolled back.* may admit tenant-1. tenant-2", said) and "PENDING: revoke tenant-1" in said, said
    assert admin.round_trip(front).unconfirmed == [] and admitted(front) == []
    assert "rolled back" not in admin.run("status").stdout


def test_a_door_that_lost_its_bundle_takes_none_from_an_old_copy_unasked(admin, front):
    admin.run("people", "edit", "tenant-1", "--until", "2040-01-01")
    admin.round_trip(front)
    front.state.folder.bundle.write_bytes(b"damaged")
    old = restored_from(admin.backup, admin)
    old.sync()
    assert "was lost" in front.visit(old.stick)[0]
    old.sync()
    assert listed(old) == [("unknown", None, ["front"])]
    old.run("widenings", "decline", "--all", "--yes", expect=1)
    old.run("widenings", "confirm", "--all", "--yes")
    old.round_trip(front)
    assert admitted(front) == ["tenant-1", "tenant-2"]


def test_a_door_on_the_first_release_is_sent_nothing_it_would_take_until_its_past_is_settled(admin, front):
    def format_sent():
        assert old.sync().ok
        return Stick(old.stick).bundle(front.identity).path.read_bytes()[9]

    old = restored_from(admin.backup, admin)
    assert format_sent() == 2
    Stick(old.stick).report(front.identity).write(seal_report(Report(90, 7, 1), front.state.keys, front.state.site))
    assert format_sent() == 2 and listed(old) == [("unknown", None, ["front"])]
    old.run("widenings", "confirm", "--all", "--yes")
    assert format_sent() == 1
