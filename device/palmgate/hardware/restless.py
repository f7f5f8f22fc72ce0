"""Tells something new from the usual stir of a view that never settles, such as leaves or a flickering lamp's bands."""

import math

import cv2
import numpy as np

from palmgate.model.arrays import Array, Image

_RESTLESS_AFTER_S = 4.0
_CALMING = 0.25  # A still second undoes this much of a moving one, so a lull between gusts loses nothing.
_LONGEST_STEP_S = 0.25
_MEMORY_S = 5.0
_LINGER_S = 0.1
# A pixel is new beyond this many of its own standard deviations, and at least this many grey levels.
_DEVIATIONS, _LEAST_LEVELS = 3.5, 6.0
_NEW_SHARE = 0.01
_BLIND_LEVELS = 35.0  # A hand could hide among pixels that stray this far.
_MOST_BLIND_SHARE = 0.45
_PALM_SHARE = 0.1  # With its fingers and wrist, at its furthest.
_BLACK = np.float32(8)  # Added to each pixel, so that the grain of dark ones does not swamp their ratios.
_PATCH = (3, 3)  # Leaves and grain average out over this, and a hand does not.


class Restlessness:
    def __init__(self) -> None:
        self._usual: _UsualView | None = None
        self._moved_for_s = 0.0
        self._seen_at_s = self._new_at_s = -math.inf

    @property
    def is_restless(self) -> bool:
        return self._moved_for_s > _RESTLESS_AFTER_S

    def explains(self, thumbnail: Image, brightening: float, now_s: float, is_moving: bool) -> bool:
        """Whether the view has been moving for seconds, and shows nothing new. It must not be given a known hand."""
        step_s, self._seen_at_s = min(max(now_s - self._seen_at_s, 0), _LONGEST_STEP_S), now_s
        self._moved_for_s += step_s if is_moving else -_CALMING * step_s
        self._moved_for_s = min(max(self._moved_for_s, 0), 2 * _RESTLESS_AFTER_S)
        if not self._moved_for_s:
            self._usual = None
        elif self._usual is None:
            self._usual = _UsualView(thumbnail)
        elif self._usual.may_hold_a_hand(thumbnail, brightening, step_s):
            self._new_at_s = now_s
        return self.is_restless and now_s > self._new_at_s + _LINGER_S


class _UsualView:
    """Each pixel's mean over the last few seconds, and how far it strays from that."""

    def __init__(self, thumbnail: Image) -> None:
        self._mean: Array = thumbnail + _BLACK
        self._variance = np.zeros_like(self._mean)
        self._looks = 1

    def may_hold_a_hand(self, thumbnail: Image, brightening: float, step_s: float) -> bool:
        """It also learns from this look."""
        seen = thumbnail + _BLACK
        strays = np.abs(cv2.blur(seen - _in_the_same_light(self._mean, seen), _PATCH)) * float(brightening)
        limits = np.maximum(_DEVIATIONS * cv2.sqrt(self._variance), _LEAST_LEVELS)
        self._looks += 1
        weight = max(1 / self._looks, step_s / _MEMORY_S)
        cv2.accumulateWeighted(seen, self._mean, weight)
        # Something new widens the limits only slowly, so a hand stays new until it has been searched for.
        cv2.accumulateWeighted(np.square(np.minimum(strays, limits)), self._variance, weight)
        is_new = bool(np.count_nonzero(strays > limits) > _NEW_SHARE * seen.size)
        return is_new or _could_hide_a_hand(limits > _BLIND_LEVELS)


def _could_hide_a_hand(is_blind: Array) -> bool:
    """Whether one could come from the view's edge to its centre unseen, as along the path of passers-by."""
    share = np.count_nonzero(is_blind) / is_blind.size
    if not _PALM_SHARE < share < _MOST_BLIND_SHARE:
        return bool(share > _PALM_SHARE)
    _, patches = cv2.connectedComponents(is_blind.astype(np.uint8))
    central = patches[patches.shape[0] // 2, patches.shape[1] // 2]
    return bool(central and (central in patches[[0, -1]] or central in patches[:, [0, -1]]))


def _in_the_same_light(usual: Array, seen: Array) -> Array:
    """Scales each column and then each row by its median change, since a lamp's bands lie along one or the other."""
    for axis in (0, 1):
        usual = usual * np.sort(seen / usual, axis).take([seen.shape[axis] // 2], axis)
    return usual
