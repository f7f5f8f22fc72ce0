"""Says from the thumbnails of an empty view when its whole frames are worth showing to the hand models."""

import math

import cv2
import numpy as np

from palmgate.hardware.restless import Restlessness
from palmgate.model.arrays import Image
from palmgate.vision.motion import DETECT_ANYWAY_S, MotionGate, has_changed

_PLAIN_LEVELS, _FAINT_LEVELS = 14, 5
_LEAST_SHARE = 0.01
_CALM_SHARE = 0.001
_DYING_DOWN = 0.7  # Of the share that changed in the frame before.
_NEAR_EDGE = 0.33  # Of the frame, from its middle. A hand that has come so far stops about 0.25 s later.
_LONGEST_RUSH_S = 0.48
_MOST_BRIGHTENING = 4.0  # With more, the grain of a dark view would pass for movement all night.
_ALERT_S = 3.5
_LONGEST_SLEEP_S = 15.0


class Waking:
    def __init__(self) -> None:
        self._motion = MotionGate()
        self._restlessness = Restlessness()
        self._previous: Image | None = None
        self._share, self._rushing_since_s = 0.0, math.inf
        self._last_searched: Image | None = None
        self._searched_at_s = self._changed_at_s = -math.inf

    def is_due(self, thumbnail: Image, brightening: float, now_s: float, is_asleep: bool, has_hand: bool) -> bool:
        brightening = min(brightening, _MOST_BRIGHTENING)
        brightened = cv2.convertScaleAbs(thumbnail, alpha=brightening)
        has_moved = self._motion.should_detect(brightened, now_s)
        is_moving = self._motion.is_moving(now_s)
        is_usual = not has_hand and self._restlessness.explains(thumbnail, brightening, now_s, is_moving)
        is_rushing = is_asleep and self._is_rushing(thumbnail, brightening, now_s)
        # In a restless view the change at the edge may be a screen's, while a hand is already in the middle.
        if (is_rushing and not self._restlessness.is_restless) or not has_moved:
            return False
        if is_usual and now_s < self._searched_at_s + DETECT_ANYWAY_S:
            return False
        # The gate also opens now and then for a hand too like the wall to show. Even such a hand changes something.
        if self._last_searched is None or has_changed(brightened, self._last_searched, _FAINT_LEVELS, _LEAST_SHARE):
            self._changed_at_s = now_s
        if now_s > self._changed_at_s + _ALERT_S and now_s < self._searched_at_s + _LONGEST_SLEEP_S:
            return False
        self._last_searched, self._searched_at_s = brightened, now_s
        return True

    def _is_rushing(self, thumbnail: Image, brightening: float, now_s: float) -> bool:
        """While the change is near the view's edge and is not dying down, whatever has entered is on its way.

        The models fail on such a hand, and a slow board would still be busy with it when it could be found.
        """
        before, self._previous = self._previous, thumbnail
        changed = cv2.absdiff(thumbnail, thumbnail if before is None else before) > int(_PLAIN_LEVELS / brightening)
        share = np.count_nonzero(changed) / thumbnail.size
        is_dying_down, self._share = share < _DYING_DOWN * self._share, share
        if share < _CALM_SHARE:
            self._rushing_since_s = math.inf
            return False
        self._rushing_since_s = min(self._rushing_since_s, now_s)
        is_near_edge = np.abs((np.argwhere(changed).mean(axis=0) + 0.5) / thumbnail.shape - 0.5).max() > _NEAR_EDGE
        return bool(is_near_edge and not is_dying_down and now_s - self._rushing_since_s < _LONGEST_RUSH_S)
