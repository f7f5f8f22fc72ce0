"""Setting each mode at the site, and what doors of this release and of 0.1.0 then make of it."""

import json
import random
from contextlib import suppress
from datetime import UTC, date, datetime

import pytest

from palmgate.access.decision import decide
from palmgate.exchange import bundle, newer_rules
from palmgate.exchange.envelope import Kind, read_header, read_parts
from palmgate.exchange.stick import Stick
from palmgate.model.errors import PalmgateError
from palmgate.model.rules import Lockdown, Moment
from palmgate.store.state import ReaderState
from palmgate_admin.site.dates import bound_text, parse_bound
from palmgate_admin.site.doors import reader_changes, readers, reports
from palmgate_admin.site.doors.outcome import DoorOutcome
from palmgate_admin.site.people import directory
from tests.support.admin import copy_of

GUEST = ("--from", "2030-06-07 15:00", "--until", "2030-06-09 11:00")


@pytest.fixture
def front(admin):
    admin.people("tenant-1", "warden")
    admin.run("people", "edit", "warden", "--group", "wardens")
    admin.run("schedule", "set", "shop", "daily 09:00-17:00")
    door = admin.door("front", lockdown_group="wardens")
    admin.round_trip(door)
    return door


def decisions(door, at=datetime(2030, 6, 8, 12, tzinfo=UTC)):
    held = door.bundle()
    return {each.person: decide(held.rules, each, Moment(at)).reason for each in held.passes}


def report(admin, door, **health):
    reports.collect(
        admin.site, readers.get_reader(admin.site, door.name), door.report(**health), DoorOutcome(door.name)
    )


def why(admin, person, *time):
    return admin.lines("why", person, "front", *time)[0]


def test_a_lockdown_is_not_called_confirmed_until_the_door_reports_it(admin, front):
    back = admin.door("back")
    assert admin.run("lockdown").stdout.count("NOT CONFIRMED") == 2
    assert "NOT CONFIRMED" in admin.run("sync", "--folder", admin.stick).stdout
    assert admin.lines("status", "front")[0]["lockdown"] == {"group": "wardens", "confirmed": False}
    admin.round_trip(front, back)
    assert "In lockdown: only wardens gets in" in admin.run("status", "front").stdout
    assert decisions(front) == {"tenant-1": "lockdown", "warden": "palm"}
    assert set(decisions(back).values()) == {"lockdown"}
    assert [why(admin, each)["reason"] for each in ("tenant-1", "warden")] == ["lockdown", "palm"]

    admin.run("lockdown", "front", "--end")
    admin.round_trip(front, back)
    assert (decisions(front)["tenant-1"], decisions(back)["tenant-1"]) == ("palm", "lockdown")
    rows = [row for row in admin.lines("log", "--door", "front") if "lockdown" in row["reason"]]
    assert [(row["reason"], bool(row["actor"])) for row in rows] == [("lockdown", True), ("end-lockdown", True)]


def test_the_group_of_a_lockdown_must_make_sense_and_is_not_lost(admin, front):
    assert "no group" in admin.run("lockdown", "--group", "wardns", expect=1).stderr
    assert "stop nobody" in admin.run("lockdown", "--group", "everyone", expect=1).stderr
    admin.run("group", "add", "medics")
    assert "admits nobody who is in medics" in admin.run("lockdown", "--group", "Medics").stderr
    admin.run("lockdown")
    admin.run("group", "rename", "medics", "nurses")
    assert "in a lockdown" in admin.run("group", "remove", "nurses", "--yes", expect=1).stderr
    spare = ReaderState.create(admin.folder / "spare", admin.site.identity)
    assert reader_changes.replace_reader(admin.site, "front", spare.identity).lockdown == Lockdown("nurses")


def test_an_old_copy_cannot_end_a_lockdown_or_bring_back_open_hours(admin, front):
    admin.run("reader", "edit", "front", "--hold-open", "shop")
    admin.run("people", "edit", "warden", "--longer-unlock")
    admin.round_trip(front)
    old = copy_of(admin)
    admin.run("reader", "edit", "front", "--hold-open", "none")
    admin.run("people", "edit", "warden", "--no-longer-unlock", "--until", "2030-06-08 15:00")
    admin.run("lockdown")
    admin.round_trip(front)
    with old.site:
        for _ in range(4):
            old.sync()
            front.visit(old.stick)
            held = front.bundle()
            assert decisions(front) == {"tenant-1": "lockdown", "warden": "palm"}
            assert decisions(front, datetime(2030, 6, 8, 14, tzinfo=UTC))["warden"] == "expired"
            assert not held.rules.hold_open and not any(each.longer_unlock for each in held.passes)
        old.run("lockdown", "--end")
        old.round_trip(front)
    assert decisions(front)["tenant-1"] == "palm"


def test_the_fields_that_the_first_release_reads_admit_no_more_than_the_rules(admin, front):
    admin.run("people", "edit", "warden", *GUEST)
    admin.run("lockdown")
    admin.sync()
    with Stick(admin.stick).bundle(front.identity).path.open("rb") as file:
        header = read_header(file, Kind.BUNDLE, front.state.site, front.identity)
        passes = json.loads(read_parts(file, header, front.state.keys)[0])["bundle"]["passes"]
    seen = {each["person"]: (each["suspended"], each["valid_from"], each["valid_until"]) for each in passes}
    assert seen == {"tenant-1": (True, None, None), "warden": (False, "2030-06-08", "2030-06-08")}


def test_the_site_says_what_an_older_reader_will_do(admin, front):
    report(admin, front, version="0.1.0")
    admin.run("people", "edit", "warden", *GUEST)
    assert (
        "not applied until the reader is upgraded" in admin.run("reader", "edit", "front", "--hold-open", "shop").stdout
    )
    admin.run("lockdown")
    assert "on their whole days only" in admin.run("status").stdout
    assert [why(admin, "warden", f"2030-06-0{day} 16:00")["granted"] for day in (7, 8)] == [False, True]
    assert [why(admin, "tenant-1")[key] for key in ("reason", "cause")] == ["suspended", "lockdown"]


def test_a_reader_refuses_a_rule_that_it_does_not_know(admin, front, monkeypatch):
    admin.run("lockdown")
    admin.sync()
    monkeypatch.setattr(bundle, "RULES_KNOWN", newer_rules.RULES_KNOWN[1:])
    assert "does not know (lockdown)" in " ".join(map(str, front.visit(admin.stick)))
    admin.sync()
    assert not admin.lines("status")[0]["lockdown"]["confirmed"]


def test_why_explains_open_hours_the_switch_and_a_panel(admin, front):
    admin.run("reader", "edit", "front", "--hold-open", "shop")
    admin.run("people", "edit", "tenant-1", "--longer-unlock")
    said = [" ".join(why(admin, "tenant-1", time)["rules"]) for time in ("12:00", "18:00")]
    assert "stays unlocked" in said[0] and "outside them" in said[1] and "get a longer unlock" in said[0]
    report(admin, front, lockdown_switch=True, card_bits=26)
    assert why(admin, "tenant-1")["reason"] == "lockdown"
    assert " ".join(why(admin, "tenant-1")["rules"]).count("panel moves the lock") == 2
    assert "inside switch" in admin.run("status").stdout


def test_changing_or_removing_the_schedule_reaches_the_door(admin, front):
    admin.run("reader", "edit", "front", "--hold-open", "shop")
    admin.round_trip(front)
    assert "front" in admin.run("schedule", "set", "shop", "daily 09:00-12:00").stderr
    admin.run("schedule", "remove", "shop", expect=1)


def test_a_guests_times_survive_export_and_import(admin, front):
    admin.run("people", "edit", "tenant-1", *GUEST)
    admin.run("people", "edit", "warden", "--until", "2030-06-09")
    times = ("2030-06-07 14:59", "2030-06-07 15:00", "2030-06-09 10:59", "2030-06-09 11:00")
    assert [why(admin, "tenant-1", each)["reason"] for each in times] == ["not-yet-valid", "palm", "palm", "expired"]
    listed = admin.lines("people", "list")
    assert [each["valid_until"] for each in listed] == ["2030-06-09T11:00", "2030-06-09"]
    admin.run("people", "export", "--output", path := admin.folder / "people.csv")
    admin.run("people", "edit", "tenant-1", "--from", "none", "--until", "none")
    admin.run("people", "import", path)
    assert admin.lines("people", "list") == listed
    assert "before it begins" in admin.run("people", "edit", "tenant-1", "--until", GUEST[1], expect=1).stderr


@pytest.mark.parametrize(("hour", "status"), [(8, "not-yet-valid"), (9, "active"), (16, "expired")])
def test_a_guests_status_goes_by_the_hour(admin, monkeypatch, hour, status):
    monkeypatch.setattr(admin.site, "now_ms", lambda: round(datetime(2030, 6, 7, hour, tzinfo=UTC).timestamp() * 1000))
    hours = {"valid_from": datetime(2030, 6, 7, 10), "valid_until": datetime(2030, 6, 7, 17)}
    assert directory.add_person(admin.site, "guest-1", **hours).status == status
    days = {"valid_from": date(2030, 6, 7), "valid_until": date(2030, 6, 7)}
    assert directory.add_person(admin.site, "guest-2", **days).status == "active"


@pytest.mark.parametrize(
    ("cell", "start", "end"),
    [
        ("2030-06-03 15:00:00", "2030-06-03 15:00", "2030-06-03 15:00"),
        ("2030-06-03 14:59:59.999000", "2030-06-03 15:00", "2030-06-03 15:00"),
        ("2030-06-03T15:00:30", "2030-06-03 15:01", "2030-06-03 15:00"),
        ("Fri 6/21/2030 3:00 PM", "2030-06-21 15:00", "2030-06-21 15:00"),
        ("3 June 2030, 11am", "2030-06-03 11:00", "2030-06-03 11:00"),
        ("47637.625", "2030-06-03 15:00", "2030-06-03 15:00"),
        ("2030-06-03 00:00:00", "2030-06-03", "2030-06-03"),
        ("2030-06-03T00:00:00Z", "2030-06-03", "2030-06-03"),
        ("2030-06-03 23:59:59", "2030-06-04", "2030-06-03"),
        ("2030-06-03 24:00", "2030-06-04", "2030-06-03"),
        ("9999-12-31 23:59:59", "9999-12-31", "9999-12-31"),
    ],
)
def test_a_cell_is_read_as_a_start_and_as_an_end(cell, start, end):
    assert [bound_text(parse_bound(cell, is_end, from_sheet=True)) for is_end in (False, True)] == [start, end]


@pytest.mark.parametrize(
    ("other", "midnight", "is_clear"),
    [("11:00", "0:00", False), ("3 PM", "12:00 AM", False), ("0:00", "0:00", True), ("11:00:00", "00:00:00", True)],
)
def test_an_imported_midnight_among_real_times_is_not_guessed(admin, other, midnight, is_clear):
    (path := admin.folder / "guests.csv").write_text(f"id,valid_until\na,2030-06-09 {other}\nb,2030-06-09 {midnight}")
    said = admin.run("people", "import", path, expect=0 if is_clear else 1).stderr
    assert ("row 3" in said and "start of that day" in said) is not is_clear
    assert [each["valid_until"] for each in admin.lines("people", "list")][1:] == ["2030-06-09"] * is_clear


def test_a_typed_midnight_is_the_start_of_its_day():
    assert parse_bound("2030-06-03 00:00", is_end=True) == date(2030, 6, 2)


@pytest.mark.parametrize(
    "text", ["2030-06-03 15:00Z", "2030-06-03 13:00 pm", "3/6/2030 15:00", "15:00", "2030-06-03 15"]
)
def test_a_time_in_doubt_is_refused(text):
    with pytest.raises(PalmgateError):
        parse_bound(text, is_end=True, from_sheet=True)


def test_any_text_is_refused_or_read_as_what_it_is_exported_as():
    chance, read = random.Random(1), 0
    days = ["2030-06-03", "1970-01-01", "9999-12-31", "9998-12-31", "47637", "13/6/30", ""]
    pieces = [" ", "T", ".", " 00:00", " 23:59", " 24:00", " 12", ":30", ":99", " pm", "am", "z", "5"]
    for _ in range(3000):
        text, is_end = (
            chance.choice(days) + "".join(chance.choices(pieces, k=chance.randrange(4))),
            chance.random() < 0.5,
        )
        with suppress(PalmgateError):
            bound = parse_bound(text, is_end)
            read += 1
            assert parse_bound(bound_text(bound), is_end, from_sheet=True) == bound, text
    assert read > 500
