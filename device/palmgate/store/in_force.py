"""The bundles in force. They are kept sealed, as they came, so applying one is a rename and damage always shows.

Usually there is one. A bundle from a site that did not know it is kept beside it, and may only narrow it.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from palmgate.exchange.bundle import FIRST_TEMPLATE_PART, Bundle, open_bundle, open_on_disk
from palmgate.exchange.envelope import Cause, Kind, Refused, read_header, unseal_key
from palmgate.exchange.narrowing import may_replace, narrowed, still_needed, under_tombstones
from palmgate.exchange.parts_on_disk import PartsOnDisk
from palmgate.exchange.report import HeldBundle
from palmgate.files import flush_folder, replacing
from palmgate.model.encodings import unknown_in
from palmgate.model.errors import PalmgateError
from palmgate.store.rollback_guard import RollbackGuard
from palmgate.store.state import ReaderState

NO_BUNDLE = Bundle(number=0, issued_ms=0)
MAX_IN_FORCE = 8
MAX_REPORTED_BYTES = 96 * 2**20
"""A report is built in memory, and the smallest Pi has 512 MB."""
_SYNC_AGAIN = "Take the report to the site and sync again"


class BundleLost(PalmgateError):
    """The stored bundle is missing, damaged or older than the last one applied."""


class Unusable(Refused):
    """An offered bundle is the site's own, but this reader could not recognise anyone by it."""

    def __init__(self, genuine: Bundle, unknown: str) -> None:
        why = f"this reader cannot use {unknown}. It keeps its palms, and takes only the revocations. Upgrade it"
        super().__init__(Kind.BUNDLE, Cause.NEWER_FORMAT, why)
        self.genuine = genuine


class NotStored(Exception):
    """An offered bundle passed every check, but the disk would not take it."""

    def __init__(self, failure: OSError, genuine: Bundle) -> None:
        self.failure, self.genuine = failure, genuine


class SealedTemplates:
    """The templates in force, by their place in `Bundle.templates`, read from the stored file as they are needed.

    It stays the file that was checked, even after a sync has put another under its name.
    """

    def __init__(self, parts: PartsOnDisk, indices: Iterable[int]) -> None:
        self._parts, self._indices = parts, array("I", indices)

    def __len__(self) -> int:
        return len(self._indices)

    def read(self, row: int) -> bytes:
        with _or_lost():
            return self._parts.read(self._indices[row])


def read_in_force(state: ReaderState, guard: RollbackGuard, with_templates: bool = False) -> Bundle:
    """What the stored bundles allow, with every tombstone that this reader knows and without the people under them."""
    if _never_had_bundle(state, guard):
        return NO_BUNDLE
    with _or_lost():
        return _allowed(state, guard, _read(state, state.folder.bundle, with_templates))


def open_in_force(state: ReaderState, guard: RollbackGuard, stack: ExitStack) -> tuple[Bundle, SealedTemplates | None]:
    """As `read_in_force` without templates, and those templates, which can be read until `stack` is closed."""
    if _never_had_bundle(state, guard):
        return NO_BUNDLE, None
    with _or_lost():
        *earlier, site = state.site_keys()
        file = stack.enter_context(state.folder.bundle.open("rb", buffering=0))
        base, parts = open_on_disk(file, state.keys, site, earlier)
        bundle = _allowed(state, guard, _with_known_zone(base))
    # Templates are left out by person and hand, and the rest keep their order.
    kept = set(bundle.templates)
    indices = (index for index, each in enumerate(base.templates, FIRST_TEMPLATE_PART) if each in kept)
    return bundle, SealedTemplates(parts, indices)


def store_offered(
    state: ReaderState, guard: RollbackGuard, in_force: Bundle, offered: BinaryIO, before_storing: Callable[[], None]
) -> tuple[Bundle, bool]:
    """Check the bundle while copying it. Returns it, and whether it is now the only one in force.

    Raises `Refused` or `NotStored`. A bundle in force is stored again too, which repairs a damaged file.
    """
    source, bundle, folder = _Copying(offered), None, state.folder
    try:
        with replacing(folder.offered) as source.copy:
            bundle = _open_offered(source, state, guard, in_force)
            is_whole = _is_taken_whole(bundle, guard, in_force)
            if source.failure:
                raise source.failure
            before_storing()
        assert bundle.signer
        state.follow(bundle.signer)
        folder.offered.replace(folder.bundle if is_whole else folder.narrowing_path(bundle.number))
        flush_folder(folder.path)
    except OSError as error:
        if isinstance(error.__context__, Refused):  # Closing the abandoned copy failed too.
            raise error.__context__ from None
        raise NotStored(error, bundle or _open_offered(source, state, guard, in_force)) from error
    return bundle, is_whole


def delete_unused(state: ReaderState, in_force: Bundle) -> None:
    state.folder.offered.unlink(missing_ok=True)
    for number, path in state.folder.narrowing().items():
        if number not in in_force.heads.values():
            path.unlink()


def held_bundles(state: ReaderState) -> Iterator[HeldBundle]:
    """The stored bundles, each with the key that lets the site open it. A damaged or oversized one is left out."""
    room = MAX_REPORTED_BYTES
    *earlier, site = state.site_keys()
    for path in (state.folder.bundle, *state.folder.narrowing().values()):
        with suppress(OSError, Refused), path.open("rb") as stream:
            if (size := path.stat().st_size) <= room:
                room -= size
                key = unseal_key(read_header(stream, Kind.BUNDLE, site, state.identity, earlier), state.keys)
                yield HeldBundle(key, path.read_bytes())


def _never_had_bundle(state: ReaderState, guard: RollbackGuard) -> bool:
    return not guard.bundle_number and not state.folder.bundle.exists()


def _allowed(state: ReaderState, guard: RollbackGuard, base: Bundle) -> Bundle:
    later = [_read(state, path, False) for number, path in state.folder.narrowing().items() if number > base.number]
    superseded = {known for bundle in later for known in bundle.knows}
    bundle = narrowed(under_tombstones(base, guard.tombstones), still_needed(base, later, MAX_IN_FORCE - 1))
    # Each bundle that the guard lists must be here still, or be known to one that came since.
    missing = guard.heads.keys() - {*bundle.heads, *base.knows, *superseded}
    if bundle.number < guard.bundle_number or (missing and base.number <= guard.bundle_number):
        raise Refused(Kind.BUNDLE, Cause.REPLAYED, "it is out of date")
    return bundle


@contextmanager
def _or_lost() -> Iterator[None]:
    try:
        yield
    except (OSError, Refused) as error:
        cause = error.cause.value if isinstance(error, Refused) else error.strerror
        raise BundleLost(f"The stored bundle cannot be used ({cause}). Nobody is admitted until a sync.") from error


def _is_taken_whole(bundle: Bundle, guard: RollbackGuard, in_force: Bundle) -> bool:
    heads = in_force.heads or guard.heads
    if not heads or list(heads) == [bundle.id] or may_replace(bundle, heads):
        return True
    if not in_force.number:
        why = f"the bundle in force was lost, and this copy of the site may be older than it. {_SYNC_AGAIN}"
        raise Refused(Kind.BUNDLE, Cause.REPLAYED, why)
    if len(heads.keys() - bundle.knows - {bundle.id}) >= MAX_IN_FORCE:
        raise Refused(Kind.BUNDLE, Cause.REPLAYED, f"too many copies of the site are in use. {_SYNC_AGAIN}")
    return False


def _open_offered(source: "_Copying", state: ReaderState, guard: RollbackGuard, in_force: Bundle) -> Bundle:
    newest = max(guard.bundle_number, in_force.number)
    bundle = _with_known_zone(open_bundle(cast(BinaryIO, source), state.keys, state.site, newest, False))
    heads = in_force.heads or guard.heads
    if bundle.number in heads.values() and bundle.id not in heads:
        why = f"a different bundle with number {bundle.number} is in force. {_SYNC_AGAIN}"
        raise Refused(Kind.BUNDLE, Cause.REPLAYED, why)
    if unknown := unknown_in(bundle.recognition, bundle.templates):
        raise Unusable(bundle, unknown)
    return bundle


def _read(state: ReaderState, path: Path, with_templates: bool) -> Bundle:
    *earlier, site = state.site_keys()
    with path.open("rb") as stream:
        return _with_known_zone(open_bundle(stream, state.keys, site, 0, with_templates, earlier))


def _with_known_zone(bundle: Bundle) -> Bundle:
    try:
        # This also caches the zone, so that no decision has to wait for the disk.
        ZoneInfo(bundle.rules.timezone)
    except (ZoneInfoNotFoundError, ValueError) as error:
        why = f"this reader does not know the time zone {bundle.rules.timezone}. Upgrade it"
        raise Refused(Kind.BUNDLE, Cause.MALFORMED, why) from error
    return bundle


class _Copying:
    """Reading goes on after the copy has failed, so that the bundle can still be checked."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self.copy: BinaryIO | None = None
        self.failure: OSError | None = None

    def read(self, size: int) -> bytes:
        try:
            data = self._source.read(size)
        except OSError as error:
            raise Refused(Kind.BUNDLE, Cause.CUT_SHORT, f"it could not be read to its end ({error})") from error
        try:
            if self.copy and not self.failure:
                self.copy.write(data)
        except OSError as error:
            self.failure = error
        return data
