"""Local binary patterns: each pixel coded by which of eight neighbours on a circle are at least as bright."""

from functools import cache

import cv2
import numpy as np

from palmgate.model.arrays import Array

NEIGHBOURS = 8
UNIFORM_BINS = 59


def _uniform_bins() -> Array:
    """A bin for each of the 58 codes with at most two changes around the circle, and one for all the rest."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    changes = (bits != np.roll(bits, 1, axis=1)).sum(axis=1)
    uniform = changes <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, UNIFORM_BINS - 1).astype(np.uint8)


_BIN_OF_CODE = _uniform_bins()


@cache
def _neighbour_kernels(radius: float) -> list[tuple[Array, Array]]:
    """For each neighbour, the row and column filters that read it, interpolating between pixels."""
    taps = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    angles = np.arange(NEIGHBOURS) * 2 * np.pi / NEIGHBOURS
    offsets = np.round(radius * np.column_stack([np.cos(angles), -np.sin(angles)]), 6)
    weights = np.maximum(1 - np.abs(taps - offsets[..., None]), 0).astype(np.float32)
    return [(along_x, along_y) for along_x, along_y in weights]


def lbp_codes(image: Array, radius: float) -> Array:
    """An 8-bit code for every pixel, anticlockwise from the right-hand neighbour. Edges are mirrored."""
    centre = image.astype(np.float32, copy=False)
    # Interpolating equal pixels can round to just below them.
    level = centre - np.float32(1e-4)
    codes = np.zeros(image.shape, np.uint8)
    for bit, (along_x, along_y) in enumerate(_neighbour_kernels(radius)):
        codes |= (cv2.sepFilter2D(centre, -1, along_x, along_y) >= level).view(np.uint8) * np.uint8(1 << bit)
    return codes


@cache
def _first_bins(side_px: int, regions: int) -> Array:
    band = np.arange(side_px) * regions // side_px
    return (band[:, None] * regions + band) * UNIFORM_BINS


def region_histograms(codes: Array, regions: int) -> Array:
    """Counts of uniform codes in each cell of a `regions` x `regions` grid, row by row: regions^2 x 59."""
    bins = _first_bins(len(codes), regions) + cv2.LUT(codes, _BIN_OF_CODE)
    return np.bincount(bins.ravel(), minlength=regions * regions * UNIFORM_BINS).reshape(-1, UNIFORM_BINS)
