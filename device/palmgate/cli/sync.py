"""Commands that join a reader to its site: `init`, `identity`, `sync` and `capture`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from palmgate.cli.running import say, state_path
from palmgate.model.errors import PalmgateError

commands = typer.Typer()
OutputOption = Annotated[Path | None, typer.Option(help="Write the identity file here, not to standard output.")]


@commands.command()
def init(
    context: typer.Context,
    trust: Annotated[Path, typer.Option(help="The site's identity file.")],
    output: OutputOption = None,
) -> None:
    """Make this reader's keys, trust one site, and print the reader's identity file."""
    from palmgate.exchange.keys import Identity, Role
    from palmgate.store.state import ReaderState

    ReaderState.create(state_path(context), Identity.read(trust, Role.SITE))
    identity(context, output)


@commands.command()
def identity(context: typer.Context, output: OutputOption = None) -> None:
    """Print this reader's identity file, for `palmgate-admin reader add`."""
    from palmgate.store.state import ReaderState

    state = ReaderState.open(state_path(context))
    if output:
        output.write_text(state.identity.to_text() + "\n", encoding="ascii")
    else:
        print(state.identity.to_text())
    say(f"This reader: {state.identity.fingerprint}\nIts site:    {state.site.fingerprint}")


@commands.command()
def sync(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Option(help="The stick, or any folder.")] = None,
    ssh: Annotated[bool, typer.Option("--ssh", help="Answer the laptop on standard input and output.")] = False,
) -> None:
    """Apply the site's bundle and write a report."""
    if ssh == (folder is not None):
        raise typer.BadParameter("give either --folder or --ssh")
    from palmgate.exchange.stick import Stick
    from palmgate.exchange.wire import Answerer
    from palmgate.service.syncing import SshEnd, sync_stick
    from palmgate.store.state import ReaderState

    state = ReaderState.open(state_path(context))
    if folder is None:
        Answerer(SshEnd(state), state.keys, state.site).serve(sys.stdin.buffer, sys.stdout.buffer)
        return
    outcome = sync_stick(state, Stick(folder))
    for line in outcome.done:
        print(line)
    if outcome.problems:
        raise PalmgateError("\n".join(outcome.problems))


@commands.command()
def capture(
    context: typer.Context,
    person: Annotated[str | None, typer.Argument(help="An invited person's ID. The default is the next.")] = None,
) -> None:
    """Start capturing a palm, in an enrolment session that the site has opened."""
    from palmgate.service import control
    from palmgate.store.folder import StateFolder

    folder = StateFolder(state_path(context))
    folder.check_exists()
    facts = control.ask(folder, "capture", who=person).facts
    print(f"Capturing {facts['person']}: show the same palm {facts['samples']} times, taking it away after each beep.")
