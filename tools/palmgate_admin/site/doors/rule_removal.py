"""Removing a group or schedule that doors use, and saying first who loses what. Nobody ever gains by it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from palmgate.model.rules import EVERYONE
from palmgate_admin.site.access import groups, schedules
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.doors.policy import Policy
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.names import counted, some_of
from palmgate_admin.site.people.directory import Person, Status, list_people


@dataclass(frozen=True)
class Removal:
    """Of one group or one schedule, by its name as the site has it."""

    group: str | None = None
    schedule: str | None = None

    def applied_to(self, policy: Policy) -> Policy:
        """A rule goes with its hours, and a PIN's hours become all hours: the other way round would widen access."""
        kept = [each for each in policy.admits if each.group != self.group]
        kept = [each for each in kept if not self.schedule or each.schedule != self.schedule]
        if self.schedule and policy.pin_schedule == self.schedule:
            policy = policy.with_pin("always")
        if self.schedule and policy.hold_open == self.schedule:
            policy = replace(policy, hold_open=None)
        if self.group and policy.lockdown_group == self.group:
            policy = replace(policy, lockdown_group=None)
        return policy if len(kept) == len(policy.admits) else replace(policy, admits=kept)


@dataclass(frozen=True)
class Effects:
    lines: tuple[str, ...]
    """Who loses what, in sentences."""
    doors: tuple[str, ...]
    """Those whose rules would change."""
    emptied: tuple[str, ...]
    """Those that would be left with no rule, which stops the removal."""


def effects_of(site: Site, removal: Removal) -> Effects:
    with site.reading():
        changes = _changes(site, removal)
        people = list_people(site, group=removal.group).people if changes or removal.group else []
    lines = [f"{_some(people)} will no longer be in the group."] if removal.group and people else []
    current = [each for each in people if each.status not in (Status.REVOKED, Status.EXPIRED)]
    losses = []
    for door, (before, after) in changes.items():
        by_loss, loss_of = defaultdict(list), _loss_finder(before, after)
        for person in current:
            by_loss[loss_of(person.groups)].append(person)
        losses += [f"At {door}, {_some(who)} {loss}." for loss, who in by_loss.items() if loss]
        losses += [f"{door} will have no open hours."] * (before.hold_open != after.hold_open)
        losses += [f"{door} will let nobody in during a lockdown."] * (before.lockdown_group != after.lockdown_group)
    lines += [*losses, "Nobody gains access." if losses else "Nobody gains or loses access."]
    return Effects(
        tuple(lines), tuple(changes), tuple(door for door, (_, after) in changes.items() if not after.admits)
    )


def remove(site: Site, removal: Removal) -> None:
    """From every door's rules, and then from the site."""
    with site.writing():
        for door, (_, after) in _changes(site, removal).items():
            if not after.admits:
                raise SiteError(Code.CONFLICT, f"{door} would be left with no rule. Give it another first.")
            reader_changes.set_policy(site, door, after)
        if removal.group:
            groups.remove_group(site, removal.group)
        if removal.schedule:
            schedules.remove_schedule(site, removal.schedule)


def _changes(site: Site, removal: Removal) -> dict[str, tuple[Policy, Policy]]:
    pairs = {each.name: (each.policy, removal.applied_to(each.policy)) for each in readers.list_readers(site)}
    return {door: (before, after) for door, (before, after) in pairs.items() if before != after}


def _loss_finder(before: Policy, after: Policy) -> Callable[[tuple[str, ...]], str]:
    @cache
    def loss_of(member_of: tuple[str, ...]) -> str:
        had, keeps = (
            {each.schedule for each in policy.admits if each.group in (EVERYONE, *member_of)}
            for policy in (before, after)
        )
        if not keeps:
            return "will no longer be let in" if had else ""
        limited = None not in keeps and had != keeps
        losses = [f"will be let in only during {' and '.join(sorted(filter(None, keeps)))}"] * limited
        return " and ".join(losses + ["will need a PIN at all times"] * (after.pin_always and not before.pin_always))

    return loss_of


def _some(people: Iterable[Person]) -> str:
    names = [person.name or person.id for person in people]
    return f"{counted(len(names), 'person', 'people')} ({some_of(names, 50)})"
