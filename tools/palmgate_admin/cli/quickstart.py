"""The `quickstart` command, for one Pi and no laptop."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from palmgate.cli.program import say
from palmgate.model.errors import PalmgateError
from palmgate.model.recognition import Sample
from palmgate_admin.cli import terminal
from palmgate_admin.cli.palms import show_enrolled
from palmgate_admin.cli.pictures import can_draw, draw
from palmgate_admin.cli.remedies import REMEDIES
from palmgate_admin.cli.site import init
from palmgate_admin.cli.terminal import show
from palmgate_admin.quickstart import LocalDoor
from palmgate_admin.site.doors.reader_changes import checked_reader_name
from palmgate_admin.site.errors import with_remedy
from palmgate_admin.site.palms.applicants import checked_consent
from palmgate_admin.site.vault.lifecycle import site_exists
from palmgate_admin.sync.local import LocalReader


def quickstart(
    context: typer.Context,
    people: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Whom to enrol.")] = None,
    consent: Annotated[str | None, typer.Option(help="How they consented. It is asked for if not given.")] = None,
    name: Annotated[str, typer.Option(help="The name for a new reader.")] = "front",
    yes: Annotated[bool, typer.Option("--yes", help="You watch each capture, so approve it without asking.")] = False,
    state: Annotated[Path | None, typer.Option(help="A reader's state folder, if not the installed one.")] = None,
) -> None:
    """Run it again to enrol more people, or to carry any change in the site to the door."""
    if people and not sys.stdin.isatty() and not (consent and yes):
        raise PalmgateError("There is no terminal on which to ask. Give --consent and --yes.")
    if consent is not None:
        checked_consent(consent)
    reader, name = LocalReader(state), checked_reader_name(name)
    if not site_exists(context.obj):
        if reader.identity():
            raise PalmgateError(f"This reader already trusts a site, which is not at {context.obj}. Use --site.")
        init(context)
    door = LocalDoor(terminal.unlock(context), reader, name, say)
    if door.is_new:
        show(f"Paired this reader as {door.name}. It admits everyone who is enrolled.")
    door.sync()
    outcomes = [_enrol(door, person, consent, yes) for person in people or iter(_ask_who, "")]
    show(f"{door.name} is in step with the site.")
    raise typer.Exit(0 if all(outcomes) else 1)


def _enrol(door: LocalDoor, person: str, consent: str | None, yes: bool) -> bool:
    def check(samples: list[Sample]) -> None:
        if not yes and can_draw():
            draw([sample.picture for sample in samples])
        terminal.confirm(f"Was that the hand of {person}?", yes)

    try:
        enrolled, pin = door.enrol(person, consent or _ask_consent(person), check)
        show_enrolled(enrolled)
        if pin:
            show(f"The PIN of {enrolled.person} is {pin}. Type it after the palm, and then #.")
        return True
    except PalmgateError as error:
        say(f"{person} was not enrolled: {with_remedy(error, REMEDIES)}")
        return False
    finally:
        door.sync()


def _ask_who() -> str:
    question = "Whom to enrol? Give an ID such as tenant-1, or press Enter to finish"
    return typer.prompt(question, default="", show_default=False, err=True).strip() if sys.stdin.isatty() else ""


def _ask_consent(person: str) -> str:
    if not sys.stdin.isatty():
        raise PalmgateError("Give --consent.")
    return checked_consent(typer.prompt(f"How did {person} consent to their palm being stored?", err=True))
