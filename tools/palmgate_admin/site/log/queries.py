"""Reading the merged log of every door and of the admin's own actions."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from palmgate.model.events import PANEL_DECIDES, EventKind
from palmgate.model.reasons import meaning_of
from palmgate.model.rules import Span
from palmgate_admin.progress import Progress, quiet
from palmgate_admin.site import audit
from palmgate_admin.site.database import Connection, Site
from palmgate_admin.site.errors import Code, NotFound, SiteError
from palmgate_admin.site.log import time_of_day
from palmgate_admin.site.names import key_of
from palmgate_admin.site.people.directory import get_person
from palmgate_admin.site.settings import local_time, to_ms, zone_of

EVENTS = (*(event.value for event in EventKind), audit.ADMIN_EVENT)
VISIT_EVENTS = (EventKind.GRANTED.value, EventKind.DENIED.value)
"""A visit is one decision on one person. These rows stand for visits in every list, export and count."""
_COLUMNS = "time_ms, serial, reader, event, token, reason, detail, time_trusted, replayed, actor, via"
_ERASED = "SELECT token FROM tombstone WHERE token = ? AND standing = 'erased'"
_END_MS = 2**62
_DAY_MS = 86_400_000
_Row = tuple[Any, ...]


@dataclass(frozen=True)
class LogFilter:
    person: str | None = None
    reader: str | None = None
    event: str | None = None
    """One of `EVENTS`: the outcome."""
    reason: str | None = None
    since: datetime | date | None = None
    until: datetime | date | None = None
    """Both are inclusive, and a date covers its whole day. Without a zone they are in the site's."""
    hours: Span | None = None
    """Times of day. A night belongs to the date on which it starts, so it may run past `until`'s midnight."""
    only_visits: bool = False


class LogEntry(NamedTuple):
    time: datetime
    reader: str | None
    event: str
    person: str | None
    reason: str
    detail: str
    time_trusted: bool
    """False when the reader had lost the time. The true time is then no earlier."""
    replayed: bool
    erased: bool
    """It concerns someone who has been erased, and not one whom a restored site never knew."""
    actor: str | None
    """In an admin's row, the computer's user who acted. None in a row from before Palmgate recorded that."""
    via: str | None
    """One of `Via`, wherever there is an actor."""
    name: str | None
    """The person's name, as the site now has it."""
    cursor: str
    """Its place in the log, for `log_page`."""

    @property
    def panel_decides(self) -> bool:
        return self.event == EventKind.GRANTED and PANEL_DECIDES in self.detail

    @property
    def meaning(self) -> str:
        meaning = meaning_of(self.reason)
        return f"{meaning.replace('admitted', 'accepted')}; {PANEL_DECIDES}" if self.panel_decides else meaning


@dataclass(frozen=True)
class LogPage:
    entries: list[LogEntry]
    """Newest first."""
    older: str | None
    """Pass it as `before` for the next page. None on the last."""


EVERYTHING = LogFilter()


def log_page(site: Site, wanted: LogFilter = EVERYTHING, before: str | None = None, limit: int = 100) -> LogPage:
    """Any page costs the same, however deep in the log it lies."""
    with site.reading() as db, closing(_Search(site, wanted, before).rows(db, newest_first=True)) as rows:
        entries = list(map(entry_maker(site), islice(rows, min(limit, 10**9) + 1)))
    return LogPage(entries[:limit], entries[limit - 1].cursor if len(entries) > limit else None)


def read_log(site: Site, wanted: LogFilter = EVERYTHING) -> Iterator[LogEntry]:
    """Oldest first, a row at a time. A bad filter raises at once, not at the first row."""
    return map(entry_maker(site), _Search(site, wanted).stream())


def arrivals(site: Site, wanted: LogFilter, after_row: int) -> tuple[list[LogEntry], int]:
    """What has reached the site since `audit.newest_row` gave this, whatever its time, and what to pass next."""
    with site.reading() as db:
        newest = audit.newest_row(site)
        rows = _Search(site, wanted, after_row=after_row).rows(db, newest_first=False) if newest > after_row else ()
        return list(map(entry_maker(site), rows)), newest


def read_as_text(
    site: Site, wanted: LogFilter, render: Callable[[LogEntry], str], progress: Progress = quiet
) -> Iterator[tuple[str, str]]:
    """Each row's time in ISO form, and what `render` makes of the rest of it, which must not include the time.

    Most rows differ from an earlier one only in their time, so each text is made once.
    """
    entry_of, iso_time = entry_maker(site), time_of_day.iso_writer(zone_of(site))
    rest = lru_cache(2**18)(lambda facts: render(entry_of((0, 0, *facts))))
    return ((iso_time(row[0]), rest(row[2:])) for row in _Search(site, wanted).stream_by_day(progress))


def neighbours(site: Site, entry: LogEntry, within_ms: int, limit: int) -> list[_Row]:
    """The rows of the same reader that follow it, or precede it if `within_ms` is negative. Nearest first."""
    time_ms, serial = _place(entry.cursor)
    side, order = (">", "ASC") if within_ms > 0 else ("<", "DESC")
    with site.reading() as db:
        rows = db.execute(
            f"""
            SELECT {_COLUMNS} FROM log INDEXED BY log_by_reader
            WHERE reader = (SELECT reader FROM log WHERE serial = ?) AND time_ms BETWEEN ? AND ?
            AND (time_ms != ? OR serial {side} ?) ORDER BY time_ms {order}, serial {order} LIMIT ?
            """,
            (serial, *sorted((time_ms, time_ms + within_ms)), time_ms, serial, limit),
        )
        return list(rows)


def removed_doors(site: Site) -> list[str]:
    """Their log stays."""
    with site.reading() as db:
        rows = db.execute("SELECT name FROM reader GROUP BY key HAVING count(removed_ms) = count(*) ORDER BY key")
        return [name for (name,) in rows]


def reader_serials(site: Site, name: str) -> list[int]:
    """Every reader that has had this name, replaced and removed ones too."""
    with site.reading() as db:
        serials = [serial for (serial,) in db.execute("SELECT serial FROM reader WHERE key = ?", (key_of(name),))]
    if not serials:
        raise NotFound(f'There is no reader "{name}".')
    return serials


class _Search:
    def __init__(self, site: Site, wanted: LogFilter, before: str | None = None, after_row: int | None = None) -> None:
        events = VISIT_EVENTS if wanted.only_visits else EVENTS
        if wanted.event is not None and wanted.event not in events:
            among = " among visits" * wanted.only_visits
            raise SiteError(
                Code.INVALID, f'There is no event "{wanted.event}"{among}. Choose from: {", ".join(events)}.'
            )
        self._site, self._zone, self._hours = site, zone_of(site), wanted.hours
        self._first_ms, self._last_ms = _period(wanted, self._zone)
        self._values: dict[str, Any] = {
            "token": wanted.person and get_person(site, wanted.person).token,
            "reason": wanted.reason and str(wanted.reason),
            "event": wanted.event and str(wanted.event),
        }
        tests = ["time_ms BETWEEN :first AND :last", *(f"{name} = :{name}" for name, on in self._values.items() if on)]
        # SQLite cannot know which filter is the narrowest, and the wrong index means reading every row.
        choices = {"person": wanted.person, "reason": wanted.reason, "event": wanted.event, "reader": wanted.reader}
        index = next((name for name, applies in choices.items() if applies), "time")
        if wanted.only_visits:
            tests.append(f"+event IN {VISIT_EVENTS}")
        if before is not None:
            before_ms, before_serial = _place(before)
            self._last_ms = min(self._last_ms, before_ms)
            tests.append(f"(time_ms != {before_ms} OR serial < {before_serial})")
        if after_row is not None:
            tests.append(f"serial > {after_row:d}")
        source = f"log INDEXED BY log_by_{index}" if after_row is None else "log NOT INDEXED"
        select = f"SELECT {_COLUMNS} FROM {source} WHERE {' AND '.join(tests)}"
        # SQLite merges the parts of a union in order, where it would sort the whole of `reader IN (...)`.
        serials = reader_serials(site, wanted.reader) if wanted.reader else []
        self._query = " UNION ALL ".join(f"{select} AND reader = {serial}" for serial in serials) or select

    def stream(self) -> Iterator[_Row]:
        with self._site.connection() as db:
            yield from self.rows(db, newest_first=False)

    def stream_by_day(self, progress: Progress) -> Iterator[_Row]:
        """Progress is in days, since counting the rows would take nearly as long as reading them."""
        with self._site.connection() as db:
            query = "SELECT {}(time_ms) FROM log WHERE time_ms BETWEEN ? AND ?"
            period = self._first_ms, self._last_ms
            first, last = (db.execute(query.format(end), period).fetchone()[0] or 0 for end in ("min", "max"))
            day_ends = progress(range(first + _DAY_MS, last + _DAY_MS + 1, _DAY_MS), "Exporting days")
            day_end_ms = 0
            for row in self.rows(db, newest_first=False):
                while row[0] >= day_end_ms:
                    day_end_ms = next(day_ends, _END_MS)
                yield row

    def rows(self, db: Connection, newest_first: bool) -> Generator[_Row, None, None]:
        order = "DESC" if newest_first else "ASC"
        query = f"{self._query} ORDER BY time_ms {order}, serial {order}"

        def between(first_ms: int, last_ms: int) -> Generator[_Row, None, None]:
            with closing(db.execute(query, self._values | {"first": first_ms, "last": last_ms})) as rows:
                yield from rows

        if self._hours is None:
            return between(self._first_ms, self._last_ms)
        return time_of_day.within(self._hours, self._zone, between, self._first_ms, self._last_ms, newest_first)


def _period(wanted: LogFilter, zone: ZoneInfo) -> tuple[int, int]:
    def edge(moment: datetime | date, is_end: bool) -> int:
        if wanted.hours and not isinstance(moment, datetime):
            return time_of_day.window(wanted.hours, moment, zone)[is_end]
        return _last_ms(moment, zone) if is_end else to_ms(moment, zone)

    return edge(wanted.since, False) if wanted.since else 0, edge(wanted.until, True) if wanted.until else _END_MS


def _last_ms(until: datetime | date, zone: ZoneInfo) -> int:
    last_second = until if isinstance(until, datetime) else datetime(until.year, until.month, until.day, 23, 59, 59)
    return to_ms(last_second, zone) + 999


def _place(cursor: str) -> tuple[int, int]:
    time_ms, _, serial = cursor.partition("-")
    if not all(part.isascii() and part.isdigit() and len(part) < 18 for part in (time_ms, serial)):
        raise SiteError(Code.INVALID, "That is not a place in the log.")
    return int(time_ms), int(serial)


def entry_maker(site: Site) -> Callable[[_Row], LogEntry]:
    """It looks each person and door up once."""
    zone = zone_of(site)

    @cache
    def look_up(query: str, key: object) -> _Row | None:
        with site.reading() as db:
            return next(iter(db.execute(query, (key,)).fetchall()), None)

    def entry_of(row: _Row) -> LogEntry:
        time_ms, serial, reader, event, token, reason, detail, trusted, replayed, actor, via = row
        person, name = look_up("SELECT id, name FROM person WHERE token = ?", token) or (None, None)
        (door,) = look_up("SELECT name FROM reader WHERE serial = ?", reader) or (None,)
        flags = trusted == 1, replayed == 1, person is None and look_up(_ERASED, token) is not None
        time, cursor = local_time(time_ms, zone), f"{time_ms}-{serial}"
        return LogEntry(time, door, event, person, reason, detail, *flags, actor, via, name, cursor)

    return entry_of
