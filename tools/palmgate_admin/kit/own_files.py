"""Palmgate's own part of a kit, taken from wherever it is installed: no checkout or build tool is needed."""

import base64
import hashlib
import zipfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

import palmgate
import palmgate_admin
from palmgate.model.errors import PalmgateError

_WHEEL = "Wheel-Version: 1.0\nGenerator: palmgate\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def installer_files() -> dict[str, bytes]:
    """By their paths in a checkout, with Unix line ends even if Git on Windows changed them."""
    root = _installer_root()
    paths = [*root.glob("install/*"), *root.glob("systemd/*"), root / "config" / "reader.toml"]
    return {path.relative_to(root).as_posix(): path.read_text("utf-8").encode() for path in paths}


def write_own_wheel(folder: Path) -> None:
    installed = distribution("palmgate")
    name = f"palmgate-{installed.version}"
    files = dict(_package_files())
    # An editable install may be found by its egg-info, which has the same text under another name.
    metadata = installed.read_text("METADATA") or installed.read_text("PKG-INFO") or ""
    files[f"{name}.dist-info/METADATA"] = metadata.encode()
    files[f"{name}.dist-info/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    files[f"{name}.dist-info/WHEEL"] = _WHEEL.encode()
    for licence in ("licenses/LICENSE", "licenses/NOTICE"):
        if text := installed.read_text(licence):
            files[f"{name}.dist-info/{licence}"] = text.encode()
    record = "".join(f"{path},sha256={_digest(content)},{len(content)}\n" for path, content in files.items())
    files[f"{name}.dist-info/RECORD"] = f"{record}{name}.dist-info/RECORD,,\n".encode()
    with zipfile.ZipFile(folder / f"{name}-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)


def _installer_root() -> Path:
    checkout = Path(palmgate.__file__).parents[2]
    if (checkout / "install" / "reader.sh").is_file():
        return checkout
    for file in distribution("palmgate").files or ():
        if file.name == "reader.sh" and (script := Path(file.locate())).is_file():
            return script.parents[1]
    raise PalmgateError("This copy of Palmgate lacks the reader's installer. Install it again with pip.")


def _package_files() -> Iterator[tuple[str, bytes]]:
    for package in (palmgate, palmgate_admin):
        folder = Path(package.__path__[0])
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                yield path.relative_to(folder.parent).as_posix(), path.read_bytes()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
