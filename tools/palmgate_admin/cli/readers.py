"""The `reader` commands."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from palmgate.cli.program import say
from palmgate.exchange.keys import Identity, Role
from palmgate.files import read_limited
from palmgate_admin.cli import terminal
from palmgate_admin.cli.sync import show_sync
from palmgate_admin.cli.terminal import ReaderArgument, YesOption, show, unlock
from palmgate_admin.site.access.groups import list_groups
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import modes
from palmgate_admin.site.doors.broker import TRUSTS_THE_BROKER, remote_warnings, set_uses_broker
from palmgate_admin.site.doors.policy import Admit, Policy, describe_policy
from palmgate_admin.site.doors.reader_changes import add_reader, remove_reader, replace_reader, set_policy
from palmgate_admin.site.doors.readers import Reader, find_reader, get_reader, list_readers
from palmgate_admin.site.doors.signing import change_signing_key
from palmgate_admin.site.doors.status import coverage
from palmgate_admin.site.names import counted, sentence
from palmgate_admin.sync.broker.setting_up import welcome, withdraw
from palmgate_admin.sync.doors import sync_doors
from palmgate_admin.sync.pairing import PAIR_COMMAND, Login, move_reader, pair_reader

commands = typer.Typer()
_ADMIT = typer.Option(metavar="GROUP[@SCHEDULE]", help="Whom it admits, and when. Repeatable; `everyone` is built in.")
IdentityArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="The identity file from `palmgate init` or `station init`.")
]
PinOption = Annotated[
    str | None, typer.Option(metavar="WHEN", help="When a palm needs its PIN: never, always or a schedule's name.")
]
FallbackOption = Annotated[
    bool | None,
    typer.Option("--pin-fallback/--no-pin-fallback", help="Accept palm plus PIN when the light challenge cannot work."),
]
LastKnownOption = Annotated[
    bool | None,
    typer.Option(
        "--last-known-time/--no-last-known-time",
        help="After a power cut, apply dates and hours on the last known time instead of denying.",
    ),
]
HoldOpenOption = Annotated[
    str | None,
    typer.Option(
        metavar="SCHEDULE", help="Stay unlocked in these hours, from the first admitted person on. Or `none`."
    ),
]
LockdownGroupOption = Annotated[
    str | None, typer.Option(metavar="GROUP", help="Who still gets in during a lockdown, or `none`.")
]


@commands.command()
def add(
    context: typer.Context,
    name: ReaderArgument,
    file: IdentityArgument,
    admit: Annotated[list[str], _ADMIT],
    pin: PinOption = None,
    fallback: FallbackOption = None,
    last_known: LastKnownOption = None,
    hold_open: HoldOpenOption = None,
    lockdown_group: LockdownGroupOption = None,
) -> None:
    """Add a reader or a station from its identity file."""
    identity, site = Identity.read(file, Role.READER), unlock(context)
    policy = _changed(Policy(()), admit, pin, fallback, last_known, hold_open, lockdown_group)
    _show_reader(site, reader := add_reader(site, name, identity, policy))
    say(f"Check that the {reader.machine} printed the same fingerprint, then sync it.")
    _say_each(welcome(site))


@commands.command()
def pair(
    context: typer.Context,
    name: ReaderArgument,
    address: Annotated[str, typer.Argument(help="Your own login on the Pi, such as pi@front.local.")],
    admit: Annotated[list[str] | None, _ADMIT] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Its SSH port.")] = None,
    key: Annotated[Path | None, typer.Option(help="The private key of your login.")] = None,
    host_key: Annotated[Path | None, typer.Option(help="A copy of its /etc/ssh/ssh_host_ed25519_key.pub.")] = None,
    command: Annotated[str | None, typer.Option(help="How to run `palmgate pair` there, if not as installed.")] = None,
) -> None:
    """Set a reader up over SSH, or let one that you already have sync over SSH, and sync it."""
    pinned = read_limited(host_key, 16_384, "a host key").decode(errors="replace") if host_key else None
    site = unlock(context)
    known = find_reader(site, name)
    policy = _changed(known.policy if known else Policy(()), admit) if admit else None
    login = Login(address, port, key, pinned, command or PAIR_COMMAND, interactive=sys.stdin.isatty())
    _show_reader(site, pair_reader(site, name, login, policy))
    _say_each([] if known else welcome(site))
    show_sync(site, sync_doors(site, [name]))


@commands.command()
def edit(
    context: typer.Context,
    name: ReaderArgument,
    admit: Annotated[list[str] | None, _ADMIT] = None,
    pin: PinOption = None,
    fallback: FallbackOption = None,
    last_known: LastKnownOption = None,
    hold_open: HoldOpenOption = None,
    lockdown_group: LockdownGroupOption = None,
    address: Annotated[str | None, typer.Option(help="A paired reader's new host name or address.")] = None,
    remote_unlock: Annotated[bool | None, typer.Option(help="Obey `unlock`, through the broker.")] = None,
    home_assistant_unlock: Annotated[
        bool | None, typer.Option(help="Obey Home Assistant too. This trusts the broker: it can then open the door.")
    ] = None,
    home_assistant_ids: Annotated[
        bool | None, typer.Option(help="Tell Home Assistant, and so the broker, the ID of each person who enters.")
    ] = None,
    broker: Annotated[bool | None, typer.Option(help="--no-broker is for a door that has no network.")] = None,
) -> None:
    """Change a reader's rules. --admit replaces all that it admitted before."""
    site = unlock(context)
    with site.writing():
        if address is not None:
            move_reader(site, name, address)
        policy = _changed(get_reader(site, name).policy, admit, pin, fallback, last_known, hold_open, lockdown_group)
        if broker is not None:
            set_uses_broker(site, name, broker)
        reader = set_policy(site, name, policy.with_remote(remote_unlock, home_assistant_unlock, home_assistant_ids))
    _show_reader(site, reader)
    if home_assistant_unlock:
        say(f"Warning: {TRUSTS_THE_BROKER}")
    terminal.say_doors_to_sync(site)


@commands.command("list")
def list_(context: typer.Context) -> None:
    """List readers and their rules. `status` shows their health."""
    site = unlock(context)
    for reader in (found := list_readers(site)):
        _show_reader(site, reader)
    if not found:
        show("No readers. Add one with `reader add` or `reader pair`.")


@commands.command("replace")
def replace_(context: typer.Context, name: ReaderArgument, file: IdentityArgument, yes: YesOption = False) -> None:
    """Put a new Pi in a dead reader's place, with the same name, rules and log."""
    identity, site = Identity.read(file, Role.READER), unlock(context)
    question = f"Replace the reader at {get_reader(site, name).name}? The old one's keys can never be added again."
    terminal.confirm_with_a_person(question, yes)
    old = get_reader(site, name)
    _show_reader(site, replace_reader(site, name, identity))
    _say_each([*withdraw(site, old), *welcome(site)])
    wipe = "Delete the old one's folder." if old.is_station else "Wipe the old one's card."
    say(f"Check that the new {old.machine} printed the same fingerprint, then sync it. {wipe}")


@commands.command()
def remove(context: typer.Context, name: ReaderArgument, yes: YesOption = False) -> None:
    """Remove a stolen or retired reader. It gets no more bundles, and its reports are refused."""
    site = unlock(context)
    question = f"Remove {get_reader(site, name).name}? Its keys can never be added again."
    terminal.confirm(question, yes, unless_scripted=True)
    reader = remove_reader(site, name)
    show(f"Removed {reader.name}. Its log stays.")
    if reader.is_station:
        show("Wherever it is, it goes on checking people in, and its passphrase opens their names and templates.")
    else:
        show("Wherever it is, it goes on obeying its last bundle, and holds those people's IDs and templates.")
        show("If it was stolen and was ever sent PINs, change them.")
    _say_each(withdraw(site, reader))


def change_key(context: typer.Context, yes: YesOption = False) -> None:
    site = unlock(context)
    terminal.confirm("Change the signing key? Older backups will be unable to sync any door that follows.", yes)
    show(f"The site's fingerprint is now {change_signing_key(site).fingerprint}.")
    show("Sync every door now. Until a door has followed, the old key still controls it: `status` says which.")
    show("Then change the passphrase and every PIN, and make a new backup.")


def _changed(
    policy: Policy,
    admit: list[str] | None,
    pin: str | None = None,
    fallback: bool | None = None,
    last_known: bool | None = None,
    hold_open: str | None = None,
    lockdown_group: str | None = None,
) -> Policy:
    if admit:
        policy = replace(policy, admits=[Admit.parse(text) for text in admit])
    if pin is not None:
        policy = policy.with_pin(pin)
    if fallback is not None:
        policy = replace(policy, pin_fallback=fallback)
    if last_known is not None:
        policy = replace(policy, use_last_known_time=last_known)
    if hold_open is not None:
        policy = replace(policy, hold_open=_name_or_none(hold_open))
    if lockdown_group is not None:
        policy = replace(policy, lockdown_group=_name_or_none(lockdown_group))
    return policy


def _say_each(notes: list[str]) -> None:
    for note in notes:
        say(note)


def _name_or_none(typed: str) -> str | None:
    """A leading @ marks a name, whatever it is."""
    return None if typed.lower() in ("", "none", "never") else typed.removeprefix("@")


def _show_reader(site: Site, reader: Reader) -> None:
    admitted = counted(coverage(site, reader).admitted, "person", "people")
    show(f"{reader.name}: {'a station; ' * reader.is_station}{describe_policy(reader.policy)} ({admitted})")
    show(f"  Fingerprint: {reader.identity.fingerprint}")
    if reader.ssh:
        show(f"  SSH: {reader.ssh.address}{f', port {reader.ssh.port}' if reader.ssh.port else ''}")
    if lockdown := modes.lockdown_status(site, reader):
        terminal.shout(f"  {sentence(lockdown.words)}")
    warnings = modes.mode_warnings(site, reader) + modes.lockdown_warnings(site, reader)
    for warning in warnings + remote_warnings(site, reader):
        show(f"  Warning: {warning}")
    for group in list_groups(site)[1:]:
        if reader.name in group.doors and not group.members:
            show(f'  Nobody is in the group "{group.name}" yet.')
