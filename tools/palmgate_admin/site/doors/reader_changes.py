"""Adding, changing, replacing and removing readers."""

from palmgate.exchange.keys import Identity, Role, fingerprint
from palmgate.model.rules import Lockdown
from palmgate_admin.site import audit
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors.policy import (
    Policy,
    checked_lockdown_group,
    describe_lockdown,
    describe_policy,
    store_policy,
)
from palmgate_admin.site.doors.readers import Reader, SshLink, find_reader, get_reader
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.names import checked_label, key_of


def checked_reader_name(name: str) -> str:
    return checked_label(name, "reader's name")


def add_reader(site: Site, name: str, identity: Identity, policy: Policy) -> Reader:
    """Groups that do not exist are made."""
    return _insert(site, checked_reader_name(name), identity, policy, audit.Action.ADD_READER)


def set_policy(site: Site, name: str, policy: Policy) -> Reader:
    with site.writing():
        before = get_reader(site, name)
        store_policy(site, before.serial, policy)
        after = get_reader(site, name)
        if after.policy != before.policy:
            detail = describe_policy(after.policy)
            audit.record(site, audit.Action.EDIT_READER, detail, reader=after.serial, doors=[after.serial])
        return after


def set_lockdown(site: Site, name: str, lockdown: Lockdown | None) -> Reader:
    """None ends it."""
    with site.writing() as db:
        before, group = get_reader(site, name), checked_lockdown_group(site, lockdown.group if lockdown else None)
        query = "UPDATE reader SET locked_down = ?, locked_down_except = ? WHERE serial = ?"
        db.execute(query, (lockdown is not None, group, before.serial))
        after = get_reader(site, name)
        if after.lockdown != before.lockdown:
            action = audit.Action.LOCKDOWN if lockdown else audit.Action.END_LOCKDOWN
            detail = describe_lockdown(after.lockdown) if lockdown else ""
            audit.record(site, action, detail, reader=after.serial, doors=[after.serial])
        return after


def set_ssh_link(site: Site, name: str, link: SshLink) -> Reader:
    with site.writing() as db:
        serial = get_reader(site, name).serial
        db.execute(
            "UPDATE reader SET ssh_address = ?, ssh_port = ?, ssh_host_keys = ? WHERE serial = ?",
            (link.address, link.port, link.host_keys, serial),
        )
        audit.record(site, audit.Action.PAIR_READER, link.address, reader=serial)
        return get_reader(site, name)


def replace_reader(site: Site, name: str, identity: Identity) -> Reader:
    """Put a new Pi at the same door, with the same rules. The old one's reports count until the new one's first."""
    with site.writing() as db:
        old = get_reader(site, name)
        if identity.role is not old.identity.role:
            kinds = f"{old.name} is a {old.identity.role}, and that file is a {identity.role}'s"
            raise SiteError(Code.CONFLICT, f"{kinds}. Add it under a name of its own.")
        unsettled = db.execute("SELECT 1 FROM widening WHERE reader = ? AND holds_back", (old.serial,)).fetchone()
        in_doubt = bool(unsettled) or old.unheard_before is not None or (old.replaces_unheard and not old.bundle_issued)
        _retire(site, old)
        new = _insert(site, old.name, identity, old.policy, audit.Action.REPLACE_READER)
        db.execute("UPDATE reader SET report_due = 1 WHERE serial = ?", (old.serial,))
        query = "UPDATE reader SET replaces_unheard = ?, uses_broker = ? WHERE serial = ?"
        db.execute(query, (in_doubt, old.uses_broker, new.serial))
        return set_lockdown(site, new.name, old.lockdown)


def remove_reader(site: Site, name: str) -> Reader:
    """It gets no bundles and its reports are refused, but it goes on obeying its last bundle. Its log stays."""
    with site.writing():
        reader = get_reader(site, name)
        _retire(site, reader)
        give_up_on_reports(site, reader.name)
        audit.record(site, audit.Action.REMOVE_READER, reader=reader.serial)
        return reader


def record_retired(site: Site, name: str, identity: Identity) -> None:
    """For a reader that another copy of the site both added and removed, so that its keys stay refused."""
    with site.writing() as db:
        query = "INSERT INTO reader (name, key, identity, removed_ms) VALUES (?, ?, ?, ?)"
        db.execute(query, (name, key_of(name), identity.to_text(), site.now_ms()))


def give_up_on_reports(site: Site, name: str) -> None:
    """Expect nothing more from the retired readers that had this name."""
    retired = "SELECT serial FROM reader WHERE key = ? AND removed_ms NOT NULL"
    with site.writing() as db:
        db.execute(f"DELETE FROM invitation WHERE captured_ms IS NULL AND reader IN ({retired})", (key_of(name),))
        db.execute(f"UPDATE reader SET report_due = 0 WHERE serial IN ({retired})", (key_of(name),))


def _insert(site: Site, name: str, identity: Identity, policy: Policy, action: audit.Action) -> Reader:
    if identity.trusts not in [keys.identity.id for keys in site.all_keys]:
        raise SiteError(
            Code.INVALID,
            f"That reader trusts another site ({fingerprint(identity.trusts or '')}), not this one "
            f"({site.identity.fingerprint}). Set it up afresh with this site's identity file.",
        )
    with site.writing() as db:
        if find_reader(site, name):
            raise SiteError(Code.CONFLICT, f'There is already a reader "{name}". For a new Pi there, replace it.')
        known = db.execute("SELECT name, removed_ms FROM reader WHERE identity = ?", (identity.to_text(),)).fetchone()
        if known and known[1]:
            raise SiteError(
                Code.CONFLICT, f'Those keys were retired with reader "{known[0]}". Set the Pi up afresh, for new keys.'
            )
        if known:
            raise SiteError(Code.CONFLICT, f'That reader has already been added, as "{known[0]}".')
        serial = db.execute(
            "INSERT INTO reader (name, key, identity, is_station) VALUES (?, ?, ?, ?)",
            (name, key_of(name), identity.to_text(), identity.role is Role.STATION),
        ).lastrowid
        store_policy(site, serial, policy)
        reader = get_reader(site, name)
        audit.record(site, action, describe_policy(reader.policy), reader=serial, doors=[serial])
        return reader


def _retire(site: Site, reader: Reader) -> None:
    with site.writing() as db:
        for table in ("admission", "pending", "issued", "learned", "reported", "confirmed", "widening"):
            db.execute(f"DELETE FROM {table} WHERE reader = ?", (reader.serial,))
        db.execute("DELETE FROM broker_inventory WHERE reader = ?", (reader.serial,))
        # A replaced reader's last report may hold captures. An empty session is one that has ended.
        db.execute("UPDATE invitation SET session = '' WHERE reader = ?", (reader.serial,))
        db.execute(
            "UPDATE reader SET removed_ms = ?, pin_schedule = NULL, hold_open = NULL, lockdown_group = NULL, "
            "locked_down_except = NULL WHERE serial = ?",
            (site.now_ms(), reader.serial),
        )
