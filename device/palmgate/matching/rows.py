"""Storage that every index shares: an array that grows cheaply, and which rows a hand may match."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from palmgate.model.arrays import Array
from palmgate.model.hands import Hand

_HAND_SIGNS = {Hand.LEFT: -1, Hand.UNKNOWN: 0, Hand.RIGHT: 1}


class Rows:
    """An array whose first axis grows in amortised constant time a row."""

    def __init__(self, row_shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._room = np.empty((0, *row_shape), dtype)
        self.array: Array = self._room

    def extend(self, rows: Array) -> None:
        start, end = len(self.array), len(self.array) + len(rows)
        if end > len(self._room):
            self._room = np.empty((max(end, 2 * start), *self._room.shape[1:]), self._room.dtype)
            self._room[:start] = self.array
        self._room[start:end] = rows
        self.array = self._room[:end]


class HandRows:
    """The hand of each row. An unknown hand, on either side, may be either."""

    def __init__(self, hands: Iterable[Hand] = ()) -> None:
        self._signs = Rows((), np.int8)
        self._matching: dict[Hand, Array] = {}
        self.extend(hands)

    def __len__(self) -> int:
        return len(self._signs.array)

    def extend(self, hands: Iterable[Hand]) -> None:
        self._signs.extend(np.fromiter((_HAND_SIGNS[hand] for hand in hands), np.int8))
        self._matching = {}

    def matching(self, hand: Hand) -> Array:
        """The indices of the rows that this hand may match. The caller must not change them."""
        if hand not in self._matching:
            self._matching[hand] = np.flatnonzero(self._signs.array * _HAND_SIGNS[hand] >= 0)
        return self._matching[hand]
