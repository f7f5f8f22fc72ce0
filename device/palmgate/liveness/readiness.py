"""Whether a hand is ready to be challenged, and how it could be held better."""

import math
from collections import deque

import numpy as np

from palmgate.hardware.metering import nearness
from palmgate.liveness.evidence import Evidence
from palmgate.liveness.judgement import CLEAR_SIGNAL, is_round
from palmgate.liveness.margins import Margins
from palmgate.model.arrays import Array
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm

# Speeds are in palm sides a second.
_STOPPED = 0.8
_FULL_SPEED = 8.0  # Of a usual reach. A faster hand stops no later.
_CROSSING_S = 0.5  # For each length of the frame that a hand has still to come.
_AIMING_S = 0.03  # So much of that may only be that the hand is aimed short of the middle.
_ONE_LOOKS_ERROR_S = 0.08
_LEAD_S = 0.07  # How long before the hand stops the first flash may come.
_NEXT_LOOK = 0.5  # The next look takes about this share of the time from exposing a frame to finding its hand.
_ARRIVAL_S = 0.4  # A hand that still moves this long after it was found is not simply arriving.
_CENTRAL = 0.35  # Of the frame, either side of its middle.
_USUAL_SIDE = 0.22  # Of the frame's length. A nearer palm blurs as much at a lower speed.
_SHORTEST_BASE_S = 0.045  # Over less, the landmarks' own jitter looks like speed.
_LONGEST_BASE_S = 0.6
_ALL_BUT_TIPS = [5, 6, 7, 9, 10, 11, 13, 14, 15, 17, 18, 19]
_FAR, _FITS_IF_CENTRED, _NEAR_ENOUGH = 0.7, 0.9, 1.0  # In `nearness`: about 25, 22 and 20 cm from a usual lens.
_EDGE, _FILLS = 0.04, 0.75  # Of the frame.


class Approach:
    """Says when a hand will come to rest. The flashes can start just before, since the first frames matter least."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, Array]] = deque(maxlen=6)
        self._first_seen_s = -math.inf
        self.speed: float | None = None
        """In the latest frame. It takes two to tell."""
        self.rests_at_s = 0.0
        """The best guess, once the hand is stopping."""

    def is_arriving(self, at_s: float) -> bool:
        return at_s - self._first_seen_s < _ARRIVAL_S

    def first_flash_s(self, at_s: float, now_s: float, palm: Palm) -> float | None:
        """When to start, or None if the next look will be in time to tell. `at_s` is the frame's time."""
        middle = palm.corners().mean(axis=0)
        place = np.array([*middle, 2 * palm.side_px])
        if not self._seen or at_s - self._seen[-1][0] > _LONGEST_BASE_S:
            self._first_seen_s = at_s
        earlier = (seen for seen in reversed(self._seen) if _SHORTEST_BASE_S < at_s - seen[0] < _LONGEST_BASE_S)
        then_s, before = next(earlier, (at_s, None))
        side_px = min(palm.side_px, _USUAL_SIDE * max(palm.image.shape))
        self.speed = None if before is None else float(np.linalg.norm(place - before)) / side_px / (at_s - then_s)
        self._seen.append((at_s, place))
        is_arriving = self.is_arriving(at_s)
        if before is not None and self.speed is not None:
            coming_s = _coming_s(palm, (place - before)[:2]) * min(self.speed / _FULL_SPEED, 1)
            self.rests_at_s = (at_s + then_s) / 2 + _time_to_rest_s(self.speed) + max(coming_s - _AIMING_S, 0)
            stopped_by_s = self.rests_at_s
            if self.speed < _STOPPED:
                return now_s
        else:
            # A slow board cannot afford a second look. A hand comes fingers first, and stops near the middle.
            self.rests_at_s = at_s + _AIMING_S + _coming_s(palm, palm.corners()[0] - palm.corners()[3])
            stopped_by_s = self.rests_at_s + _ONE_LOOKS_ERROR_S
            is_central = (np.abs(middle / palm.image.shape[1::-1] - 0.5) < _CENTRAL).all()
            is_arriving = bool(is_arriving and is_central and not overflows(palm))
        start_s, next_look_s = max(stopped_by_s - _LEAD_S, now_s), now_s + _NEXT_LOOK * (now_s - at_s)
        return start_s if is_arriving and start_s <= next_look_s else None


def _time_to_rest_s(speed: float) -> float:
    """A reach ends along the curve of least jerk. This fits one of 25 cm in 0.6 s."""
    speed = min(speed, _FULL_SPEED)
    return 0.05 * math.sqrt(speed) * (1 + speed / 30)


def _coming_s(palm: Palm, heading: Array) -> float:
    """How much longer a hand takes for being short of the middle. Halfway through a reach, its speed does not tell."""
    to_middle = np.array(palm.image.shape[1::-1]) / 2 - palm.corners().mean(axis=0)
    ahead_px = float(to_middle @ heading) / max(math.hypot(*heading), 1e-6)
    return _CROSSING_S * max(ahead_px, 0) / max(palm.image.shape)


def framing_fault(landmarks: Array, frame_shape: tuple[int, ...]) -> Retry | None:
    """The fingers must be in view, for their shape and for their lines."""
    size = np.array(frame_shape[1::-1])
    if ((landmarks[_ALL_BUT_TIPS] >= 0) & (landmarks[_ALL_BUT_TIPS] < size)).all(axis=1).mean() > 0.9:
        return None
    return Retry.FURTHER if (np.ptp(landmarks, axis=0) > 0.85 * size).any() else Retry.CENTRE


def overflows(palm: Palm) -> bool:
    """The hand models keep their landmarks inside the frame, so one near its edge may well be beyond it."""
    if palm.landmarks is None or nearness(palm) < _FITS_IF_CENTRED:
        return False
    places = palm.landmarks[1:] / palm.image.shape[1::-1]
    return bool((np.abs(places - 0.5) > 0.5 - _EDGE).any())


def placing_advice(palm: Palm) -> Retry | None:
    """For a picture that was good enough to try, and failed."""
    if palm.landmarks is not None and overflows(palm):
        would_fit = (np.ptp(palm.landmarks, axis=0) < _FILLS * np.array(palm.image.shape[1::-1])).all()
        return Retry.CENTRE if would_fit else Retry.FURTHER
    return Retry.CLOSER if nearness(palm) < _FAR else None


def advice_when_unclear(evidence: Evidence, palm: Palm, margins: Margins) -> Retry:
    """What would give the next challenge more to go on."""
    is_far, needs_shape = nearness(palm) < _NEAR_ENOUGH, not is_round(evidence.roundness, margins, is_repeat=True)
    if needs_shape and evidence.is_sideways:
        return Retry.UPRIGHT
    if needs_shape and overflows(palm):
        return Retry.FURTHER
    if is_far and (needs_shape or evidence.signal < CLEAR_SIGNAL):
        return Retry.CLOSER
    return Retry.UPRIGHT if needs_shape else Retry.HOLD_STILL
