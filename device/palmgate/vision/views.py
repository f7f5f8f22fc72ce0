"""Where a hand is in a picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from palmgate.model.arrays import Array, Image
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm

_PALMS_REACH = 0.2  # From a view's centre, as a share of its side.


@dataclass(frozen=True, eq=False)
class View:
    """A rotated square of the picture that holds the whole hand, fingers up."""

    centre: Array
    up: Array
    side_px: float

    @classmethod
    def middle(cls, image: Image, zoom: float = 1.0) -> "View":
        """The largest upright square in the middle of the picture, or a wider one if `zoom` is under 1."""
        return cls(np.array(image.shape[1::-1]) / 2, np.array([0.0, -1.0]), min(image.shape[:2]) / zoom)

    def to_image(self, size_px: int) -> Array:
        """The 2x3 map from a `size_px` square to the picture."""
        axes = np.array([[-self.up[1], -self.up[0]], [self.up[0], -self.up[1]]]) * self.side_px / size_px
        return np.column_stack([axes, self.centre - axes.sum(axis=1) * size_px / 2])

    def distance(self, other: "View") -> float:
        """How far the two differ in place and size, as a share of the larger one's side."""
        shift_px = math.dist(self.centre, other.centre) + abs(self.side_px - other.side_px) / 2
        return shift_px / max(self.side_px, other.side_px)

    def shows_same_hand(self, other: "View") -> bool:
        """Two hands this close would hide each other's palms."""
        return self.distance(other) < 0.25

    def is_none_of(self, hands: Sequence["View"]) -> bool:
        """The models sometimes take the middle of a hand for a smaller one."""
        return not any(
            self.shows_same_hand(hand)
            or (self.side_px < hand.side_px and math.dist(self.centre, hand.centre) < _PALMS_REACH * hand.side_px)
            for hand in hands
        )

    def touches(self, other: "View") -> bool:
        return math.dist(self.centre, other.centre) < (self.side_px + other.side_px) / 2


@dataclass(frozen=True, eq=False)
class FoundHand:
    palm: Palm | Retry
    """Or why this hand shows none."""
    view: View
    """Where to look for it in the next frame."""
