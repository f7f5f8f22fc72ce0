"""Shape from the balance of left and right light, in which skin colour cancels."""

import numpy as np

from palmgate.model.arrays import Array
from palmgate.vision.liveness.probes import FINGER_CELLS, FINGER_SHAPE, STRIP_WIDTH


def balance(left: Array, right: Array) -> Array:
    """From 1 where only the left LED reaches to -1 where only the right does. It follows the sideways slope."""
    return np.clip((left - right) / np.maximum(left + right, 1e-4), -1, 1)


def roundness(balances: Array, places: Array) -> float:
    """How far the balance swings across the width of a finger, on at least three of the four."""
    cells = balances[:FINGER_CELLS].reshape(FINGER_SHAPE)
    where = places[:FINGER_CELLS].reshape(*FINGER_SHAPE, 2)
    # Fall-off and bent paper change the balance as much between fingers as within them. Round fingers do not.
    cells = cells - _smooth_fit(where.mean(axis=2), cells.mean(axis=2), where)

    # Both halves must turn the same way, so that a cut edge or a fold under one of them counts for nothing.
    half = FINGER_SHAPE[2] // 2
    offsets = np.arange(half) - (half - 1) / 2
    per_width = (FINGER_SHAPE[2] - 1) / STRIP_WIDTH
    swings = cells.reshape(*FINGER_SHAPE[:2], 2, half) @ offsets * (per_width / (offsets @ offsets))
    # Trying both signs makes the LEDs' wiring and a mirrored picture irrelevant.
    by_finger = (np.median((sign * swings).min(axis=2), axis=1) for sign in (1, -1))
    return max(float(np.sort(fingers)[1]) for fingers in by_finger)


def relief(balances: Array, places: Array) -> float:
    """How much the palm's hollow and mounds move the balance, beyond what a smooth bend would."""
    cells, where = balances[FINGER_CELLS:], places[FINGER_CELLS:]
    return float(np.abs(cells - _smooth_fit(where, cells, where)).mean())


def _smooth_fit(places: Array, values: Array, wanted: Array) -> Array:
    weights = np.linalg.lstsq(_quadratic(places).reshape(-1, 6), values.ravel(), rcond=None)[0]
    return _quadratic(wanted) @ weights


def _quadratic(places: Array) -> Array:
    x, y = places[..., 0], places[..., 1]
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
