"""Whether the light on the hand changed at the very moments at which the LEDs switched.

The rolling shutter turns a switch into a ramp across one frame, placed to within a millisecond. A screen changes
only when it refreshes, and then row by row, so even a recording of the right sequence puts its ramp elsewhere.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from palmgate.model.arrays import Array
from palmgate.model.liveness import Flash, Led
from palmgate.vision.liveness.sensor import lit_share

_CELLS_PER_PATCH = 4
_NUDGE_S = 0.001


def timing_error_s(
    seen: Array, starts_s: Array, exposure_s: float, light: Mapping[Led, Array], flashes: Sequence[Flash]
) -> float:
    """By how long the switches would have to be out, to explain how a frame differs from what they predict.

    `seen` is the frame less ambient light, `light` what each LED adds when fully on, and `starts_s` when exposure
    began, all for each cell of the hand.
    """
    predicted = np.zeros_like(starts_s)
    change_per_s = np.zeros_like(starts_s)
    for led, added in light.items():
        before, share, after = (lit_share(flashes, led, starts_s + s, exposure_s) for s in (-_NUDGE_S, 0, _NUDGE_S))
        predicted += share * added
        change_per_s += np.abs((after - before) * added) / (2 * _NUDGE_S)
    unexplained = np.abs((seen - predicted).reshape(-1, _CELLS_PER_PATCH).sum(axis=1)).sum()
    return float(unexplained / max(change_per_s.sum(), 1e-6))
