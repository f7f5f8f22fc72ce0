"""Given two values of one setting, one that admits no more than either. `NoNarrower` says that there is none."""

from collections.abc import Iterable, Sequence
from datetime import date

from palmgate.access.bounds import end_of, start_of
from palmgate.model.cards import Card
from palmgate.model.rules import EVERYONE, MINUTES_A_DAY, Day, Lockdown, Span
from palmgate_admin.site.doors.lineage.aspects import Dates, Keypad, Palm, in_order
from palmgate_admin.site.doors.policy import Admit, Policy


class NoNarrower(Exception):
    """Each value admits something that the other does not, or narrowing would destroy something. The admin decides."""


def neither(ours: object, theirs: object) -> object:
    raise NoNarrower


def dates(ours: Dates, theirs: Dates) -> Dates:
    start = max(filter(None, (ours[0], theirs[0])), key=start_of, default=None)
    end = min(filter(None, (ours[1], theirs[1])), key=end_of, default=None)
    if start and end and end_of(end) <= start_of(start):
        raise NoNarrower
    return start, end


def groups(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in ours if name in theirs)


def keypad(ours: Keypad, theirs: Keypad) -> Keypad:
    if any(our is not None and our != their for our, their in zip(ours, theirs, strict=True)):
        raise NoNarrower
    return ours


def card(ours: Card | None, theirs: Card | None) -> Card | None:
    if ours and theirs:
        raise NoNarrower
    return None


def palm(ours: Palm, theirs: Palm) -> Palm:
    if ours is not None:
        raise NoNarrower
    return None


def floor(ours: float | None, theirs: float | None) -> float | None:
    return max((each for each in (ours, theirs) if each is not None), default=None)


def policy(ours: Policy, theirs: Policy) -> Policy:
    """It goes by the schedules' names. Their hours are compared apart from this."""
    admits = [each for each in ours.admits if _is_within(each, theirs.admits)]
    admits += [each for each in theirs.admits if _is_within(each, ours.admits)]
    pin_always = ours.pin_always or theirs.pin_always
    pin_schedules = {ours.pin_schedule, theirs.pin_schedule} - {None}
    if not admits or (len(pin_schedules) > 1 and not pin_always):
        raise NoNarrower
    pin_schedule = (ours if ours.pin_always else theirs).pin_schedule if pin_always else next(iter(pin_schedules), None)
    fallback, last_known = (
        ours.pin_fallback and theirs.pin_fallback,
        ours.use_last_known_time and theirs.use_last_known_time,
    )
    hold_open = ours.hold_open if ours.hold_open == theirs.hold_open else None
    lockdown_group = ours.lockdown_group if ours.lockdown_group == theirs.lockdown_group else None
    remote = (
        ours.remote_unlock and theirs.remote_unlock,
        ours.home_assistant_unlock and theirs.home_assistant_unlock,
        ours.home_assistant_ids and theirs.home_assistant_ids,
    )
    return in_order(Policy(admits, pin_always, pin_schedule, fallback, last_known, hold_open, lockdown_group, *remote))


def lockdown(ours: Lockdown | None, theirs: Lockdown | None) -> Lockdown | None:
    """Between two lockdowns the admin decides, so that neither group is shut out unasked."""
    if ours and theirs and ours.group is not None:
        raise NoNarrower
    return ours or theirs


def hours(ours: Sequence[Span], theirs: Sequence[Span], admits: bool, asks_pin: bool) -> Sequence[Span]:
    """Fewer hours are narrower where a schedule admits, and wider where it asks for a PIN."""
    for first, second in ((ours, theirs), (theirs, ours)):
        has_fewer = all(_minutes(first, day) <= _minutes(second, day) for day in Day)
        has_more = all(_minutes(first, day) >= _minutes(second, day) for day in Day)
        if (has_fewer or not admits) and (has_more or not asks_pin):
            return first
    raise NoNarrower


def holiday(day: date, admitting: Iterable[Sequence[Span]]) -> bool:
    """A holiday is the narrower, unless a schedule opens for longer on holidays than on that weekday."""
    if any(_minutes(spans, Day.HOLIDAY) - _minutes(spans, tuple(Day)[day.weekday()]) for spans in admitting):
        raise NoNarrower
    return True


def _is_within(admit: Admit, others: Iterable[Admit]) -> bool:
    return any(each.group in (EVERYONE, admit.group) and each.schedule in (None, admit.schedule) for each in others)


def _minutes(spans: Iterable[Span], day: Day) -> set[int]:
    """Counted from the start of that day, so an overnight span runs past one day's minutes."""
    return {
        minute
        for span in spans
        if day in span.days
        for minute in range(span.start_minute, span.end_minute + MINUTES_A_DAY * (span.end_minute <= span.start_minute))
    }
