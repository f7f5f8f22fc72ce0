"""A palm's sketch: a few hundred bytes that say which way its lines run, for picking a shortlist."""

import cv2
import numpy as np

from palmgate.matching.aligned_lbp.codes import DIRECTIONS, SIDE, pack
from palmgate.matching.aligned_lbp.warps import square_grid
from palmgate.model.arrays import Array

_CELLS = np.arange(1, SIDE, 3)
SKETCH_BYTES = 256
"""Two bytes a cell, padded to a size at which the Hamming kernels are quickest."""

_POOL_SIGMA = 1.2
_EIGHTH_TURN = np.roll(np.eye(DIRECTIONS, dtype=np.float32), DIRECTIONS // 4, axis=1)
_AGAINST_EIGHTH_TURN = np.eye(DIRECTIONS, dtype=np.float32) - _EIGHTH_TURN

UNSHIFTED = np.zeros((1, 2), int)
SHIFTS = square_grid(np.arange(-4, 5, 2))
"""In codes. A sketch tolerates a move of about one, so these cover five each way."""


class Sketcher:
    def __init__(self, contrasts: Array) -> None:
        """From coarse contrasts, with any margin."""
        self._margin = (len(contrasts) - SIDE) // 2
        self._patterns = np.stack([_stronger_directions(sign * contrasts) for sign in (1, -1)], axis=-1)

    def sketches(self, shifts: Array) -> Array:
        columns, rows = shifts.T[:, :, None] + _CELLS + self._margin
        cells = self._patterns[rows[:, :, None], columns[:, None, :]].reshape(len(shifts), -1)
        padded = np.zeros((len(shifts), SKETCH_BYTES), np.uint8)
        padded[:, : cells.shape[1]] = cells
        return padded


def _stronger_directions(contrasts: Array) -> Array:
    """For each direction, whether its lines near here are stronger than those at 45 degrees to it."""
    lead = np.maximum(contrasts, 0).reshape(-1, DIRECTIONS) @ _AGAINST_EIGHTH_TURN
    return pack(cv2.GaussianBlur(lead.reshape(contrasts.shape), (7, 7), _POOL_SIGMA))
