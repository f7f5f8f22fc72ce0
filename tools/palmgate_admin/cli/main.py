"""The `palmgate-admin` command."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from palmgate.cli.running import prepare_process
from palmgate.model.errors import PalmgateError
from palmgate_admin.cli import (
    bench,
    door,
    kit,
    lab,
    log,
    palms,
    people,
    quickstart,
    readers,
    rules,
    serve,
    settings,
    site,
    spoof_sim,
    standing,
    sync,
)
from palmgate_admin.cli.terminal import say

DEFAULT_SITE = Path(typer.get_app_dir("palmgate")) / "site"


class _ReportingFaults(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except PalmgateError as error:
            cause = str(error)
        except ModuleNotFoundError as error:
            cause = f"This command needs {error.name}, which a reader's install leaves out. Run it on a laptop."
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        for line in f"Error: {cause}".splitlines():
            say(line)
        raise typer.Exit(1)


app = typer.Typer(
    cls=_ReportingFaults,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(site.commands)
app.add_typer(serve.commands)
app.add_typer(palms.commands)
app.add_typer(people.commands)
app.add_typer(standing.commands)
app.add_typer(rules.commands)
app.add_typer(readers.commands)
app.add_typer(sync.commands)
app.add_typer(log.commands)
app.add_typer(door.commands)
app.add_typer(settings.commands)
app.add_typer(quickstart.commands)
app.add_typer(kit.commands)
app.add_typer(lab.commands)
app.add_typer(spoof_sim.commands)
app.add_typer(bench.commands)


@app.callback()
def choose_site(
    context: typer.Context,
    site: Annotated[Path, typer.Option(envvar="PALMGATE_SITE", help="The site's folder.")] = DEFAULT_SITE,
) -> None:
    """Run a Palmgate site: people, palms, doors and logs.

    With PALMGATE_PASSPHRASE set, no command asks for the passphrase.
    """
    context.obj = site


def main() -> None:
    prepare_process()
    # A name that the terminal's encoding lacks must not stop a command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app()


if __name__ == "__main__":
    main()
