"""Whether the hand is round, from the balance of left and right light, in which skin colour cancels.

The balance follows the slope along the line of the LEDs. A real hand slopes away at its outline: at the sides of the
fingers when they point up, and at their tips, the thumb and the heel when they point sideways. Paper does not.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from palmgate.model.arrays import Array, Image

_RIM_PX = 9.0  # Half a finger's width.
_EDGE_PX = 1.9  # Nearer the outline than this, the background's light and shadows mix in.
_CUFF_PX = 10  # A sleeve may cover this much past the wrist.
_TILE_PX = 20
_PALM = [0, 1, 5, 9, 13, 17]
_LARGEST_SWING = 0.3
_GLINT = 0.03
_LARGEST_SHARE = 0.06
_FAINTEST_SHADE = 0.09
_SIDEWAYS = 0.6  # The sine of the fingers' angle from upright.
_SURE = 2.5  # Standard errors.


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    @property
    def least(self) -> float:
        return self.value - _SURE * self.error

    @property
    def most(self) -> float:
        return self.value + _SURE * self.error


class Side(NamedTuple):
    """Of the lens, in the frame. The default is the frame's left."""

    axis: int = 0
    sign: int = -1


def _depth_inside(picture: Image, landmarks: Array) -> Array:
    """How far inside the hand each pixel is. The outline is the boldest edge between the bones and the background."""
    points = landmarks.round().astype(np.int32)
    digits = landmarks[1:].reshape(5, 4, 2).copy()
    digits[:, 3] = (2 * digits[:, 3] + digits[:, 2]) / 3
    palm = [cv2.convexHull(points[_PALM])]
    seeds = np.full(picture.shape[:2], 2, np.uint8)
    cv2.polylines(cv2.fillPoly(seeds, palm, [0]), palm, True, [0], 44)
    forearm = [np.array([points[0], 2 * points[0] - points[9]])]
    cv2.polylines(seeds, forearm, False, [0], 80)
    cv2.polylines(seeds, list(points[1:].reshape(5, 4, 2)), False, [0], 28)
    gaps = (digits[1:-1, 1:] + digits[2:, 1:]) / 2
    cv2.polylines(seeds, list(gaps.round().astype(np.int32)), False, [2])
    cv2.polylines(cv2.fillPoly(seeds, palm, [1]), list(digits.round().astype(np.int32)), False, [1], 2)
    # The watershed marks the picture's own border as an edge, but a hand that it cuts does not slope away there.
    hand = cv2.copyMakeBorder(
        cv2.watershed(picture, seeds.astype(np.int32))[1:-1, 1:-1], 1, 1, 1, 1, cv2.BORDER_REPLICATE
    )
    return cv2.distanceTransform((hand == 1).view(np.uint8), cv2.DIST_L2, 5)


class Rim:
    """The slopes that a solid hand of this outline would have, along x and along y."""

    def __init__(self, picture: Image, landmarks: Array) -> None:
        depth = _depth_inside(picture, landmarks)
        self._fingers = landmarks[12] - landmarks[0]
        up = (landmarks[9] - landmarks[0]) / np.linalg.norm(landmarks[9] - landmarks[0])
        from_wrist = (
            np.add.outer(np.arange(depth.shape[0]) * up[1], np.arange(depth.shape[1]) * up[0]) - landmarks[0] @ up
        )
        self.inside = (depth > _EDGE_PX) & (from_wrist > _CUFF_PX)
        self.where = np.flatnonzero(self.inside)
        y, x = np.divmod(self.where, depth.shape[1])
        numbers = y // _TILE_PX * (depth.shape[1] // _TILE_PX + 1) + x // _TILE_PX
        self._tiles = (np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]
        x, y = (
            ((axis - side / 2) / 100).astype(np.float32) for axis, side in zip((x, y), depth.shape[::-1], strict=True)
        )
        self._smooth = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
        height = cv2.GaussianBlur(-((_RIM_PX - np.minimum(depth, _RIM_PX)) ** 2) / (2 * _RIM_PX), (5, 5), 0.8)
        orders = ((1, 0), (0, 1))
        self._slopes = [cv2.Sobel(height, cv2.CV_32F, *order, scale=1 / 8).ravel()[self.where] for order in orders]

    def is_sideways(self, side: Side) -> bool:
        """Whether the fingers are turned well towards the line of the LEDs."""
        return bool(abs(self._fingers[side.axis]) > _SIDEWAYS * np.linalg.norm(self._fingers))

    def roundness(
        self, balance: Array, light: Array, weights: Array, scatter: Array, usual: Side
    ) -> tuple[Estimate, Side]:
        """How far the balance swings across a finger's width, and on which side that puts the left LED.

        `scatter` has, for each frame, the error that its unexplained light would put in each pixel's balance.
        """
        # Fall-off and bent paper change the balance smoothly, over the whole hand.
        weighted = self._smooth * weights
        values = np.vstack([balance, *self._slopes])
        trends = np.linalg.solve(weighted @ self._smooth.T + 1e-3 * np.eye(6), weighted @ values.T)
        # Each LED lights its own side more. That shows a turned camera or swapped wires, unless gloss outweighs it.
        middle = weighted[1:3].sum(axis=1) / (weights.sum() + 1e-6)
        _, by_x, by_y, by_xx, by_xy, by_yy = trends[:, 0]
        falloff = np.array([by_x, by_y]) + np.array([[2 * by_xx, by_xy], [by_xy, 2 * by_yy]]) @ middle
        axis = int(np.argmax(np.abs(falloff)))
        measured = Side(axis, 1 if falloff[axis] > 0 else -1)
        # A glint on paper can suggest any side. Along the fingers, too little of the outline could show it wrong.
        sides = [usual] if measured == usual or self.is_sideways(measured) else [usual, measured]

        totals = self._summed(weights) + 1e-6

        def within_tiles(values: Array) -> Array:
            return np.asarray(values - (self._summed(weights * values) / totals)[self._tiles])

        # In a glint on paper the balance follows the ink, and a photo of a hand is darker at its edges.
        shade = within_tiles(np.log(light))
        shading = self._summed(weights * shade**2) + _FAINTEST_SHADE**2 * totals

        def detail(row: int) -> Array:
            rest = within_tiles(values[row] - trends[:, row] @ self._smooth)
            return np.asarray(rest - shade * (self._summed(weights * shade * rest) / shading)[self._tiles])

        seen = detail(0)
        found = [
            (self._swing(-side.sign * detail(1 + side.axis), seen, weights, totals, scatter), side) for side in sides
        ]
        return max(found, key=lambda one: one[0].least)

    def _swing(self, slope: Array, balance: Array, weights: Array, totals: Array, scatter: Array) -> Estimate:
        """Each tile gives its own figure. One that holds a glint or a shadow counts less, and none counts for much."""
        pattern = weights * slope
        sizes = self._summed(pattern * slope) + 1e-6
        swings = 2 * self._summed(pattern * balance) / sizes
        unexplained = np.maximum(self._summed(weights * balance**2) - swings**2 / 4 * sizes, 0) / totals
        shares = sizes / (1 + unexplained / _GLINT**2)
        shares = np.minimum(shares, _LARGEST_SHARE * shares.sum())
        swings, shares = swings.clip(-_LARGEST_SWING, _LARGEST_SWING), shares / shares.sum()
        value = float(shares @ swings)
        between_tiles = 1.2 * np.sum((shares * (swings - value)) ** 2) / max(1 - shares @ shares, 1e-3)
        between_frames = np.sum((2 * scatter @ (pattern * (shares / sizes)[self._tiles]).astype(np.float32)) ** 2)
        return Estimate(value, float(np.sqrt(between_tiles + between_frames + 1e-4 + 0.02 / sizes.sum())))

    def _summed(self, values: Array) -> Array:
        return np.bincount(self._tiles, values)
