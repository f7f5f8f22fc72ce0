"""What each kind of camera does. `Camera` adds all that they have in common."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2

from palmgate.model.arrays import Image
from palmgate.model.frame import Frame
from palmgate.vision.motion import has_changed

STALL_S = 2.0
WATCH_WIDTH_PX = 160
WATCH_INTERVAL_S = 0.06
_UNCHANGED_INTERVAL_S = 0.25
# The least change that wakes the reader is 3.5 levels in 1% of a dark view.
_NOTICED_LEVELS, _NOTICED_SHARE = 3, 0.006
_CELL = 1 / 8  # Enough pixels to average out the grain of a dim view.


class Box(NamedTuple):
    """As fractions of the frame."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Steering:
    exposure_s: float | None = None
    """None leaves exposure and gain to the camera."""
    gain: float = 1.0
    focus_on: Box | None = None
    """None leaves the lens where the last hand was."""
    watching: bool = False
    """Nobody is there, so a few small frames will do. The sensor keeps its rate, so this has no delay either way."""


class Watch:
    """Which frames are given while watching, and at what size. The rest are never copied or decoded."""

    def __init__(self) -> None:
        self._looked_at_s = self._given_at_s = -math.inf
        self._given: Image | None = None

    def is_due(self) -> bool:
        now_s = time.monotonic()
        if now_s < self._looked_at_s + WATCH_INTERVAL_S:
            return False
        self._looked_at_s = now_s
        return True

    def is_news(self, preview: Image) -> bool:
        """One that shows the same as the last is seldom worth waking the other threads for."""
        cells = cv2.resize(cv2.extractChannel(preview, 1), None, fx=_CELL, fy=_CELL, interpolation=cv2.INTER_AREA)
        last = self._given if self._looked_at_s < self._given_at_s + _UNCHANGED_INTERVAL_S else None
        if last is not None and not has_changed(cells, last, _NOTICED_LEVELS, _NOTICED_SHARE):
            return False
        self._given, self._given_at_s = cells, self._looked_at_s
        return True

    def shrink(self, image: Image) -> Image:
        """Linear interpolation reads only a few of the rows, where averaging would read them all."""
        height, width = image.shape[:2]
        return cv2.resize(image, (WATCH_WIDTH_PX, round(height * WATCH_WIDTH_PX / width)))


class Sensor(Protocol):
    def read(self) -> Frame:
        """Every frame in order, with its own exposure, in the sensor's orientation. Raises `CameraError`."""

    def steer(self, steering: Steering) -> None:
        """Returns at once, and may be called from any thread. A Pi's camera obeys after 7 to 9 frames."""

    def close(self) -> None:
        """May hang."""
