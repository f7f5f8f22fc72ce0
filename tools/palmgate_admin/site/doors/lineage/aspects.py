"""Each thing that decides access and that two copies of a site can disagree on: how to read, set and word it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from typing import Any

from palmgate.exchange.envelope import adapter
from palmgate.exchange.tombstones import AccessStatus
from palmgate.model.cards import Card
from palmgate.model.hands import Hand
from palmgate.model.recognition import Template
from palmgate.model.rules import Bound, Lockdown, Span
from palmgate_admin.site import audit, settings
from palmgate_admin.site.access import schedules
from palmgate_admin.site.access.hours import describe_span
from palmgate_admin.site.database import Site
from palmgate_admin.site.dates import bound_text
from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.doors.policy import Policy, describe_lockdown, describe_policy
from palmgate_admin.site.gallery_version import note_gallery_change
from palmgate_admin.site.log.activity import set_timezone
from palmgate_admin.site.palms import storage
from palmgate_admin.site.people import directory, pins, revocation
from palmgate_admin.site.people.directory import Person

LEARNED_CONSENT = "Learned from a door. The pictures and the record of consent were in another copy of the site."
Dates = tuple[Bound | None, Bound | None]
Keypad = tuple[str | None, str | None]
"""A PIN's hash, and a keypad number."""
Palm = tuple[str, str] | None
"""A template's method, and its data in hex."""


class Kind(StrEnum):
    DATES = "dates"
    GROUPS = "groups"
    PIN = "pin"
    CARD = "card"
    LONGER_UNLOCK = "longer-unlock"
    PALM = "palm"
    STATUS = "status"
    NEWCOMER = "newcomer"
    """The site admits someone whom the door does not hold."""
    DOOR_RULES = "door-rules"
    LOCKDOWN = "lockdown"
    SCHEDULE = "schedule"
    HOLIDAY = "holiday"
    TIMEZONE = "timezone"
    STRANGER_RATE = "stranger-rate"
    THRESHOLD = "threshold"
    UNKNOWN = "unknown"
    """The door holds something that the site cannot compare with its own."""


@dataclass(frozen=True)
class Subject:
    kind: Kind
    person: Person | None = None
    name: str = ""
    """Of the hand, door, schedule or day."""

    @property
    def owner(self) -> Person:
        assert self.person
        return self.person

    @property
    def label(self) -> str:
        return ASPECTS[self.kind].label.format(person=self.person and self.person.id, name=self.name)

    def read(self, site: Site) -> Any:
        return ASPECTS[self.kind].read(site, self)

    def write(self, site: Site, value: Any) -> None:
        ASPECTS[self.kind].write(site, self, value)

    def words(self, value: Any) -> str:
        return ASPECTS[self.kind].words(value)

    def to_json(self, value: Any) -> bytes:
        return adapter(ASPECTS[self.kind].shape).dump_json(value)

    def from_json(self, data: bytes) -> Any:
        return adapter(ASPECTS[self.kind].shape).validate_json(data)


@dataclass(frozen=True)
class Aspect:
    shape: Any
    label: str
    read: Callable[[Site, Subject], Any]
    write: Callable[[Site, Subject, Any], object]
    words: Callable[[Any], str]


def in_order(policy: Policy) -> Policy:
    """So that two policies that mean the same are equal."""
    return replace(policy, admits=sorted(set(policy.admits), key=str))


def palm_of(template: Template | None) -> Palm:
    return None if template is None else (template.method, template.data.hex())


def _describe_dates(dates: Dates) -> str:
    start, end = map(bound_text, dates)
    return f"{f'from {start}, ' if start else ''}{f'until {end}' if end else 'no end date'}"


def _describe_keypad(keypad: Keypad) -> str:
    return "no PIN" if keypad[0] is None else f"a PIN{f' and keypad number {keypad[1]}' if keypad[1] else ''}"


def _read_palm(site: Site, subject: Subject) -> Palm:
    templates = storage.templates(site, with_revoked=True, token=subject.owner.token)
    return palm_of(next((each for each in templates if each.hand == subject.name), None))


def _write_palm(site: Site, subject: Subject, palm: Palm) -> None:
    person, hand = subject.owner, Hand(subject.name)
    if palm is None:
        storage.delete_palms(site, person.token, [hand])
        return
    template = Template(person.id, hand, palm[0], bytes.fromhex(palm[1]))
    storage.store_palm(site, person.token, template, [], settings.recognition_of(site).locator, LEARNED_CONSENT)
    note_gallery_change(site)


def _write_card(site: Site, subject: Subject, card: Card | None) -> None:
    """Whoever has the card here had lost it in the other copy."""
    if card and (holder := directory.card_holder(site, card)):
        directory.edit_person(site, holder, card=None)
    directory.edit_person(site, subject.owner.id, card=card)


def _write_holiday(site: Site, subject: Subject, is_holiday: bool) -> None:
    (schedules.add_holiday if is_holiday else schedules.make_ordinary_day)(site, date.fromisoformat(subject.name))


def _write_threshold(site: Site, _: Subject, floor: float | None) -> None:
    site.store(min_threshold=floor)
    audit.record(site, audit.Action.CHANGE_SETTINGS, "threshold", doors=audit.every_door(site))


ASPECTS = {
    Kind.DATES: Aspect(
        Dates,
        "The dates of {person}",
        lambda _, it: (it.owner.valid_from, it.owner.valid_until),
        lambda site, it, dates: directory.edit_person(site, it.owner.id, valid_from=dates[0], valid_until=dates[1]),
        _describe_dates,
    ),
    Kind.GROUPS: Aspect(
        tuple[str, ...],
        "The groups of {person}",
        lambda _, it: it.owner.groups,
        lambda site, it, groups: directory.edit_person(site, it.owner.id, groups=groups),
        lambda groups: ", ".join(groups) or "none",
    ),
    Kind.PIN: Aspect(
        Keypad,
        "The PIN of {person}",
        lambda site, it: pins.stored_pin(site, it.owner.token),
        lambda site, it, keypad: pins.restore_pin(site, it.owner.id, *keypad),
        _describe_keypad,
    ),
    Kind.CARD: Aspect(
        Card | None, "The card of {person}", lambda _, it: it.owner.card, _write_card, lambda card: str(card or "none")
    ),
    Kind.LONGER_UNLOCK: Aspect(
        bool,
        "The unlock for {person}",
        lambda _, it: it.owner.longer_unlock,
        lambda site, it, is_longer: directory.edit_person(site, it.owner.id, longer_unlock=is_longer),
        lambda is_longer: "longer" if is_longer else "the usual length",
    ),
    Kind.PALM: Aspect(
        Palm, "The {name} palm of {person}", _read_palm, _write_palm, lambda palm: "a palm" if palm else "none"
    ),
    Kind.STATUS: Aspect(
        AccessStatus,
        "The status of {person}",
        lambda _, it: directory.access_status_of(it.owner),
        lambda site, it, status: revocation.issue_tombstone(site, it.owner.token, status),
        str,
    ),
    Kind.NEWCOMER: Aspect(
        bool,
        "Entry for {person}",
        lambda _, it: directory.access_status_of(it.owner) is AccessStatus.ACTIVE,
        lambda site, it, _: revocation.suspend(site, it.owner.id),
        lambda admitted: "admitted" if admitted else "not admitted",
    ),
    Kind.DOOR_RULES: Aspect(
        Policy,
        "The rules of {name}",
        lambda site, it: in_order(readers.get_reader(site, it.name).policy),
        lambda site, it, policy: reader_changes.set_policy(site, it.name, policy),
        describe_policy,
    ),
    Kind.LOCKDOWN: Aspect(
        Lockdown | None,
        "The lockdown of {name}",
        lambda site, it: readers.get_reader(site, it.name).lockdown,
        lambda site, it, lockdown: reader_changes.set_lockdown(site, it.name, lockdown),
        describe_lockdown,
    ),
    Kind.SCHEDULE: Aspect(
        tuple[Span, ...],
        "The schedule {name}",
        lambda site, it: schedules.get_schedule(site, it.name).spans,
        lambda site, it, spans: schedules.set_schedule(site, it.name, spans),
        lambda spans: "; ".join(map(describe_span, spans)),
    ),
    Kind.HOLIDAY: Aspect(
        bool,
        "The day {name}",
        lambda site, it: any(each.day.isoformat() == it.name for each in schedules.list_holidays(site)),
        _write_holiday,
        lambda is_holiday: "a holiday" if is_holiday else "an ordinary day",
    ),
    Kind.TIMEZONE: Aspect(
        str, "The time zone", lambda site, _: site.stored("timezone"), lambda site, _, to: set_timezone(site, to), str
    ),
    Kind.STRANGER_RATE: Aspect(
        float,
        "The stranger rate",
        lambda site, _: settings.recognition_of(site).stranger_rate,
        lambda site, _, rate: settings.set_stranger_rate(site, rate),
        settings.describe_rate,
    ),
    Kind.THRESHOLD: Aspect(
        float | None,
        "The tightened threshold",
        lambda site, _: site.stored("min_threshold"),
        _write_threshold,
        lambda floor: "none" if floor is None else f"{floor:.3f}",
    ),
    Kind.UNKNOWN: Aspect(str, "{name}", lambda *_: "this site's, which may admit more", lambda *_: None, str),
}
