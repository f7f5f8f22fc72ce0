"""Whom a reader admits, and the other rules that the admin chooses for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from palmgate.model.rules import EVERYONE, Lockdown
from palmgate_admin.site import audit
from palmgate_admin.site.access.groups import add_group, existing_group
from palmgate_admin.site.access.schedules import get_schedule
from palmgate_admin.site.database import Site
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.names import key_of


@dataclass(frozen=True)
class Admit:
    group: str
    schedule: str | None = None
    """None is at all times."""

    @classmethod
    def parse(cls, text: str) -> "Admit":
        """From GROUP or GROUP@SCHEDULE."""
        group, at, schedule = text.partition("@")
        return cls(group, schedule if at else None)

    def __str__(self) -> str:
        return self.group if self.schedule is None else f"{self.group}@{self.schedule}"


@dataclass(frozen=True)
class Policy:
    """`palmgate.model.rules.Rules` explains each field. Change one with `dataclasses.replace`."""

    admits: Sequence[Admit]
    pin_always: bool = False
    pin_schedule: str | None = None
    pin_fallback: bool = False
    use_last_known_time: bool = False
    hold_open: str | None = None
    lockdown_group: str | None = None
    remote_unlock: bool = False
    home_assistant_unlock: bool = False
    home_assistant_ids: bool = False

    def with_pin(self, when: str) -> "Policy":
        """`when` is never, always or a schedule's name. A leading @ marks a schedule, whatever it is called."""
        schedule = None if key_of(when) in ("always", "never") else when.removeprefix("@")
        return replace(self, pin_always=key_of(when) == "always", pin_schedule=schedule)

    def with_remote(self, unlock: bool | None, from_home_assistant: bool | None, ids: bool | None) -> "Policy":
        """None leaves a choice as it is. Turning remote unlock off turns Home Assistant's off too."""
        unlock = self.remote_unlock if unlock is None else unlock
        if from_home_assistant is None:
            from_home_assistant = self.home_assistant_unlock and unlock
        ids = self.home_assistant_ids if ids is None else ids
        return replace(self, remote_unlock=unlock, home_assistant_unlock=from_home_assistant, home_assistant_ids=ids)


def describe_policy(policy: Policy) -> str:
    notes = {
        f"admits {', '.join(map(str, policy.admits))}": True,
        "PIN always": policy.pin_always,
        f"PIN during {policy.pin_schedule}": policy.pin_schedule is not None,
        "PIN in strong daylight": policy.pin_fallback,
        "runs on its last known time": policy.use_last_known_time,
        f"open during {policy.hold_open}": policy.hold_open is not None,
        f"lets in {policy.lockdown_group} in a lockdown": policy.lockdown_group is not None,
        "remote unlock": policy.remote_unlock,
        "unlock from Home Assistant, which trusts the broker": policy.home_assistant_unlock,
        "tells Home Assistant who enters": policy.home_assistant_ids,
    }
    return "; ".join(note for note, applies in notes.items() if applies)


def describe_lockdown(lockdown: Lockdown | None) -> str:
    if lockdown is None:
        return "no lockdown"
    return f"only {lockdown.group} gets in" if lockdown.group else "nobody gets in"


def stored_policy(site: Site, row: dict[str, Any]) -> Policy:
    """`row` is the reader's own."""
    with site.reading() as db:
        admits = db.execute("SELECT group_name, schedule FROM admission WHERE reader = ?", (row["serial"],))
        return Policy(
            tuple(Admit(*admit) for admit in admits),
            bool(row["pin_always"]),
            row["pin_schedule"],
            bool(row["pin_fallback"]),
            bool(row["use_last_known_time"]),
            row["hold_open"],
            row["lockdown_group"],
            bool(row["remote_unlock"]),
            bool(row["home_assistant_unlock"]),
            bool(row["home_assistant_ids"]),
        )


def store_policy(site: Site, serial: int, policy: Policy) -> None:
    if not policy.admits:
        raise SiteError(Code.INVALID, 'A reader must admit at least one group. "everyone" is built in.')
    if policy.home_assistant_unlock and not policy.remote_unlock:
        raise SiteError(Code.INVALID, "Unlocking from Home Assistant needs remote unlock to be turned on too.")

    def schedule(name: str | None) -> str | None:
        return None if name is None else get_schedule(site, name).name

    with site.writing() as db:
        if serial in audit.every_station(site) and policy != Policy(policy.admits):
            raise SiteError(Code.INVALID, "A station has no lock or keypad. Its only rule is whom it admits, and when.")
        admits = dict.fromkeys((serial, add_group(site, each.group), schedule(each.schedule)) for each in policy.admits)
        db.execute("DELETE FROM admission WHERE reader = ?", (serial,))
        db.executemany("INSERT INTO admission VALUES (?, ?, ?)", admits)
        db.execute(
            "UPDATE reader SET pin_always = :pin_always, pin_schedule = :pin_schedule, pin_fallback = :pin_fallback, "
            "use_last_known_time = :use_last_known_time, hold_open = :hold_open, lockdown_group = :lockdown_group, "
            "remote_unlock = :remote_unlock, home_assistant_unlock = :home_assistant_unlock, "
            "home_assistant_ids = :home_assistant_ids WHERE serial = :serial",
            vars(policy)
            | {
                "pin_schedule": schedule(policy.pin_schedule),
                "hold_open": schedule(policy.hold_open),
                "lockdown_group": checked_lockdown_group(site, policy.lockdown_group),
                "serial": serial,
            },
        )


def checked_lockdown_group(site: Site, name: str | None) -> str | None:
    """It must exist: a mistyped name would shut out the people who are to deal with the emergency."""
    group = None if name is None else existing_group(site, name)
    if group == EVERYONE:
        raise SiteError(Code.INVALID, f'A lockdown that lets "{EVERYONE}" in would stop nobody. Name a smaller group.')
    return group
