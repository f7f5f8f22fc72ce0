"""Noticing that something has entered the view, at almost no cost."""

import cv2
import numpy as np

from palmgate.model.arrays import Image
from palmgate.model.pixels import in_colour

_THUMBNAIL = (40, 30)
_CHANGED_LEVELS = 14  # Well above the sensor noise in a thumbnail.
_CHANGED_SHARE = 0.01
_LINGER_S = 0.3  # A hand that has just stopped is easier to find than it was while moving.
DETECT_ANYWAY_S = 1.5  # A hand as bright as the wall behind it shows no motion.


class MotionGate:
    """Says which frames are worth running the hand detector on."""

    def __init__(self) -> None:
        self._reference: Image | None = None
        self._moved_at_s = self._detected_at_s = 0.0

    def should_detect(self, image: Image, now_s: float) -> bool:
        thumbnail = in_colour(cv2.resize(image, _THUMBNAIL))
        if self._reference is None or has_changed(thumbnail, self._reference, _CHANGED_LEVELS, _CHANGED_SHARE):
            self._reference, self._moved_at_s = thumbnail, now_s
        if not self.is_moving(now_s) and now_s - self._detected_at_s < DETECT_ANYWAY_S:
            return False
        self._detected_at_s = now_s
        return True

    def is_moving(self, now_s: float) -> bool:
        return now_s - self._moved_at_s <= _LINGER_S

    def wake(self) -> None:
        """Treat the next frame as changed."""
        self._reference = None


def has_changed(thumbnail: Image, reference: Image, levels: int, share: float) -> bool:
    """Whether more than `share` of the pixels differ by more than `levels`."""
    return bool(np.count_nonzero(cv2.absdiff(thumbnail, reference) > levels) > share * thumbnail.size)
