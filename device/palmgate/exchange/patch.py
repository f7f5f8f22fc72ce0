"""A sealed bundle without the templates that its reader already has.

A part's ciphertext depends only on its text, its place and the header. So the reader can seal its own copies again,
and gets the site's whole file, byte for byte. That is then checked and stored like any other bundle.
"""

import hashlib
import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, cast

from palmgate.exchange import envelope
from palmgate.exchange.bundle import read_own_header
from palmgate.exchange.envelope import Cause, Kind, Refused
from palmgate.exchange.keys import Identity, Keys
from palmgate.exchange.parts_on_disk import PartsOnDisk

_DIGEST_BYTES = 12
_DIGESTS = 2
"""A patch is the bundle's header, its compressed first part, a digest of each other part, then those that are new."""


def make_patch(sealed: bytes, site: Sequence[Keys], reader: Identity, inventory: bytes) -> tuple[bytes, ...]:
    """The patch is in plain text, so it must travel in an envelope."""
    stream = io.BytesIO(sealed)
    header = read_own_header(stream, site, reader)
    start = sealed[: stream.tell()]
    signer = next(keys for keys in site if keys.identity == header.signer)
    manifest, *rest = envelope.read_parts(stream, header, envelope.own_key(header.sealed_key, signer))
    digests, held = [_digest(part) for part in rest], set(_split(inventory))
    missing = [part for part, digest in zip(rest, digests, strict=True) if digest not in held]
    return start, zlib.compress(manifest, 1), b"".join(digests), *missing


def number_of(patch: Sequence[bytes]) -> int:
    return envelope.read_unchecked_header(io.BytesIO(patch[0]), Kind.BUNDLE)[0].number


def inventory_after(patch: Sequence[bytes]) -> bytes:
    return patch[_DIGESTS]


def in_both(inventory: bytes, other: bytes) -> bytes:
    return b"".join(sorted(set(_split(inventory)) & set(_split(other))))


class StoredParts:
    """The fit and templates of a stored bundle, read one at a time. There are none if it is missing or damaged."""

    def __init__(self, bundle: Path, reader: Keys, site_keys: Sequence[Identity], stack: ExitStack) -> None:
        self._reader, (*earlier, self._site) = reader, site_keys
        self._places: dict[bytes, int] = {}
        with suppress(OSError, Refused):
            file = stack.enter_context(bundle.open("rb"))
            header = envelope.read_header(file, Kind.BUNDLE, self._site, reader.identity, earlier)
            self._parts = parts = PartsOnDisk(file, header, reader)
            self._places = {_digest(parts.read(index)): index for index in range(1, len(parts))}

    @property
    def inventory(self) -> bytes:
        return b"".join(self._places)

    def rebuild(self, patch: Sequence[bytes]) -> BinaryIO:
        """The whole bundle, made as it is read. Raises `Refused`."""
        start, manifest, digests, *missing = patch
        header = envelope.read_header(io.BytesIO(start), Kind.BUNDLE, self._site, self._reader.identity)
        key, sent = envelope.unseal_key(header, self._reader), {_digest(part): part for part in missing}
        if set(_split(digests)) - sent.keys() - self._places.keys():
            raise Refused(Kind.BUNDLE, Cause.CUT_SHORT, "it leaves out palms that this reader lacks. Sync again")

        def pieces() -> Iterator[bytes]:
            yield start
            yield envelope.seal_part(zlib.decompress(manifest), 0, header.address, key)
            for index, digest in enumerate(_split(digests), 1):
                part = sent[digest] if digest in sent else self._parts.read(self._places[digest])
                yield envelope.seal_part(part, index, header.address, key)

        return cast(BinaryIO, _Joined(pieces()))


class _Joined:
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._unread = pieces, bytearray()

    def read(self, size: int) -> bytes:
        while len(self._unread) < size and (piece := next(self._pieces, b"")):
            self._unread += piece
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data


def _digest(part: bytes) -> bytes:
    return hashlib.blake2b(part, digest_size=_DIGEST_BYTES).digest()


def _split(digests: bytes) -> list[bytes]:
    return [digests[start : start + _DIGEST_BYTES] for start in range(0, len(digests), _DIGEST_BYTES)]
