"""Whether a weekly schedule covers a time on the site's wall clock."""

from collections.abc import Set
from datetime import date, datetime, timedelta

from palmgate.model.rules import Day, Schedule

_WEEKDAYS = tuple(Day)[:7]


def covers(schedule: Schedule, local: datetime, holidays: Set[date]) -> bool:
    """Going by the wall clock means that daylight saving needs no rule of its own."""
    minute = local.hour * 60 + local.minute
    today = _kind_of(local.date(), holidays)
    yesterday = _kind_of(local.date() - timedelta(days=1), holidays)
    for span in schedule.spans:
        overnight = span.end_minute <= span.start_minute
        if today in span.days and minute >= span.start_minute and (overnight or minute < span.end_minute):
            return True
        if overnight and yesterday in span.days and minute < span.end_minute:
            return True
    return False


def _kind_of(day: date, holidays: Set[date]) -> Day:
    return Day.HOLIDAY if day in holidays else _WEEKDAYS[day.weekday()]
