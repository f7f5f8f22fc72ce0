"""Pairing over SSH: what the laptop passes to `palmgate pair`, and what that prints."""

import base64
import json
from dataclasses import asdict, dataclass

from palmgate.model.errors import PalmgateError

VERSION = 1
REPLY_MARK = b"palmgate-paired:"


@dataclass(frozen=True)
class PairingRequest:
    identity: str
    """The site's identity file."""
    sync_key: str
    """The site's public SSH key."""

    def to_text(self) -> str:
        return _pack(asdict(self))

    @classmethod
    def parse(cls, text: str) -> "PairingRequest":
        return cls(*_unpack(text, "identity", "sync_key"))


@dataclass(frozen=True)
class PairingReply:
    identity: str
    """The reader's identity file."""
    user: str
    """The account that the sync key opens."""

    def to_line(self) -> str:
        return REPLY_MARK.decode() + _pack(asdict(self))

    @classmethod
    def find_in(cls, output: bytes) -> "PairingReply":
        """The output may also hold a login banner, or sudo's question."""
        line = output.partition(REPLY_MARK)[2].partition(b"\n")[0]
        return cls(*_unpack(line.decode(errors="replace").strip(), "identity", "user"))


def _pack(fields: dict[str, str]) -> str:
    """One word that no shell or terminal alters."""
    return base64.b64encode(json.dumps({"version": VERSION, **fields}).encode()).decode()


def _unpack(text: str, *names: str) -> list[str]:
    try:
        fields = json.loads(base64.b64decode(text, validate=True))
        if fields["version"] != VERSION:
            raise PalmgateError(
                f"The other end pairs in format {fields['version']!r}, not {VERSION}. Upgrade the older."
            )
        return [str(fields[name]) for name in names]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise PalmgateError("That is not a pairing message. Run `palmgate-admin reader pair` on the laptop.") from error
