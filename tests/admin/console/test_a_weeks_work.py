"""An admin's ordinary tasks, in the browser."""

import csv
import re
import shlex
import subprocess
import sys
from datetime import date, datetime
from functools import partial

import pytest
from playwright.sync_api import expect

from palmgate.model.hands import Hand
from palmgate_admin.console.links import seal
from palmgate_admin.site.access import schedules
from palmgate_admin.site.access.hours import describe_span, parse_span
from palmgate_admin.site.doors import reader_changes
from palmgate_admin.site.people import directory
from palmgate_admin.site.people.list_import import import_people
from palmgate_admin.site.settings import recognition_of
from palmgate_admin.site.vault import lifecycle
from palmgate_admin.sync import pairing
from tests.support.admin import PASSPHRASE
from tests.support.console import IDLE_S
from tests.support.page_checks import layout_faults
from tests.support.sshd import SSHD, Sshd


def test_who_came_through_a_door_since_removed_on_tuesday_night(page, console, admin):
    token = directory.add_person(admin.site, "c1", name="Night cleaner").token
    back = admin.door("back")
    entry = [("retry", "poor-view"), ("granted", "palm", token), ("unlocked", "palm", token), ("opened",)]
    entry += [("denied", "stranger"), ("closed",), ("locked", "door-closed"), ("unlocked", "exit-button")]
    for time in ("07T02:00", "07T12:00", "08T01:30", "08T23:00"):
        back.log(*entry, time_ms=round(datetime.fromisoformat(f"2020-07-{time}+01:00").timestamp() * 1000))
    admin.round_trip(back)
    reader_changes.remove_reader(admin.site, "back")
    page.goto(console.address + "log")
    page.get_by_role("combobox", name="Door").select_option(label="back (removed)")
    for label, value in {"From": "2020-07-07", "To": "2020-07-07", "Between": "22:00", "And": "06:00"}.items():
        page.get_by_label(label, exact=True).fill(value)
    rows = page.locator("#results tbody tr")
    expect(rows).to_contain_text(["8 Jul 2020, 01:30", "8 Jul 2020, 01:30"])
    expect(rows).to_have_count(2)
    page.get_by_text("6 events").click()
    expect(rows.last.locator("details small")).to_contain_text(
        ["Asked to retry", "Let in", "Unlocked", "Door opened", "Door closed", "Locked"]
    )
    exported = console.get(page.get_by_role("link", name="Export").get_attribute("href")).body.decode("utf-8-sig")
    assert [(row["name"], row["outcome"]) for row in csv.DictReader(exported.splitlines())] == [
        ("Night cleaner", "granted"),
        ("", "denied"),
    ]


def test_renaming_changes_no_access_and_removing_first_says_who_loses_what(page, console, admin):
    listed = b"id,name,groups\nc1,Cleaner,staff\nt1,Tenant,staff;tenants\n"
    import_people(admin.site, listed)
    admin.people("c1", "t1")
    schedules.set_schedule(admin.site, "days", [parse_span("daily")])
    door = admin.door("front", "staff", "tenants@days", pin_schedule="days")
    admin.round_trip(door)
    page.goto(console.address + "groups")
    page.get_by_role("link", name="Rename or remove staff").click()
    page.get_by_role("button", name="Rename", exact=True).click()
    page.get_by_label("New name").fill("Crew")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("staff is now called Crew")
    admin.run("schedule", "rename", "days", "Open")
    admin.run("group", "rename", "crew", "CREW")
    for taken in ("tenants", "Everyone"):
        admin.run("group", "rename", "crew", taken, expect=1)
    assert import_people(admin.site, listed).changes == []
    assert admin.round_trip(door).unconfirmed == [] and door.knows() == ["c1", "t1"]
    assert door.bundle().rules.pin_schedule.name == "Open"
    import_people(admin.site, b"id,groups\nt1,tenants\n")
    assert directory.get_person(admin.site, "t1").groups == ("tenants",)
    admin.run("group", "add", "crew", "t1")

    assert "(Cleaner, Tenant) will need a PIN at all times" in admin.run("schedule", "remove", "open", expect=1).stdout
    page.goto(f"{console.address}groups/{seal('CREW')}")
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("At front, 1 person (Cleaner) will no longer be let in.")
    expect(page.get_by_role("dialog")).to_contain_text("1 person (Tenant) will be let in only during Open.")
    page.get_by_role("button", name="Remove group").click()
    expect(page.get_by_role("status")).to_contain_text("has been removed")
    admin.round_trip(door)
    assert door.knows() == ["t1"]
    assert "no rule" in admin.run("schedule", "remove", "open", "--from-doors", expect=1).stderr


def test_dragging_keeps_typed_hours_and_makes_the_night_that_typing_would(page, console, admin):
    def drag(first, last):
        page.get_by_role("checkbox", name=first).drag_to(page.get_by_role("checkbox", name=last))

    page.goto(console.address + "schedules/new")
    page.get_by_role("textbox", name="Name").fill("Nights")
    page.get_by_role("textbox", name="Monday").fill("09:15-12:00")
    drag("Monday 22:00", "Monday 23:30")
    drag("Tuesday 00:00", "Tuesday 05:30")
    drag("Holidays 00:00", "Holidays 01:30")
    drag("Holidays 23:00", "Holidays 23:30")
    page.get_by_role("button", name="Save schedule").click()
    expect(page.get_by_role("status")).to_contain_text("has been saved")
    saved = sorted(map(describe_span, schedules.get_schedule(admin.site, "Nights").spans))
    assert saved == ["holiday 23:00-02:00", "mon 09:15-12:00", "mon 22:00-06:00"]


def test_removing_one_of_two_overlapping_holidays_leaves_the_other(page, console, admin):
    admin.run("holiday", "add", "2998-12-20", "Winter", "--until", "2998-12-31")
    alone = schedules.list_holidays(admin.site)
    schedules.add_holiday(admin.site, date(2998, 12, 30), "Audit", date(2999, 1, 2))
    page.goto(console.address + "schedules")
    page.get_by_role("row", name="Audit").get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("still covers 2 of its days")
    admin.run("holiday", "add", "2998-12-25", "Feast")
    assert "still covers 2998-12-25" in admin.run("holiday", "remove", "2998-12-25").stdout
    assert schedules.list_holidays(admin.site) == alone


def test_notices_report_only_what_happened(page, console, admin):
    directory.add_person(admin.site, "c1", groups=["staff"]), directory.add_person(admin.site, "t1")
    page.goto(f"{console.address}person/{seal('c1')}")
    page.get_by_role("button", name="Save details").click()
    expect(page.get_by_role("status")).to_contain_text("Nothing was changed")
    console.post("people/groups", person=["c1", "t1"], group="staff")
    assert "1 person added to staff" in console.get("people").words
    for path, fields in {
        "groups": {"name": "crew"},
        "people/groups": {"person": "c1", "group": "staff", "change": "leave"},
        "schedules/holidays": {"first": "2998-01-01"},
        "settings/timezone": {"timezone": "UTC"},
    }.items():
        for is_repeat in (False, True):
            console.post(path, **fields)
            assert ("Nothing was changed" in console.get("groups").words) == is_repeat
    for path in ("person/{}/reinstate", "person/{}/clear-pin", "person/{}/keypad-number"):
        console.post(path, "c1")
        assert "Nothing was changed" in console.get("groups").words


def test_a_preview_does_not_outlive_an_erasure(page, console, admin):
    directory.add_person(admin.site, "c1", name="Night cleaner")
    preview = console.post("people/import", file=("list.csv", b"id,name\nc1,Day cleaner\n"))["next"]
    assert "Night cleaner" in console.get(preview).words
    admin.run("erase", "c1", "--yes")
    assert "cleaner" not in console.get(preview, expect=404).words


def test_the_recovery_key_can_be_shown_again_after_the_idle_lock(page, console, admin):
    address = console.post("backup/recovery-key", passphrase=PASSPHRASE)["next"]
    console.clock.now += IDLE_S
    page.goto(console.address + "backup/" + address.partition("backup/")[2])
    for button in ("Unlock", "Show the key"):
        expect(page.get_by_role("button", name=button)).to_be_visible()
        page.wait_for_load_state()
        page.get_by_label("Passphrase").fill(PASSPHRASE)
        page.keyboard.press("Enter")
    expect(page.locator(".key")).to_have_text(lifecycle.recovery_key(admin.site))


def test_words_stay_whole_in_narrow_columns(page, console, admin):
    name = "Groundskeeper of the northern allotments and the neighbouring glasshouses"
    token = directory.add_person(admin.site, "groundskeeper", name=name, groups=["maintenance"]).token
    door = admin.door("Warehouse")
    door.log(("denied", "clock-untrusted", token), ("granted", "palm", token))
    admin.round_trip(door)
    for path in ("log?event=all", "people", f"person/{seal('groundskeeper')}"):
        page.goto(console.address + path)
        for width in (340, 660, 940):
            page.set_viewport_size({"width": width, "height": 700})
            assert layout_faults(page) == [], (path, width)


def test_the_stranger_rate_and_the_method_are_changed_without_a_terminal(page, console, admin):
    page.goto(console.address + "settings")
    page.get_by_role("link", name="Change recognition").click()
    page.get_by_label("Stranger rate").fill("1 in 100,000")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("now 1 in 100,000")
    page.get_by_role("combobox", name="Matching").select_option("region-lbp")
    page.get_by_role("button", name="Change method").click()
    expect(page.get_by_role("alert")).to_contain_text("is for study, not for a door")
    page.get_by_label("This site is for study").check()
    page.get_by_role("button", name="Change method").click()
    expect(page.get_by_role("status")).to_contain_text("Rebuilt 0 templates")
    assert (recognition_of(admin.site).method, recognition_of(admin.site).stranger_rate) == ("region-lbp", 1e-5)
    for step in ("tighten", "refit"):
        assert "palm" in console.refusal(f"settings/recognition/{step}")


@pytest.mark.skipif(SSHD is None, reason="sshd is not installed")
def test_a_new_pi_is_paired_with_a_password_that_is_kept_nowhere(page, console, admin, monkeypatch):
    """A test cannot give an account a password, but ssh asks for a key's passphrase in the same way."""
    password, state = 'it\'s $ "secret" %s', admin.folder / "state"
    pi = Sshd(admin.folder / "pi", state)
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-P", "", "-N", password, "-f", pi.login_key], check=True)
    words = [
        sys.executable,
        "-m",
        "palmgate.cli.main",
        "--state",
        state,
        "pair",
        "--authorized-keys",
        pi.authorized_keys,
    ]
    monkeypatch.setattr(pairing, "Login", partial(pairing.Login, command=shlex.join(map(str, words))))
    commands, run = [], pairing._run
    monkeypatch.setattr(pairing, "_run", lambda command, *rest: commands.append(command) or run(command, *rest))
    try:
        page.goto(console.address + "doors/new")
        page.get_by_label("Over the network").check()
        page.get_by_text("Port and key file").click()
        typed = {"name": "front", "address": pi.address, "password": "wrong", "port": pi.port, "key_file": pi.login_key}
        for name, value in typed.items():
            page.locator(f"input[name={name}]").fill(str(value))
        page.get_by_role("button", name="Add door").click()
        fingerprint = re.search(r"SHA256:[^.]*", page.get_by_role("alert").inner_text())[0]
        assert fingerprint in subprocess.check_output(["ssh-keygen", "-lf", pi.host_key], text=True)
        page.get_by_label("The Pi's host key").fill(fingerprint)
        page.get_by_role("button", name="Add door").click()
        expect(page.get_by_role("alert")).to_contain_text("refused the login")
        page.get_by_label("Its password").fill(password)
        page.get_by_role("button", name="Add door").click()
        expect(page.get_by_role("status")).to_contain_text("front has been added", timeout=90_000)
    finally:
        pi.stop()
    assert "secret" not in str(commands) + admin.run("log", "--json").stdout


def test_inviting_a_known_person_by_name_makes_nobody(page, console, admin):
    for person_id, name in {"c1": "Night cléaner", "t1": "Tenant", "t2": "Tenant"}.items():
        directory.add_person(admin.site, person_id, name=name)
    admin.door("front")
    page.goto(console.address + "at-the-door")
    page.locator("textarea[name=people]").fill("night  Cleaner")
    page.get_by_role("button", name="Invite").click()
    expect(page.get_by_role("status")).to_contain_text("1 person invited, none of them new")
    assert "IDs: t1, t2" in admin.run("door", "open", "front", "Tenant", expect=1).stderr
    assert directory.list_people(admin.site).total == 3


def test_wrong_photos_lose_nothing_and_the_other_hand_is_not_the_same_one(page, console, admin):
    admin.run("enrol", "tenant-1", *admin.photos(2), "--consent", "signed form")
    admin.door("front"), admin.door("store", "staff")
    page.goto(console.address + "enrol")
    page.get_by_label("Name", exact=True).fill("Cleaner")
    page.get_by_label("They have been told this, and agree").check()
    page.get_by_role("button", name="Use photos").first.click()
    photos, samples = page.get_by_label("Choose photos"), page.get_by_role("list", name="Samples").get_by_role("img")
    expect(page.locator("#coach")).to_contain_text("Drop photos")
    photos.set_input_files([*admin.photos(3), *admin.photos(2, [1]), *admin.photos(1, [0, 1])])
    page.get_by_role("button", name="Leave this photo out").click()
    expect(samples).to_have_count(3)
    page.get_by_role("button", name="Save the palm").click()
    expect(page.locator("#coach")).to_contain_text("another palm: photo 1.")
    expect(samples).to_have_count(2)
    page.get_by_role("button", name="Save the palm").click()
    expect(page.get_by_role("heading", name="Enrolled. Now try it")).to_be_visible()
    photos.set_input_files(admin.photos(1, [4]))
    expect(page.get_by_role("list", name="At the doors").get_by_role("listitem")).to_contain_text(
        ["front would let them in", "store would turn them away now: they are in no group"]
    )

    page.get_by_role("button", name="Add the other hand").click()
    expect(page.locator("#coach")).to_contain_text("Drop photos")
    photos.set_input_files([*admin.photos(1, [2]), *admin.photos(1, hand=Hand.LEFT)])
    expect(page.locator("#photo-notes")).to_contain_text("the right hand again")
    page.get_by_role("button", name="Save the palm").click()
    expect(page.get_by_role("heading", name="Enrolled. Now try it")).to_be_visible()
    assert set(directory.get_person(admin.site, "cleaner").hands) == {Hand.LEFT, Hand.RIGHT}
