"""The bundle in force. It is kept sealed, as it came, so applying one is a single rename and damage always shows."""

from dataclasses import replace
from typing import BinaryIO, cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from palmgate.exchange.bundle import Bundle, open_bundle
from palmgate.exchange.envelope import Cause, Kind, Refused
from palmgate.exchange.files import replacing
from palmgate.exchange.tombstones import merge, passes_in_force
from palmgate.model.errors import PalmgateError
from palmgate.store.marks import Marks
from palmgate.store.state import ReaderState

NO_BUNDLE = Bundle(number=0, issued_ms=0)


class BundleLost(PalmgateError):
    """The stored bundle is missing, damaged or older than the last one applied."""


def read_in_force(state: ReaderState, marks: Marks, with_templates: bool = False) -> Bundle:
    """The stored bundle, with every tombstone that this reader knows and without the people under them."""
    if not marks.bundle_number and not state.folder.bundle.exists():
        return NO_BUNDLE
    try:
        with state.folder.bundle.open("rb") as stream:
            bundle = _open(stream, state, marks, with_templates)
    except (OSError, Refused) as error:
        cause = error.cause.value if isinstance(error, Refused) else error.strerror
        raise BundleLost(f"The stored bundle cannot be used ({cause}). Nobody is admitted until a sync.") from error
    return bundle


def replace_in_force(state: ReaderState, marks: Marks, in_force: Bundle, offered: BinaryIO) -> Bundle:
    """Check the offered bundle while copying it, and return the one now in force. Raises `Refused` or `OSError`."""
    try:
        with replacing(state.folder.bundle) as copy:
            bundle = _open(cast(BinaryIO, _Copying(offered, copy)), state, marks, with_templates=False)
            if bundle.number == in_force.number:
                raise _AlreadyInForce
    except _AlreadyInForce:
        return in_force
    return bundle


def _open(stream: BinaryIO, state: ReaderState, marks: Marks, with_templates: bool) -> Bundle:
    bundle = open_bundle(stream, state.keys, state.site, marks.bundle_number, with_templates)
    try:
        # This also caches the zone, so that no decision has to wait for the disk.
        ZoneInfo(bundle.rules.timezone)
    except (ZoneInfoNotFoundError, ValueError) as error:
        why = f"this reader does not know the time zone {bundle.rules.timezone}. Upgrade it"
        raise Refused(Kind.BUNDLE, Cause.MALFORMED, why) from error
    tombstones = merge(marks.tombstones, bundle.tombstones)
    passes = tuple(passes_in_force(bundle.passes, tombstones))
    people = {holder.person for holder in passes}
    templates = tuple(template for template in bundle.templates if template.person in people)
    return replace(bundle, passes=passes, templates=templates, tombstones=tuple(tombstones.values()))


class _AlreadyInForce(Exception):
    """Abandons the copy."""


class _Copying:
    def __init__(self, source: BinaryIO, copy: BinaryIO) -> None:
        self._source, self._copy = source, copy

    def read(self, size: int) -> bytes:
        try:
            data = self._source.read(size)
        except OSError as error:
            raise Refused(Kind.BUNDLE, Cause.CUT_SHORT, f"it could not be read to its end ({error})") from error
        self._copy.write(data)
        return data
