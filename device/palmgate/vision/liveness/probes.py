"""The points of a hand at which light is measured, in the palm's own square so that they move with it."""

import math

import cv2
import numpy as np

from palmgate.model.arrays import Array
from palmgate.model.palm import Palm

# Points are grouped in cells, which average away noise and skin creases.
FINGER_SHAPE = (4, 4, 8)
"""Fingers, stretches along each, and cells across each stretch."""
PALM_SHAPE = (8, 8)
FINGER_CELLS = math.prod(FINGER_SHAPE)
STRIP_WIDTH = 0.56
"""The share of a finger's width that is measured. Its edges may be background."""
_POINTS_PER_CELL = 4
_FINGER_WIDTH = 0.8  # Of the spacing of the knuckles.
_JOINTS = np.arange(5, 21).reshape(4, 4)


def place(palm: Palm, landmarks: Array) -> Array:
    """Cells x points x 2: the fingers' cells, then the palm's."""
    joints = cv2.perspectiveTransform(landmarks[None].astype(np.float64), np.linalg.inv(palm.to_image))[0][_JOINTS]
    width = _FINGER_WIDTH * math.dist(joints[0, 0], joints[3, 0]) / 3
    return np.concatenate([*(_finger(finger, width) for finger in joints), _palm()])


def to_image(probes: Array, palm_to_image: Array) -> Array:
    return cv2.perspectiveTransform(probes, palm_to_image).astype(np.float32)


def _finger(joints: Array, width: float) -> Array:
    _, stretches, across = FINGER_SHAPE
    # The first half of the bone from the knuckle lies inside the palm.
    along = np.linspace(0.7, 2.5, stretches * _POINTS_PER_CELL)
    middle = np.column_stack([np.interp(along, range(4), joints[:, axis]) for axis in range(2)])
    up_x, up_y = (middle[-1] - middle[0]) / (math.dist(middle[-1], middle[0]) + 1e-9)
    sideways = np.outer(np.linspace(-0.5, 0.5, across) * STRIP_WIDTH * width, (-up_y, up_x))
    return (middle.reshape(stretches, 1, -1, 2) + sideways[None, :, None]).reshape(-1, _POINTS_PER_CELL, 2)


def _palm() -> Array:
    rows, columns = PALM_SHAPE
    x, y = np.meshgrid(np.linspace(0.08, 0.92, 2 * columns), np.linspace(0.08, 0.92, 2 * rows))
    return np.stack([x, y], axis=-1).reshape(rows, 2, columns, 2, 2).swapaxes(1, 2).reshape(-1, _POINTS_PER_CELL, 2)
