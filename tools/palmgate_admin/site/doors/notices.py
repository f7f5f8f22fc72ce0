"""What goes to a door ahead of its bundle: revocations, suspensions, lockdowns, and the order to unlock.

A change that the door obeys by notice stays pending until a bundle holds it, but is no longer urgent.
"""

import secrets

from palmgate.exchange.notice import LockdownOrder, Notice
from palmgate.exchange.relayed import UnlockOrder
from palmgate.exchange.report import Report
from palmgate.exchange.tombstones import AccessStatus
from palmgate.model.reasons import Denial, Fault, UnlockRefusal
from palmgate.model.rules import Rules, stricter_lockdown
from palmgate_admin.site import audit
from palmgate_admin.site.audit import Action
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.doors.lineage import door_notes, history
from palmgate_admin.site.doors.lineage.widenings import doors_held_back
from palmgate_admin.site.doors.readers import Reader
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.names import as_argument
from palmgate_admin.site.people.revocation import tombstones_of

_LOCKDOWN_CHANGES = (Action.LOCKDOWN, Action.END_LOCKDOWN)


def due_notices(site: Site, doors: list[Reader]) -> list[tuple[Reader, Notice]]:
    """For each of these that has yet to obey something urgent."""
    due = []
    with site.writing() as db:
        barred = {token: each for token, each in tombstones_of(site).items() if each.standing != AccessStatus.ACTIVE}
        urgent = audit.is_one_of((*audit.URGENT, Action.LOCKDOWN))
        for door in doors:
            query = f"SELECT DISTINCT token FROM pending WHERE reader = ? AND {urgent} AND NOT obeyed"
            if not (tokens := [token for (token,) in db.execute(query, (door.serial,))]):
                continue
            reader, order = readers.refreshed(site, door), None
            if reader.lockdown and "" in tokens:
                after = max(reader.bundle_issued, reader.bundle_in_force)
                order = LockdownOrder(secrets.token_hex(8), after, reader.lockdown)
                history.mark_learned(site, reader, [order.id])
            if (notice := Notice(tuple(barred[each] for each in tokens if each in barred), order)) != Notice():
                due.append((reader, notice))
    return due


def newest_pending(site: Site) -> dict[int, int]:
    """By reader, the serial of its newest unconfirmed change."""
    with site.reading() as db:
        return dict(db.execute("SELECT reader, max(serial) FROM pending GROUP BY reader"))


def progress(site: Site) -> tuple[int, ...]:
    """It changes with each report that is collected, and so with each confirmation."""
    with site.reading() as db:
        return tuple(db.execute("SELECT total(last_report), max(contact_ms) FROM reader").fetchone())


def learn_lockdowns(site: Site, reader: Reader, report: Report) -> list[str]:
    """Take a lockdown that another copy of the site ordered by notice. Returns what to tell the admin."""
    unknown = [each for each in report.lockdown_orders if not history.is_known(site, reader, each.id, each.after)]
    for order in unknown:
        theirs = door_notes.lockdown_of(site, Rules(lockdown=order.lockdown))
        reader_changes.set_lockdown(
            site, reader.name, stricter_lockdown(readers.refreshed(site, reader).lockdown, theirs)
        )
        history.mark_learned(site, reader, [order.id])
    return ["Another copy of the site has locked it down. That stays in force until you end it."] * bool(unknown)


def note_obeyed(site: Site, reader: Reader, report: Report) -> None:
    """It is worked out afresh from each report, so that a card which is rolled back makes these urgent again."""
    with site.writing() as db:
        db.execute("UPDATE pending SET obeyed = 0 WHERE reader = ? AND obeyed", (reader.serial,))
        if Fault.DISK in report.health.faults or not reader.broker_given:
            return
        held = {(each.token, each.standing.value, each.serial) for each in report.tombstones}
        bars = audit.is_one_of((Action.SUSPEND, Action.REVOKE))
        rows = db.execute(
            "SELECT pending.serial, token, standing, tombstone.serial FROM pending JOIN tombstone USING (token) "
            f"WHERE reader = ? AND {bars} AND standing != 'active'",
            (reader.serial,),
        ).fetchall()
        db.executemany("UPDATE pending SET obeyed = 1 WHERE serial = ?", [row[:1] for row in rows if row[1:] in held])
        if report.lockdown_orders and report.lockdown == readers.refreshed(site, reader).lockdown:
            query = f"UPDATE pending SET obeyed = 1 WHERE reader = ? AND {audit.is_one_of(_LOCKDOWN_CHANGES)}"
            db.execute(query, (reader.serial,))


def check_may_unlock(reader: Reader) -> None:
    """The door checks all of this again, by the rules that it holds."""
    if reader.is_station:
        raise SiteError(Code.CONFLICT, f"{reader.name} is a station, which has no lock.")
    if reader.health and reader.health.card_bits:
        raise SiteError(Code.CONFLICT, f"{reader.name} was not unlocked: {UnlockRefusal.PANEL_DOOR.meaning}.")
    if not reader.policy.remote_unlock:
        message = f"{reader.name} was not unlocked: {UnlockRefusal.TURNED_OFF.meaning}."
        raise SiteError(Code.REMOTE_UNLOCK_OFF, message, door=as_argument(reader.name))
    if reader.lockdown:
        raise SiteError(Code.CONFLICT, f"{reader.name} was not unlocked: {Denial.LOCKDOWN.meaning}. End that first.")


def log_unlock(site: Site, reader: Reader) -> None:
    """Before the order is sent, because the door may obey it without being heard to."""
    audit.record(site, Action.UNLOCK, reader=reader.serial)


def order_unlock(site: Site, reader: Reader) -> UnlockOrder:
    """It only reads, so that a busy site cannot make the order lapse."""
    with site.reading():
        check_may_unlock(reader := readers.refreshed(site, reader))
        knows = history.ids_to_replace(site, reader, with_learned=reader.serial not in doors_held_back(site))
        return UnlockOrder(audit.account(), knows)
