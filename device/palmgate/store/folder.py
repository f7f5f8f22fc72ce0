"""The files of a state folder, and the lock that makes one process its only writer."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from palmgate.model.errors import PalmgateError

if TYPE_CHECKING:
    from filelock import ReadWriteLock


class StateInUse(PalmgateError):
    """Another process holds the state folder's lock."""


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.keys = path / "reader.key"
        self.site = path / "site.id"
        self.later_site_keys = path / "site.keys"
        self.authorized_keys_path = path / "authorized_keys.path"
        self.bundle = path / "bundle"
        self.offered = path / "offered"
        self.rollback_guard = path / "marks.json"
        self.database = path / "reader.db"
        self.socket = path / "control.sock"
        self.link = path / "link"
        """A folder with nothing but the socket for the link process."""

    def narrowing_path(self, number: int) -> Path:
        return self.path / f"narrowing-{number}"

    def narrowing(self) -> dict[int, Path]:
        """The bundles that may only narrow, by number, oldest first."""
        numbers = (path.name.partition("-")[2] for path in self.path.glob("narrowing-*"))
        return {number: self.narrowing_path(number) for number in sorted(map(int, filter(str.isdecimal, numbers)))}

    def check_exists(self) -> None:
        try:
            self.keys.stat()
        except PermissionError as error:
            raise self._not_yours() from error
        except OSError as error:
            raise PalmgateError(
                f"There is no reader in {self.path}. Make one with `palmgate init`, or name its folder with --state."
            ) from error

    def lock(self, patience_s: float = 0.0) -> "ReadWriteLock":
        """Held until it is closed or the process ends."""
        # The camera process and most commands take no lock, and are spared these.
        import sqlite3

        from filelock import ReadWriteLock, Timeout

        # Root could write here, but would leave files behind that the service cannot replace.
        if hasattr(os, "geteuid") and os.geteuid() == 0 and self.path.stat().st_uid != 0:
            raise self._not_yours()
        try:
            # This kind is an SQLite transaction, as every release's lock is. A `FileLock` would not exclude those.
            lock = ReadWriteLock(self.path / "lock", is_singleton=False)
            lock.acquire_write(patience_s)
        except Timeout as error:
            raise StateInUse(f"{self.path} is in use by the service or another command.") from error
        except (OSError, ValueError, sqlite3.Error) as error:
            raise PalmgateError(f"Cannot lock {self.path}: {error}.") from error
        return lock

    def _not_yours(self) -> PalmgateError:
        return PalmgateError(f"{self.path} belongs to another user. Run this as that user, with `sudo -u`.")
