"""The time from a hand coming to rest until the relay moves, with all computing charged at a Pi's speed."""

import gc
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from palmgate.access.decision import decide
from palmgate.control.camera_messages import FROM_CAMERA, Verdict
from palmgate.model.recognition import Identification, Outcome, Search
from palmgate.model.rules import EVERYONE, Admission, Credential, Moment, Rules
from palmgate.selftest.crowd import drawn_crops
from palmgate.selftest.timing import Workload
from palmgate.vision.landmarks import LandmarkLocator
from palmgate_admin.progress import shown
from palmgate_lab.spoof_sim.trials import SKINS, Trial, Trials

PALMS = 1000
FRAME_SIZE = (960, 1280)
"""The config's default width, turned to lay the hand along it."""


class Board(StrEnum):
    PI_5 = "pi5"
    PI_4 = "pi4"
    ZERO_2_W = "zero2w"


LANDMARKS_S = {Board.PI_5: 0.016, Board.PI_4: 0.044, Board.ZERO_2_W: 0.110}
"""One run of the full landmark model. The Pi 4's is published by OpenCV's model zoo; the others are estimates."""
NAMES = {Board.PI_5: "Pi 5", Board.PI_4: "Pi 4", Board.ZERO_2_W: "Zero 2 W"}
TARGETS_MS = {Board.PI_5: 175, Board.PI_4: 250, Board.ZERO_2_W: 600}
STEPS = {
    "to_first_flash": "until the first flash",
    "to_last_frame": "flashes and frames",
    "to_verdict": "judging",
    "to_relay": "the door's rules",
}


class OnBoards:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        trials.conditions = replace(trials.conditions, size=FRAME_SIZE)
        gallery, locator = trials.dataset.gallery, trials.pipeline.locator
        assert isinstance(locator, LandmarkLocator)
        self._landmarks = locator.reader.network.invoke
        others = Workload(trials.pipeline, drawn_crops()).templates(PALMS - len(gallery))
        gallery.add(replace(template, person=f"other-{number}") for number, template in enumerate(others))

    def one(self, board: Board, kind: str, number: int) -> Trial:
        # The simulator's own garbage must not be collected on the reader's time.
        gc.collect()
        return self._trials.one(kind, number, self._slowness(board))

    def time_live_visits(self, board: Board, visits: int) -> dict[str, Any]:
        """The `figures` of so many of each skin."""
        numbers = shown(range(visits), f"Simulated {NAMES[board]}")
        return self.figures(board, [self.one(board, skin, number) for number in numbers for skin in SKINS])

    def figures(self, board: Board, trials: Sequence[Trial]) -> dict[str, Any]:
        """The median is over all live visits, and one that was not let in counts as the slowest."""
        live = [one for one in trials if one.kind in SKINS]
        door_s = self._slowness(board) * _cpu_s(_take_verdict)
        waits_s = [one.played.waited_s + door_s if one.passed else float("inf") for one in live]
        about: dict[str, Any] = {"board": board, "live_visits": len(live)}
        if not waits_s or (median_s := statistics.median(waits_s)) == float("inf"):
            return about | {"hand_to_relay_ms": None, "steps_ms": {}}
        direct = [one.played for one in live if one.passed and len(one.played.tries) == 1]
        steps_s = {
            "to_first_flash": [one.flashes[0].on_s for one in direct],
            "to_last_frame": [one.last_frame_s - one.flashes[0].on_s for one in direct],
            "to_verdict": [one.waited_s - one.last_frame_s for one in direct],
            "to_relay": [door_s for _ in direct],
        }
        steps_ms = {step: round(1000 * statistics.median(times_s), 1) for step, times_s in steps_s.items() if times_s}
        return about | {"hand_to_relay_ms": round(1000 * median_s, 1), "steps_ms": steps_ms}

    def _slowness(self, board: Board) -> float:
        """Measured again for each visit, as this machine's own speed changes with its load."""
        return LANDMARKS_S[board] / _cpu_s(self._landmarks)


def _take_verdict() -> None:
    """What passes between a verdict and the relay: the message, and the door's rules."""
    seen = Identification(Outcome.MATCH, Search.MATCHED, "tenant-1", "tenant-1", 1.0)
    FROM_CAMERA.validate_json(Verdict(gallery=1, seen=seen, usable_at_s=0, decided_at_s=0).line())
    decide(Rules(admissions=(Admission(EVERYONE),)), Credential("tenant-1", "token"), Moment(datetime.now(UTC)))


def _cpu_s(work: Callable[[], None]) -> float:
    def once() -> float:
        began_s = time.thread_time()
        work()
        return time.thread_time() - began_s

    return statistics.median(once() for _ in range(3))
