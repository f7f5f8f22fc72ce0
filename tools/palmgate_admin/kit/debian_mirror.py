"""A kit's OS packages: a small part of each archive, laid out as the archive is.

The archives' signed lists go in unchanged. Their hashes are checked here, which catches a bad download. The signatures
are checked by apt on the Pi, with the image's own keys, so neither the network nor this laptop has to be trusted.
"""

import gzip
import hashlib
import lzma
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import partial
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from palmgate.model.errors import PalmgateError
from palmgate_admin.kit.debian_index import Package, PackageIndex, fields_of
from palmgate_admin.progress import Progress

DEBIAN_MIRROR = "http://deb.debian.org/debian"
PI_MIRROR = "http://archive.raspberrypi.com/debian"
# With the most basic packages, this is roughly what a Lite image holds of the libraries that picamera2 also uses.
_ON_LITE = ("build-essential", "gdb", "locales", "python3-gpiozero", "udisks2", "v4l-utils")
_BUILT_ON_LIBCAMERA = "rpicam-apps-lite"  # It is on Lite, and works with only one release of libcamera.
_BASIC_PRIORITY = 1
_LISTS = {"Packages.xz": lzma.decompress, "Packages.gz": gzip.decompress}  # In apt's own order of preference.
_SAFE_PATH = re.compile(r"(?:\w[\w.+~-]*/)*\w[\w.+~-]*\.deb", re.ASCII)
_MAX_RELEASE_BYTES = 5_000_000
_SIGNED_WITHIN_S = 3600
_PATIENCE_S = 60
_RETRY_PAUSES_S = (0.5, 3.0)
_DOWNLOADS_AT_ONCE = 4


@dataclass(frozen=True)
class Mirrors:
    debian: str = DEBIAN_MIRROR
    """Its security archive is at the same address, with -security added."""
    pi: str = PI_MIRROR

    def archives(self, release: str) -> dict[str, tuple[str, list[str]]]:
        """For each archive's name, its address and the suites of it that an image uses."""
        debian = self.debian.rstrip("/")
        return {
            "raspberrypi": (self.pi.rstrip("/"), [release]),
            "debian": (debian, [release, f"{release}-updates"]),
            "debian-security": (f"{debian}-security", [f"{release}-security"]),
        }


class PartialMirror:
    def __init__(self, folder: Path, mirrors: Mirrors, release: str, architecture: str) -> None:
        self._folder, self._architecture, self._archives = folder, architecture, mirrors.archives(release)
        self._published_s = 0.0

    def fill(self, names: Sequence[str], progress: Progress) -> None:
        suites = [(archive, suite) for archive, (_, suites) in self._archives.items() for suite in suites]
        index = PackageIndex(package for each in progress(suites, "Package lists") for package in self._list(*each))
        packages = _to_carry(index, names)
        pool = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
        try:
            for download in progress([pool.submit(self._fetch_package, each) for each in packages], "OS packages"):
                download.result()
        finally:
            pool.shutdown(cancel_futures=True)
        self._write("SUITES", "".join(f"{archive} {suite}\n" for archive, suite in suites).encode())
        self._write("PACKAGES", "".join(f"{package.name}\n" for package in packages).encode())
        # A time that has surely passed, and by which every list had been signed.
        self._write("SIGNED_BY_TIME", b"%d\n" % min(time.time(), self._published_s + _SIGNED_WITHIN_S))

    def _list(self, archive: str, suite: str) -> Iterator[Package]:
        folder, within = f"dists/{suite}", f"main/binary-{self._architecture}"
        signed = self._download(archive, f"{folder}/InRelease", _MAX_RELEASE_BYTES)
        self._write(f"{archive}/{folder}/InRelease", signed)
        try:
            release = fields_of(signed.decode())
            self._published_s = max(self._published_s, parsedate_to_datetime(release["Date"]).timestamp())
            files = {path: (sha256, size) for sha256, size, path in map(str.split, release["SHA256"].splitlines()[1:])}
            name = min(_LISTS, key=lambda name: f"{within}/{name}" not in files)
            packed = self._fetch(archive, f"{folder}/{within}/{name}", *files[f"{within}/{name}"])
            text = _LISTS[name](packed).decode(errors="replace")
        except (KeyError, ValueError, lzma.LZMAError, zlib.error) as error:
            address = self._archives[archive][0]
            raise PalmgateError(f"{address} has no usable list of {suite}'s {self._architecture} packages.") from error
        return (Package(archive, fields_of(paragraph)) for paragraph in text.split("\n\n") if paragraph.strip())

    def _fetch_package(self, package: Package) -> None:
        fields = package.fields
        if not _SAFE_PATH.fullmatch(fields["Filename"]):
            raise PalmgateError(f"The archive lists {package.name} at a path that leads out of it.")
        fetch = partial(self._fetch, package.archive, fields["Filename"], fields["SHA256"], fields["Size"])
        # Among hundreds of downloads, one often fails for a moment.
        for pause_s in _RETRY_PAUSES_S:
            with suppress(PalmgateError):
                fetch()
                return
            time.sleep(pause_s)
        fetch()

    def _fetch(self, archive: str, path: str, sha256: str, size: str) -> bytes:
        content = self._download(archive, path, int(size))
        if hashlib.sha256(content).hexdigest() != sha256:
            raise PalmgateError(f"{path} does not match its archive's list. The mirror may be updating: try again.")
        self._write(f"{archive}/{path}", content)
        return content

    def _download(self, archive: str, path: str, most_bytes: int) -> bytes:
        address = f"{self._archives[archive][0]}/{quote(path)}"
        try:
            with urlopen(address, timeout=_PATIENCE_S) as response:
                return response.read(most_bytes)
        except (OSError, ValueError, HTTPException) as error:
            raise PalmgateError(
                f"Could not download {address}: {getattr(error, 'reason', error)}. "
                "If the Pi's image already has picamera2, --no-os-packages leaves these out."
            ) from error

    def _write(self, path: str, content: bytes) -> None:
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / path).write_bytes(content)


def _to_carry(index: PackageIndex, names: Sequence[str]) -> list[Package]:
    """An image that is older than the archive must upgrade some libraries, and with each all that was built with it."""
    needed = index.with_dependencies(names)
    on_image = index.with_dependencies(
        name for name, package in index.newest.items() if package.priority <= _BASIC_PRIORITY or name in _ON_LITE
    )
    sources = {package.source for package in needed.values()}
    related = [name for name, package in on_image.items() if package.source in sources]
    related += index.newest.keys() & {_BUILT_ON_LIBCAMERA}
    return list(index.with_dependencies([*needed, *related]).values())
