import csv
import io
from datetime import UTC, date, datetime

import pytest

from palmgate.access.schedules import covers
from palmgate.exchange.report import LogSegment
from palmgate.model.errors import PalmgateError
from palmgate.model.events import LogRow
from palmgate.model.rules import Schedule
from palmgate_admin.progress import Watched
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import readers
from palmgate_admin.site.log import activity, queries
from palmgate_admin.site.log.activity import set_timezone
from palmgate_admin.site.log.merge import merge_log
from palmgate_admin.site.log.queries import LogFilter
from palmgate_admin.site.log.time_of_day import parse_hours
from palmgate_admin.site.log.visits import visits_by_day
from palmgate_admin.site.people import directory
from palmgate_lab.bench.big_site import chained

DAY_MS = 86_400_000


def ms(text):
    return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


def happened(admin, door, *events):
    """Each event is a time, an event, a reason and perhaps a person and detail."""
    rows = [
        LogRow(
            "epoch",
            number,
            time_ms,
            True,
            event,
            reason,
            *[directory.get_person(admin.site, who).token for who in rest[:1]],
            *rest[1:],
        )
        for number, (time_ms, event, reason, *rest) in enumerate(events, 1)
    ]
    merge_log(admin.site, readers.get_reader(admin.site, door).serial, [LogSegment("epoch", 1, "", chained(rows))])


@pytest.fixture
def summer(admin):
    admin.people("tenant-1", "tenant-2")
    admin.door("front"), admin.door("back")
    happened(admin, "back", (ms("2020-07-01 12:00"), "denied", "expired", "tenant-2", "=cmd()\x1b[2J"))
    happened(
        admin,
        "front",
        (ms("2020-06-30 22:59:59"), "granted", "palm", "tenant-1"),
        (ms("2020-06-30 23:00"), "denied", "stranger"),
        (ms("2020-07-01 23:00"), "granted", "palm", "tenant-2"),
    )
    return admin


def test_the_log_is_oldest_first_in_the_sites_zone_with_admin_actions(summer):
    lines = summer.lines("log")
    assert [(line["time"], line["reader"], line["event"], line["person"], line["reason"]) for line in lines[:3]] == [
        ("2020-06-30T23:59:59+01:00", "front", "granted", "tenant-1", "palm"),
        ("2020-07-01T00:00:00+01:00", "front", "denied", None, "stranger"),
        ("2020-07-01T13:00:00+01:00", "back", "denied", "tenant-2", "expired"),
    ]
    summer.run("revoke", "tenant-1")
    (last,) = summer.lines("log", "--last", 1)
    assert (last["event"], last["reason"], last["person"]) == ("admin", "revoke", "tenant-1")


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        ("--person tenant-2 --until 2020-12-31", "expired palm"),
        ("--door front --until 2020-12-31", "palm stranger palm"),
        ("--outcome denied", "stranger expired"),
        ("--outcome DENIED --door back", "expired"),
        ("--reason palm --person tenant-1", "palm"),
        ("--since 2020-07-01 --until 2020-07-01", "stranger expired"),
        ("--since 2020-07-01T13:00 --until 2020-07-02T00:00", "expired palm"),
        ("--since 2020-07-01 --until 2020-07-01 --hours 22:00-06:00", "palm"),
    ],
)
def test_filters(summer, options, reasons):
    assert [line["reason"] for line in summer.lines("log", *options.split())] == reasons.split()


@pytest.mark.parametrize("options", ["--person nobody", "--door side", "--outcome allowed", "--since 1/2/2020"])
def test_a_mistyped_filter_is_an_error_and_not_an_empty_log(summer, options):
    assert options.split()[1] in summer.run("log", *options.split(), expect=1).stderr


def test_pages_cover_every_row_once_even_within_one_millisecond(admin):
    admin.door("front")
    happened(admin, "front", *[(1000 + number // 4, "denied", f"r{number}") for number in range(10)])
    seen, before = [], None
    while True:
        page = queries.log_page(admin.site, LogFilter(event="denied"), before, limit=3)
        seen += [entry.reason for entry in page.entries]
        if (before := page.older) is None:
            break
    assert seen == [f"r{number}" for number in reversed(range(10))]
    with pytest.raises(PalmgateError):
        queries.log_page(admin.site, before="1; DROP TABLE log")


def test_a_readers_text_stays_text_in_the_terminal_and_in_a_spreadsheet(summer):
    assert "\x1b" not in summer.run("log").stdout
    summer.run("log", "--door", "back", "--outcome", "denied", "--csv", path := summer.folder / "log.csv")
    (row,) = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
    assert (row["person"], row["detail"][:7]) == ("tenant-2", "'=cmd()")


def test_retention_deletes_old_rows_and_they_do_not_come_back(admin):
    admin.door("front")
    now_ms = admin.site.now_ms()
    events = [(now_ms - 40 * DAY_MS, "denied", "old"), (now_ms - 20 * DAY_MS, "denied", "recent")]
    happened(admin, "front", *events)
    assert "Deleted 1 log row" in admin.run("settings", "--keep-log-days", 30).stderr
    happened(admin, "front", *events)
    assert [line["reason"] for line in admin.lines("log", "--outcome", "denied")] == ["recent"]

    with Site(admin.site.folder, admin.site.database_key, lambda: now_ms / 1000 + 15 * 86_400) as later:
        admin.site = later
        admin.sync()
        assert admin.lines("log", "--outcome", "denied") == []
        assert activity.denials_by_reason(later, days=100) == {}


def test_daily_totals_follow_the_sites_midnight(summer):
    with Site(summer.site.folder, summer.site.database_key, lambda: ms("2020-07-02 12:00") / 1000) as site:
        assert [(each.day, each.granted, each.denied) for each in activity.daily_totals(site, 3)] == [
            (date(2020, 6, 30), 1, 0),
            (date(2020, 7, 1), 0, 2),
            (date(2020, 7, 2), 1, 0),
        ]
        assert activity.denials_by_reason(site, reader="back") == {"expired": 1}
        set_timezone(site, "utc")
        assert [(each.granted, each.denied) for each in activity.daily_totals(site, 3)] == [(1, 1), (1, 1), (0, 0)]


def test_those_who_often_need_a_second_try_are_named(admin):
    admin.people("worn-palm", "after-a-stranger")
    admin.door("front")
    events = []
    for hour in range(1, 5):
        at_ms = admin.site.now_ms() - (10 - hour) * 3_600_000
        events += [(at_ms, "denied", "stranger"), (at_ms + 3000, "granted", "palm", "worn-palm", "second try")]
        events += [(at_ms + 60_000, "denied", "stranger"), (at_ms + 62_000, "granted", "palm", "after-a-stranger")]
    happened(admin, "front", *events)
    assert activity.often_turned_away(admin.site) == [activity.OftenTurnedAway("worn-palm", "", 4, 4)]
    assert "worn-palm should enrol again" in admin.run("activity").stdout


@pytest.mark.parametrize("word", ["--json", "-"])
def test_an_option_is_not_taken_for_the_files_name(summer, monkeypatch, word):
    monkeypatch.chdir(summer.folder)
    assert "where a file's name should be" in summer.run("log", "--csv", word, expect=1).output
    assert not (summer.folder / word).exists()


def test_visits_are_one_row_each_with_the_name_and_are_counted_by_day(summer):
    directory.edit_person(summer.site, "tenant-1", name='=Tenant "1"')
    summer.run("log", "--visits", "--csv", path := summer.folder / "visits.csv")
    rows = list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
    assert [tuple(row[key] for key in ("time", "name", "door", "outcome", "reason")) for row in rows] == [
        ("2020-06-30T23:59:59+01:00", '\'=Tenant "1"', "front", "granted", "palm"),
        ("2020-07-01T00:00:00+01:00", "", "front", "denied", "stranger"),
        ("2020-07-01T13:00:00+01:00", "tenant-2", "back", "denied", "expired"),
        ("2020-07-02T00:00:00+01:00", "tenant-2", "front", "granted", "palm"),
    ]
    assert summer.lines("log", "--visits") == summer.lines("log", "--visits", "--last", 9)
    assert '=Tenant "1"' in summer.run("log", "--visits").stdout
    assert [(each.visits, each.people) for each in visits_by_day(summer.site)] == [(1, 1), (2, 1), (1, 1)]


@pytest.mark.parametrize("zone", ["Europe/London", "Australia/Lord_Howe", "America/Santiago"])
def test_hours_pick_just_the_rows_that_a_wall_clock_would_across_changes_of_the_clocks(admin, zone):
    admin.door("front")
    set_timezone(admin.site, zone)
    starts = (ms(f"2020-{day} 00:00") for day in ("03-28", "04-03", "09-05", "10-02", "10-24"))
    times = [0, *(start + step * 1_000_000 for start in starts for step in range(220))]
    happened(admin, "front", *[(time_ms, "denied", "stranger") for time_ms in times])
    every = list(queries.read_log(admin.site, LogFilter(only_visits=True)))
    written = [time for time, _ in queries.read_as_text(admin.site, LogFilter(only_visits=True), str)]
    assert written == [each.time.isoformat() for each in every]
    for text in ("22:00-06:00", "01:10-01:40", "02:10-02:20", "23:30-00:30", "01:30-01:30", "sat 18:00-02:15"):
        wanted = LogFilter(hours=parse_hours(text), only_visits=True)
        expected = [each for each in every if covers(Schedule("", (wanted.hours,)), each.time, set())]
        assert expected and list(queries.read_log(admin.site, wanted)) == expected
        first = queries.log_page(admin.site, wanted, limit=2)
        assert first.entries + queries.log_page(admin.site, wanted, first.older, 9999).entries == expected[::-1]


def test_an_export_counts_off_its_days_as_it_goes(summer):
    watched, wanted = Watched(), LogFilter(until=date(2020, 12, 31))
    places = [watched.now() for _ in queries.read_as_text(summer.site, wanted, str, watched)]
    assert places == ["Exporting days: 0 of 2"] * 3 + ["Exporting days: 1 of 2"]
    assert watched.now() == ""
