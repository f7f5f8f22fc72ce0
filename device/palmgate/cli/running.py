"""What every command shares: its state folder, its config file and how it fails."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from palmgate.model.errors import PalmgateError

DEFAULT_STATE = Path("/var/lib/palmgate")
DEFAULT_CONFIG = Path("/etc/palmgate/reader.toml")
ConfigOption = Annotated[Path, typer.Option("--config", envvar="PALMGATE_CONFIG", help="The reader's config file.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]


def state_path(context: typer.Context) -> Path:
    path: Path = context.obj
    return path


def say(text: str) -> None:
    """Progress and errors go to standard error, to keep standard output for results."""
    print(text, file=sys.stderr, flush=True)


def prepare_process() -> None:
    """What both programs do first, before a command imports numpy or reads its input."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The matrices are small, so more threads only spin.
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # Python gives None when standard input is closed.


def run_app(app: typer.Typer) -> None:
    prepare_process()
    try:
        app()
    except PalmgateError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {os.fsdecode(error.filename)}: {error.strerror}." if error.filename else f"Error: {error}")
