"""What each door is doing, what it has yet to confirm, and what needs the admin's attention."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from palmgate.access.bounds import has_ended
from palmgate.access.decision import locked_out_by_power_cut
from palmgate.access.panel_rules import card_problem
from palmgate.access.pin_rule import asks_for_pin, pin_mismatches
from palmgate.exchange.health import Health
from palmgate.model.encodings import ENCODINGS
from palmgate.model.rules import Credential, Rules
from palmgate_admin.site import audit
from palmgate_admin.site.audit import Action
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import modes, rules
from palmgate_admin.site.doors.clock import clock_warnings
from palmgate_admin.site.doors.lineage import history
from palmgate_admin.site.doors.lineage.widenings import doors_held_back, list_widenings
from palmgate_admin.site.doors.readers import Reader, list_readers
from palmgate_admin.site.names import some_of
from palmgate_admin.site.settings import local_now, local_time, zone_of
from palmgate_admin.site.vault.backup import list_backups

_TO_UPGRADE = "it runs an earlier Palmgate, so upgrade it: until then it is sent older templates, and checks no fingers"
_OBEYED = "obeyed"
SILENT_AFTER = timedelta(days=30)


@dataclass(frozen=True)
class Change:
    time: datetime
    action: Action
    person: str | None
    """None when it concerns nobody, or someone whom the site has erased or never knew."""
    detail: str
    sent: bool
    """Whether a bundle that holds it has been written or sent. Only the door's report confirms it."""
    obeyed: bool = False
    """The door has reported that a notice put it in force. Only the bundle that holds it is still to come."""

    @property
    def urgent(self) -> bool:
        return self.action in audit.URGENT and not self.obeyed


@dataclass(frozen=True)
class DoorStatus:
    reader: Reader
    pending: int
    urgent: int
    """How many of the pending changes are revocations, suspensions or erasures."""
    unheard_since_restore: bool
    clock_error_s: float | None
    """How far ahead the reader's clock was. Known only after a sync over a network."""
    warnings: tuple[str, ...]
    first_bundle_held: str | None = None
    """Why it gets no first bundle unless the sync is forced."""
    lockdown: modes.LockdownStatus | None = None
    open_hours: str | None = None
    obeyed: int = 0
    """How many of the pending changes a notice has put in force. None of those is urgent."""


@dataclass(frozen=True)
class Overview:
    doors: list[DoorStatus]
    captures_to_review: int
    unusable_palms: int
    last_backup: datetime | None
    widenings: int = 0
    """How many wait for the admin."""


@dataclass(frozen=True)
class Coverage:
    """Whom a reader's rules cover today."""

    admitted: int
    locked_out_by_power_cut: int
    without_needed_pin: int
    without_usable_card: int


def overview(site: Site) -> Overview:
    with site.reading() as db:
        (captures,) = db.execute("SELECT count(*) FROM invitation WHERE captured_ms IS NOT NULL").fetchone()
        (unusable,) = db.execute("SELECT count(*) FROM palm INDEXED BY palm_by_owner WHERE NOT usable").fetchone()
        last_backup = max((backup.time for backup in list_backups(site)), default=None)
        held_back = doors_held_back(site)
        doors = [door_status(site, reader, held_back) for reader in list_readers(site)]
        return Overview(doors, captures, unusable, last_backup, len(list_widenings(site)))


def door_status(site: Site, reader: Reader, held_back: set[int] | None = None) -> DoorStatus:
    held_back = doors_held_back(site) if held_back is None else held_back
    with site.reading() as db:
        query = "SELECT iif(obeyed, :obeyed, action), count(*) FROM pending WHERE reader = :reader GROUP BY 1"
        counts = dict(db.execute(query, {"obeyed": _OBEYED, "reader": reader.serial}))
        clock_error_s = None
        if reader.health and reader.last_contact and reader.contact_was_live:
            clock_error_s = reader.health.time_ms / 1000 - reader.last_contact.timestamp()
        warnings = _warnings(reader, local_now(site)) + clock_warnings(site, reader, clock_error_s)
        warnings += modes.mode_warnings(site, reader)
    is_unheard = reader.unheard_before is not None
    since = "the restore" if Action.RESTORE in counts else "another copy of the site was found"
    checks = {
        f"not heard from since {since}, so the site may not know of later changes": is_unheard,
        "it only narrows access until you settle the list of widenings": reader.serial in held_back,
        "it holds bundles from two copies of the site, and admits only whom both do": len(reader.heads or ()) > 1,
        "it has not followed the change of signing key, so whoever has the old key can still control it": (
            reader.trusts != site.identity.id
        ),
    }
    rollback = [describe_rollback(site, reader)] if Action.ROLLED_BACK in counts else []
    warnings = [*rollback, *(warning for warning, applies in checks.items() if applies), *warnings]
    urgent = sum(counts.get(action, 0) for action in audit.URGENT)
    held = why_no_first_bundle(site, reader, held_back)
    in_modes = modes.lockdown_status(site, reader), modes.describe_open_hours(reader), counts.get(_OBEYED, 0)
    return DoorStatus(reader, sum(counts.values()), urgent, is_unheard, clock_error_s, tuple(warnings), held, *in_modes)


def describe_rollback(site: Site, reader: Reader) -> str:
    admitted = history.may_still_admit(site, reader)
    risk = f", and may admit {some_of(admitted, 200)}" if admitted else ""
    return f"it was rolled back to an older bundle, as when a card is restored from an image{risk}"


def why_no_first_bundle(site: Site, reader: Reader, held_back: set[int]) -> str | None:
    """A reader that has had a bundle lets an old copy of the site only narrow it. A new one would take anything."""
    if reader.bundle_issued or reader.bundle_in_force:
        return None
    if reader.replaces_unheard:
        return "unasked, because the reader that it replaces may have known of changes that this copy has missed"
    used = [each for each in list_readers(site) if each.bundle_issued or each.bundle_in_force]
    if unheard := [each.name for each in used if each.unheard_before is not None]:
        return f"until {', '.join(unheard)} has been heard from, because this copy of the site may have missed changes"
    return "until the list of widenings is settled" if held_back else None


def pending_changes(site: Site, reader: Reader, limit: int | None = None, token: str | None = None) -> list[Change]:
    """The urgent first, then the oldest. With a token, only that person's changes and those to the door's rules."""
    with site.reading() as db:
        zone = zone_of(site)
        rows = db.execute(
            f"""
            SELECT time_ms, action, (SELECT id FROM person WHERE token = chosen.token), detail,
                   serial <= (SELECT coalesce(max(holds_pending_to), 0) FROM issued
                              WHERE reader = :reader AND delivered NOT NULL), obeyed
            FROM (
                SELECT * FROM pending WHERE reader = :reader {"AND token IN ('', :token)" if token else ""}
                ORDER BY {audit.is_one_of(audit.URGENT)} AND NOT obeyed DESC, serial LIMIT :limit
            ) AS chosen
            """,
            {"reader": reader.serial, "token": token, "limit": -1 if limit is None else limit},
        )
        return [
            Change(local_time(time_ms, zone), Action(action), person, detail, bool(sent), bool(obeyed))
            for time_ms, action, person, detail, sent, obeyed in rows
        ]


def doors_yet_to_confirm(site: Site, token: str) -> list[str]:
    """The readers that have not confirmed the latest change to this person."""
    with site.reading() as db:
        rows = db.execute(
            "SELECT name FROM reader WHERE NOT "
            "(SELECT obeyed FROM pending WHERE reader = reader.serial AND token = ? ORDER BY serial DESC) ORDER BY key",
            (token,),
        )
        return [name for (name,) in rows]


def coverage(site: Site, reader: Reader, everyone: list[Credential] | None = None) -> Coverage:
    """`everyone` is `rules.credentials(site)`, for callers that ask about several readers."""
    with site.reading():
        door_rules, now = replace(rules.rules_for(site, reader), lockdown=None), local_now(site)
        everyone = rules.credentials(site, at_station=reader.is_station) if everyone is None else everyone
        admitted = rules.credentials_for(door_rules, everyone)
    current = [each for each in admitted if not each.suspended and not has_ended(each.valid_until, now)]
    keeps_time = reader.is_station or (reader.health is not None and reader.health.battery_clock)
    return Coverage(
        len(current),
        0 if keeps_time else _locked_out_by_power_cut(door_rules, current, now),
        sum(each.pin_hash is None for each in current) if asks_for_pin(reader.policy) else 0,
        sum(bool(card_problem(each, reader.health.card_bits)) for each in current) if reader.health else 0,
    )


def _locked_out_by_power_cut(door_rules: Rules, current: list[Credential], now: datetime) -> int:
    """Only their groups and dates decide it, and most people share those with many others."""
    alike = defaultdict(list)
    for each in current:
        alike[each.groups, each.valid_from, each.valid_until].append(each)
    return sum(len(people) for people in alike.values() if locked_out_by_power_cut(door_rules, people[0], now))


def mismatches(reader: Reader) -> list[str]:
    """Where the reader's rules do not suit the parts that it last said it has, or it needs upgrading."""
    health = reader.health or Health()
    pins = [each.value for each in pin_mismatches(reader.policy, health.protection, health.has_keypad)]
    return [_TO_UPGRADE, *pins] if set(ENCODINGS) - set(reader.encodings) else pins


def _warnings(reader: Reader, now: datetime) -> list[str]:
    health = reader.health
    if health is None or reader.last_contact is None:
        return ["has never reported"]
    silence = now - reader.last_contact
    checks = {
        f"alarm: {', '.join(health.alarms)}": bool(health.alarms),
        f"fault: {', '.join(health.faults)}": bool(health.faults),
        f"refused a bundle: {health.last_refusal}": bool(health.last_refusal),
        "its door service was not running": not health.running,
        f"silent for {silence.days} days": silence > SILENT_AFTER,
    }
    return [warning for warning, applies in checks.items() if applies] + mismatches(reader)
