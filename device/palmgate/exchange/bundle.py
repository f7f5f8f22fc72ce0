"""A bundle: everything that one reader needs to know, as a whole snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, BinaryIO

from pydantic import Field

from palmgate.exchange.enrolment import EnrolmentSession
from palmgate.exchange.envelope import (
    Cause,
    Header,
    Kind,
    Refused,
    Signer,
    from_json,
    own_key,
    read_header,
    read_parts,
    to_json,
)
from palmgate.exchange.keys import Identity, Keys, Role
from palmgate.exchange.newer_rules import RULES_KNOWN, in_first_terms, rules_needed
from palmgate.exchange.parts_on_disk import PartsOnDisk
from palmgate.exchange.station import Roster
from palmgate.exchange.tombstones import Tombstone
from palmgate.model.broker import BrokerLogin
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand
from palmgate.model.recognition import RecognitionSettings, Template
from palmgate.model.rules import Bound, Credential, Rules
from palmgate.model.text import printable

FIRST_TEMPLATE_PART = 2


@dataclass(frozen=True)
class Bundle:
    number: int
    issued_ms: int
    """Only a lower bound on the time: a stick may be days old."""
    reader_name: str = ""
    rules: Rules = field(default_factory=Rules)
    passes: tuple[Credential, ...] = ()
    """The credentials, under the key that they have in JSON."""
    recognition: RecognitionSettings = field(default_factory=RecognitionSettings)
    templates: tuple[Template, ...] = ()
    tombstones: tuple[Tombstone, ...] = ()
    log_held: dict[str, int] = field(default_factory=dict)
    """For each epoch, the row up to which the site needs nothing more. It falls after a restore."""
    last_report: int = 0
    """The highest report number that the site has seen. The next must be higher."""
    captures_held: tuple[str, ...] = ()
    """Invitations whose captures the reader can now delete."""
    session: EnrolmentSession | None = None
    clock_mark: str = ""
    """From the reader's last report. It shows the reader how old this bundle can be at most."""
    date_confirmed: bool = False
    """The admin has vouched for the site's clock, so `issued_ms` overrules the reader's."""
    random_id: str = ""
    """Empty from Palmgate 0.1.0."""
    knows: tuple[str, ...] = ()
    """The IDs of this reader's earlier bundles that the site made or has learned from. Only those may it replace."""
    narrow_only: bool = False
    """The admin has yet to confirm what this bundle would widen."""
    not_admitted: tuple[str, ...] = ()
    """The tokens of people whose groups this door does not admit."""
    without_credential: tuple[str, ...] = ()
    """The tokens of people with no palm or keypad number. Anyone in no list here is unknown to the site."""
    doors: dict[str, str] = field(default_factory=dict)
    """For each of the site's reader IDs, a note that only the site can open. A restored site learns its doors so."""
    broker: BrokerLogin | None = None
    roster: Roster | None = None
    """Only for a station."""
    signer: Annotated[Identity | None, Field(exclude=True)] = field(default=None, compare=False)
    """Filled in when it is opened."""
    made_of: Annotated[dict[str, int], Field(exclude=True)] = field(default_factory=dict)
    """The ID and number of each bundle, oldest first, if this is what several allow together."""

    @property
    def id(self) -> str:
        return self.random_id or dated_id(self.number, self.issued_ms)

    @property
    def heads(self) -> dict[str, int]:
        """The ID and number of each bundle that the next must know, to replace this."""
        return self.made_of or ({self.id: self.number} if self.number else {})


def dated_id(number: int, issued_ms: int) -> str:
    """What stands for the ID of a bundle from Palmgate 0.1.0. Only these IDs have a hyphen."""
    return f"{number}-{issued_ms}"


@dataclass(frozen=True)
class _Manifest:
    """The first part. The second is the fit, and each later one is a template's bytes."""

    bundle: Bundle
    templates: tuple[tuple[str, Hand, str], ...]
    needs: tuple[str, ...] = ()
    """Rules that a reader must know, or else refuse the bundle."""
    exact: dict[str, tuple[Bound | None, Bound | None, bool]] = field(default_factory=dict)
    """By token, the true start, end and suspension of each credential that was narrowed for Palmgate 0.1.0."""


def seal_bundle(bundle: Bundle, site: Keys | Signer, reader: Identity) -> bytes:
    if bundle.roster and reader.role is not Role.STATION:
        raise PalmgateError("A door's reader is never sent names.")
    sent = tuple(in_first_terms(bundle.rules, each) for each in bundle.passes)
    manifest = _Manifest(
        replace(bundle, passes=sent, templates=(), recognition=replace(bundle.recognition, fit=None)),
        tuple((each.person, each.hand, each.method) for each in bundle.templates),
        rules_needed(bundle.rules, bundle.passes),
        {
            each.token: (each.valid_from, each.valid_until, each.suspended)
            for each, narrowed in zip(bundle.passes, sent, strict=True)
            if narrowed is not each
        },
    )
    parts = [to_json(manifest), bundle.recognition.fit or b"", *(each.data for each in bundle.templates)]
    return (site if isinstance(site, Signer) else Signer(site)).seal(Kind.BUNDLE, bundle.number, parts, reader)


def open_bundle(
    stream: BinaryIO,
    reader: Keys,
    site: Identity,
    in_force: int = 0,
    with_templates: bool = True,
    earlier: Sequence[Identity] = (),
) -> Bundle:
    """Raises `Refused`, also for a bundle older than the number `in_force`. An equal number is the caller's no-op.

    Without templates, each is still listed and checked, but its data is empty.
    """
    header = read_header(stream, Kind.BUNDLE, site, reader.identity, earlier)
    if header.number < in_force:
        why = f"it is replayed or out of date: number {header.number} is older than number {in_force}, now in force"
        raise Refused(Kind.BUNDLE, Cause.REPLAYED, why)
    return _open_body(stream, header, reader, with_templates)


def open_on_disk(
    file: BinaryIO, reader: Keys, site: Identity, earlier: Sequence[Identity] = ()
) -> tuple[Bundle, PartsOnDisk]:
    """The bundle without templates, and its parts, from which each can be read while the file is open."""
    header = read_header(file, Kind.BUNDLE, site, reader.identity, earlier)
    parts = PartsOnDisk(file, header, reader)
    if len(parts) < FIRST_TEMPLATE_PART:
        raise Refused(Kind.BUNDLE, Cause.MALFORMED, "it is empty")
    left_on_disk = [b""] * (len(parts) - FIRST_TEMPLATE_PART)
    return _assembled(header, _parse_manifest(parts.read(0)), [parts.read(1), *left_on_disk]), parts


def open_own_bundle(stream: BinaryIO, site: Sequence[Keys], reader: Identity, key: bytes | None = None) -> Bundle:
    """For the site, whose keys are given oldest first. A bundle from Palmgate 0.1.0 needs its `key` from the reader."""
    header = read_own_header(stream, site, reader)
    signer = next(keys for keys in site if keys.identity == header.signer)
    return _open_body(stream, header, key or own_key(header.sealed_key, signer), with_templates=True)


def read_own_header(stream: BinaryIO, site: Sequence[Keys], reader: Identity) -> Header:
    *earlier, current = (keys.identity for keys in site)
    header = read_header(stream, Kind.BUNDLE, current, reader, earlier)
    if header.signer not in (*earlier, current):
        raise Refused(Kind.BUNDLE, Cause.WRONG_SENDER, "another copy of the site has changed the signing key")
    return header


def door_notes_in(first_part: bytes) -> list[str]:
    return list(from_json(_Manifest, first_part, Kind.BUNDLE).bundle.doors.values())


def _open_body(stream: BinaryIO, header: Header, opener: Keys | bytes, with_templates: bool) -> Bundle:
    parts = read_parts(stream, header, opener, keep=None if with_templates else FIRST_TEMPLATE_PART)
    manifest = _parse_manifest(parts.pop(0))
    return _assembled(header, manifest, parts if with_templates else parts + [b""] * len(manifest.templates))


def _parse_manifest(text: bytes) -> _Manifest:
    manifest = from_json(_Manifest, text, Kind.BUNDLE)
    if unknown := [name for name in manifest.needs if name not in RULES_KNOWN]:
        why = f"it holds rules that this Palmgate does not know ({printable(', '.join(unknown))[:200]}). Upgrade it"
        raise Refused(Kind.BUNDLE, Cause.NEWER_FORMAT, why)
    passes = tuple(_made_exact(each, manifest) for each in manifest.bundle.passes)
    return replace(manifest, bundle=replace(manifest.bundle, passes=passes))


def _assembled(header: Header, manifest: _Manifest, later_parts: Sequence[bytes]) -> Bundle:
    listed = manifest.templates
    if manifest.bundle.number != header.number or len(later_parts) != len(listed) + 1:
        raise Refused(Kind.BUNDLE, Cause.MALFORMED, "its contents do not match their list")
    return replace(
        manifest.bundle,
        signer=header.signer,
        made_of={},
        recognition=replace(manifest.bundle.recognition, fit=later_parts[0] or None),
        templates=tuple(Template(*about, data) for about, data in zip(listed, later_parts[1:], strict=True)),
    )


def _made_exact(credential: Credential, manifest: _Manifest) -> Credential:
    if credential.token not in manifest.exact:
        return credential
    start, end, suspended = manifest.exact[credential.token]
    return replace(credential, valid_from=start, valid_until=end, suspended=suspended)
