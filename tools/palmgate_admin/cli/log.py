"""Commands that read the log: `log` and `activity`."""

import json
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from palmgate.cli.options import JsonOption
from palmgate.cli.program import say
from palmgate_admin.cli import terminal
from palmgate_admin.cli.terminal import show, show_table, unlock
from palmgate_admin.progress import quiet, shown
from palmgate_admin.site import audit, exports
from palmgate_admin.site.database import Site
from palmgate_admin.site.dates import parse_moment
from palmgate_admin.site.doors.broker import broker_of
from palmgate_admin.site.log.activity import daily_totals, denials_by_reason, often_turned_away
from palmgate_admin.site.log.queries import LogEntry, LogFilter, arrivals, log_page
from palmgate_admin.site.log.time_of_day import parse_hours
from palmgate_admin.site.settings import local_now

ReaderOption = Annotated[str | None, typer.Option("--reader", "--door", help="Only this door.")]
_ROWS_ON_A_SCREEN = 50
_ROWS_BEFORE_FOLLOWING = 10
_FOLLOW_EVERY_S = 0.2


def log(
    context: typer.Context,
    person: Annotated[str | None, typer.Option(help="Only this ID.")] = None,
    reader: ReaderOption = None,
    event: Annotated[str | None, typer.Option("--outcome", "--event", help="granted, denied, alarm, admin...")] = None,
    reason: Annotated[str | None, typer.Option(help="Such as stranger, expired or revoke.")] = None,
    since: Annotated[str | None, typer.Option(help="A date, a time or both, in the site's zone.")] = None,
    until: Annotated[str | None, typer.Option(help="The same. A date covers its whole day.")] = None,
    hours: Annotated[str | None, typer.Option(help='Times of day, such as 22:00-06:00 or "tue 18:00-24:00".')] = None,
    visits: Annotated[bool, typer.Option("--visits", help="One row a visit, with the name.")] = False,
    last: Annotated[int | None, typer.Option(min=1, help="Only the newest rows. The table shows 50.")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing rows as they happen, through the broker.")
    ] = False,
    as_json: JsonOption = False,
    csv: Annotated[Path | None, typer.Option(help="Export every matching row to this file.")] = None,
) -> None:
    if csv and (last or as_json or follow):
        raise typer.BadParameter("--csv cannot be used with --last, --json or --follow")

    site = unlock(context)
    today = local_now(site).date()
    start, end = (parse_moment(text, today) if text else None for text in (since, until))
    span = parse_hours(hours) if hours else None
    wanted = LogFilter(person, reader, event and event.lower(), reason and reason.lower(), start, end, span, visits)
    if follow:
        _follow(site, wanted, last or _ROWS_BEFORE_FOLLOWING, as_json)
    elif csv:
        terminal.write_out(csv, exports.log_csv(site, wanted, shown), site)
        say(f"Wrote {csv}.")
    elif as_json and last:
        entries = reversed(log_page(site, wanted, limit=last).entries)
        terminal.write_out(None, (json.dumps(exports.log_fields(entry, visits)) + "\n" for entry in entries))
    elif as_json:
        # A bar would be mixed up with rows that reach the screen, directly or through a pipe.
        is_to_a_file = sys.stdout.seekable() and not sys.stdout.isatty()
        terminal.write_out(None, exports.log_json(site, wanted, shown if is_to_a_file else quiet))
    else:
        page = log_page(site, wanted, limit=last or _ROWS_ON_A_SCREEN)
        (_show_visits if visits else _show_entries)(reversed(page.entries))
        if page.older:
            say("There are older rows: use --last, --json or --csv.")


def activity(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=3660, help="How far back to look.")] = 14,
    reader: ReaderOption = None,
) -> None:
    site = unlock(context)
    totals = ((each.day, each.granted, each.denied, each.alarms) for each in daily_totals(site, days, reader))
    show_table(("day", "granted", "denied", "alarms"), totals, "")
    for reason, total in denials_by_reason(site, days, reader).items():
        show(f"Denied, {reason}: {total:,}")
    for each in often_turned_away(site, days):
        show(f"{each.person} should enrol again: {each.misses} of {each.grants} entries took more than one try.")


def _follow(site: Site, wanted: LogFilter, last: int, as_json: bool) -> None:
    """Until Ctrl-C or SIGTERM."""
    from palmgate_admin.sync.live import LiveLink

    with site.reading():
        entries, row = log_page(site, wanted, limit=last).entries[::-1], audit.newest_row(site)
    if not broker_of(site):
        say("The site has no broker, so a door's rows come only when it is synced.")
    cells, problem, first_try_over_s = _visit_cells if wanted.only_visits else _entry_cells, None, time.monotonic() + 3
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), closing(LiveLink(site, sends_changes=False)) as link:
        while True:
            for entry in entries:
                words = "  ".join(str(cell) for cell in cells(entry) if cell)
                show(json.dumps(exports.log_fields(entry, wanted.only_visits)) if as_json else words)
            sys.stdout.flush()
            while link.warnings:
                say("Warning, {}: {}".format(*link.warnings.pop(0)))
            if link.problem != problem and time.monotonic() > first_try_over_s:
                problem = link.problem
                say(f"{problem} Trying again." if problem else "Connected to the broker.")
            time.sleep(_FOLLOW_EVERY_S)
            entries, row = arrivals(site, wanted, row)


def _show_entries(entries: Iterable[LogEntry]) -> None:
    show_table(("time", "reader", "event", "person", "reason", "notes", "by"), map(_entry_cells, entries), "No rows.")


def _show_visits(visits: Iterable[LogEntry]) -> None:
    show_table(("time", "name", "id", "door", "outcome", "reason"), map(_visit_cells, visits), "No visits.")


def _entry_cells(entry: LogEntry) -> tuple[object, ...]:
    notes = (entry.detail, "time uncertain" * (not entry.time_trusted), "replayed" * entry.replayed)
    person = "(erased)" if entry.erased else entry.person
    when = f"{entry.time:%Y-%m-%d %H:%M:%S}"
    actor = entry.actor and f"{entry.actor} ({entry.via})"
    return when, entry.reader, entry.event, person, entry.reason, "; ".join(filter(None, notes)), actor


def _visit_cells(visit: LogEntry) -> tuple[object, ...]:
    when = f"{visit.time:%Y-%m-%d %H:%M:%S}{' or later' * (not visit.time_trusted)}"
    name = "(erased)" if visit.erased else visit.name or visit.person
    return when, name, visit.person, visit.reader, visit.event, visit.meaning + " (replayed)" * visit.replayed
