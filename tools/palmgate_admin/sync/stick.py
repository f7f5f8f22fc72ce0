"""Sync through a folder: a USB stick that the admin carries from door to door."""

import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from palmgate.exchange.envelope import Kind, Refused
from palmgate.exchange.stick import FOLDER_NAME, Slot, Stick
from palmgate.model.errors import PalmgateError
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import readers, reports
from palmgate_admin.site.doors.readers import Reader


@dataclass
class StickTransport:
    report: Slot
    bundle: Slot
    writing: threading.Lock
    """A stick writes one file much faster than several at once, and may have room for only one more."""
    live: bool = False

    def fetch_report(self) -> BinaryIO | None:
        return self.report.open() if self.report.is_filled() else None

    def fetch_waiting(self) -> BinaryIO | None:
        return self.bundle.open() if self.bundle.is_filled() else None

    def send_bundle(self, sealed: bytes) -> None:
        with self.writing:
            self.bundle.write(sealed)


class StickFolder:
    def __init__(self, folder: Path) -> None:
        self._stick = Stick(root_of(folder))
        self._writing = threading.Lock()
        self.warnings = _make_if_missing(folder)

    def connect(self, reader: Reader, stack: ExitStack) -> StickTransport:
        return StickTransport(self._stick.report(reader.identity), self._stick.bundle(reader.identity), self._writing)

    def collect_from_others(self, site: Site) -> None:
        """Deal with the files of readers that the site has retired, or does not know."""
        retired = {identity.id: name for name, identity, _ in readers.removed_readers(site, with_unused=True)}
        present = {reader.identity.id for reader in readers.list_readers(site)}
        for slot in self._stick.slots():
            kind, reader_id = Kind[slot.path.suffix[1:].upper()], slot.path.stem
            with suppress(OSError, PalmgateError):
                if reader_id in retired and kind is Kind.BUNDLE:
                    slot.clear()
                elif reader_id in retired:
                    self._collect_from_retired(site, slot, retired[reader_id])
                elif reader_id not in present:
                    with slot.open() as stream:
                        self.warnings += reports.collect_from_stranger(site, stream, kind, reader_id)
                    present = {reader.identity.id for reader in readers.list_readers(site)}

    def _collect_from_retired(self, site: Site, slot: Slot, name: str) -> None:
        for reader in readers.replaced_readers(site):
            if reader.identity.id == slot.path.stem:
                with suppress(Refused):
                    with slot.open() as stream:
                        self.warnings += reports.collect_from_replaced(site, reader, stream)
                    return slot.clear()
        self.warnings.append(f"A report from the removed reader {name} was refused.")
        return slot.set_aside()


def root_of(folder: Path) -> Path:
    """If the admin picked the `palmgate` folder on a stick, its parent is the stick. Readers look only there."""
    whole = folder.absolute()
    is_ours = whole.name.lower() == FOLDER_NAME and any(whole.glob(f"{'[0-9a-f]' * 32}.bundle"))
    return whole.parent if is_ours else folder


def _make_if_missing(folder: Path) -> list[str]:
    if folder.is_dir():
        return []
    try:
        folder.mkdir()
    except OSError as error:
        raise PalmgateError(f"{folder} is not a folder. Is the stick plugged in?") from error
    return [f"{folder} did not exist, and was made. If you meant a stick, check that it is plugged in."]
