"""Filling a site with made-up people and a year's log, through the same functions as real ones."""

import random
from collections.abc import Iterable, Iterator, Sequence

from palmgate.exchange.keys import Keys
from palmgate.exchange.report import LogSegment
from palmgate.model.events import SECOND_TRY, EventKind, LogRow
from palmgate.model.hands import Hand
from palmgate.model.reasons import Alarm, Denial, LockCause, Proof
from palmgate.model.recognition import Sample, Template
from palmgate_admin.site.access import schedules
from palmgate_admin.site.access.hours import parse_span
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.log.merge import merge_log
from palmgate_admin.site.palms import storage
from palmgate_admin.site.palms.methods import check_recognition
from palmgate_admin.site.people.directory import add_person, find_person, list_people
from palmgate_admin.site.people.list_import import import_people
from palmgate_admin.site.settings import recognition_of

DOORS = ("front", "back", "office", "store", "workshop", "yard")
GROUPS = ("staff", "tenants", "cleaners")
_YEAR_MS = 365 * 86_400_000
_TEMPLATE_BYTES = 4096


def fill(
    site: Site,
    people: int = 10_000,
    log_rows: int = 1_000_000,
    doors: Sequence[str] = DOORS,
    templates: Sequence[bytes] = (),
) -> dict[str, Keys]:
    """Returns each reader's keys by name. Every door admits everyone, and its log ends now."""
    ids = [f"person-{number:05}" for number in range(people)]
    lines = (f"{id_},Tenant {number},{GROUPS[number % len(GROUPS)]}\n" for number, id_ in enumerate(ids))
    import_people(site, ("id,name,groups\n" + "".join(lines)).encode())
    schedules.set_schedule(site, "office-hours", [parse_span("mon-fri 08:00-18:00")])
    policy = Policy([Admit("staff"), Admit("everyone", "office-hours")])
    keys = {name: Keys.for_reader(site.identity) for name in doors}
    serials = {name: reader_changes.add_reader(site, name, keys[name].identity, policy).serial for name in doors}
    give_palms(site, ids, templates)
    tokens = [person.token for person in list_people(site).people]
    for name, serial in serials.items():
        rows = chained(_year_of_rows(name, log_rows // len(doors), tokens, site.now_ms()))
        merge_log(site, serial, [LogSegment(name, 1, "", rows)])
    return keys


def give_palms(site: Site, person_ids: Iterable[str], templates: Sequence[bytes] = ()) -> None:
    """People take the templates in turn. Without any they get 4 KiB of noise, which syncs but cannot be searched."""
    settings = recognition_of(site)
    version, noise = check_recognition(settings), random.Random(0)
    with site.writing():
        for number, person_id in enumerate(person_ids):
            person = find_person(site, person_id) or add_person(site, person_id)
            data = templates[number % len(templates)] if templates else noise.randbytes(_TEMPLATE_BYTES)
            template, sample = Template(person.id, Hand.RIGHT, version, data), Sample(b"no picture", Hand.RIGHT, True)
            storage.store_palm(site, person.token, template, [sample], settings.locator, "signed form")


def chained(rows: Iterable[LogRow]) -> tuple[LogRow, ...]:
    """The rows from the start of an epoch, with their hash chain filled in."""
    linked: list[LogRow] = []
    for row in rows:
        linked.append(row.chained_to(linked[-1].link if linked else ""))
    return tuple(linked)


def _year_of_rows(epoch: str, count: int, tokens: Sequence[str], now_ms: int) -> Iterator[LogRow]:
    chance, number = random.Random(epoch), 0
    while number < count:
        time_ms = now_ms - _YEAR_MS + _YEAR_MS * number // count
        for step, event in enumerate(_visit(chance, tokens)[: count - number]):
            number += 1
            yield LogRow(epoch, number, time_ms + step, True, *event)


def _visit(chance: random.Random, tokens: Sequence[str]) -> list[tuple[str, str, str, str]]:
    """The first three people come often, and often need a second try."""
    has_worn_palm, luck = chance.random() < 0.01, chance.random()
    token = chance.choice(tokens[:3] if has_worn_palm else tokens)
    if luck > 0.998:
        return [(EventKind.ALARM, Alarm.HELD_OPEN, "", ""), (EventKind.ALARM_CLEARED, Alarm.HELD_OPEN, "", "")]
    if luck > 0.97:
        return [(EventKind.DENIED, Denial.OUTSIDE_SCHEDULE, token, "")]
    missed = [(EventKind.DENIED, Denial.STRANGER, "", "")] * (luck < (0.5 if has_worn_palm else 0.03))
    entered = [
        (EventKind.GRANTED, Proof.PALM, token, SECOND_TRY * len(missed)),
        (EventKind.UNLOCKED, Proof.PALM, token, ""),
    ]
    return [*missed, *entered, (EventKind.LOCKED, LockCause.TIME_UP, "", "")]
