"""The files of a state folder, and the lock that makes one process its only writer."""

import os
import sqlite3
import time
from pathlib import Path

from palmgate.model.errors import PalmgateError


class StateInUse(PalmgateError):
    """Another process holds the state folder's lock."""


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.keys = path / "reader.key"
        self.site = path / "site.id"
        self.bundle = path / "bundle"
        self.marks = path / "marks.json"
        self.database = path / "reader.db"
        self.socket = path / "control.sock"

    def check_exists(self) -> None:
        try:
            self.keys.stat()
        except PermissionError as error:
            raise self._not_yours() from error
        except OSError as error:
            raise PalmgateError(
                f"There is no reader in {self.path}. Make one with `palmgate init`, or name its folder with --state."
            ) from error

    def lock(self, patience_s: float = 0.0) -> sqlite3.Connection:
        """Held until it is closed or the process ends. SQLite lends its file lock, which works on every system."""
        # Root could write here, but would leave files behind that the service cannot replace.
        if hasattr(os, "geteuid") and os.geteuid() == 0 and self.path.stat().st_uid != 0:
            raise self._not_yours()
        give_up_at_s = time.monotonic() + patience_s
        while True:
            try:
                return _take_lock(self.path / "lock")
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise PalmgateError(f"Cannot lock {self.path}: {error}.") from error
                if time.monotonic() >= give_up_at_s:
                    raise StateInUse(f"{self.path} is in use by the service or another command.") from error
                time.sleep(0.05)

    def _not_yours(self) -> PalmgateError:
        return PalmgateError(f"{self.path} belongs to another user. Run this as that user, with `sudo -u`.")


def _take_lock(path: Path) -> sqlite3.Connection:
    lock = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error:
        lock.close()
        raise
    return lock
