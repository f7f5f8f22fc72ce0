"""What the site's commands share: unlocking, questions and plain output."""

import os
import sys
import threading
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from palmgate.cli.program import say
from palmgate.files import replacing
from palmgate.model.errors import PalmgateError
from palmgate.model.text import printable
from palmgate_admin.site.database import Site, Via
from palmgate_admin.site.doors.readers import kinds_of
from palmgate_admin.site.doors.status import overview
from palmgate_admin.site.errors import SiteError
from palmgate_admin.site.leftovers import writing_copy
from palmgate_admin.site.settings import method_warning
from palmgate_admin.site.vault.lifecycle import check_typed_passphrase, open_site, require_site

PASSPHRASE_VARIABLE = "PALMGATE_PASSPHRASE"
PersonArgument = Annotated[str, typer.Argument(metavar="ID", help="The person's ID.", show_default=False)]
ReaderArgument = Annotated[str, typer.Argument(metavar="READER", help="The reader's name.", show_default=False)]
YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
_PIPE_WAIT_S = 2.0
_ANSWER_BYTES = 65_536


def unlock(context: typer.Context) -> Site:
    """The site named by --site, which closes when the command ends."""
    require_site(context.obj)
    return context.with_resource(open_site(context.obj, ask_passphrase(), via=Via.COMMAND))


def ask_passphrase() -> str:
    return os.environ.get(PASSPHRASE_VARIABLE) or ask_secret("Passphrase", f"Set {PASSPHRASE_VARIABLE}")


def ask_new_passphrase(variable: str) -> str:
    if passphrase := os.environ.get(variable):
        return passphrase
    while True:
        typed = ask_secret("New passphrase", f"Set {variable}")
        try:
            check_typed_passphrase(typed, ask_secret("The same again", f"Set {variable}"))
            return typed
        except SiteError as error:
            say(str(error))


def ask_secret(question: str, otherwise: str, twice: bool = False) -> str:
    if not sys.stdin.isatty():
        raise PalmgateError(f"There is no terminal on which to ask. {otherwise}.")
    return str(typer.prompt(question, hide_input=True, confirmation_prompt=twice, err=True))


def confirm(question: str, yes: bool, unless_scripted: bool = False) -> None:
    """Go ahead only on a yes: typed at a terminal, piped in, or given as --yes.

    With `unless_scripted`, a script that pipes in nothing is not asked. What it does pipe in must still be yes.
    """
    if yes:
        return
    if sys.stdin.isatty():
        is_agreed = typer.confirm(printable(question), err=True)
    elif piped := _piped_line():
        is_agreed = piped.splitlines()[0].strip().lower() in (b"y", b"yes")
    else:
        is_agreed = unless_scripted
    if not is_agreed:
        asked = "" if sys.stdin.isatty() else f"{question} The answer was not yes: give --yes to go ahead. "
        raise PalmgateError(f"{asked}Nothing was changed.")


def confirm_with_a_person(question: str, yes: bool) -> None:
    """It never asks a script, even one that runs in a terminal, and leaves its input alone."""
    if sys.stdin.isatty() and not os.environ.get(PASSPHRASE_VARIABLE):
        confirm(question, yes)


def _piped_line() -> bytes:
    """Empty if nothing comes soon: a script may have inherited a pipe that nobody will write to or close."""
    # Python cannot exit while a thread waits on the buffered stream.
    stream, received = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), bytearray()

    def read_line() -> None:
        # Byte by byte, to stop at the line's end: a loop that reads IDs from this input must never get half of one.
        while len(received) < _ANSWER_BYTES and not received.endswith(b"\n") and (byte := stream.read(1)):
            received.extend(byte)

    reader = threading.Thread(target=read_line, daemon=True)
    reader.start()
    reader.join(_PIPE_WAIT_S)
    return bytes(received)


def confirm_method(name: str | None, yes: bool) -> None:
    if warning := method_warning(name):
        say(f"Warning: {warning}")
        confirm_with_a_person(f"Use {name} all the same?", yes)


def show(text: str) -> None:
    """A result. Like all output here it is plain text, so a name can never be taken for markup."""
    print(printable(text))


def shout(text: str) -> None:
    typer.secho(printable(text), fg="red", bold=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    if not cells:
        show(empty)
        return
    widths = [min(max(map(len, column)), 40) for column in zip(header, *cells, strict=True)]
    for row in ([title.upper() for title in header], *cells):
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def write_out(path: Path | None, pieces: Iterable[str | bytes], site: Site | None = None) -> None:
    """As UTF-8 whatever the terminal's encoding, to a file that only this user can read or to standard output.

    Give the `site` that anything personal comes from, so that it can delete a half-written file after a kill.
    """
    encoded = (piece.encode() if isinstance(piece, str) else piece for piece in pieces)
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(encoded)
        return
    if str(path).startswith("-"):
        raise PalmgateError(f"{path} is an option, where a file's name should be. Give the name first.")
    try:
        is_device_or_pipe = path.exists() and not path.is_file()
        whole_or_not_at_all = writing_copy(site, path) if site else replacing(path.resolve())
        with path.open("wb") if is_device_or_pipe else whole_or_not_at_all as file:
            file.writelines(encoded)
    except OSError as error:
        raise PalmgateError(f"Cannot write {path}: {error.strerror}.") from error


def show_leftovers(paths: Sequence[Path]) -> None:
    if paths:
        show("A backup or export was cut short, and may have left these. Delete them, then `backups --forget FILE`:")
    for path in paths:
        show(f"  {path}")


def minute(moment: datetime | None) -> str:
    return "never" if moment is None else f"{moment:%Y-%m-%d %H:%M}"


def show_change(site: Site, text: str) -> None:
    show(text)
    say_doors_to_sync(site)


def say_doors_to_sync(site: Site) -> None:
    if waiting := [door.reader for door in overview(site).doors if door.pending]:
        say(f"{kinds_of(waiting).capitalize()} to sync: {', '.join(each.name for each in waiting)}.")
