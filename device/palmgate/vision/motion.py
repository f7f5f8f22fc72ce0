"""Noticing that something has entered the view, at almost no cost."""

import cv2

from palmgate.model.arrays import Image

_THUMBNAIL = (40, 30)
_CHANGED_LEVELS = 14  # Well above sensor noise, which the thumbnail halves.
_CHANGED_SHARE = 0.01
_LINGER_S = 0.3  # A hand that has just stopped is easier to find than it was while moving.
_LOOK_ANYWAY_S = 1.5  # For a hand as bright as the wall behind it.


class MotionGate:
    """Says which frames of an empty view are worth running the hand detector on."""

    def __init__(self) -> None:
        self._settled: Image | None = None
        self._moved_at_s = self._looked_at_s = 0.0

    def worth_a_look(self, image: Image, now_s: float) -> bool:
        thumbnail = cv2.resize(image, _THUMBNAIL)
        if self._differs(thumbnail):
            self._settled, self._moved_at_s = thumbnail, now_s
        if now_s - self._moved_at_s > _LINGER_S and now_s - self._looked_at_s < _LOOK_ANYWAY_S:
            return False
        self._looked_at_s = now_s
        return True

    def _differs(self, thumbnail: Image) -> bool:
        if self._settled is None or self._settled.shape != thumbnail.shape:
            return True
        return bool((cv2.absdiff(thumbnail, self._settled) > _CHANGED_LEVELS).mean() > _CHANGED_SHARE)
