"""The `palmgate-admin` command."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from palmgate.model.errors import PalmgateError

DEFAULT_SITE = Path(typer.get_app_dir("palmgate")) / "site"


class _ReportingFaults(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except PalmgateError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from error


app = typer.Typer(
    cls=_ReportingFaults,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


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
    app()
