"""The `palmgate` command. Each command imports what it needs itself, so that `--help` and `status` stay quick."""

from pathlib import Path
from typing import Annotated

import typer

from palmgate.cli import aim, demo, pair, run, selftest, spoof_test, status, sync
from palmgate.cli.running import DEFAULT_STATE, run_app

app = typer.Typer(
    help="A touchless palm reader for a door.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(sync.commands)
app.add_typer(pair.commands)
app.add_typer(run.commands)
app.add_typer(status.commands)
app.add_typer(selftest.commands)
app.add_typer(aim.commands)
app.add_typer(demo.commands)
app.add_typer(spoof_test.commands)


@app.callback()
def choose_state(
    context: typer.Context,
    state: Annotated[Path, typer.Option(envvar="PALMGATE_STATE", help="The reader's state folder.")] = DEFAULT_STATE,
) -> None:
    context.obj = state


def main() -> None:
    run_app(app)


if __name__ == "__main__":
    main()
