"""Thresholds for matchers whose score is one minus a distance.

The chance that a stranger comes within a distance falls as a power of that distance, so their tails are
fitted on its logarithm, here called closeness.
"""

import math
from collections.abc import Iterable

import numpy as np

from palmgate.matching.thresholds import StrangerTail, strictest
from palmgate.model.arrays import Array


def closeness_tail(scores: Array) -> StrangerTail:
    return StrangerTail.fit(-np.log(np.maximum(1 - scores.astype(float), 1e-6)))


def score_threshold(closeness_tails: Iterable[StrangerTail], palms: int, stranger_rate: float) -> float:
    return 1 - math.exp(-strictest(closeness_tails, palms, stranger_rate))
