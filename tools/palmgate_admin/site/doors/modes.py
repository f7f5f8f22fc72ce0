"""Lockdown and open hours: ordering a lockdown, and saying what each door makes of its modes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from palmgate.access.bounds import has_ended
from palmgate.access.decision import is_in_open_hours
from palmgate.exchange.health import Health
from palmgate.exchange.newer_rules import has_times
from palmgate.model.rules import Credential, Lockdown, Moment, Rules
from palmgate_admin.site import audit
from palmgate_admin.site.access.hours import describe_span
from palmgate_admin.site.audit import Action
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.doors import rules as site_rules
from palmgate_admin.site.doors.policy import describe_lockdown
from palmgate_admin.site.doors.readers import Reader
from palmgate_admin.site.names import counted
from palmgate_admin.site.settings import local_now

_LOCKDOWN_IN_DOUBT = (Action.LOCKDOWN, Action.END_LOCKDOWN, Action.RESTORE, Action.RESEND, Action.ROLLED_BACK)


@dataclass(frozen=True)
class LockdownStatus:
    words: str
    confirmed: bool
    """Whether the door has reported that it does as `words` say."""


def lock_down(site: Site, names: Sequence[str] = (), group: str | None = None, nobody: bool = False) -> list[Reader]:
    """The named doors, or all. By default a lockdown in force keeps its group, and a new one takes the door's."""

    def chosen(reader: Reader) -> Lockdown:
        return Lockdown(group) if group or nobody else reader.lockdown or Lockdown(reader.policy.lockdown_group)

    with site.writing():
        return [reader_changes.set_lockdown(site, each.name, chosen(each)) for each in _doors(site, names)]


def end_lockdown(site: Site, names: Sequence[str] = ()) -> list[Reader]:
    with site.writing():
        return [reader_changes.set_lockdown(site, each.name, None) for each in _doors(site, names)]


def _doors(site: Site, names: Sequence[str]) -> list[Reader]:
    chosen = readers.choose_readers(site, names)
    if all(each.is_station for each in chosen):
        names = [each.name for each in chosen]  # So they are refused: doing nothing would look like a lockdown.
    return [readers.checked_door(each) for each in chosen if names or not each.is_station]


def lockdowns_ordered(site: Site) -> int:
    """It changes with each new lockdown, so that an old page cannot end one that it never showed."""
    with site.reading() as db:
        query = "SELECT count(*) FROM log WHERE reason = ? AND event = ?"
        return int(db.execute(query, (Action.LOCKDOWN.value, audit.ADMIN_EVENT)).fetchone()[0])


def lockdown_status(site: Site, reader: Reader) -> LockdownStatus | None:
    """None at a door that, as far as the site knows, is in no lockdown and should be in none."""
    with site.reading() as db:
        in_doubt = audit.is_one_of(_LOCKDOWN_IN_DOUBT)
        query = f"SELECT DISTINCT action FROM pending WHERE reader = ? AND {in_doubt} AND NOT obeyed"
        pending = {action for (action,) in db.execute(query, (reader.serial,))}
    who = describe_lockdown(reader.lockdown)
    if reader.health and reader.health.card_bits:
        who += " at this reader, but the panel's other readers and its own open hours go on"
    if reader.lockdown and pending:
        return LockdownStatus(f"lockdown NOT CONFIRMED ({who}): until it is synced, it may let people in", False)
    if reader.health and reader.health.lockdown_switch:
        also = f"in lockdown ({who}), and " if reader.lockdown else ""
        return LockdownStatus(f"{also}locked down by its inside switch when it last reported", True)
    if Action.END_LOCKDOWN in pending:
        return LockdownStatus("the end of its lockdown is not confirmed: until then it may turn people away", False)
    return LockdownStatus(f"in lockdown: {who}", True) if reader.lockdown else None


def lockdown_warnings(site: Site, reader: Reader) -> list[str]:
    """A lockdown gives its group no access, which someone in a hurry may expect of it."""
    group = reader.lockdown.group if reader.lockdown else reader.policy.lockdown_group
    if group is None:
        return []
    admitted = site_rules.credentials_for(site_rules.rules_for(site, reader), site_rules.credentials(site))
    if any(group in each.groups and not each.suspended for each in admitted):
        return []
    return [f"{reader.name} admits nobody who is in {group}, so in a lockdown nobody gets in there."]


def describe_open_hours(reader: Reader) -> str | None:
    if reader.policy.hold_open is None:
        return None
    state = "held open when it last reported" if reader.health and reader.health.held_open else None
    obstacle = _why_never_open(reader) or ("stopped by the lockdown" if reader.lockdown else None)
    return f"{reader.policy.hold_open}, {obstacle or state or 'from the first admitted person on'}"


def knows_modes(reader: Reader) -> bool:
    """One that has not said is taken to know them, since its bundle is safe either way."""
    return not (reader.health and reader.health.version) or bool(reader.health and reader.health.rules_known)


def mode_warnings(site: Site, reader: Reader) -> list[str]:
    """Where the door cannot do all that its rules ask."""
    never_open = reader.policy.hold_open and _why_never_open(reader)
    warnings = [f"its open hours are {never_open}"] if never_open else []
    if knows_modes(reader):
        return warnings
    now = local_now(site)
    admitted = site_rules.credentials_for(site_rules.rules_for(site, reader), site_rules.credentials(site))
    current = [each for each in admitted if not has_ended(each.valid_until, now)]
    if reader.lockdown:
        warnings.append('until it is upgraded, it logs those whom the lockdown turns away as "suspended"')
    if guests := sum(map(has_times, current)):
        who = counted(guests, "person", "people")
        warnings.append(f"until it is upgraded, it admits {who} with a start or end time on their whole days only")
    if any(each.longer_unlock for each in current):
        warnings.append("until it is upgraded, it gives nobody a longer unlock")
    return warnings


def explain_modes(reader: Reader, rules: Rules, credential: Credential | None, time: datetime) -> list[str]:
    """Sentences for `why`. `rules` are those that the door will go by."""
    health, lines = reader.health or Health(), []
    if rules.lockdown:
        lines.append(f"The door is in lockdown until that is ended: {describe_lockdown(rules.lockdown)}.")
    if health.lockdown_switch:
        lines.append("When it last reported, its inside switch had locked it down.")
    if hours := rules.hold_open:
        text = f"The door's open hours are {hours.name} ({'; '.join(map(describe_span, hours.spans))})"
        if obstacle := _why_never_open(reader) or (rules.lockdown and "stopped by the lockdown"):
            lines.append(f"{text}, but are {obstacle}.")
        elif is_in_open_hours(rules, Moment(time)):
            lines.append(f"{text}. Once it has admitted someone in them, it stays unlocked for anyone.")
        else:
            holiday = ", on a holiday," * (time.date() in rules.holidays)
            lines.append(f"{text}. This time{holiday} is outside them.")
    if credential and credential.longer_unlock:
        obstacle = _why_no_modes(reader)
        lines.append(f"Their longer unlock is {obstacle}." if obstacle else "They get a longer unlock.")
    if credential and has_times(credential) and not knows_modes(reader):
        lines.append("Until it is upgraded, the door admits them on their whole days only.")
    return lines


def _why_no_modes(reader: Reader) -> str | None:
    if reader.health and reader.health.card_bits:
        return "not applied, since the building's panel moves the lock"
    return None if knows_modes(reader) else "not applied until the reader is upgraded"


def _why_never_open(reader: Reader) -> str | None:
    # Until its service has run, it may yet find a clock.
    lacks_time = reader.health and reader.health.protection and not reader.health.clock_trusted
    return _why_no_modes(reader) or ("not applied until its clock is trusted" if lacks_time else None)
