"""Collects one challenge's frames. It keeps the hand's part of each, and aligns them as they come."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from palmgate.liveness.alignment import PALM_PX, Aligned, Aligner, Cutting
from palmgate.liveness.evidence import Evidence, Outline, examine
from palmgate.liveness.shape import Side
from palmgate.liveness.summing import start_summing
from palmgate.liveness.timing import MOST_STAMP_ERROR_S
from palmgate.liveness.workers import at_once
from palmgate.model.arrays import Array, Image
from palmgate.model.frame import Frame
from palmgate.model.hands import Retry
from palmgate.model.liveness import Flash
from palmgate.model.palm import Palm
from palmgate.model.pixels import in_green
from palmgate.model.tone import TO_LIGHT

_SEARCHED_PALM_PX = 110
_PLAIN_RISE = 1.6  # More than flicker or movement can brighten a palm.
_MARGIN = 0.5  # In palm sides, around the landmarks: the hand may not quite have stopped.
_NO_PICTURE = np.empty((0, 0), np.uint8)
_LEVEL_SAMPLES = 24  # Along each side of the palm.


class _Cuttings(NamedTuple):
    fine: Cutting
    coarse: Cutting


class Capture:
    def __init__(self, palm: Palm, landmarks: Array, planned: Sequence[Flash], workers: Executor) -> None:
        self.is_complete = False
        self._planned, self._workers = planned, workers
        self.expect(palm, landmarks)
        self._darkest = math.inf
        self._lag_s: float | None = None
        """How long after a switch, by the timestamps, the frames have surely begun to show it. Measured if plain."""
        self._found: Palm | None = None
        self._frames: list[Frame] = []
        """Without their pictures."""
        self._cuts: list[Future[_Cuttings]] = []
        self._brightest: tuple[float, int, Frame] | None = None
        self._searched: int | None = None
        self._aligner: Aligner | None = None
        self._outline: Future[Outline] | None = None
        self._aligned: list[Future[Aligned]] = []
        self._summed: Future[Palm] | None = None

    @property
    def frames(self) -> int:
        return len(self._frames)

    def expect(self, palm: Palm, landmarks: Array) -> None:
        """Where the hand will be. Only before the first frame is added."""
        box = np.array([landmarks.min(axis=0), landmarks.max(axis=0)]) + np.array([[-1], [1]]) * _MARGIN * palm.side_px
        self._box = box.clip(0, palm.image.shape[1::-1]).astype(int)
        self._palm_px, self._palm_corners = palm.side_px, palm.corners()

    def add(self, frame: Frame) -> Frame | None:
        """Returns the best lit frame, once, when the first flash has surely been seen. `align_to` must follow."""
        middle_s = frame.at_s + frame.exposure_s / 2 + float(frame.swept(self._box).mean()) * frame.readout_s
        first, last = self._planned[0], self._planned[-1]
        if middle_s < first.on_s - MOST_STAMP_ERROR_S - frame.interval_s:
            return None
        lag_s = MOST_STAMP_ERROR_S if self._lag_s is None else self._lag_s
        self.is_complete = middle_s > last.on_s + lag_s + max(last.off_s - last.on_s - 2 * frame.interval_s, 0)
        self._frames.append(replace(frame, image=_NO_PICTURE))
        # This thread would only wait for the next frame, so it takes its turn when the workers have fallen behind.
        submit = self._workers.submit if all(earlier.done() for earlier in self._aligned[:-1]) else at_once
        self._cuts.append(submit(self._cut, frame.image))
        if self._aligner:
            self._aligned.append(submit(_align, self._aligner, self._cuts[-1]))
        if self._searched is not None:
            return None
        level = _light_within(frame.image, self._palm_corners)
        if self._brightest is None or level > self._brightest[0]:
            self._brightest = level, len(self._frames) - 1, frame
        self._darkest = min(self._darkest, level)
        if self._lag_s is None:
            if level > _PLAIN_RISE * self._darkest:
                self._lag_s = min(middle_s - first.on_s + frame.exposure_s / 2, MOST_STAMP_ERROR_S)
            if middle_s < (first.on_s + first.off_s) / 2 + MOST_STAMP_ERROR_S:
                return None
        (_, self._searched, lit), self._brightest = self._brightest, None
        return lit

    def align_to(self, lit: Frame, palm: Palm, landmarks: Array, usual_side: Side) -> None:
        """Start on the frames so far, given where the hand is in the one that `add` returned."""
        assert self._searched is not None
        self._found = replace(palm, image=_NO_PICTURE)
        aligner = self._aligner = Aligner(self._cuts[self._searched].result().coarse, palm, landmarks)
        self._outline = self._workers.submit(Outline, aligner, lit, usual_side)
        self._aligned = [self._workers.submit(_align, aligner, cut) for cut in self._cuts]

    def _cut(self, image: Image) -> _Cuttings:
        fine = Cutting.of(image, self._box, self._palm_px, _SEARCHED_PALM_PX)
        return _Cuttings(fine, fine.halved(self._palm_px, 1.1 * PALM_PX))

    def evidence(self, flashes: Sequence[Flash]) -> Evidence | Retry:
        if self._outline is None or self._searched is None:
            return Retry.HOLD_STILL
        aligned = [one.result() for one in self._aligned]
        frames = [replace(frame, image=one.light) for frame, one in zip(self._frames, aligned, strict=True)]
        return examine(self._outline.result(), frames, [one.moved_px for one in aligned], self._searched, flashes)

    def summed(self) -> Future[Palm] | None:
        """The hand in all the lit frames together, which the workers start on at the first call."""
        if self._summed is None and self._found and self._outline and self._searched is not None:
            frames = [(cut.result().fine, one.result()) for cut, one in zip(self._cuts, self._aligned, strict=True)]
            self._summed = start_summing(frames, self._searched, self._found, self._outline.result(), self._workers)
        return self._summed


def _align(aligner: Aligner, cut: Future[_Cuttings]) -> Aligned:
    return aligner.align(cut.result().coarse)


def _light_within(image: Image, corners: Array) -> float:
    x, y, width, height = cv2.boundingRect(corners.clip(0, np.subtract(image.shape[1::-1], 1)).astype(np.int32))
    step = max(width // _LEVEL_SAMPLES, 1)
    return cv2.mean(TO_LIGHT[in_green(image[y : y + height : step, x : x + width : step])])[0]
