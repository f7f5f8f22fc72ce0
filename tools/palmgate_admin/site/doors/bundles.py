"""Making each reader's bundle from the site as it now stands."""

import io
import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from palmgate.exchange.bundle import Bundle, seal_bundle
from palmgate.exchange.enrolment import EnrolmentSession, Invitation
from palmgate.exchange.envelope import Kind, read_unchecked_header
from palmgate.model.broker import BrokerLogin
from palmgate.model.encodings import FIRST_ENCODINGS, encoding_of
from palmgate.model.rules import Credential
from palmgate_admin.progress import Progress, quiet
from palmgate_admin.site import audit
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import broker, modes, rules
from palmgate_admin.site.doors.door_enrolment import REPLACED
from palmgate_admin.site.doors.lineage import history, widenings
from palmgate_admin.site.doors.lineage.door_notes import write_notes
from palmgate_admin.site.doors.outcome import DoorOutcome
from palmgate_admin.site.doors.readers import Reader, refreshed
from palmgate_admin.site.doors.signing import signer_for
from palmgate_admin.site.doors.stations import roster_for
from palmgate_admin.site.doors.status import Coverage, coverage, mismatches, why_no_first_bundle
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.log.merge import log_held
from palmgate_admin.site.palms.supply import TemplateSupply
from palmgate_admin.site.people.revocation import bar_those_enrolled_again, tombstones_of
from palmgate_admin.site.settings import date_is_confirmed, recognition_of


@dataclass(frozen=True)
class Issued:
    number: int
    palms: int
    template_bytes: int
    seal: Callable[[], bytes]
    """The slow part. It does not use the site, so any thread may call it. Raises `PalmgateError`."""
    narrow_only: bool
    login: BrokerLogin | None


class Issuer:
    """Makes the bundles of one sync."""

    def __init__(self, site: Site, force: bool = False, progress: Progress = quiet) -> None:
        self._site = site
        self.force = force
        self._door_notes: dict[str, str] = {}
        self.progress = progress
        self.supply = TemplateSupply(site, progress)

    def issue(self, reader: Reader, outcome: DoorOutcome) -> Issued:
        """Its number is used up before it is sealed, so no two bundles ever share one."""
        site = self._site
        self.supply.prepare(refreshed(site, reader).encodings)
        with site.writing() as db:
            reader = refreshed(site, reader)
            outcome.warnings += bar_those_enrolled_again(site)
            widenings.forget_settled(site)
            held_back = widenings.doors_held_back(site)
            if not self.force and (why := why_no_first_bundle(site, reader, held_back)):
                raise SiteError(Code.FIRST_BUNDLE_HELD, f"It gets no first bundle {why}.")
            everyone = rules.credentials(site, at_station=reader.is_station)
            bundle = self._with_lineage(self._bundle(reader, everyone), reader, everyone, reader.serial in held_back)
            db.execute("UPDATE reader SET bundle_issued = ? WHERE serial = ?", (bundle.number, reader.serial))
            db.execute(
                "INSERT INTO issued SELECT ?, ?, ?, coalesce(max(seq), 0), ?, NULL FROM sqlite_sequence WHERE name = ?",
                (reader.serial, bundle.number, bundle.issued_ms, bundle.id, "pending"),
            )
            audit.record(site, audit.Action.SYNC, f"bundle {bundle.number}", reader=reader.serial)
            outcome.warnings += _rule_warnings(site, reader, coverage(site, reader, everyone))
            methods = {each.method for each in bundle.templates}
            # A card put back from an old image may run 0.1.0 again, which would store templates that it cannot match.
            is_newer = any(encoding_of(each) not in FIRST_ENCODINGS for each in methods)
            signer = signer_for(site, reader, bundle.narrow_only or reader.unheard_before is not None or is_newer)
        size = sum(len(each.data) for each in bundle.templates)
        seal = partial(seal_bundle, bundle, signer, reader.identity)
        return Issued(bundle.number, len(bundle.templates), size, seal, bundle.narrow_only, bundle.broker)

    def mark_delivered(self, reader: Reader, issued: Issued, sealed: bytes) -> None:
        header, *_ = read_unchecked_header(io.BytesIO(sealed), Kind.BUNDLE)
        with self._site.writing() as db:
            query = "UPDATE issued SET delivered = ? WHERE reader = ? AND number = ?"
            db.execute(query, (header.body_hash.hex(), reader.serial, issued.number))
            broker.mark_given(self._site, reader, issued.login)

    def _with_lineage(self, bundle: Bundle, reader: Reader, everyone: list[Credential], narrow_only: bool) -> Bundle:
        admitted, with_credential = {each.token for each in bundle.passes}, {each.token for each in everyone}
        with self._site.reading() as db:
            tokens = {token for (token,) in db.execute("SELECT token FROM person")}
        self._door_notes = self._door_notes or write_notes(self._site)
        return replace(
            bundle,
            random_id=secrets.token_hex(8),
            knows=history.ids_to_replace(self._site, reader, with_learned=not narrow_only),
            narrow_only=narrow_only,
            not_admitted=tuple(with_credential - admitted),
            without_credential=tuple(tokens - with_credential),
            doors=self._door_notes,
        )

    def _bundle(self, reader: Reader, everyone: list[Credential]) -> Bundle:
        site = self._site
        door_rules = rules.rules_for(site, reader)
        credentials = rules.credentials_for(door_rules, everyone)
        admitted = {credential.person for credential in credentials}
        with site.reading() as db:
            (captures,) = db.execute("SELECT captures_held FROM reader WHERE serial = ?", (reader.serial,)).fetchone()
        return Bundle(
            number=max(reader.bundle_issued, reader.bundle_in_force, site.stored("bundle_floor", 0)) + 1,
            issued_ms=site.now_ms(),
            reader_name=reader.name,
            rules=door_rules,
            passes=tuple(credentials),
            recognition=recognition_of(site),
            templates=self.supply.templates(admitted, reader.encodings),
            tombstones=tuple(tombstones_of(site).values()),
            log_held=log_held(site, reader.serial),
            last_report=reader.last_report,
            captures_held=tuple(json.loads(captures)),
            session=_session(site, reader),
            clock_mark=reader.health.clock_mark if reader.health else "",
            roster=roster_for(site, {each.token for each in credentials}) if reader.is_station else None,
            date_confirmed=date_is_confirmed(site),
            broker=broker.login_for(broker.broker_of(site), reader),
        )


def _session(site: Site, reader: Reader) -> EnrolmentSession | None:
    with site.reading() as db:
        rows = db.execute(
            """
            SELECT session, expires_ms, invitation.id, person.id, token, code
            FROM invitation JOIN person USING (token) LEFT JOIN tombstone USING (token)
            WHERE reader = ? AND session != ? AND captured_ms IS NULL AND expires_ms > ? AND standing IS NOT 'revoked'
            ORDER BY invitation.rowid
            """,
            (reader.serial, REPLACED, site.now_ms()),
        ).fetchall()
    return EnrolmentSession(rows[0][0], rows[0][1], tuple(Invitation(*row[2:]) for row in rows)) if rows else None


def _rule_warnings(site: Site, reader: Reader, covered: Coverage) -> list[str]:
    warnings = []
    if covered.locked_out_by_power_cut:
        warnings.append(
            f"A power cut would lock out {covered.locked_out_by_power_cut} of {covered.admitted} people until it has "
            "the time again, because their dates or hours need a trusted clock. Fit a battery-backed clock, or let it "
            "run on its last known time."
        )
    if covered.without_needed_pin:
        warnings.append(f"It asks for a PIN, and {covered.without_needed_pin} of {covered.admitted} people have none.")
    if count := covered.without_usable_card:
        warnings.append(f"Its panel needs a card, and {count} of {covered.admitted} people have none that fits.")
    return warnings + [
        f"{text[0].upper()}{text[1:]}." for text in mismatches(reader) + modes.mode_warnings(site, reader)
    ]
