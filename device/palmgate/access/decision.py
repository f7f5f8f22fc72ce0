"""The one decision on a known person, used by the door and by the laptop's `why`."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from palmgate.access.schedules import covers
from palmgate.model.events import Reason
from palmgate.model.rules import EVERYONE, Admission, Moment, Pass, Rules


@dataclass(frozen=True, slots=True)
class Decision:
    granted: bool
    reason: Reason
    admission: Admission | None = None
    """The rule that admits them, also when all that is missing is the PIN."""


def decide(rules: Rules, holder: Pass, moment: Moment, shown: Reason = Reason.PALM) -> Decision:
    """`shown` is what they have proved: `PALM`, `PALM_AND_PIN` or `NUMBER_AND_PIN`.

    A refusal with `PIN_NEEDED` becomes a grant once the PIN is shown too.
    """
    if holder.suspended:
        return Decision(False, Reason.SUSPENDED)
    if shown is Reason.NUMBER_AND_PIN and holder.keypad_number is None:
        return Decision(False, Reason.UNKNOWN_NUMBER)
    admissions = admissions_of(rules, holder)
    if not admissions:
        return Decision(False, Reason.NOT_ADMITTED)

    local = moment.at.astimezone(ZoneInfo(rules.timezone))
    time_known = moment.trusted or rules.use_last_known_time
    if refusal := _check_dates(holder, local, time_known):
        return Decision(False, refusal)
    admission = _in_hours(rules, admissions, local, time_known)
    if isinstance(admission, Reason):
        return Decision(False, admission)
    if shown is Reason.PALM and _pin_is_due(rules, local, time_known):
        return Decision(False, Reason.PIN_NEEDED if holder.pin_hash else Reason.NO_PIN, admission)
    return Decision(True, shown, admission)


def admissions_of(rules: Rules, holder: Pass) -> list[Admission]:
    return [each for each in rules.admissions if each.group == EVERYONE or each.group in holder.groups]


def locked_out_by_power_cut(rules: Rules, holder: Pass, now: datetime) -> bool:
    """Whether someone whose access has not ended would be refused only because the clock was lost."""
    return decide(rules, holder, Moment(now, trusted=False)).reason is Reason.CLOCK_UNTRUSTED


def uses_pin_of(rules: Rules, holder: Pass) -> bool:
    """Whether a reader with these rules could ever check this person's PIN. Others are not sent its hash."""
    asks = rules.pin_always or rules.pin_schedule is not None or rules.pin_fallback
    return bool(admissions_of(rules, holder)) and (asks or holder.keypad_number is not None)


def _check_dates(holder: Pass, local: datetime, time_known: bool) -> Reason | None:
    # An untrusted time is a lower bound: it proves that a date has passed, never that one has not.
    today = local.date()
    if holder.valid_until is not None and today > holder.valid_until:
        return Reason.EXPIRED
    if holder.valid_from is not None and today < holder.valid_from:
        return Reason.NOT_YET_VALID if time_known else Reason.CLOCK_UNTRUSTED
    if holder.valid_until is not None and not time_known:
        return Reason.CLOCK_UNTRUSTED
    return None


def _in_hours(rules: Rules, admissions: list[Admission], local: datetime, time_known: bool) -> Admission | Reason:
    for admission in admissions:
        if admission.schedule is None or (time_known and covers(admission.schedule, local, rules.holidays)):
            return admission
    if not time_known:
        return Reason.CLOCK_UNTRUSTED
    on_an_ordinary_day = any(each.schedule and covers(each.schedule, local, frozenset()) for each in admissions)
    return Reason.HOLIDAY if on_an_ordinary_day else Reason.OUTSIDE_SCHEDULE


def _pin_is_due(rules: Rules, local: datetime, time_known: bool) -> bool:
    if rules.pin_always:
        return True
    if rules.pin_schedule is None:
        return False
    # A holiday must never lift a PIN that the same weekday would need.
    return not time_known or any(covers(rules.pin_schedule, local, days) for days in (rules.holidays, frozenset()))
