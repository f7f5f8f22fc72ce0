"""From a wanted stranger rate to a score threshold."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from palmgate.model.arrays import Array
from palmgate.model.errors import PalmgateError

MARGIN = 3
"""Thresholds are set for a rate this many times lower than the one asked for."""
MIN_PALMS = 100
"""A smaller gallery gets this one's threshold: its few palms may be ones that strangers resemble more than most."""
MIN_TAIL_SCORES = 20


@dataclass(frozen=True)
class StrangerTail:
    """How often a stranger's picture reaches a high score against one palm.

    The rate is taken to fall by a factor of e for each `decay` of score. That extrapolates beyond what can be
    measured, and errs on the safe side where the true tail falls faster, as a bell curve's does.
    """

    score: float
    rate: float
    """The share of pairs that reach `score`."""
    decay: float

    @classmethod
    def fit(cls, scores: Array, pairs: int | None = None, rate: float = 0.002) -> "StrangerTail":
        """Fit the top `rate` of strangers' scores. Where a search scored only the closest, `pairs` counts them all."""
        pairs = pairs or scores.size
        ranked = np.sort(scores[np.isfinite(scores)], axis=None)[::-1]
        # Among a search's closest few, only the upper part is sure to miss no pair that would have scored as high.
        count = max(min(round(rate * pairs), len(ranked) // 4), MIN_TAIL_SCORES)
        if len(ranked) <= count:
            raise PalmgateError(f"Too few pairs of different palms to set a threshold: {len(ranked)} were scored.")
        return cls(float(ranked[count]), count / pairs, float(np.mean(ranked[:count] - ranked[count])))

    def threshold(self, palms: int, stranger_rate: float) -> float:
        return self.score + self.decay * math.log(self.rate * max(palms, MIN_PALMS) * MARGIN / stranger_rate)


def strictest(tails: Iterable[StrangerTail], palms: int, stranger_rate: float) -> float:
    """The threshold that is safe on every one of the sets that the tails came from."""
    return max(tail.threshold(palms, stranger_rate) for tail in tails)
