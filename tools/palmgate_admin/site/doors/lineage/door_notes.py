"""Every bundle carries a note on each of the site's doors, from which another copy learns of doors added or removed."""

import base64
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from nacl.exceptions import CryptoError
from nacl.secret import Aead

from palmgate.exchange.envelope import adapter, to_json
from palmgate.exchange.keys import Identity, Keys, Role
from palmgate.model.rules import Lockdown, Rules, Schedule
from palmgate_admin.site.access import groups, renaming, schedules
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.doors.lineage.aspects import in_order
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.doors.readers import SshLink
from palmgate_admin.site.doors.rules import rules_for
from palmgate_admin.site.errors import NotFound


@dataclass(frozen=True)
class _Note:
    name: str
    identity: str
    rules: Rules | None = None
    """None for a reader that was removed or replaced."""
    ssh: SshLink | None = None


def write_notes(site: Site) -> dict[str, str]:
    notes = {identity.id: _Note(name, identity.to_text()) for name, identity, _ in readers.removed_readers(site, True)}
    for reader in readers.list_readers(site):
        rules = replace(rules_for(site, reader), holidays=frozenset())
        notes[reader.identity.id] = _Note(reader.name, reader.identity.to_text(), rules, reader.ssh)
    box = _box(site.keys)
    return {id_: base64.b64encode(box.encrypt(to_json(note))).decode() for id_, note in notes.items()}


def learn_doors(site: Site, sealed_notes: Iterable[str]) -> list[str]:
    """Remove the doors that another copy removed, and add those that it added. Returns what to tell the admin."""
    opened = [each for sealed in sealed_notes if (each := _open(site, sealed))]
    news = []
    with site.writing():
        present = {reader.identity.id: reader.name for reader in readers.list_readers(site)}
        retired = {identity.id for _, identity, _ in readers.removed_readers(site, True)}
        # Removals come first, because a replacement has the name of the reader that it replaced.
        for note, is_trusted in sorted(opened, key=lambda each: each[0].rules is not None):
            identity = Identity.parse(note.identity, Role.READER)
            is_added = note.rules is not None
            if identity.id in retired or is_added == (identity.id in present):
                if not is_added and is_trusted and identity.id not in retired:
                    reader_changes.record_retired(site, note.name, identity)
                continue
            did = f"Another copy of the site {'added' if is_added else 'removed'} the door {note.name}"
            if not is_trusted:
                news.append(f"{did} ({identity.fingerprint}), under the old signing key. If that was you, do it again.")
            elif note.rules is None:
                reader_changes.remove_reader(site, present[identity.id])
                news.append(f"{did}, so it is removed here too.")
            else:
                name = f"{note.name[:40]}-{identity.id[:6]}" if readers.find_reader(site, note.name) else note.name
                reader_changes.add_reader(site, name, identity, policy_of(site, note.rules))
                reader_changes.set_lockdown(site, name, lockdown_of(site, note.rules))
                readers.mark_unheard(site, [readers.get_reader(site, name).serial])
                if note.ssh and site.stored("ssh_key"):
                    reader_changes.set_ssh_link(site, name, note.ssh)
                news.append(f"{did}, so it is added here too, as {name}.")
    return news


def policy_of(site: Site, rules: Rules) -> Policy:
    """In this site's spelling. Groups and schedules that it lacks are made, which by itself admits nobody."""

    def name_of(schedule: Schedule | None) -> str | None:
        if schedule is None:
            return None
        try:
            return schedules.get_schedule(site, schedule.name).name
        except NotFound:
            return schedules.set_schedule(site, schedule.name, schedule.spans).name

    rules = renaming.in_present_names(site, rules)
    admits = [Admit(groups.add_group(site, each.group), name_of(each.schedule)) for each in rules.admissions]
    pins = rules.pin_always, name_of(rules.pin_schedule), rules.pin_fallback
    modes = name_of(rules.hold_open), rules.lockdown_group and groups.add_group(site, rules.lockdown_group)
    remote = rules.remote_unlock, rules.home_assistant_unlock, rules.home_assistant_ids
    return in_order(Policy(admits, *pins, rules.use_last_known_time, *modes, *remote))


def lockdown_of(site: Site, rules: Rules) -> Lockdown | None:
    """In this site's spelling, like `policy_of`."""
    lockdown = renaming.in_present_names(site, rules).lockdown
    return lockdown and Lockdown(lockdown.group and groups.add_group(site, lockdown.group))


def _open(site: Site, sealed: str) -> tuple[_Note, bool] | None:
    """The note, and whether it is under the site's present key."""
    for age, keys in enumerate(reversed(site.all_keys)):
        with suppress(CryptoError, ValueError):
            return adapter(_Note).validate_json(_box(keys).decrypt(base64.b64decode(sealed))), age == 0
    return None


def _box(keys: Keys) -> Aead:
    return Aead(keys.derive("door notes"))
