"""The demo with drawn hands."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from palmgate.model.arrays import Image
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Retry
from palmgate.simulation.drawn_hands import draw_hand, draw_scene
from palmgate_admin.demo.demo_site import DemoSite, open_demo_site
from palmgate_admin.demo.output import heading, line, make_folder, show_log, show_visit, timed
from palmgate_admin.site.people.revocation import revoke

_HANDS = {"tenant-1": 1, "tenant-2": 2, "cleaner": 3, "stranger": 4}
_ENROLMENT_SHOTS = 3
_VISIT_FRAMES = 45


def run_drawn_demo(folder: Path) -> None:
    make_folder(folder)
    print("Palmgate, with drawn hands and a simulated lock. All else is the real site, sync and reader.")
    heading("On the laptop")
    with ExitStack() as cleanup:
        with timed("Make an encrypted site, and pair the front door's reader"):
            demo = cleanup.enter_context(open_demo_site())
        with timed("Load the hand models"):
            demo.recogniser.prepare()
        for person in ("tenant-1", "tenant-2", "cleaner"):
            _enrol(demo, person)
        with timed("Sync: a stick carries a sealed bundle to the door"):
            demo.carry_stick()

        heading("At the door (times run from the deciding frame to the decision)")
        _visit(demo, "tenant-1", folder / "1-tenant", should_open=True)
        _visit(demo, "stranger", folder / "2-stranger", should_open=False)
        _visit(demo, "cleaner", folder / "3-cleaner", should_open=True)

        heading("On the laptop")
        with timed("Revoke cleaner, and sync"):
            revoke(demo.site, "cleaner")
            demo.carry_stick()

        heading("At the door")
        _visit(demo, "cleaner", folder / "4-revoked", should_open=False)
        show_log(demo)
    heading(f"Pictures of each stage are in {folder}")
    line("To try your own hand, run the same command with --webcam.")


def _enrol(demo: DemoSite, person: str) -> None:
    photos = [draw_hand(_HANDS[person], shot) for shot in range(_ENROLMENT_SHOTS)]
    with timed(f"Enrol {person} from {len(photos)} pictures"):
        samples = map(demo.recogniser.take_sample, photos)
        demo.recogniser.enrol(person, [each for each in samples if not isinstance(each, Retry)], "a drawn hand")


def _visit(demo: DemoSite, who: str, pictures: Path, should_open: bool) -> None:
    decision = show_visit(demo, who, _approach(who), pictures)
    if decision is None or decision.granted != should_open:
        raise PalmgateError(f"{who} should have been {'let in' if should_open else 'turned away'}. Please report this.")


def _approach(who: str) -> Iterator[Image]:
    """An empty view, and then the hand in a pose that was not enrolled."""
    yield draw_scene()
    yield from itertools.repeat(draw_hand(_HANDS[who], shot=_ENROLMENT_SHOTS), _VISIT_FRAMES)
