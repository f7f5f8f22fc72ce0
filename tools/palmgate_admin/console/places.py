"""Folders to offer for a sync or a backup. A web page cannot browse the disk, so the console finds the sticks."""

import getpass
import os
import string
import sys
from dataclasses import dataclass
from pathlib import Path

from palmgate.model.errors import PalmgateError

_WINDOWS_REMOVABLE = 2


@dataclass(frozen=True)
class Place:
    label: str
    path: Path


def sticks() -> list[Place]:
    if sys.platform == "win32":
        import ctypes

        roots = [f"{letter}:\\" for letter in string.ascii_uppercase]
        removable = [root for root in roots if ctypes.windll.kernel32.GetDriveTypeW(root) == _WINDOWS_REMOVABLE]
        return [Place(f"USB drive {root[:2]}", Path(root)) for root in removable if is_folder(Path(root))]
    user = getpass.getuser()
    parents = Path("/Volumes"), Path("/media"), Path("/media", user), Path("/run/media", user)
    mounted = [path for parent in parents for path in children(parent) if os.path.ismount(path)]
    return [Place(f"Drive {path.name}", path) for path in mounted]


def offered(last_used: Path | None, *others: Place) -> list[Place]:
    """Those that are there now, once each."""
    places = [*sticks(), *([Place("As last time", last_used)] if last_used else []), *others]
    first_named = {place.path: place for place in reversed(places)}
    return [place for place in places if first_named[place.path] is place and is_folder(place.path)]


def typed_path(typed: str) -> Path:
    """Windows' "Copy as path" adds the quotes."""
    try:
        path = Path(typed.strip('"')).expanduser()
    except RuntimeError as error:
        raise PalmgateError(f"{typed} names nobody's home folder.") from error
    if not path.is_absolute() or "\0" in typed:
        raise PalmgateError("Type the whole path, such as E:\\ or /Volumes/STICK.")
    return path


def existing_folder(typed: str) -> Path:
    if not is_folder(folder := typed_path(typed)):
        raise PalmgateError(f"There is no folder {folder}. If it is a stick, check that it is plugged in.")
    return folder


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises for an empty card reader or an overlong name.


def children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []
