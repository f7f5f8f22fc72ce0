"""The two planes of local binary patterns that describe a palm, each 32 x 32 codes of 8 bits.

A bit compares a point with its neighbourhood in one of eight directions. Each sample is a short stroke across that
direction instead of one pixel, so that a crease adds up along its length while noise does not.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from palmgate.matching.aligned_lbp.warps import resample, square_grid
from palmgate.model.arrays import Array
from palmgate.model.palm import CROP_PX

SIDE = 32
CODE_STEP_PX = CROP_PX // SIDE
PLANE_BYTES = SIDE * SIDE
DIRECTIONS = 8


class Plane:
    def __init__(self, step_px: int, radius: float, length: float, reach: int, both_sides: bool) -> None:
        """`radius`, `length` and `reach` are in steps: to a neighbour, along a stroke, and to a pattern's edge."""
        self._step_px = step_px
        self._reach = reach
        self._stride = CODE_STEP_PX // step_px
        kernels = _kernels(radius, length, reach, both_sides)
        self._taps = np.flatnonzero(np.abs(kernels).max(axis=1) > 0.1 * np.abs(kernels).max())
        self._kernels = (kernels[self._taps] - kernels[self._taps].mean(axis=0)).astype(np.float32)
        self._windows = cache(self._window_indices)

    def contrasts(self, patch: Array, warp: Array, margin: int = 0) -> Array:
        """How much brighter the neighbour is than the centre: side x side x 8, with `margin` more codes all round."""
        codes = SIDE + 2 * margin
        side = (codes - 1) * self._stride + 1 + 2 * self._reach
        samples = resample(patch, warp, self._step_px, side)
        return (samples.take(self._windows(side), mode="wrap") @ self._kernels).reshape(codes, codes, DIRECTIONS)

    def codes(self, patch: Array, warp: Array, margin: int = 0) -> Array:
        return pack(self.contrasts(patch, warp, margin))

    def _window_indices(self, side: int) -> Array:
        width = 2 * self._reach + 1
        windows = sliding_window_view(np.arange(side * side).reshape(side, side), (width, width))
        return np.ascontiguousarray(windows[:: self._stride, :: self._stride].reshape(-1, width * width)[:, self._taps])


def pack(contrasts: Array) -> Array:
    return np.packbits(contrasts > 0, axis=None).reshape(contrasts.shape[:-1])


def _kernels(radius: float, length: float, reach: int, both_sides: bool) -> Array:
    taps = square_grid(np.arange(-reach, reach + 1))
    # Opposite neighbours say nearly the same, so the eight are spread over half a turn, on alternate sides.
    angles = np.arange(DIRECTIONS) * (np.pi / DIRECTIONS + np.pi)
    outward = taps @ (np.cos(angles), np.sin(angles))
    across = taps @ (-np.sin(angles), np.cos(angles))

    def stroke(offset: float) -> Array:
        weights = np.exp(-(((outward - offset) / 0.38) ** 2 + (across / length) ** 2) / 2)
        return weights / weights.sum(axis=0)

    neighbour = (stroke(radius) + stroke(-radius)) / 2 if both_sides else stroke(radius)
    return neighbour - stroke(0)


COARSE = Plane(step_px=4, radius=1.0, length=1.7, reach=3, both_sides=True)
"""Against the mean of two opposite neighbours: finds creases, survives blur, and guides the alignment."""
FINE = Plane(step_px=2, radius=1.5, length=3.0, reach=5, both_sides=False)
"""Against one neighbour: the small wrinkles, in which palms with the same main lines still differ."""
