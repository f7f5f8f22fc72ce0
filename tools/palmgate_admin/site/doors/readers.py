"""The site's readers, and finding one."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from palmgate.exchange.envelope import adapter
from palmgate.exchange.health import Health
from palmgate.exchange.keys import Identity, Role
from palmgate.model.encodings import FIRST_ENCODINGS
from palmgate.model.rules import Lockdown
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors.policy import Policy, stored_policy
from palmgate_admin.site.errors import Code, NotFound, SiteError
from palmgate_admin.site.names import key_of
from palmgate_admin.site.settings import local_time, zone_of


@dataclass(frozen=True)
class SshLink:
    address: str
    """user@host"""
    port: int | None
    host_keys: str
    """Lines of a `known_hosts` file."""


@dataclass(frozen=True)
class Reader:
    serial: int
    name: str
    identity: Identity
    policy: Policy
    ssh: SshLink | None
    bundle_issued: int
    bundle_in_force: int
    """As the reader last reported it. Both are 0 before the first bundle."""
    last_report: int
    last_contact: datetime | None
    """When its newest report reached the site."""
    contact_was_live: bool
    """Over a network, so that the reader's clock can be compared with `last_contact`."""
    health: Health | None
    heads: dict[str, int] | None
    """As in its last `Report`. None until it reports from a Palmgate that knows of lineage."""
    trusts: str
    """The ID of the site's key that it last trusted."""
    unheard_before: int | None
    """Set while it may hold a bundle that this copy of the site does not know: the first bundle made since."""
    replaces_unheard: bool
    """The reader before it was replaced while the site could not be sure of knowing what that held."""
    lockdown: Lockdown | None
    """What the site has ordered. The door may not have it yet."""
    uses_broker: bool
    """False for a door that the admin has said has no network."""
    broker_given: str | None

    @property
    def is_station(self) -> bool:
        return self.identity.role is Role.STATION

    @property
    def machine(self) -> str:
        """What to call the computer there."""
        return "station" if self.is_station else "reader"

    @property
    def encodings(self) -> tuple[str, ...]:
        """The templates that it can match: by its last report, or until there is one by its identity file."""
        return (self.health or self.identity).encodings or FIRST_ENCODINGS


def list_readers(site: Site) -> list[Reader]:
    return _select(site, "removed_ms IS NULL")


def replaced_readers(site: Site) -> list[Reader]:
    """Those whose last report is still accepted, because the reader in their place has not reported yet."""
    return _select(site, "report_due")


def refreshed(site: Site, reader: Reader) -> Reader:
    """By its serial, because during a sync its name may pass to a replacement."""
    for found in _select(site, f"removed_ms IS NULL AND serial = {reader.serial:d}"):
        return found
    raise NotFound("It has been removed or replaced.")


def mark_unheard(site: Site, serials: Iterable[int]) -> None:
    with site.writing() as db:
        query = "UPDATE reader SET unheard_before = bundle_issued + 1 WHERE serial = ?"
        db.executemany(query, [(serial,) for serial in serials])


def mark_heard(site: Site, reader: Reader) -> None:
    with site.writing() as db:
        db.execute("UPDATE reader SET unheard_before = NULL WHERE serial = ?", (reader.serial,))


def find_reader(site: Site, name: str) -> Reader | None:
    return next(iter(_select(site, "removed_ms IS NULL AND key = ?", key_of(name))), None)


def get_reader(site: Site, name: str) -> Reader:
    if (reader := find_reader(site, name)) is None:
        known = ", ".join(each.name for each in list_readers(site))
        message = f'There is no reader "{name}".'
        raise NotFound(f"{message} There are: {known}.") if known else NotFound(message, Code.NO_READERS)
    return reader


def checked_door(reader: Reader) -> Reader:
    if reader.is_station:
        raise SiteError(Code.INVALID, f"{reader.name} is a station, and this is only for doors.")
    return reader


def choose_readers(site: Site, names: Sequence[str]) -> list[Reader]:
    """The named readers, or with no names all of them."""
    chosen = {reader.serial: reader for reader in [get_reader(site, name) for name in names] or list_readers(site)}
    if not chosen:
        raise NotFound("The site has no readers.", Code.NO_READERS)
    return list(chosen.values())


def removed_readers(site: Site, with_unused: bool = False) -> list[tuple[str, Identity, int]]:
    """The name, identity and time of removal of each reader that was removed or replaced. Unused ones had no bundle."""
    with site.reading() as db:
        query = "SELECT name, identity, removed_ms FROM reader WHERE removed_ms NOT NULL AND (bundle_issued OR ?)"
        rows = db.execute(query, (with_unused,))
        return [(name, Identity.parse(identity, Role.READER), removed_ms) for name, identity, removed_ms in rows]


def kinds_of(readers: Iterable[Reader]) -> str:
    """What to call them all: doors, stations, or doors and stations."""
    return " and ".join(sorted({"stations" if each.is_station else "doors" for each in readers}))


def _select(site: Site, where: str, *values: str) -> list[Reader]:
    with site.reading() as db:
        cursor = db.execute(f"SELECT * FROM reader WHERE {where} ORDER BY key", values)
        columns = [name for name, *_ in cursor.description]
        return [_reader(site, dict(zip(columns, row, strict=True))) for row in cursor.fetchall()]


def _reader(site: Site, row: dict[str, Any]) -> Reader:
    identity = Identity.parse(row["identity"], Role.READER)
    return Reader(
        row["serial"],
        row["name"],
        identity,
        stored_policy(site, row),
        row["ssh_address"] and SshLink(row["ssh_address"], row["ssh_port"], row["ssh_host_keys"]),
        row["bundle_issued"],
        row["bundle_in_force"],
        row["last_report"],
        row["contact_ms"] and local_time(row["contact_ms"], zone_of(site)),
        bool(row["contact_was_live"]),
        row["health"] and adapter(Health).validate_json(row["health"]),
        row["heads"] and json.loads(row["heads"]),
        row["trusts"] or identity.trusts or "",
        row["unheard_before"],
        bool(row["replaces_unheard"]),
        Lockdown(row["locked_down_except"]) if row["locked_down"] else None,
        bool(row["uses_broker"]),
        row["broker_given"],
    )
