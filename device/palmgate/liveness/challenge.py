"""Runs one light challenge at a time: flashes the LEDs when the hand is ready, and gathers the evidence."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from random import Random, SystemRandom
from statistics import median

from palmgate.hardware.flash_limit import FlashLimit
from palmgate.hardware.metering import Metering, nearness
from palmgate.liveness.capture import Capture
from palmgate.liveness.evidence import FEWEST_FRAMES, Evidence
from palmgate.liveness.judgement import Finding
from palmgate.liveness.margins import BRIGHTEST_FLASH_PER_S, Margins
from palmgate.liveness.plan import Window, plan
from palmgate.liveness.readiness import Approach, framing_fault
from palmgate.liveness.shape import Side
from palmgate.liveness.timing import Timing
from palmgate.liveness.workers import start_workers
from palmgate.model.arrays import Array
from palmgate.model.frame import Frame
from palmgate.model.hands import Retry
from palmgate.model.liveness import Flash, Lights
from palmgate.model.palm import Palm
from palmgate.vision.locators import Locator, open_locator

_FLASH_WINDOW_S = 1.05  # Over a second, so that a late timer never runs into the driver's own limit.
_LONGEST_S = 2.0
_OUTRUNS_THE_CUTTING_S = 0.075  # A hand that had longer to go is found again while the first flash begins.
_DIMMING_STEP = 4.0
_PALEST_OVER_SEEN = 1.3
_FAINT_UNDER = 0.6  # The guessed flash over the ambient light. The guess is for pale skin, so few get so much.
# Whites per second of exposure in an empty view: about 30 and 120 lux. The glow itself adds less than the gap.
_GLOW_UNDER_PER_S, _GLOW_UNTIL_PER_S = 2.5, 10.0
_SHORTEST_GLOW_S = 30.0


@dataclass(frozen=True)
class Equipment:
    metering: Metering
    lights: Lights
    clock: Callable[[], float] = time.monotonic
    rng: Random = field(default_factory=SystemRandom)
    workers: Executor = field(default_factory=start_workers)


class LightChallenge:
    def __init__(self, equipment: Equipment, margins: Margins) -> None:
        self._equipment, self._metering, self._clock = equipment, equipment.metering, equipment.clock
        self._guessed_per_s = self._metering.flash_per_s = margins.flash_per_s
        self._passed_per_s: deque[float] = deque(maxlen=9)
        self._side = Side()
        self._limit = FlashLimit(_FLASH_WINDOW_S)
        self._approach = Approach()
        self.capture: Capture | None = None
        """Of the running challenge."""
        self.rested_at_s: float | None = None
        """When a hand first came to rest where it could be challenged, since the caller last cleared this."""
        self.began_s = 0.0
        """For the latest challenge's budget. A frame in which the hand was still arriving does not start it."""
        self._deadline_s = self._last_flash_s = self._nearness = 0.0
        self._was_arriving = False
        self._timing: Timing | None = None
        self._passed_timing: Timing | None = None
        self._glowing_since_s: float | None = None

    @property
    def running(self) -> bool:
        return self.capture is not None

    @property
    def usual_flash_per_s(self) -> float:
        """Never less than the first guess: the next person's skin may be paler than any so far."""
        seen = _PALEST_OVER_SEEN * median(self._passed_per_s or [0])
        return min(max(self._guessed_per_s, seen), BRIGHTEST_FLASH_PER_S)

    def await_hand(self) -> None:
        """For each frame of an empty view. In the dark the LEDs glow, or no hand would be found."""
        self._metering.flash_per_s, self._timing = self.usual_flash_per_s, self._passed_timing
        light, since_s = self._metering.ambient_per_s, self._glowing_since_s
        if light is None:
            return
        if since_s is None and light < _GLOW_UNDER_PER_S:
            self._glow(True)
        elif since_s is not None and light > _GLOW_UNTIL_PER_S and self._clock() > since_s + _SHORTEST_GLOW_S:
            self._glow(False)

    def is_hand_arriving(self, at_s: float) -> bool:
        return self._approach.is_arriving(at_s)

    def offer(self, frame: Frame, palm: Palm, is_retry: bool) -> Retry | None:
        """Start if the hand, the exposure and the flash limit allow. Returns advice if it is the hand that does not."""
        self._metering.follow(palm)
        start_s = self._approach.first_flash_s(frame.at_s, self._clock(), palm)
        if start_s is None:
            return Retry.HOLD_STILL
        landmarks = self._landmarks(palm)
        if landmarks is None:
            return Retry.OPEN_HAND
        if fault := framing_fault(landmarks, frame.image.shape):
            return fault
        self.rested_at_s = self.rested_at_s or self._approach.rests_at_s
        self._nearness, now_s = nearness(palm), self._clock()
        is_faint = self._metering.flash_per_s * self._nearness < _FAINT_UNDER * (self._metering.ambient_per_s or 0)
        window = self._window(frame, landmarks)
        flashes = plan(max(start_s, now_s), frame.interval_s, is_faint or is_retry, window, self._equipment.rng)
        if self._metering.is_settled and self._limit.allows([flash.on_s for flash in flashes]):
            self._metering.is_held = True
            self._equipment.lights.play(flashes)
            self.capture = Capture(palm, landmarks, flashes, self._equipment.workers)
            self._deadline_s, self._last_flash_s = now_s + _LONGEST_S, flashes[-1].on_s
            moves_for_s = self._approach.rests_at_s - frame.at_s
            self._was_arriving = self._approach.speed is None or moves_for_s > _OUTRUNS_THE_CUTTING_S
            self.began_s = max(frame.at_s, min(self._approach.rests_at_s, now_s))
        return None

    def see(
        self,
        frame: Frame,
        follow: Callable[[Frame], Palm | Retry],
        search: Callable[[Frame], Palm | Retry],
        before_judging: Callable[[Capture], None] = lambda _: None,
    ) -> Evidence | Finding | Retry | None:
        """Take a running challenge's next frame. `search` is given the best lit one, and the last brings the result."""
        capture = self.capture
        assert capture
        if frame.exposure_s <= 0 or self._clock() > self._deadline_s:
            self.stop()
            return Finding.MISTIMED
        if self._was_arriving:
            self._was_arriving, palm = False, follow(self._metering.brightened(frame))
            if isinstance(palm, Palm) and (landmarks := self._landmarks(palm)) is not None:
                capture.expect(palm, landmarks)
        if lit := capture.add(frame):
            lit = self._metering.brightened(lit)
            palm = search(lit)
            landmarks = self._landmarks(palm) if isinstance(palm, Palm) else None
            if isinstance(palm, Retry) or landmarks is None:
                self.stop()
                return self._noted(palm if isinstance(palm, Retry) else Retry.OPEN_HAND)
            capture.align_to(lit, palm, landmarks, self._side)
        if not capture.is_complete or self._clock() < self._last_flash_s:
            return None
        flashes = self.stop()
        if capture.frames < FEWEST_FRAMES or len(flashes) < 3:
            return Finding.MISTIMED
        before_judging(capture)
        return self._noted(capture.evidence(flashes))

    def passed(self, evidence: Evidence) -> None:
        """Real hands show how this reader's LEDs are wired, how bright they are, and how its camera keeps time."""
        self._side, self._passed_timing = evidence.side, evidence.timing
        self._passed_per_s.append(max(evidence.left, evidence.right) / self._nearness)

    def stop(self) -> list[Flash]:
        if self.capture is None:
            return []
        self.capture, self._metering.is_held = None, False
        flashes = self._equipment.lights.stop()
        for flash in flashes:
            self._limit.record(flash.on_s)
        return flashes

    def put_out(self) -> None:
        """The glow too."""
        self.stop()
        self._glow(False)

    def _window(self, frame: Frame, landmarks: Array) -> Window | None:
        if self._timing is None:
            return None
        opens_s = frame.at_s + self._timing.late_s + frame.swept(landmarks) * self._timing.readout_s
        return Window(float(opens_s.mean()) + frame.exposure_s / 2, frame.exposure_s + float(opens_s.std()))

    def _glow(self, on: bool) -> None:
        if on != (self._glowing_since_s is not None):
            self._glowing_since_s = self._clock() if on else None
            self._equipment.lights.glow(on)

    def _noted(self, result: Evidence | Retry) -> Evidence | Retry:
        if isinstance(result, Evidence):
            self._timing = result.timing
        elif result is Retry.TOO_BRIGHT:
            self._metering.flash_per_s = min(self._metering.flash_per_s * _DIMMING_STEP, BRIGHTEST_FLASH_PER_S)
        return result

    def _landmarks(self, palm: Palm) -> Array | None:
        found = self._finger_locator.locate(palm.image) if palm.landmarks is None else palm
        return found.landmarks if isinstance(found, Palm) else None

    @cached_property
    def _finger_locator(self) -> Locator:
        """Only for sites whose own locator does not find the fingers."""
        return open_locator("landmarks")
