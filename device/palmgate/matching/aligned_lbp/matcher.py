"""The `aligned-lbp` matcher."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import simsimd

from palmgate.matching.lbp import lbp_codes, region_histograms
from palmgate.matching.matcher import Scores, never
from palmgate.matching.rows import HandRows, Rows
from palmgate.matching.thresholds import StrangerTail
from palmgate.model.arrays import Array
from palmgate.model.errors import PalmgateError
from palmgate.model.palm import Palm
from palmgate.model.recognition import Template

_OUTLINE = 16 * 59


def _codes(crop: Array, sigma: float, radius: int) -> Array:
    grey = crop.astype(np.float32)
    band = cv2.GaussianBlur(grey, (0, 0), sigma) - cv2.GaussianBlur(grey, (0, 0), 3 * sigma)
    return lbp_codes(cv2.resize(band, (64, 64), interpolation=cv2.INTER_AREA), radius)


def _outline(crop: Array) -> Array:
    return np.sqrt(region_histograms(_codes(crop, 2, 3), 4).ravel() * 255).astype(np.uint8)


class AlignedLbp:
    version = "aligned-lbp/0"
    max_samples = 3

    def __init__(self, fit: bytes | None = None) -> None:
        self._tail = StrangerTail(0.24, 1e-3, 0.006)

    def encode(self, samples: Sequence[Palm]) -> bytes:
        crops = [palm.crop(128) for palm in samples[:3]]
        outline = np.mean([_outline(crop) for crop in crops], axis=0).astype(np.uint8)
        regions = [_codes(crop, 1.2, 2)[::2, ::2].reshape(4, 8, 4, 8).swapaxes(1, 2) for crop in crops]
        return outline.tobytes() + np.stack(regions).tobytes()

    def index(self) -> "AlignedIndex":
        return AlignedIndex()

    def threshold(self, palms: int, stranger_rate: float) -> float:
        return self._tail.threshold(palms, stranger_rate)


class AlignedIndex:
    def __init__(self) -> None:
        self._outlines = Rows((_OUTLINE,), np.float32)
        self._hands = HandRows()
        self._regions: list[Array] = []

    def add(self, templates: Sequence[Template]) -> None:
        if any(len(template.data) - _OUTLINE not in (1024, 2048, 3072) for template in templates):
            raise PalmgateError("A template is damaged.")
        data = [np.frombuffer(template.data, np.uint8) for template in templates]
        outlines = np.array([row[:_OUTLINE] for row in data], np.float32)
        self._outlines.extend(outlines / (1 + np.linalg.norm(outlines, axis=1, keepdims=True)))
        self._hands.extend(template.hand for template in templates)
        self._regions += [row[_OUTLINE:].reshape(-1, 16, 64) for row in data]

    def search(self, palm: Palm, enough: float | None = None, out_of_time: Callable[[], bool] = never) -> Scores:
        scores = np.full(len(self._regions), -np.inf)
        rows = self._hands.matching(palm.hand)
        if out_of_time() or not rows.size:
            return Scores(scores, complete=not rows.size)
        crop = palm.crop(128)
        rows = rows[np.argsort(-(self._outlines.array @ _outline(crop).astype(np.float32))[rows])[:16]]
        samples = np.concatenate([self._regions[row] for row in rows])
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(_codes(crop, 1.2, 2), 8, "wrap"), (15, 15))
        maps = np.empty((len(samples), 16, 17, 17))
        for region in range(16):
            top, left = 16 * (region // 4), 16 * (region % 4)
            shifted = windows[top : top + 17, left : left + 17, ::2, ::2].reshape(-1, 64)
            wrong = simsimd.cdist(samples[:, region].copy(), shifted, metric="hamming", dtype="bin8")
            maps[:, region] = 1 - np.asarray(wrong).reshape(-1, 17, 17) / 256
        maps = np.maximum.reduce([maps[:, :, i : i + 13] for i in range(5)])
        maps = np.maximum.reduce([maps[..., i : i + 13] for i in range(5)])
        owners = np.repeat(rows, [len(self._regions[row]) for row in rows])
        np.maximum.at(scores, owners, maps.mean(axis=1).max(axis=(1, 2)))
        return Scores(scores)
