"""Applying a spreadsheet's list of people: all of it or none."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from palmgate.access.bounds import end_of, has_ended
from palmgate.model.errors import PalmgateError
from palmgate.model.rules import EVERYONE, Bound
from palmgate_admin.progress import Progress, quiet
from palmgate_admin.site.access import groups
from palmgate_admin.site.access.renaming import renamed_groups
from palmgate_admin.site.database import Site
from palmgate_admin.site.dates import bound_text
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.names import key_of, search_key, some_of
from palmgate_admin.site.people import directory, revocation
from palmgate_admin.site.people.directory import Details, Person, Status
from palmgate_admin.site.people.list_columns import Field
from palmgate_admin.site.people.list_reading import PeopleFile, PersonRow, Reading, RowError, read_people
from palmgate_admin.site.settings import local_now

_BARS = {Status.SUSPENDED: revocation.suspend, Status.REVOKED: revocation.revoke}
_STILL_BARRED = "Still revoked or suspended, though listed"
_KEPT_GROUPS = "Kept in groups that were given by hand"
_KEPT_END = "Their end date is kept, as their row gives none"
_LOST_END = "No longer have an end date"


@dataclass(frozen=True)
class PersonChange:
    row: int
    id: str
    is_new: bool
    fields: dict[str, tuple[str, str]]
    """Each field that changes, with its text before and after."""


@dataclass
class ImportResult:
    file: PeopleFile
    changes: list[PersonChange] = field(default_factory=list)
    unchanged: int = 0
    new_groups: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The IDs of those whom the file leaves out, and whose access has not ended."""
    applied: bool = False
    """False for a dry run, and whenever there is an error."""

    @property
    def errors(self) -> list[RowError]:
        return self.file.errors

    @property
    def notes(self) -> list[str]:
        return self.file.notes


class _Meanings(BaseModel):
    """What the admin said of headings and statuses in earlier imports."""

    columns: dict[str, Field] = {}
    statuses: dict[str, Status] = {}


def import_people(
    site: Site,
    data: bytes,
    dry_run: bool = False,
    reading: Reading | None = None,
    replace_groups: bool = False,
    previewed: ImportResult | None = None,
    progress: Progress = quiet,
) -> ImportResult:
    """Adds and updates by ID, and bars those whose status says so. It never removes or reinstates anyone.

    With `previewed`, it goes ahead only if it would still make just those changes.
    """
    reading = reading or Reading()
    with site.reading() if dry_run else site.writing():
        earlier = _Meanings.model_validate_json(site.stored("import_meanings", "{}"))
        meanings = _Meanings(
            columns={**earlier.columns, **reading.columns}, statuses={**earlier.statuses, **reading.statuses}
        )
        known = {key_of(person.id): person for person in directory.list_people(site).people}
        result = ImportResult(read_people(data, replace(reading, **dict(meanings)), known, progress))
        plan = _Plan(site, known, result, replace_groups, progress)
        if dry_run or result.errors:
            return result
        if previewed and (result.changes, result.missing) != (previewed.changes, previewed.missing):
            raise SiteError(Code.CONFLICT, "Nothing was imported: the site has changed since this preview.")
        plan.apply(progress)
        site.store(import_meanings=meanings.model_dump_json())
    result.applied = True
    return result


def suspend_missing(site: Site, result: ImportResult, chosen: Container[str] | None = None) -> list[str]:
    """Suspend those whom an import's file left out: the chosen ones, or all. Returns their IDs."""
    leavers = [person_id for person_id in result.missing if chosen is None or person_id in chosen]
    if leavers and not result.file.rows:
        raise SiteError(Code.INVALID, "The file lists nobody, so it is no guide to who has left.")
    with site.writing():
        for person_id in leavers:
            revocation.suspend(site, person_id)
    return leavers


class _Plan:
    """Works out the changes, and describes them in `result`."""

    def __init__(
        self, site: Site, known: dict[str, Person], result: ImportResult, replace_groups: bool, progress: Progress
    ) -> None:
        self._site, self._result, self._replace_groups = site, result, replace_groups
        self._now = local_now(site)
        self._spellings = {key_of(group.name): group.name for group in groups.list_groups(site)}
        self._renamed = renamed_groups(site)
        self._listed_before = _listed_groups(site)
        self._listed_now: dict[str, set[str]] = {}
        self._writes: list[tuple[PersonRow, Person | None, Status | None]] = []
        self._noted: dict[str, list[str]] = defaultdict(list)

        group_count, rows = len(self._spellings), result.file.rows
        listed = {key_of(row.id) for row in rows}
        absent = [person for key, person in known.items() if key not in listed]
        lookalikes = {_loosely(person.id): person.id for person in absent}
        for row in progress(rows, "Comparing people"):
            person = known.get(key_of(row.id))
            if person is None and lookalikes and (other := lookalikes.get(_loosely(row.id))):
                result.errors.append(RowError(row.row, "id", _lookalike_cause(row.id, other)))
            else:
                self._add(row, person)
        self._check_cards_are_unique(known)
        result.errors.sort(key=lambda error: error.row)
        if not result.errors:
            result.new_groups = list(self._spellings.values())[group_count:]
            result.missing = [each.id for each in absent if each.status in (Status.ACTIVE, Status.NOT_YET_VALID)]
            result.notes.extend(f"{note}: {some_of(ids)}." for note, ids in self._noted.items())

    def apply(self, progress: Progress) -> None:
        # Cards are taken back before any is given, so that two people can swap.
        given = {row.details.get("card") for row, _, _ in self._writes}
        for row, person, _ in self._writes:
            if person and person.card and person.card in given and row.details.get("card", person.card) != person.card:
                directory.update_person(self._site, person, {"card": None})
        for row, person, bar in progress(self._writes, "Saving people"):
            if person:
                directory.update_person(self._site, person, row.details)
            else:
                directory.insert_person(self._site, row.id, row.details)
            if bar:
                _BARS[bar](self._site, row.id)
        _mark_as_listed(self._site, self._listed_now)

    def _add(self, row: PersonRow, person: Person | None) -> None:
        before = _details(person)
        if row.card_as_time and not row.card_as_time.could_be(before["card"]):
            self._result.errors.append(RowError(row.row, "card", row.card_as_time.cause))
        if "groups" in row.details:
            row.details["groups"] = self._groups(row, set(before["groups"]))
        after = before | row.details
        try:
            directory.check_dates(after["valid_from"], after["valid_until"])
        except PalmgateError as error:
            self._result.errors.append(RowError(row.row, "valid_until", str(error)))
            return
        if person and _may_be_a_successor(person, after):
            self._result.errors.append(RowError(row.row, "name", _successor_cause(person, after["name"])))
        if before["valid_until"] and (row.end_is_blank or not after["valid_until"]):
            self._noted[_KEPT_END if row.end_is_blank else _LOST_END].append(row.id)
        old, new = _texts(before), _texts(after)
        differences = {name: (old[name], new[name]) for name in old if old[name] != new[name]}
        status = person.status if person else Status.ACTIVE
        if bar := self._bar(row, status, after["valid_until"]):
            differences["status"] = (status.value if person else "", bar.value)
        if differences or person is None:
            self._result.changes.append(PersonChange(row.row, person.id if person else row.id, not person, differences))
            self._writes.append((row, person, bar))
        else:
            self._result.unchanged += 1

    def _check_cards_are_unique(self, known: dict[str, Person]) -> None:
        given = {key_of(row.id): row for row in self._result.file.rows if "card" in row.details}
        holders = {person.card: person.id for key, person in known.items() if key not in given}
        for row in given.values():
            if (card := row.details["card"]) and (holder := holders.setdefault(card, row.id)) != row.id:
                self._result.errors.append(RowError(row.row, "card", f"Card {card} also belongs to {holder}."))

    def _groups(self, row: PersonRow, held: set[str]) -> tuple[str, ...]:
        """A list takes away only the groups that a list gave."""
        present = [self._renamed.get(key_of(name), name) for name in row.details["groups"]]
        for old, new in zip(row.details["groups"], present, strict=True):
            if old != new:
                self._noted[f'The group "{old}" is now called "{new}"'].append(row.id)
        named = {self._spellings.setdefault(key_of(name), name) for name in present} - {EVERYONE}
        listed_before = self._listed_before.get(key_of(row.id), set())
        if named != listed_before:
            self._listed_now[key_of(row.id)] = named
        by_hand = set() if self._replace_groups else held - listed_before - named
        if by_hand:
            self._noted[_KEPT_GROUPS].append(f"{row.id} ({', '.join(sorted(by_hand))})")
        return tuple(sorted(named | by_hand))

    def _bar(self, row: PersonRow, status: Status, end: Bound | None) -> Status | None:
        """The suspension or revocation that the row calls for, if it goes further than their present status."""
        wanted = row.status
        # An export says "expired" because of the end date, which the admin may since have moved on purpose.
        if wanted is Status.EXPIRED and status is not Status.EXPIRED and not has_ended(end, self._now):
            wanted = Status.SUSPENDED
        if wanted not in _BARS and status in _BARS:
            self._noted[_STILL_BARRED].append(row.id)
        return wanted if wanted in _BARS and status not in (wanted, Status.REVOKED) else None


def _listed_groups(site: Site) -> dict[str, set[str]]:
    """The groups that earlier lists gave, by the `key_of` each ID."""
    listed = defaultdict(set)
    with site.reading() as db:
        for key, group in db.execute("SELECT key, group_name FROM listed_membership JOIN person USING (token)"):
            listed[key].add(group)
    return listed


def _mark_as_listed(site: Site, listed: dict[str, set[str]]) -> None:
    with site.writing() as db:
        db.executemany(
            "INSERT OR IGNORE INTO listed_membership SELECT token, ? FROM person WHERE key = ?",
            ((group, key) for key, names in listed.items() for group in names),
        )


def _loosely(person_id: str) -> tuple[str, ...]:
    """The same for IDs that differ only in leading zeros, spaces or punctuation."""
    text = key_of(person_id)
    if re.fullmatch(r"\d{1,3}([,. ']\d{3})+", text):
        text = re.sub(r"\D", "", text)
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", text)) or (text,)


def _lookalike_cause(listed: str, known: str) -> str:
    if known.lstrip("0") == listed:
        return f'The site has "{known}", and the spreadsheet has probably dropped its zeros. Format the column as text.'
    return f'"{listed}" may be the site\'s "{known}". Spell it the same way or, if it is someone else, add them first.'


def _may_be_a_successor(person: Person, listed: Details) -> bool:
    """An ID such as a flat's number passes to the next tenant, whose later end date must not go to this palm."""
    if not person.hands or person.valid_until is None:
        return False
    if (end := listed["valid_until"]) is not None and end_of(end) <= end_of(person.valid_until):
        return False
    old, new = (set(re.findall(r"\w+", search_key(name))) for name in (person.name, listed["name"]))
    return bool(old and new) and old.isdisjoint(new)


def _successor_cause(person: Person, name: str) -> str:
    return (
        f'"{person.id}" has the palm of "{person.name}", which would get the later end date of "{name}". '
        "If that is someone else, remove the palm first. If not, change the name by hand first."
    )


def _details(person: Person | None) -> Details:
    if person is None:
        return Details(name="", groups=(), valid_from=None, valid_until=None, card=None)
    return Details(
        name=person.name,
        groups=person.groups,
        valid_from=person.valid_from,
        valid_until=person.valid_until,
        card=person.card,
    )


def _texts(details: Details) -> dict[str, str]:
    return {
        "name": details["name"],
        "groups": "; ".join(details["groups"]),
        "valid_from": bound_text(details["valid_from"]),
        "valid_until": bound_text(details["valid_until"]),
        "card": str(details["card"] or ""),
    }
