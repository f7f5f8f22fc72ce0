"""What a station's worker waits for at a large site, and what the admin does when its enrolments come home."""

import itertools
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
from flask.testing import FlaskClient

from palmgate.exchange.station import DeskEnrolment
from palmgate.exchange.stick import Stick
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand
from palmgate.model.palm import Palm
from palmgate.model.recognition import Template
from palmgate.recognition import enrolment
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.samples import Capture, take_sample
from palmgate.selftest.crowd import Crops, distractors
from palmgate.selftest.timing import Timing, time_ms
from palmgate.simulation.drawn_hands import draw_hand, draw_scene
from palmgate_admin.console import guard
from palmgate_admin.console.desk.app import create_app
from palmgate_admin.console.desk.session import DeskSession
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes
from palmgate_admin.site.doors.outcome import DoorOutcome
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.doors.reports import collect
from palmgate_admin.site.palms import shared_palms, storage
from palmgate_admin.site.palms.duplicates import search_newcomers
from palmgate_admin.site.people.directory import insert_person
from palmgate_admin.site.vault.lifecycle import create_site
from palmgate_admin.station import outbox
from palmgate_admin.station.enrolling import desk_palm
from palmgate_admin.station.folder import Station, create_station, open_station
from palmgate_admin.station.syncing import sync_stick
from palmgate_admin.sync.doors import sync_doors
from palmgate_lab.bench.figures import Figure, Target

PEOPLE, NEWCOMERS = 50_000, 1_000
_HANDS = (Hand.RIGHT, Hand.LEFT)
_FIRST_NEWCOMER = 30_000
_VISITORS = 20
_ENROLLED_TWICE = 50
"""One newcomer in this many is the one before them again."""
_FRAME_S = 0.066  # As the page sends them.
_MOST_FRAMES = 30


def time_station(people: int, crops: Sequence[Crops], say: Callable[[str], None]) -> tuple[list[Figure], list[Target]]:
    """Everyone has two palms. The targets hold for 50,000 people and a fiftieth as many newcomers."""
    newcomers, pipeline, passphrase = max(people * NEWCOMERS // PEOPLE, 3), Pipeline(), secrets.token_hex(16)
    with (
        tempfile.TemporaryDirectory(prefix="palmgate-bench-") as scratch,
        create_site(Path(scratch, "site"), passphrase, timezone="UTC") as site,
    ):
        folder, stick = Path(scratch, "station"), Path(scratch, "stick")
        say(f"Filling a site with {people:,} people")
        _fill(site, pipeline, people, crops)
        identity, _ = create_station(folder, site.identity, passphrase)
        reader = reader_changes.add_reader(site, "desk", identity, Policy([Admit("everyone")]))
        timings = {"station-bundle": _once(lambda: sync_doors(site, folder=stick))}
        with open_station(folder, passphrase) as station:
            timings["station-takes-bundle"] = _once(lambda: sync_stick(station, stick))
            say(f"Enrolling {newcomers:,} people at its station")
            twice = _enrol_newcomers(station, pipeline, newcomers)
            timings |= _time_page(folder, passphrase, min(_VISITORS, newcomers - 2))
            sync_stick(station, stick)
        say("Bringing them home")
        with Stick(stick).report(identity).open() as report:
            timings["station-report"] = _once(lambda: collect(site, reader, report, DoorOutcome(reader.name)))
        timings["station-duplicates"] = _once(lambda: search_newcomers(site))
        found = len(shared_palms.list_shared(site))
    say(f"Enrolled twice: {twice}. Pairs found: {found}")
    name_s, duplicates_s = (timings[path].median_ms / 1000 for path in ("station-name", "station-duplicates"))
    targets = [
        Target(f"steady hand to name, {people:,} people", name_s, 0.5, "s"),
        Target(f"duplicates among {newcomers:,} new enrolments", duplicates_s, 60, "s"),
    ]
    return [Figure(path, 2 * people, timing) for path, timing in timings.items()], targets


def _once(action: Callable[[], object]) -> Timing:
    return Timing.of([time_ms(action)])


def _fill(site: Site, pipeline: Pipeline, people: int, crops: Sequence[Crops]) -> None:
    """One distractor serves for both of a person's hands, which no search compares with each other."""
    matcher = pipeline.matcher
    with site.writing():
        for number, crop in enumerate(itertools.islice(distractors(crops), people)):
            token, data = secrets.token_hex(8), matcher.encode([Palm.from_crop(crop)])
            insert_person(site, f"person-{number:05}", {"name": f"Resident {number}"}, token)
            for hand in _HANDS:
                storage.store_template(
                    site, token, Template("", hand, matcher.version, data), pipeline.settings.locator
                )


def _enrol_newcomers(station: Station, pipeline: Pipeline, count: int) -> int:
    """Past the desk's own check, which would catch those who come twice. Returns how many do."""
    for number in range(1, count + 1):
        is_again = number % _ENROLLED_TWICE == 0 or number == count
        right = draw_hand(_FIRST_NEWCOMER + number - is_again, is_again, size=(640, 480))
        taken = (take_sample(pipeline, image) for image in (right, cv2.flip(right, 1)))
        palms = [palm for each in taken if isinstance(each, Capture) for palm in enrolment.enrol(pipeline, "", [each])]
        record = DeskEnrolment(
            *(str(number), station.now_ms(), f"Newcomer {number}", "a drawn hand", (), pipeline.settings.locator),
            tuple(map(desk_palm, palms)),
            tuple(sample for palm in palms for sample in palm.samples),
        )
        outbox.keep(station, record, is_time_trusted=True)
    return -(-count // _ENROLLED_TWICE)


def _time_page(folder: Path, passphrase: str, visitors: int) -> dict[str, Timing]:
    session = DeskSession(folder, idle_s=3600)
    client = create_app(session).test_client()
    client.environ_base[guard.CSRF_KEY] = ""
    try:
        opening = Timing.of([time_ms(lambda: session.unlock(passphrase)) + time_ms(lambda: client.get("/"))])
        finding = [time_ms(lambda: client.post("/find", data={"words": "resident 1"})) for _ in range(5)]
        naming = Timing.of(list(_times_to_a_name(client, visitors)))
    finally:
        session.lock()
    return {"station-unlock": opening, "station-find": Timing.of(finding), "station-name": naming}


def _times_to_a_name(client: FlaskClient, visitors: int) -> Iterator[float]:
    """From sending the first 1280x960 frame of a hand until the answer holds the name, and the visit is on the disk."""

    def send(jpeg: bytes) -> str | None:
        next_at_s = time.perf_counter() + _FRAME_S
        if card := client.post("/frame", data=jpeg).get_json().get("card"):
            return str(card["name"])
        time.sleep(max(0, next_at_s - time.perf_counter()))
        return None

    empty = cv2.imencode(".jpg", draw_scene())[1].tobytes()
    for number in range(1, visitors + 1):
        for _ in range(12):
            send(empty)
        hand, started_s = cv2.imencode(".jpg", draw_hand(_FIRST_NEWCOMER + number, 2))[1].tobytes(), time.perf_counter()
        if next(filter(None, (send(hand) for _ in range(_MOST_FRAMES))), None) != f"Newcomer {number}":
            raise PalmgateError(f"The station did not name newcomer {number}.")
        yield 1000 * (time.perf_counter() - started_s)
