"""Random histories of a site, its copies, two sticks and two doors. Access must widen only on purpose.

The oracle reads no bundle and shares no rules code with the product. It works out from a copy's tables what that copy
means to allow, as a set of grants, and keeps its own record of which bundles each admin had in view at each choice.
"""

import json
import random
import shutil
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from itertools import count, product
from zoneinfo import ZoneInfo

import pytest

from palmgate.access.decision import decide, is_in_open_hours
from palmgate.exchange.stick import Stick
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand
from palmgate.model.reasons import Denial
from palmgate.model.rules import Lockdown, Moment
from palmgate.store import in_force
from palmgate.store.rollback_guard import read_guard
from palmgate_admin.site import settings
from palmgate_admin.site.access import schedules
from palmgate_admin.site.access.hours import parse_span
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes, readers, status
from palmgate_admin.site.doors.lineage import learning, widenings
from palmgate_admin.site.doors.policy import Admit
from palmgate_admin.site.log.activity import set_timezone
from palmgate_admin.site.palms import storage
from palmgate_admin.site.people import directory, pins, revocation
from palmgate_admin.site.privacy import erase
from palmgate_admin.site.vault import backup
from palmgate_admin.sync.doors import sync_doors
from palmgate_lab.bench.big_site import give_palms
from tests.support.admin import PASSPHRASE

DOORS = ("front", "back")
PEOPLE = ("tenant-1", "tenant-2", "tenant-3", "cleaner")
PINS = ("hash-1", "hash-2")
RATES = (1e-5, 1e-4, 1e-3)
HOLIDAY = date(2040, 6, 4)
TIMES = [
    datetime(2040, month, day, hour, 30, tzinfo=UTC) for month, day in ((3, 5), (6, 4), (9, 8)) for hour in (7, 12, 19)
]
HOURS = ("daily 08:00-18:00", "mon-fri 06:00-14:00", "mon-fri 12:00-14:00", "mon,holiday 11:00-22:00")
YEAR_S = 365 * 86_400


def meant_by(site, door):
    """Each grant is a person's token, a palm, a time and the PIN typed, or else a rate or a time of open hours."""
    with site.reading() as db:
        setting = dict(db.execute("SELECT name, value FROM setting"))
        query = "SELECT serial, pin_always, pin_schedule FROM reader WHERE name = ?"
        serial, pin_always, pin_schedule = db.execute(query, (door,)).fetchone()
        query = "SELECT hold_open, locked_down, locked_down_except FROM reader WHERE name = ?"
        hold_open, locked_down, let_in = db.execute(query, (door,)).fetchone()
        admits = db.execute("SELECT group_name, schedule FROM admission WHERE reader = ?", (serial,)).fetchall()
        spans = {name: json.loads(text) for name, text in db.execute("SELECT name, spans FROM schedule")}
        holidays = {day for (day,) in db.execute("SELECT first_day FROM holiday_period")}
        members = set(db.execute("SELECT token, group_name FROM membership"))
        people = db.execute(
            "SELECT id, token, valid_until, pin_hash, longer_unlock FROM person LEFT JOIN tombstone USING (token) "
            "WHERE coalesce(standing, 'active') = 'active'"
        ).fetchall()
        palms = {each.person: each.data for each in storage.templates(site, with_revoked=True)}

    def during(name, at, day):
        return any(day in days and start <= at.hour * 60 + at.minute < end for days, start, end in spans[name])

    grants = {("rate", rate) for rate in RATES if rate <= setting["stranger_rate"]}
    for moment in TIMES:
        at = moment.astimezone(ZoneInfo(setting["timezone"]))
        weekday = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")[at.weekday()]
        day = "holiday" if at.date().isoformat() in holidays else weekday
        if hold_open and not locked_down and during(hold_open, at, day):
            grants.add(("open", moment))
        needs_pin = pin_always or (pin_schedule and any(during(pin_schedule, at, each) for each in (day, weekday)))
        for person, token, until, pin, longer in people:
            hours = [name for group, name in admits if group == "everyone" or (token, group) in members]
            in_hours = any(name is None or during(name, at, day) for name in hours)
            in_dates = f"{at:%Y-%m-%d %H:%M}" < f"{until or 9} 24:00"[:16]
            if person in palms and in_hours and in_dates and (not locked_down or (token, let_in) in members):
                typed = [pin] * bool(pin) if needs_pin else [None, *PINS]
                grants |= {(token, palms[person], moment, *each) for each in product(typed, {False, bool(longer)})}
    return grants


def admitted_by(door):
    bundle = in_force.read_in_force(door.state, read_guard(door.state.folder.rollback_guard), with_templates=True)
    grants = {("rate", rate) for rate in RATES if bundle.number and rate <= bundle.recognition.stranger_rate}
    credentials = {each.person: each for each in bundle.passes}
    for template, moment in product(bundle.templates, TIMES):
        credential = credentials[template.person]
        decision = decide(bundle.rules, credential, Moment(moment))
        typed = [None, *PINS] if decision.granted else [credential.pin_hash] * (decision.reason is Denial.PIN_NEEDED)
        ways = product(typed, {False, credential.longer_unlock})
        grants |= {(credential.token, template.data, moment, *each) for each in ways}
    return grants | {("open", moment) for moment in TIMES if is_in_open_hours(bundle.rules, Moment(moment))}


@dataclass(eq=False, repr=False)
class Parcel:
    """The oracle's record of one bundle."""

    door: str
    grants: dict
    """Each with the parcels that the admin had in view when choosing it."""
    view: frozenset
    own: frozenset


@dataclass(eq=False, repr=False)
class Copy:
    site: Site
    skew: list
    grants: dict = field(default_factory=lambda: {door: {} for door in DOORS})
    view: frozenset = frozenset()
    own: frozenset = frozenset()

    def note_changes(self, on_purpose):
        for door in DOORS:
            before, view = self.grants[door], self.view if on_purpose else frozenset()
            self.grants = self.grants | {door: {each: before.get(each, view) for each in meant_by(self.site, door)}}


class World:
    def __init__(self, admin, seed, ordinary):
        self.chance, self.folder, self.ordinary, self.serial = random.Random(seed), admin.folder, ordinary, count()
        schedules.set_schedule(admin.site, "days", [parse_span(HOURS[0])])
        give_palms(admin.site, PEOPLE[:3], [b"palm 0"])
        directory.edit_person(admin.site, PEOPLE[0], groups=["staff"])
        self.doors = {"front": admin.door("front"), "back": admin.door("back", "staff", "everyone@days")}
        skew = [0]
        self.copies = [Copy(Site(admin.site.folder, admin.site.database_key, self.clock(skew)), skew)]
        self.copies[0].note_changes(on_purpose=True)
        self.sticks = [self.new_stick(), self.new_stick()]
        self.backups, self.images, self.steps = [], [], []
        self.taken = dict.fromkeys(DOORS, ())
        self.carried, self.reported = {}, {}
        self.round(self.copies[0], self.sticks[0])

    @staticmethod
    def clock(skew):
        return lambda: time.time() + skew[0]

    def new_stick(self):
        (stick := self.folder / f"stick-{next(self.serial)}").mkdir()
        return stick

    def step(self):
        chance = self.chance
        copy = self.copies[-1] if chance.random() < 0.7 else chance.choice(self.copies)
        stick, door = self.sticks[chance.random() < 0.2], chance.choice(DOORS)
        usual = {"edit": 30, "sync": 14, "visit": 14, "round": 8, "lose_stick": 2, "set_clock": 3, "back_up": 4}
        unusual = {"restore": 4, "copy_folder": 3, "image_card": 2, "restore_card": 2, "settle": 5}
        weights = usual if self.ordinary else usual | unusual
        (name,) = chance.choices(list(weights), weights.values())
        self.steps.append((name, self.copies.index(copy), stick.name, door))
        getattr(self, name)(copy, stick, door)

    def edit(self, copy, stick, door):
        site, pick, who = copy.site, self.chance.choice, self.chance.choice(PEOPLE)
        admits = pick(["everyone", "staff", "everyone@days", "staff everyone@days", "staff@days"]).split()
        policy = readers.get_reader(site, door).policy
        edits = {
            "enrol": lambda: give_palms(site, [who], [b"palm %d" % pick((0, 0, 1))]),
            "remove palm": lambda: storage.delete_palms(site, directory.get_person(site, who).token, [Hand.RIGHT]),
            "dates": lambda: directory.edit_person(
                site, who, valid_until=pick([None, date(2040, 4, 1), date(2040, 7, 1), datetime(2040, 6, 4, 15)])
            ),
            "groups": lambda: directory.edit_person(site, who, groups=pick([[], ["staff"]])),
            "status": lambda: pick([revocation.suspend, revocation.revoke, revocation.reinstate])(site, who),
            "reinstate or erase": lambda: pick([*[revocation.reinstate] * 4, erase])(site, who),
            "pin": lambda: pins.restore_pin(site, who, pick([None, *PINS]), None),
            "admits": lambda: reader_changes.set_policy(
                site, door, replace(policy, admits=[*map(Admit.parse, admits)])
            ),
            "pin rule": lambda: reader_changes.set_policy(
                site, door, policy.with_pin(pick(["never", "never", "always", "days"]))
            ),
            "open hours": lambda: reader_changes.set_policy(
                site, door, replace(policy, hold_open=pick([None, "days"]))
            ),
            "lockdown": lambda: reader_changes.set_lockdown(
                site, door, pick([None, None, Lockdown(), Lockdown("staff")])
            ),
            "longer unlock": lambda: directory.edit_person(site, who, longer_unlock=pick([False, True])),
            "hours": lambda: schedules.set_schedule(site, "days", [parse_span(pick(HOURS))]),
            "holiday": lambda: pick([schedules.add_holiday, schedules.remove_holiday])(site, HOLIDAY),
            "zone": lambda: set_timezone(site, pick(["Europe/London", "Asia/Karachi"])),
            "rate": lambda: settings.set_stranger_rate(site, pick(RATES)),
        }
        name = pick(list(edits))
        self.steps.append((name, who))
        try:
            edits[name]()
        except PalmgateError:
            return
        copy.note_changes(on_purpose=True)

    def sync(self, copy, stick, door=None):
        for name in DOORS:
            waiting = [self.carried[stick, name]] if (stick, name) in self.carried else []
            for parcel in (*self.reported.get((stick, name), ()), *waiting):
                copy.view |= {parcel, *parcel.view}
        result = sync_doors(copy.site, folder=stick)
        assert result.ok, result
        copy.note_changes(on_purpose=False)
        for name in DOORS:
            parcel = self.carried[stick, name] = Parcel(name, copy.grants[name], copy.view, copy.own)
            copy.view, copy.own = copy.view | {parcel}, copy.own | {parcel}
        if self.ordinary:
            said = [*result.warnings, *(each for outcome in result.doors for each in outcome.warnings)]
            assert not result.widenings and not [each for each in said if "copy" in each or "rolled" in each]

    def visit(self, copy, stick, name):
        door, parcel, earlier = self.doors[name], self.carried.get((stick, name)), self.taken[name]
        before = admitted_by(door)
        refused = door.visit(stick)
        after = admitted_by(door)
        if refused or parcel is None or parcel in earlier:
            assert after == before
        else:
            self.taken[name] += (parcel,)
            assert after <= before or not door.bundle().made_of, "the door widened before it was settled"
            for grant in after - before:
                assert grant in parcel.grants, "the door admits what the site never meant"
                assert self.was_chosen_in_view(grant, parcel, earlier), "the door widened on a choice made blind"
            assert not self.ordinary or after == set(parcel.grants)
        self.reported[stick, name] = self.taken[name]

    @staticmethod
    def was_chosen_in_view(grant, parcel, earlier):
        """Every bundle that the door has taken allowed it too, or was in view of an admin who then chose it."""
        # That admin's choice may also be in a bundle that this copy found waiting on a stick.
        known = {*earlier, *(each for each in parcel.view if each.door == parcel.door)}
        agreeing = [each for each in known if grant in each.grants]
        in_view = parcel.grants[grant].union(*(each.grants[grant] for each in agreeing))
        return all(each in agreeing or each in in_view for each in earlier)

    def round(self, copy, stick, door=None):
        self.sync(copy, stick)
        for name in self.chance.sample(DOORS, 2):
            self.visit(copy, stick, name)
        self.sync(copy, stick)

    def settle(self, copy, stick, door, everything=False):
        for each in widenings.list_widenings(copy.site):
            confirm = each.if_declined is None or self.chance.random() < 0.5
            still_listed = each.number in [other.number for other in widenings.list_widenings(copy.site)]
            if not still_listed or not (everything or self.chance.random() < 0.7):
                continue
            self.steps.append((confirm, each.change))
            widenings.settle(copy.site, **{"confirm" if confirm else "decline": [each.number]})
            copy.note_changes(on_purpose=True)
            person = each.subject.person
            for name in each.doors if each.holds_back else ():
                about = [grant for grant in copy.grants[name] if person is None or grant[0] == person.token]
                copy.grants = copy.grants | {name: copy.grants[name] | dict.fromkeys(about, copy.view)}

    def lose_stick(self, copy, stick, door):
        """The second stick, which is seldom used, stands for one that turns up later."""
        self.sticks = [self.new_stick(), stick]

    def set_clock(self, copy, stick, door):
        copy.skew[0] = self.chance.choice([0, -3600, -YEAR_S, YEAR_S])

    def back_up(self, copy, stick, door):
        path = backup.make_backup(copy.site, self.folder / f"{next(self.serial)}.backup").path
        self.backups.append((path, replace(copy)))

    def restore(self, copy, stick, door):
        if self.backups:
            (path, then), skew = self.chance.choice(self.backups), [*copy.skew]
            site = backup.restore(path, self.folder / f"site-{next(self.serial)}", PASSPHRASE, self.clock(skew))
            self.copies.append(replace(then, site=site, skew=skew))

    def copy_folder(self, copy, stick, door):
        folder, skew = shutil.copytree(copy.site.folder, self.folder / f"site-{next(self.serial)}"), [0]
        made = replace(copy, site=Site(folder, copy.site.database_key, self.clock(skew)), skew=skew)
        self.copies.insert(self.chance.randrange(len(self.copies) + 1), made)

    def image_card(self, copy, stick, door):
        image = shutil.copytree(self.doors[door].state.folder.path, self.folder / f"image-{next(self.serial)}")
        self.images.append((door, image, self.taken[door]))

    def restore_card(self, copy, stick, door):
        if self.images:
            door, image, taken = self.chance.choice(self.images)
            shutil.rmtree(card := self.doors[door].state.folder.path)
            shutil.copytree(image, card)
            self.taken[door] = taken

    def finish(self):
        """Whatever has happened, one copy can bring both doors to just what it means, and then says so."""
        copy, stick = self.copies[-1], self.new_stick()
        for _ in range(4):
            self.round(copy, stick)
            self.settle(copy, stick, None, everything=True)
        assert [(door.pending, door.unheard_since_restore) for door in status.overview(copy.site).doors] == [(0, 0)] * 2
        for name, door in self.doors.items():
            assert admitted_by(door) == meant_by(copy.site, name)
            assert Stick(stick).report(door.identity).is_filled()


def play(admin, seed, steps, ordinary=False):
    world = World(admin, seed, ordinary)
    try:
        for _ in range(steps):
            world.step()
        world.finish()
    except AssertionError as error:
        error.add_note("\n".join(map(str, world.steps)))
        raise
    finally:
        for copy in world.copies:
            copy.site.close()


@pytest.mark.parametrize("seed", range(3))
def test_no_door_admits_more_than_an_admin_chose_with_it_in_view(admin, seed):
    play(admin, seed, 70)


def test_ordinary_use_raises_no_alarm_and_every_bundle_applies_whole(admin):
    play(admin, 0, 70, ordinary=True)


@pytest.mark.parametrize(
    ("owner", "guard", "stand_in"),
    [(in_force, "may_replace", lambda *_: True), (learning._Lesson, "_compare", lambda *_: None)],
    ids=["at the door", "at the site"],
)
def test_the_oracle_notices_a_missing_guard(admin, monkeypatch, owner, guard, stand_in):
    monkeypatch.setattr(owner, guard, stand_in)
    with pytest.raises(AssertionError, match="choice made blind"):
        play(admin, 0, 70)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(100, 160))
def test_long_histories(admin, seed):
    play(admin, seed, 150, ordinary=seed % 6 == 0)
