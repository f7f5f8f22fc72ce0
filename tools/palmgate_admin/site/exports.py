"""Readable copies of the site's data. Each is logged, because it leaves the site's encryption."""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from palmgate.model.recognition import Sample
from palmgate_admin.progress import Progress, quiet
from palmgate_admin.site import audit
from palmgate_admin.site.database import Site
from palmgate_admin.site.dates import bound_text
from palmgate_admin.site.doors.door_enrolment import list_invitations
from palmgate_admin.site.doors.readers import list_readers
from palmgate_admin.site.log.figures import COUNTS, By, Selection, count_visits
from palmgate_admin.site.log.queries import EVERYTHING, LogEntry, LogFilter, read_as_text
from palmgate_admin.site.palms import storage
from palmgate_admin.site.people.directory import Person, get_person, list_people
from palmgate_admin.site.people.list_columns import COLUMNS
from palmgate_admin.site.table import csv_line, csv_text

PERSON_EXPORT_VERSION = 1
_LOG_COLUMNS = LogEntry._fields[:-1]  # All but the cursor.
_VISIT_COLUMNS = (
    "time",
    "name",
    "person",
    "door",
    "outcome",
    "reason",
    "meaning",
    "time_trusted",
    "replayed",
    "erased",
)


def person_fields(person: Person) -> dict[str, Any]:
    """As JSON holds them."""
    return {
        "id": person.id,
        "name": person.name,
        "groups": list(person.groups),
        "valid_from": bound_text(person.valid_from, "T") or None,
        "valid_until": bound_text(person.valid_until, "T") or None,
        "status": person.status.value,
        "palms": [hand.value for hand in person.hands],
        "has_pin": person.has_pin,
        "keypad_number": person.keypad_number,
        "card": str(person.card) if person.card else None,
        "longer_unlock": person.longer_unlock,
    }


def log_fields(entry: LogEntry, as_visit: bool = False) -> dict[str, Any]:
    """As JSON holds them."""
    return {"time": entry.time.isoformat(timespec="seconds"), **_timeless_fields(entry, as_visit)}


def log_json(site: Site, wanted: LogFilter = EVERYTHING, progress: Progress = quiet) -> Iterator[str]:
    """A line of `log_fields` for each row, in pieces."""
    rows = read_as_text(
        site, wanted, lambda entry: json.dumps(_timeless_fields(entry, wanted.only_visits))[1:], progress
    )
    return _in_pieces(f'{{"time": "{time}", {rest}\n' for time, rest in rows)


def picture_suffix(sample: Sample) -> str:
    return ".png" if sample.is_crop else ".jpg"


def people_csv(site: Site) -> Iterator[str]:
    """In the columns that `import_people` reads, and then `status` and `card`."""
    audit.record(site, audit.Action.EXPORT, "people")
    rows = (
        (
            person.id,
            person.name,
            "; ".join(person.groups),
            bound_text(person.valid_from) or None,
            bound_text(person.valid_until) or None,
            person.status,
            person.card,
        )
        for person in list_people(site).people
    )
    return csv_text((*COLUMNS, "status", "card"), rows)


def log_csv(site: Site, wanted: LogFilter = EVERYTHING, progress: Progress = quiet) -> Iterator[str]:
    pieces = _log_csv(site, wanted, progress)
    audit.record(site, audit.Action.EXPORT, "visits" if wanted.only_visits else "log")
    return pieces


def figures_csv(site: Site, wanted: Selection, by: Sequence[By]) -> Iterator[str]:
    (table,) = count_visits(site, wanted, by)
    audit.record(site, audit.Action.EXPORT, "figures")
    return csv_text((*by, *COUNTS), ((*row.of, *row.counts) for row in table))


def person_archive(site: Site, person_id: str) -> bytes:
    """A zip file of all that the site holds on one person. Their PIN's hash is left out."""
    person = get_person(site, person_id)
    audit.record(site, audit.Action.EXPORT, "person", token=person.token)
    with site.reading():
        invitations = [each for each in list_invitations(site) if each.person == person.id]
        doors = audit.doors_holding(site, person.token)
        record = {
            "version": PERSON_EXPORT_VERSION,
            **person_fields(person),
            "token": person.token,
            "palms": [asdict(palm) for palm in storage.list_palms(site, person.id)],
            "invitations": [
                {"reader": each.reader, "expires": each.expires, "captured": each.captured} for each in invitations
            ],
            "readers": [reader.name for reader in list_readers(site) if reader.serial in doors],
        }
        files = {"person.json": json.dumps(record, indent=2, ensure_ascii=False, default=str).encode()}
        samples = storage.samples_of(site, person.token)
        samples += [sample for each in invitations for sample in storage.samples_of(site, person.token, each.id)]
        for number, sample in enumerate(samples, 1):
            files[f"pictures/{number}-{sample.hand}{picture_suffix(sample)}"] = sample.picture
        for template in storage.templates(site, with_revoked=True, token=person.token):
            files[f"templates/{template.hand}.bin"] = template.data
        files["log.csv"] = "".join(_log_csv(site, LogFilter(person=person.id))).encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, data in files.items():
            zipped.writestr(name, data)
    return archive.getvalue()


def _log_csv(site: Site, wanted: LogFilter, progress: Progress = quiet) -> Iterator[str]:
    rows = read_as_text(
        site, wanted, lambda entry: csv_line(_timeless_fields(entry, wanted.only_visits).values()), progress
    )
    header = csv_text(_VISIT_COLUMNS if wanted.only_visits else _LOG_COLUMNS, ())
    return chain(header, _in_pieces(f'"{time}",{rest}' for time, rest in rows))


def _timeless_fields(entry: LogEntry, as_visit: bool) -> dict[str, Any]:
    if not as_visit:
        return dict(zip(_LOG_COLUMNS[1:], entry[1:-1], strict=True))
    who = entry.name or entry.person, entry.person
    what = entry.reader, entry.event, entry.reason, entry.meaning
    return dict(zip(_VISIT_COLUMNS[1:], (*who, *what, entry.time_trusted, entry.replayed, entry.erased), strict=True))


def _in_pieces(lines: Iterator[str]) -> Iterator[str]:
    return iter(lambda: "".join(islice(lines, 1000)), "")
