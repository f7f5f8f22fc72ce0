from datetime import date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nacl.pwhash import argon2id

from palmgate.access.decision import decide
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand
from palmgate.model.rules import Day, Moment, Span
from palmgate_admin.site.access.hours import describe_span, parse_span
from palmgate_admin.site.doors import readers
from palmgate_admin.site.doors.policy import Admit
from palmgate_admin.site.doors.why import why
from palmgate_admin.site.palms import shared_palms
from palmgate_admin.site.people import directory
from palmgate_admin.site.people.directory import Status
from palmgate_admin.site.settings import local_now

WEEKDAYS = tuple(Day)[:5]


def answer(admin, *arguments):
    (line,) = admin.lines("why", *arguments)
    return line["granted"], line["reason"]


def test_people_are_searched_filtered_and_paged(admin):
    today = local_now(admin.site).date()
    admin.people("b-tenant")
    directory.add_person(admin.site, "A-cleaner", name="Équipe 100% nuit", groups=["Staff"])
    directory.add_person(admin.site, "c-visitor", valid_until=today - timedelta(1), groups=["staff"])
    directory.add_person(admin.site, "d-starter", valid_from=today + timedelta(2))
    directory.add_person(admin.site, "e-last-day", valid_until=today + timedelta(1))

    def ids(*search, **filters):
        return "".join(person.id[0] for person in directory.list_people(admin.site, *search, **filters).people)

    assert (ids(), ids(offset=1, limit=2), ids(offset=10**30)) == ("Abcde", "bc", "")
    assert (ids("NUIT equipe"), ids("%"), ids("'; --"), ids(group="STAFF")) == ("A", "A", "", "Ac")
    assert (ids(status=Status.EXPIRED), ids(status=Status.NOT_YET_VALID), ids(has_palm=True)) == ("c", "d", "b")
    assert directory.list_people(admin.site, limit=1).total == 5
    assert directory.list_people(admin.site, status=Status.ACTIVE, limit=0).total == 3


def test_people_are_added_and_edited_by_command(admin):
    admin.run("people", "add", "visitor", "--name", "[bold]Guest[/bold]", "--group", "guests", "--until", "4 Mar 2999")
    assert "[bold]Guest[/bold]" in admin.run("people", "list").stdout
    assert "already someone" in admin.run("people", "add", "VISITOR", expect=1).stderr
    assert "before it begins" in admin.run("people", "edit", "visitor", "--from", "3000-01-01", expect=1).stderr
    assert "control character" in admin.run("people", "add", "a\x1b[2J", expect=1).stderr
    assert "Nobody has the ID" in admin.run("revoke", "nobody", expect=1).stderr
    admin.run("revoke", "caf\udce9", expect=1)
    admin.run("group", "add", "staff", "visitor")
    admin.run("group", "remove", "guests", "visitor")
    admin.run("people", "edit", "visitor", "--until", "none")
    (line,) = admin.lines("people", "list")
    assert (line["groups"], line["valid_until"], line["status"]) == (["staff"], None, "active")


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("mon-fri 08:00-18:00", Span(WEEKDAYS, 480, 1080)),
        ("Weekdays 8am to 6pm", Span(WEEKDAYS, 480, 1080)),
        ("Friday, Sat 22.30 \u2013 2.00", Span((Day.FRIDAY, Day.SATURDAY), 1350, 120)),
        ("sat-mon 12am-12pm", Span((Day.MONDAY, Day.SATURDAY, Day.SUNDAY), 0, 720)),
        ("mon 9-11", Span((Day.MONDAY,), 540, 660)),
        ("mon 6-22", Span((Day.MONDAY,), 360, 1320)),
        ("mon 22-6", Span((Day.MONDAY,), 1320, 360)),
        ("mon 01:00-05:00", Span((Day.MONDAY,), 60, 300)),
        ("holiday", Span((Day.HOLIDAY,), 0, 1440)),
        ("sun 09:00-05:00", Span((Day.SUNDAY,), 540, 300)),
    ],
)
def test_hours_are_read_as_people_write_them(text, span):
    assert parse_span(text) == span


@pytest.mark.parametrize(
    "text",
    [
        "",
        "08:00-18:00",
        "mon 9-5",
        "mon 1-5pm",
        "mon 8-25",
        "mo 8-18",
        "mon 8",
        "mon 24-1",
        "mon-fri 1-5",
        "mon 13:00-5:30",
        "mon 2:00-6:00",
        "mon 7-10",
        "mon 18-11",
        "mon 12-1",
        "mon 1-17",
    ],
)
def test_unclear_hours_are_refused(text):
    with pytest.raises(PalmgateError):
        parse_span(text)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.sets(st.sampled_from(Day), min_size=1), st.integers(0, 1439), st.integers(0, 1440))
def test_any_span_is_described_in_words_that_read_back(days, start, end):
    span = Span(tuple(day for day in Day if day in days), start, end)
    assert parse_span(describe_span(span)) == span


def test_why_gives_the_doors_own_decision_and_the_rule_behind_it(admin):
    admin.people("cleaner", "tenant-1")
    admin.run("schedule", "set", "nights", "mon-fri 22:00-06:00")
    admin.run("holiday", "add", "2030-12-24", "Closed", "--until", "2030-12-26")
    admin.run("people", "edit", "cleaner", "--group", "cleaners", "--from", "2030-01-01", "--until", "2030-12-31")
    door = admin.door("front", "cleaners@nights")
    admin.round_trip(door)
    expected = {
        "2030-07-05 22:00": "palm",
        "2030-07-06 05:59": "palm",
        "2030-07-06T05:00Z": "outside-schedule",
        "2030-07-06 22:00": "outside-schedule",
        "2030-12-25 23:00": "holiday",
        "2030-12-31 23:59": "palm",
        "2031-01-01 00:00": "expired",
        "2029-12-31 23:00": "not-yet-valid",
    }
    bundle = door.bundle()
    for time, reason in expected.items():
        (line,) = admin.lines("why", "cleaner", "front", time)
        at_door = decide(bundle.rules, bundle.passes[0], Moment(datetime.fromisoformat(line["time"])))
        assert (line["granted"], line["reason"]) == (at_door.granted, at_door.reason) == (reason == "palm", reason)
    said = admin.run("why", "cleaner", "front", "2030-12-25 23:00").stdout
    assert "during nights (mon-fri 22:00-06:00)" in said and "2030-12-25 is a holiday" in said
    assert answer(admin, "tenant-1", "front") == (False, "stranger")
    assert why(admin.site, "tenant-1", "front").cause == "not-admitted"
    assert "not a date" in admin.run("why", "cleaner", "front", "soon", expect=1).stderr


def test_why_says_when_the_door_may_do_otherwise(admin):
    admin.people("tenant-1")
    directory.add_person(admin.site, "no-palm")
    door = admin.door("front")
    assert "has not confirmed any bundle" in why(admin.site, "tenant-1", "front").caveats[0]
    admin.round_trip(door)
    assert why(admin.site, "tenant-1", "front").caveats == ()
    assert answer(admin, "no-palm", "front") == (False, "stranger")
    for command, reason in (("suspend", "suspended"), ("revoke", "stranger")):
        admin.run(command, "tenant-1")
        assert answer(admin, "tenant-1", "front") == (False, reason)
        assert command in why(admin.site, "tenant-1", "front").caveats[0]
    assert "goes further" in admin.run("suspend", "tenant-1", expect=1).stderr


def test_why_knows_that_a_door_refuses_a_palm_that_it_holds_twice(admin):
    admin.people("tenant-1", "twin")
    admin.run("group", "add", "staff", "tenant-1")
    admin.door("front")
    admin.door("back", "staff")
    shared_palms.record(admin.site, shared_palms.SharedPalm(("tenant-1", "twin"), (Hand.RIGHT,) * 2, 0.9, True, True))
    assert answer(admin, "tenant-1", "front") == (False, "ambiguous")
    assert answer(admin, "tenant-1", "back") == (True, "palm")
    assert "back also has tenant-1" in admin.run("why", "twin", "back").stdout
    admin.run("revoke", "twin")
    assert answer(admin, "tenant-1", "front") == (True, "palm")


def test_sync_warns_how_many_a_power_cut_would_lock_out(admin):
    admin.people("tenant-1", "visitor", "long-gone")
    directory.edit_person(admin.site, "visitor", valid_until=date(2999, 1, 1))
    directory.edit_person(admin.site, "long-gone", valid_until=date(2001, 1, 1))
    door = admin.door("front")
    assert "would lock out 1 of 2 people" in admin.run("sync", "--folder", admin.stick).stderr
    admin.run("reader", "edit", "front", "--last-known-time")
    assert "lock out" not in admin.run("sync", "--folder", admin.stick).stderr
    door.visit(admin.stick)
    assert door.bundle().rules.use_last_known_time


def test_schedules_holidays_and_readers_are_listed_as_they_were_set(admin):
    admin.people("tenant-1")
    admin.run("schedule", "set", "Office", "weekdays 8am-6pm", "holiday")
    admin.run("holiday", "add", "24.12.2030", "Closed", "--until", "2030-12-26")
    admin.run("holiday", "remove", "2030-12-24")
    assert "no holiday on" in admin.run("holiday", "remove", "2030-12-24", expect=1).stderr
    admin.door("front")
    admin.run("reader", "edit", "FRONT", "--admit", "everyone@office", "--pin", "always", "--pin-fallback")
    assert "mon-fri 08:00-18:00; holiday 00:00-24:00" in admin.run("schedule", "list").stdout
    assert admin.run("holiday", "list").stdout.split()[3::3] == ["2030-12-25", "2030-12-26"]
    listed = admin.run("reader", "list").stdout
    assert "front: admits everyone@Office; PIN always; PIN in strong daylight (1 person)" in listed
    assert "Door front: denied" in admin.run("people", "show", "tenant-1").stdout


def test_what_a_reader_uses_cannot_be_removed(admin):
    admin.run("schedule", "set", "days", "daily 08:00-20:00")
    admin.door("front", "staff@days")
    assert "in use at front" in admin.run("schedule", "remove", "days", expect=1).stderr
    assert "admitted at front" in admin.run("group", "remove", "staff", expect=1).stderr
    assert "no schedule" in admin.run("reader", "edit", "front", "--admit", "everyone@dyas", expect=1).stderr
    assert readers.get_reader(admin.site, "front").policy.admits == (Admit("staff", "days"),)
    admin.run("reader", "edit", "front", "--admit", "everyone")
    admin.run("schedule", "remove", "days")
    admin.run("group", "remove", "staff")
    assert "staff" not in admin.run("group", "list").stdout


def test_pins_are_hashed_and_go_only_to_readers_that_need_them(admin):
    admin.people("tenant-1", "tenant-2")
    admin.run("schedule", "set", "nights", "daily 22:00-06:00")
    front, store = admin.door("front"), admin.door("store")
    admin.run("reader", "edit", "store", "--pin", "nights")
    admin.run("pin", "set", "tenant-1", stdin="482913\n")
    assert "1 of 2 people have none" in admin.run("sync", "--folder", admin.stick).stderr
    admin.round_trip(front, store)

    assert [credential.pin_hash for credential in front.bundle().passes] == [None, None]
    pin_hash = {credential.person: credential.pin_hash for credential in store.bundle().passes}["tenant-1"]
    assert pin_hash.startswith("$argon2id$v=19$m=32768,") and argon2id.verify(pin_hash.encode(), b"482913")
    assert answer(admin, "tenant-1", "store", "23:00") == (True, "palm-and-pin")
    assert answer(admin, "tenant-1", "store", "12:00") == (True, "palm")
    assert answer(admin, "tenant-2", "store", "23:00") == (False, "no-pin")


def test_a_keypad_number_is_granted_to_one_person_who_has_a_pin(admin):
    for person_id in ("no-palm", "other"):
        directory.add_person(admin.site, person_id)
    door = admin.door("front")
    assert "a PIN first" in admin.run("pin", "number", "no-palm", "41", expect=1).stderr
    admin.run("pin", "set", "no-palm", "--generate", "--number", "41")
    assert "belongs to no-palm" in admin.run("pin", "set", "other", "--generate", "--number", "41", expect=1).stderr
    assert not directory.get_person(admin.site, "other").has_pin
    admin.round_trip(door)
    assert answer(admin, "no-palm", "front") == (True, "number-and-pin")
    assert [(credential.keypad_number, bool(credential.pin_hash)) for credential in door.bundle().passes] == [
        ("41", True)
    ]
    admin.run("pin", "clear", "no-palm")
    admin.round_trip(door)
    assert door.knows() == []


@pytest.mark.parametrize("pin", ["48291", "48291a", "٤٨٢٩١٣", "111111", "123456", "987654", "4" * 8 + "7" * 9, ""])
def test_a_weak_or_malformed_pin_is_refused(admin, pin):
    directory.add_person(admin.site, "tenant-1")
    admin.run("pin", "set", "tenant-1", stdin=pin, expect=1)
    assert not directory.get_person(admin.site, "tenant-1").has_pin
