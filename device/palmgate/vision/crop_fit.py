"""Places the crop with the homography that best maps a typical hand's landmarks onto this hand's."""

import numpy as np

from palmgate.model.arrays import Array
from palmgate.model.hands import Hand

# Landmark, its mean place on a right hand in knuckle spans from the crop's centre, and how much it counts.
# Finger joints move, but they lie far from the wrist and so show tilt best.
_TYPICAL_HAND = np.array(
    [
        (0, 0.000, 0.902, 1.0),
        (1, 0.554, 0.655, 1.0),
        (2, 0.910, 0.203, 0.5),
        (5, 0.501, -0.567, 1.0),
        (9, 0.154, -0.623, 1.0),
        (13, -0.169, -0.549, 1.0),
        (17, -0.487, -0.379, 1.0),
        (6, 0.607, -1.114, 0.3),
        (10, 0.172, -1.252, 0.3),
        (14, -0.221, -1.130, 0.3),
        (18, -0.594, -0.809, 0.3),
    ]
)
_USED = _TYPICAL_HAND[:, 0].astype(int)
_PLACES = {Hand.RIGHT: _TYPICAL_HAND[:, 1:3], Hand.LEFT: _TYPICAL_HAND[:, 1:3] * (-1, 1)}
_WEIGHTS = _TYPICAL_HAND[:, 3]
_ON_PALM = _WEIGHTS == 1
# Landmarks are noisy, so the fit penalises stretch and perspective.
_REGULARISATION = np.diag([0.15, 0.15, 0, 0.15, 0.15, 0, 0.1, 0.1])
_SIDE = 1.15  # In knuckle spans. A smaller crop has fewer lines, and a larger one takes in the hand's edges.
_FROM_CORNER = np.array([[_SIDE, 0, -_SIDE / 2], [0, _SIDE, -_SIDE / 2], [0, 0, 1]])


def fit_crop(landmarks: Array, hand: Hand) -> Array:
    """The homography from the crop's unit square to the picture."""
    typical, seen = _PLACES[hand], landmarks[_USED]
    upright = similarity(typical, seen, _WEIGHTS)
    straightened = np.linalg.solve(upright[:2, :2], (seen - upright[:2, 2]).T).T
    return upright @ _slight_perspective(typical, straightened) @ _FROM_CORNER


def foreshortening(landmarks: Array, hand: Hand) -> float:
    """The palm's scale in its most shortened direction over that in its least: near 1 when it faces the camera."""
    typical, seen = _PLACES[hand][_ON_PALM], landmarks[_USED[_ON_PALM]]
    stretch = np.linalg.lstsq(typical - typical.mean(axis=0), seen - seen.mean(axis=0), rcond=None)[0]
    longest, shortest = np.linalg.svd(stretch, compute_uv=False)
    return float(shortest / longest)


def similarity(source: Array, target: Array, weights: Array) -> Array:
    """The best rotation, scale and shift. With points as complex numbers, that is a linear regression."""
    before, after = source @ (1, 1j), target @ (1, 1j)
    before_mean, after_mean = (points @ weights / weights.sum() for points in (before, after))
    spread = before - before_mean
    turn = np.vdot(spread * weights, after - after_mean) / np.vdot(spread * weights, spread)
    shift = after_mean - turn * before_mean
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def _slight_perspective(source: Array, target: Array) -> Array:
    """The best homography near the identity."""
    terms = np.zeros((len(source), 2, 8))
    terms[:, 0, 0:2] = terms[:, 1, 3:5] = source
    terms[:, 0, 2] = terms[:, 1, 5] = 1
    terms[:, :, 6:] = -target[:, :, None] * source[:, None, :]
    equations = terms.reshape(-1, 8)
    weighted = equations.T * np.repeat(_WEIGHTS, 2)
    change = np.linalg.solve(weighted @ equations + _REGULARISATION, weighted @ (target - source).ravel())
    return np.eye(3) + np.append(change, 0).reshape(3, 3)
