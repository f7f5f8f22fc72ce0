"""Taking in what comes from a door, each in one transaction: its report, or a bundle that still waits for it."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from palmgate.exchange.bundle import Bundle, door_notes_in, open_own_bundle, read_own_header
from palmgate.exchange.enrolment import DoorCapture, open_capture
from palmgate.exchange.envelope import Kind, Refused, from_json, own_key, read_parts, read_unchecked_header, to_json
from palmgate.exchange.keys import Keys, fingerprint
from palmgate.exchange.narrowing import narrowed
from palmgate.exchange.report import Report, open_report
from palmgate.exchange.station import DeskEnrolment, open_enrolment
from palmgate.model.events import EventKind, LogRow
from palmgate.model.text import printable
from palmgate_admin.site import audit
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import door_enrolment, notices, reader_changes, readers, stations
from palmgate_admin.site.doors.clock import station_ahead_warnings
from palmgate_admin.site.doors.lineage import aspects, door_notes, history, learning, widenings
from palmgate_admin.site.doors.outcome import DoorOutcome
from palmgate_admin.site.doors.readers import Reader
from palmgate_admin.site.doors.status import describe_rollback
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.log import corrections
from palmgate_admin.site.log.merge import merge_log
from palmgate_admin.site.names import sentence
from palmgate_admin.site.palms import storage
from palmgate_admin.site.people import revocation

NEW_ROWS = "Its new log rows include"


def collect(site: Site, reader: Reader, stream: BinaryIO, outcome: DoorOutcome, live: bool = False) -> None:
    """Raises `Refused`. `live` says that the reader wrote the report just now."""
    report, captures, sealed_to = _open(site, reader, stream)
    with revocation.flushing_erasures(site), site.writing():
        reader = readers.refreshed(site, reader)
        heads = history.heads_in(site, reader, report)
        # Rows are merged even from a replay: a stick that turns up late may hold rows that the reader has dropped.
        # A bundle from another copy of the site may have told the reader to leave out rows that this copy lacks.
        is_complete = (
            not report.bundle_number or history.held_to(site, reader, max(heads, key=heads.__getitem__)) is not None
        )
        new_rows = _merge_log(site, reader, report, is_complete, outcome)
        if live and history.was_collected(site, reader, report):
            return
        enrolments = _take_enrolments(site, reader, report, outcome)
        if not live and history.is_replay(site, reader, report):
            outcome.repeated = report.number == reader.last_report
            if not outcome.repeated:
                outcome.warnings.append(_replay_warning(reader, report, new_rows))
            return
        outcome.reported = True
        _note_contact(site, reader, report, [capture.invitation for capture in captures] + enrolments, sealed_to, live)
        _learn(site, reader, report, heads, live, outcome)
        _confirm(site, reader, report, heads, outcome)
        outcome.warnings += notices.learn_lockdowns(site, reader, report)
        outcome.warnings += map(sentence, station_ahead_warnings(site, readers.refreshed(site, reader)))
        notices.note_obeyed(site, reader, report)
        if reader.bundle_issued and set(readers.refreshed(site, reader).encodings) != set(reader.encodings):
            detail = "for the Palmgate that the reader now runs"
            audit.record(site, audit.Action.REBUILD_TEMPLATES, detail, reader=reader.serial, doors=[reader.serial])
        for capture in captures:
            _store_capture(site, reader, capture, outcome)
        door_enrolment.forget_replaced(site, reader.serial)


def collect_from_replaced(site: Site, reader: Reader, stream: BinaryIO) -> list[str]:
    """The log, captures and tombstones of a dead reader's last report. Returns what to tell the admin."""
    report, captures, _ = _open(site, reader, stream)
    outcome = DoorOutcome(reader.name)
    with revocation.flushing_erasures(site), site.writing():
        _merge_log(site, reader, report, False, outcome)
        outcome.warnings += revocation.learn(site, report.tombstones, reader.name, from_other_copy=False).news
        _take_enrolments(site, reader, report, outcome)
        for capture in captures:
            _store_capture(site, reader, capture, outcome)
    found = f"new log rows: {outcome.log_rows}, captures: {outcome.captures + outcome.enrolled}"
    return [f"The last report of the reader replaced at {reader.name} was collected ({found}).", *outcome.warnings]


def collect_from_stranger(site: Site, stream: BinaryIO, kind: Kind, reader_id: str) -> list[str]:
    """A report from, or bundle for, a reader that this copy does not know. Only the site's own notes are believed."""
    with suppress(Refused):
        header, sender, recipient = read_unchecked_header(stream, kind)
        for keys in site.all_keys:
            if kind is Kind.BUNDLE and sender == keys.identity.id:
                (first,) = read_parts(stream, header, own_key(header.sealed_key, keys), keep=1)
                return door_notes.learn_doors(site, door_notes_in(first))
            if kind is Kind.REPORT and recipient == keys.identity.id:
                (first,) = read_parts(stream, header, keys, keep=1)
                return door_notes.learn_doors(site, [from_json(Report, first, kind).own_note]) or [
                    f"A reader that this copy of the site does not know ({fingerprint(reader_id)}) reports to it. "
                    "If it is one of your doors, add it from its identity file."
                ]
    return []


def collect_waiting(site: Site, reader: Reader, stream: BinaryIO, outcome: DoorOutcome, force: bool) -> None:
    """Learn from another copy's bundle before it is overwritten. Raises `SiteError` if it must not be."""
    try:
        header = read_own_header(stream, site.all_keys, reader.identity)
    except Refused:
        return
    with revocation.flushing_erasures(site), site.writing() as db:
        reader = readers.refreshed(site, reader)
        if reader.trusts == site.identity.id and header.signer != site.identity:
            return  # The door would refuse it, and it may be a thief's.
        query = "SELECT 1 FROM issued WHERE reader = ? AND number = ? AND delivered IN ('', ?)"
        if db.execute(query, (reader.serial, header.number, header.body_hash.hex())).fetchone():
            return
        stream.seek(0)
        try:
            bundle = open_own_bundle(stream, site.all_keys, reader.identity)
        except Refused as error:
            if force or header.number <= reader.bundle_in_force or history.was_dropped(site, reader, header.number):
                return
            raise SiteError(
                Code.BUNDLE_WAITING,
                "The stick holds a bundle for it from another copy of the site, which this one cannot read. It may "
                "hold a revocation, so it is left there. Take the stick to the door, then sync again.",
            ) from error
        if not history.is_known(site, reader, bundle.id, bundle.number):
            outcome.warnings += _meet_other_copy(site, reader)
            outcome.warnings += learning.learn_bundle(site, reader, bundle, next(iter(reader.heads or {}), None))
            if list(reader.heads or {}) == [bundle.id]:
                _drop_newcomers_held(site, reader, [bundle])


def _open(site: Site, reader: Reader, stream: BinaryIO) -> tuple[Report, list[DoorCapture], Keys]:
    keys = _recipient(site, stream, Kind.REPORT)
    report = open_report(stream, keys, reader.identity)
    captures = [
        open_capture(sealed, _recipient(site, io.BytesIO(sealed), Kind.CAPTURE), reader.identity)
        for sealed in report.captures
        if not reader.is_station
    ]
    return report, captures, keys


def _recipient(site: Site, stream: BinaryIO, kind: Kind) -> Keys:
    """A reader that has not followed a change of key still seals to the old one."""
    *_, recipient = read_unchecked_header(stream, kind)
    stream.seek(0)
    return next((keys for keys in site.all_keys if keys.identity.id == recipient), site.keys)


def _merge_log(site: Site, reader: Reader, report: Report, is_complete: bool, outcome: DoorOutcome) -> int:
    new_rows, faults = merge_log(site, reader.serial, report.log, is_complete)
    if reader.is_station:
        corrections.strike_out_undone(site, reader.serial)
    corrections.follow_joins(site)
    outcome.log_rows += len(new_rows)
    outcome.warnings += [f"{fault.capitalize()}." for fault in faults] + _noteworthy(new_rows)
    return len(new_rows)


def _take_enrolments(site: Site, reader: Reader, report: Report, outcome: DoorOutcome) -> list[str]:
    """Returns their IDs. Like log rows, they are taken from a report of any age."""
    if not reader.is_station:
        return []
    ids = []

    def opened() -> Iterator[DeskEnrolment]:
        for sealed in report.captures:
            enrolment = open_enrolment(sealed, _recipient(site, io.BytesIO(sealed), Kind.CAPTURE), reader.identity)
            ids.append(enrolment.id)
            yield enrolment

    outcome.enrolled += stations.take_enrolments(site, reader, opened())
    return ids


def _replay_warning(reader: Reader, report: Report, new_rows: int) -> str:
    kept = f" Only its {new_rows} log rows that were missing are kept." if new_rows else ""
    return f"Report {report.number} is refused as a replay: it is older than report {reader.last_report}.{kept}"


def _noteworthy(rows: list[LogRow]) -> list[str]:
    counts = Counter((row.event, row.reason) for row in rows if row.event in (EventKind.ALARM, EventKind.LOG_GAP))
    found = ", ".join(printable(f"{event} {reason} ({count})") for (event, reason), count in counts.items())
    return [f"{NEW_ROWS}: {found}."] if found else []


def _learn(site: Site, reader: Reader, report: Report, heads: dict[str, int], live: bool, outcome: DoorOutcome) -> None:
    unknown = {id_ for id_, number in heads.items() if not history.is_known(site, reader, id_, number)}
    held = _held_bundles(site, reader, report, heads)
    if unknown:
        outcome.warnings += _meet_other_copy(site, reader)
    if unknown and len(held) == len(heads):
        widenings.drop_widenings(site, reader, aspects.Kind.UNKNOWN, [""])
    superseded = {id_ for bundle in held[1:] for id_ in bundle.knows} - {*list(heads)[:1]}
    for bundle in held:
        if bundle.id in unknown - superseded:
            outcome.warnings += learning.learn_bundle(site, reader, bundle, next(iter(heads)))
    outcome.warnings += learning.learn_statuses(site, reader, report.tombstones, from_other_copy=bool(unknown))
    if held and len(held) == len(heads):
        _drop_newcomers_held(site, reader, held)

    unread = unknown - {bundle.id for bundle in held}
    if unread and report.heads is not None and len(heads) == 1 and report.bundle_number:
        return  # Its next bundle can only narrow, and it will then send both.
    if unread:
        why = "It runs Palmgate 0.1.0" if report.heads is None else "Its bundle is damaged or too large to send back"
        subject = aspects.Subject(aspects.Kind.UNKNOWN, name=f"All that {reader.name} holds")
        note = f"{why}, so it cannot say what that is. Check the people, dates, groups and rules here first."
        widenings.add_widening(site, reader, subject, "another copy's bundle", True, note)
    history.mark_learned(site, reader, [each for each in heads if history.held_to(site, reader, each) is None])
    history.mark_learned(site, reader, (), max(heads.values(), default=0))
    # A report on a stick may be old. It is surely recent if it answers a bundle made since the doubt arose.
    own = [number for id_, number in heads.items() if history.held_to(site, reader, id_) is not None]
    answers = max(own, default=0) >= (reader.unheard_before or 0) or (
        report.heads is None and report.health.last_refusal
    )
    if live or answers or unknown:
        readers.mark_heard(site, reader)


def _meet_other_copy(site: Site, reader: Reader) -> list[str]:
    """After a restore it is no surprise. Otherwise every door is now in doubt, as it would be after one."""
    if readers.refreshed(site, reader).unheard_before is not None:
        return []
    readers.mark_unheard(site, audit.every_door(site))
    audit.record(site, audit.Action.RESEND, "another copy of the site has been in use", doors=audit.every_door(site))
    return [
        "It has a bundle that this copy of the site did not make. Either this folder is an old copy, or another copy "
        "is in use. Keep to one from now on."
    ]


def _held_bundles(site: Site, reader: Reader, report: Report, heads: dict[str, int]) -> list[Bundle]:
    """Those in force that came with the report, oldest first."""
    bundles = {}
    for held in report.held:
        with suppress(Refused):
            bundle = open_own_bundle(io.BytesIO(held.sealed), site.all_keys, reader.identity, held.key)
            bundles[bundle.id] = bundle
    return [bundles[id_] for id_ in heads if id_ in bundles]


def _drop_newcomers_held(site: Site, reader: Reader, held: list[Bundle]) -> None:
    admitted = [each.token for each in narrowed(held[0], held[1:]).passes if not each.suspended]
    widenings.drop_widenings(site, reader, aspects.Kind.NEWCOMER, admitted)


def _confirm(site: Site, reader: Reader, report: Report, heads: dict[str, int], outcome: DoorOutcome) -> None:
    """`reader` is as it was before this report."""
    held_to = [history.held_to(site, reader, each) for each in heads] if report.bundle_number else []
    if 0 < report.bundle_number < reader.bundle_in_force:
        history.roll_back(site, reader, report, held_to[0] if len(held_to) == 1 else None)
        text = describe_rollback(site, reader)
        outcome.warnings.append(f"{text[0].upper()}{text[1:]}.")
    elif not report.bundle_number and reader.bundle_in_force:
        audit.record(site, audit.Action.RESEND, "the door has no bundle", reader=reader.serial, doors=[reader.serial])
    elif own := [serial for serial in held_to if serial is not None]:
        # Beside another copy's bundle, only revocations and suspensions are sure to apply. An erasure waits.
        history.confirm(site, reader, max(own), only_bars=len(heads) > 1)
    if held_to and (len(held_to) > 1 or held_to[0] is None):
        with site.reading() as db:
            is_pending = db.execute("SELECT 1 FROM pending WHERE reader = ?", (reader.serial,)).fetchone()
        if not is_pending:
            detail = "the door holds another copy's bundle"
            audit.record(site, audit.Action.RESEND, detail, reader=reader.serial, doors=[reader.serial])


def _store_capture(site: Site, reader: Reader, capture: DoorCapture, outcome: DoorOutcome) -> None:
    with site.writing() as db:
        invited = db.execute(
            "SELECT token, expires_ms FROM invitation WHERE id = ? AND reader = ? AND captured_ms IS NULL",
            (capture.invitation, reader.serial),
        ).fetchone()
        if invited is None:
            return
        token, expires_ms = invited
        if not 0 <= capture.time_ms <= expires_ms:
            outcome.warnings.append("A capture made after its session had expired was thrown away.")
            return
        storage.store_samples(site, token, capture.samples, capture.invitation)
        db.execute(
            "UPDATE invitation SET captured_ms = ?, live = ? WHERE id = ?",
            (capture.time_ms, capture.live, capture.invitation),
        )
        outcome.captures += 1


def _note_contact(site: Site, reader: Reader, report: Report, captures: list[str], trusts: Keys, live: bool) -> None:
    history.mark_reported(site, reader, report)
    with site.writing() as db:
        db.execute(
            "UPDATE reader SET bundle_in_force = ?, last_report = max(last_report, ?), contact_ms = ?, "
            "contact_was_live = ?, health = ?, captures_held = ?, heads = ?, trusts = ? WHERE serial = ?",
            (
                *(report.bundle_number, report.number, site.now_ms(), live),
                *(to_json(report.health).decode(), json.dumps(captures)),
                *(None if report.heads is None else json.dumps(report.heads), trusts.identity.id, reader.serial),
            ),
        )
    reader_changes.give_up_on_reports(site, reader.name)
