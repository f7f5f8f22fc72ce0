"""Where an index keeps its templates. A search screens hundreds by their coarse blocks, and aligns a few whole."""

from collections.abc import Sequence

import numpy as np

from palmgate.matching.aligned_lbp import template
from palmgate.matching.matcher import StoredTemplates
from palmgate.model.arrays import Array


class InMemory:
    """It keeps the templates' own bytes, since a copy would double them."""

    def __init__(self) -> None:
        self._data: list[bytes] = []

    def extend(self, data: Sequence[bytes]) -> None:
        self._data += data

    def coarse(self, rows: Array) -> Array:
        return template.crop_parts([self._data[row] for row in rows.tolist()])["coarse"]

    def whole(self, row: int) -> bytes:
        return self._data[row]


class MostlyStored:
    """It keeps the coarse blocks, which are under a fifth of a template, and reads a whole one when asked."""

    def __init__(self, stored: StoredTemplates) -> None:
        self._stored = stored
        self._coarse = np.empty(len(stored), template.CROP["coarse"])
        self._filled = 0
        self._latest = -1, b""

    def extend(self, data: Sequence[bytes]) -> None:
        start, self._filled = self._filled, self._filled + len(data)
        self._coarse[start : self._filled] = template.crop_parts(data)["coarse"]

    def coarse(self, rows: Array) -> Array:
        return self._coarse[rows]

    def whole(self, row: int) -> bytes:
        # Each part of one comparison asks again. Two threads may be searching, so the pair is only ever replaced.
        if (latest := self._latest)[0] != row:
            latest = self._latest = row, self._stored.read(row)
        return latest[1]
