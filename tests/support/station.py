"""A real station, added to the `admin` fixture's site."""

import io
import json
import time
from functools import cache

import pytest

from palmgate.model.hands import Hand
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.samples import take_sample
from palmgate_admin.photos import decode_photo
from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.doors.outcome import DoorOutcome
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.doors.reports import collect
from palmgate_admin.station.desk import Desk
from palmgate_admin.station.enrolling import NewPerson
from palmgate_admin.station.folder import create_station, open_station
from palmgate_admin.station.syncing import exchanging, sync_stick
from tests.support.admin import photo

STATION_PASSPHRASE = "the desk has its own words"
_pipeline = cache(Pipeline)


@cache
def captures(person, hand=Hand.RIGHT, shots=(0,)):
    return tuple(take_sample(_pipeline(), decode_photo(photo(person, shot, hand=hand))) for shot in shots)


class Field:
    """`ahead_s` moves its clock."""

    def __init__(self, admin, name, *admits):
        self.admin, self.name, self.path, self.ahead_s = admin, name, admin.folder / f"station-{name}", 0
        self.identity, _ = create_station(self.path, admin.site.identity, STATION_PASSPHRASE)
        admitted = [Admit.parse(text) for text in admits or ["everyone"]]
        reader_changes.add_reader(admin.site, name, self.identity, Policy(admitted))
        self.station = open_station(self.path, STATION_PASSPHRASE, lambda: time.time() + self.ahead_s)
        self.desk = Desk(self.station)

    def run(self, *arguments, **options):
        return self.admin.run(
            "station", "--state", self.path, *arguments, **{"PALMGATE_PASSPHRASE": STATION_PASSPHRASE} | options
        )

    def check_in(self, image):
        return json.loads(self.run("check-in", image, "--json").stdout)

    def enrol(self, name, person, hands=(Hand.RIGHT,), group="", shot=0):
        """Returns their ID."""
        new = NewPerson(self.desk, name, "signed form", group)
        new.enrol_applicant(new.applicant, [each for hand in hands for each in captures(person, hand, (shot,))])
        return new.save().id

    def visit(self, stick):
        """Plug the stick in. Returns what the station refused."""
        return sync_stick(self.station, stick).problems

    def report(self):
        with exchanging(self.station) as exchange:
            return exchange.report()

    def bring_home(self, report):
        outcome = DoorOutcome(self.name)
        collect(self.admin.site, readers.get_reader(self.admin.site, self.name), io.BytesIO(report), outcome)
        return outcome

    def knows(self):
        return sorted(known.called for known in self.desk.people.by_token.values())


@pytest.fixture
def field(admin):
    """Makes a station that has had its first bundle."""
    made = []

    def make(name, *admits):
        made.append(Field(admin, name, *admits))
        assert admin.sync(name).ok and made[-1].visit(admin.stick) == []
        return made[-1]

    yield make
    for each in made:
        each.station.close()
