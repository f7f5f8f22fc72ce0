"""Commands that take access away and give it back: `suspend`, `revoke`, `reinstate` and `erase`."""

from typing import TYPE_CHECKING

import typer

from palmgate_admin.cli import terminal
from palmgate_admin.cli.terminal import PersonArgument, YesOption, shout, show, unlock

if TYPE_CHECKING:
    from palmgate_admin.site.database import Site
    from palmgate_admin.site.people import Person

commands = typer.Typer()


@commands.command()
def suspend(context: typer.Context, person: PersonArgument) -> None:
    """Turn someone away for a while. Doors still know them, and log their tries."""
    from palmgate_admin.site import standing

    site = unlock(context)
    _show_barred(site, standing.suspend(site, person))


@commands.command()
def revoke(context: typer.Context, person: PersonArgument) -> None:
    """End someone's access. Each door forgets them at its next sync."""
    from palmgate_admin.site import standing

    site = unlock(context)
    _show_barred(site, standing.revoke(site, person))


@commands.command()
def reinstate(context: typer.Context, person: PersonArgument) -> None:
    """Lift a suspension or a revocation."""
    from palmgate_admin.site import standing

    site = unlock(context)
    found = standing.reinstate(site, person)
    show(f"Reinstated {found.id}, who is now {found.status}.")
    terminal.say_doors_to_sync(site)


@commands.command()
def erase(context: typer.Context, person: PersonArgument, yes: YesOption = False) -> None:
    """Remove someone's ID, name, pictures and templates for good, and list where copies remain."""
    from palmgate_admin.site import people, privacy

    site = unlock(context)
    person = people.get_person(site, person).id
    terminal.confirm(f"Erase {person}? This cannot be undone.", yes)
    remains = privacy.erase(site, person)
    show(f"Erased {person} from the site.")
    if remains.readers:
        shout(f"PENDING: these readers may hold and admit them until synced: {', '.join(remains.readers)}.")
    if remains.removed_readers:
        show(f"These removed readers may hold them until their cards are wiped: {', '.join(remains.removed_readers)}.")
    if remains.backups:
        show("These backups still hold them. Make a new one, then delete these and any copies:")
    for backup in remains.backups:
        show(f"  {terminal.minute(backup.time)}  {backup.path}")


def _show_barred(site: "Site", person: "Person") -> None:
    from palmgate_admin.site.status import doors_yet_to_confirm

    show(f"{person.id} is {person.status}.")
    if doors := doors_yet_to_confirm(site, person.token):
        shout(f"PENDING: these doors may still admit {person.id} until they are synced: {', '.join(doors)}.")
