import os
import re
import shlex

import pytest

from palmgate.store.state import ReaderState
from palmgate_admin.console import places
from palmgate_admin.site.access import schedules
from palmgate_admin.site.access.hours import parse_span
from palmgate_admin.site.doors import door_enrolment, readers
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.people import directory
from palmgate_admin.site.vault import backup
from palmgate_admin.sync import pairing
from tests.support.admin import PASSPHRASE, Door, copy_of
from tests.support.console import CONSENT, capture_at, report
from tests.support.reader_site import PALMGATE
from tests.support.sshd import SSHD, Sshd

EVERYONE = {"group": "everyone", "schedule": ""}


def identity_file(admin, folder):
    return "door.id", ReaderState.create(admin.folder / folder, admin.site.identity).identity.to_text().encode()


def test_the_overview_walks_an_empty_site_to_a_door_that_has_confirmed(console, admin):
    def step():
        return re.search('aria-current="step">.*?<strong>(.*?)<', console.get("").body.decode(), re.S)[1]

    assert step() == "Enrol a palm"
    admin.people("tenant-1")
    assert step() == "Add your door"
    front = admin.door("front")
    assert step() == "Send it the palms"
    admin.sync()
    assert step() == "Hear back from the door"
    admin.round_trip(front)
    report(admin, front)
    words = console.get("").words
    assert "first working door" not in words and "To do today Make a backup" in words
    console.post("backup", folder=str(admin.folder))
    assert "Nothing needs you" in console.get("").words


def test_the_overview_puts_alarms_first_and_names_every_trouble(console, admin):
    admin.people("tenant-1")
    back, front = admin.door("back"), admin.door("front")
    front.log(("alarm", "forced"))
    admin.round_trip(back, front)
    report(admin, back, faults=("camera",), clock_trusted=False)
    report(admin, front, alarms=("tamper",))
    words = console.get("").words
    assert "To do today Alarm at front The reader's case was opened." in words
    assert "Check back The camera gives no picture. Its clock is not trusted." in words
    assert re.search("Alarms in the last 7 days .* front The door was forced open", words)


def test_a_door_is_added_given_rules_replaced_and_removed(console, admin):
    own = "site.id", console.get("doors/site-identity").body
    assert "site.id" in console.refusal("doors/new", name="front", identity=own, **EVERYONE)
    assert "Choose the reader's identity file" in console.refusal("doors/new", name="front", **EVERYONE)
    words = console.follow("doors/new", name="front", identity=identity_file(admin, "first"), **EVERYONE).words
    first = readers.get_reader(admin.site, "front").identity
    assert f"Check that its reader printed {first.fingerprint}" in words

    schedules.set_schedule(admin.site, "days", [parse_span("daily 08:00-18:00")])
    assert "at least one group" in console.refusal("doors/{}/rules", "front")
    console.post("doors/{}/rules", "front", group=["staff", "everyone"], schedule=["", "days"], pin_fallback="on")
    console.post("doors/{}/replace", "front", identity=identity_file(admin, "second"))
    replaced = readers.get_reader(admin.site, "front")
    assert replaced.identity != first
    assert replaced.policy == Policy((Admit("staff"), Admit("everyone", "days")), pin_fallback=True)
    assert "No doors yet" in console.follow("doors/{}/remove", "front").words


def test_a_stick_that_is_not_plugged_in_is_not_made_and_a_used_one_is_offered_again(console, admin, monkeypatch):
    monkeypatch.setattr(places, "sticks", list)
    admin.door("front")
    missing = admin.folder / "unplugged"
    assert "check that it is plugged in" in console.refusal("sync/stick", folder=str(missing))
    assert not missing.exists()
    for typed in ("", "stick", "/\0", "~nobody-at-all/x", "/" + "x" * 5000):
        assert console.refusal("sync/stick", folder=typed)
    assert "Now take the stick to front" in console.follow("sync/stick", folder=f'"{admin.stick}"').words
    assert f"As last time {admin.stick}" in console.get("sync").words


def test_a_damaged_report_shows_as_a_failure_at_its_door(console, admin):
    admin.round_trip(admin.door("front"))
    (path,) = admin.stick.glob("*/*.bundle")
    path.with_suffix(".report").write_bytes(b"not a report")
    words = console.follow("sync/stick", place=str(admin.stick)).words
    assert "The sync had problems" in words and "Failed" in words and "Every door has confirmed" not in words


def test_after_a_restore_a_new_door_waits_for_the_old_ones_unless_forced(console, admin):
    admin.round_trip(admin.door("front"))
    admin.door("new")
    assert "Force the sync" not in console.get("sync").words
    made = backup.make_backup(admin.site, admin.folder)
    console.post("lock")
    console.session.adopt(backup.restore(made.path, admin.folder / "restored", PASSPHRASE))
    assert "Force the sync" in console.get("sync").words
    assert "It gets no first bundle" in console.follow("sync/stick", place=str(admin.stick)).words
    assert "Failed" not in console.follow("sync/stick", place=str(admin.stick), force="on").words


@pytest.mark.skipif(SSHD is None, reason="OpenSSH's sshd is not installed")
def test_a_door_is_paired_and_synced_over_ssh(console, admin, monkeypatch):
    admin.people("tenant-1")
    state = admin.folder / "state"
    pi = Sshd(admin.folder / "pi", state)
    command = shlex.join(map(os.fspath, [*PALMGATE, "--state", state, "pair", "--authorized-keys", pi.authorized_keys]))
    login = pairing.Login
    monkeypatch.setattr(pairing, "Login", lambda *fields, **named: login(*fields, **named, command=command))
    fields = {
        "address": pi.address,
        "port": pi.port,
        "key_file": str(pi.login_key),
        "host_key": pi.host_key.read_text(),
    }
    try:
        console.post("doors/new", name="front", way="network", **fields, **EVERYONE)
        assert "already a door" in console.refusal("doors/new", name="Front", way="network", **fields, **EVERYONE)
        assert "Every door has confirmed every change" in console.follow("sync/network").words
    finally:
        pi.stop()
    assert Door("front", ReaderState.open(state)).knows() == ["tenant-1"]
    assert "The connection failed" in console.follow("sync/network", door="front").words


def test_a_palm_captured_at_the_door_counts_only_once_seen_and_approved(console, admin):
    front = admin.door("front")
    console.post("at-the-door", door="front", days="2", people="visitor-1\r\n\r\n visitor-2 \r\nvisitor-3")
    words = console.get("at-the-door").words
    assert "3 people invited, 3 of them new" in words
    assert f"visitor-1 {door_enrolment.list_invitations(admin.site)[0].code}" in words
    assert "not paired" in console.refusal("at-the-door/capture", door="front", person="visitor-1")
    review = f"at-the-door/{capture_at(admin, front, hand_number=1)}"
    assert "1 capture to review" in console.get("").words
    assert "Look at the pictures first" in console.refusal(f"{review}/approve", **CONSENT)
    assert console.get(review).body.count(b"data:image/jpeg") == 3
    assert "consent" in console.refusal(f"{review}/approve", consent="signed form")
    assert directory.get_person(admin.site, "visitor-1").hands == ()
    console.post(f"{review}/approve", **CONSENT)
    assert directory.get_person(admin.site, "visitor-1").hands == ("right",)

    console.post(f"at-the-door/{capture_at(admin, front, hand_number=2)}/reject")
    console.post("at-the-door/close", door="front")
    assert door_enrolment.list_invitations(admin.site) == []
    assert directory.find_person(admin.site, "visitor-2") is None


def test_widenings_are_settled_and_the_signing_key_changed(console, admin):
    admin.people("tenant-1")
    front = admin.door("front")
    admin.round_trip(front)
    other = copy_of(admin)
    other.people("<b>newcomer")
    other.run("settings", "--stranger-rate", "1 in 1,000")
    other.sync()
    other.round_trip(front)
    admin.door("back")
    admin.sync("front")
    front.visit(admin.stick)
    admin.sync("front")
    assert "2 changes would widen access" in console.get("").words
    page = console.get("sync/widenings")
    assert "The stranger rate would change from (1 in 10,000) to (1 in 1,000)" in page.words
    assert b"<b>newcomer" not in page.body
    newcomer, rate = re.findall(r'<select name="(\d+)"', page.body.decode())
    console.post("sync/widenings", rest="confirm", **{newcomer: "", rate: "decline"})
    assert "Nothing waits" in console.get("sync/widenings").words
    assert [line["status"] for line in admin.lines("people", "list")] == ["active", "active"]
    assert "1 in 10,000" in admin.run("settings").stdout

    before = admin.site.identity
    console.post("settings/signing-key", passphrase=PASSPHRASE)
    assert admin.site.identity != before and "has not followed" in console.get("").words
