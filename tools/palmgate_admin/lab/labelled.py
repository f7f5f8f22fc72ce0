"""Palms whose owners are known: what every fitting function takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand
from palmgate.model.palm import Palm

MIN_PALMS_TO_FIT = 30
PROBES_TO_CALIBRATE = 3


class TooFewPalms(PalmgateError):
    """Too few palms to learn anything that would hold for other people."""


@dataclass(frozen=True)
class LabelledPalm:
    person: str
    name: str
    """Unique to this palm, where `person` is shared by both hands."""
    hand: Hand
    enrolled: Sequence[Palm]
    probes: Sequence[Palm]

    @classmethod
    def from_samples(cls, person: str, hand: Hand, samples: Sequence[Palm]) -> "LabelledPalm":
        """Enrol the first half of the samples and probe with the rest."""
        half = (len(samples) + 1) // 2
        return cls(person, f"{person}/{hand}", hand, samples[:half], samples[half:])


def enough_to_fit(palms: Sequence[LabelledPalm]) -> list[LabelledPalm]:
    """The palms that have both an enrolled sample and a probe. Raises `TooFewPalms`."""
    usable = [palm for palm in palms if palm.enrolled and palm.probes]
    if len(usable) < MIN_PALMS_TO_FIT:
        raise TooFewPalms(
            f"Fitting needs {MIN_PALMS_TO_FIT} palms with two usable pictures each, and there are {len(usable)}."
        )
    return usable


def spread_probes(palms: Sequence[LabelledPalm]) -> list[LabelledPalm]:
    """A few probes of each palm, far apart. More would say little that is new about it as a stranger."""
    steps = (max(1, len(palm.probes) // PROBES_TO_CALIBRATE) for palm in palms)
    return [replace(p, probes=p.probes[::step][:PROBES_TO_CALIBRATE]) for p, step in zip(palms, steps, strict=True)]


def halves(people: Iterable[str], seed: int = 0) -> tuple[set[str], set[str]]:
    """The people in two random groups of equal size. A person's two hands stay together."""
    order = sorted(set(people))
    shuffled = [order[place] for place in np.random.default_rng(seed).permutation(len(order))]
    return set(shuffled[::2]), set(shuffled[1::2])
