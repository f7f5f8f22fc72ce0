"""Lays each frame of a challenge over the one that was searched, finger by finger, to a fraction of a pixel."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from palmgate.model.arrays import Array, Image
from palmgate.model.palm import Palm
from palmgate.model.pixels import each_pixel, in_green, packed, remapped
from palmgate.model.tone import TO_LIGHT

PALM_PX = 60
"""The side of the palm's crop in aligned frames, which makes a pixel about a millimetre."""
FINE = 2
"""The picture that is searched has so many pixels to each aligned one, which is about what the matcher reads."""

_MARGIN_PX = 16
_FLOW_STEP_PX = 4
_FINGER_REACH_PX = 8.0
_MOST_OWN_MOVEMENT_PX = 3.0
_LEAST_AGREEING = 0.4
_WHEN_TO_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02)
_ON_THE_PALM = np.array([[(x, y) for x in (0.1, 0.37, 0.63, 0.9) for y in (0.1, 0.37, 0.63, 0.9)]])
_ON_THE_DIGITS = [2, 3, 4, 6, 7, 8, 10, 11, 12, 14, 15, 16, 18, 19, 20]


@dataclass(frozen=True)
class Cutting:
    """The hand's part of a frame, in green."""

    pixels: Image
    corner: Array
    """Where its first pixel is in the frame."""
    step: int
    """The frame's pixels to each of its own."""

    @classmethod
    def of(cls, image: Image, box: Array, palm_px: float, least_px: float) -> "Cutting":
        """Already `halved`, since a turned frame is quicker to turn back when it is small."""
        step = _step(palm_px, least_px)
        # With a kept pixel at each end, halving gives the same from either.
        (left, top), (right, bottom) = box[0], box[1] - (box[1] - box[0] - 1) % step
        cut = each_pixel(image[top:bottom, left:right], lambda stored: _shrunk(in_green(stored), step))
        return cls(np.array(packed(cut)), box[0], step)

    def halved(self, palm_px: float, least_px: float) -> "Cutting":
        """As often as leaves `least_px` across a palm that has `palm_px` in the frame."""
        step = _step(palm_px / self.step, least_px)
        return Cutting(_shrunk(self.pixels, step), self.corner, step * self.step)


def _step(palm_px: float, least_px: float) -> int:
    return 1 << max(int(math.log2(palm_px / least_px)), 0)


def _shrunk(pixels: Image, step: int) -> Image:
    return pixels if step == 1 else _shrunk(cv2.pyrDown(pixels), step // 2)


@dataclass(frozen=True)
class Aligned:
    light: Array
    flow: Array | None
    """How far the hand had moved, in aligned pixels. None if it was not found, and then it is left where it was."""
    moved_px: float


class Aligner:
    """Aligned frames keep the frame's axes, so each of their rows or columns was exposed at one moment."""

    def __init__(self, reference: Cutting, palm: Palm, landmarks: Array) -> None:
        self.step = palm.side_px / PALM_PX
        """The frame's pixels to each aligned one."""
        last = reference.corner + (np.array(reference.pixels.shape[::-1]) - 1) * reference.step
        self.corner = np.clip(landmarks.min(axis=0) - _MARGIN_PX * self.step, reference.corner, last)
        far = np.clip(landmarks.max(axis=0) + _MARGIN_PX * self.step, reference.corner, last)
        columns, rows = np.maximum((far - self.corner) / self.step // _FLOW_STEP_PX, 4).astype(int).tolist()
        self.size = (columns * _FLOW_STEP_PX, rows * _FLOW_STEP_PX)
        self.landmarks = (landmarks - self.corner) / self.step
        self.palm_to_aligned = (
            np.array([[1, 0, -self.corner[0]], [0, 1, -self.corner[1]], [0, 0, self.step]]) @ palm.to_image
        )

        self._scale = self.step / reference.step
        self._start = ((self.corner - reference.corner) / reference.step).astype(np.float32)
        self._pixels = grid(*self.size) * np.float32(self._scale) + self._start
        self._nodes = (grid(columns, rows) * _FLOW_STEP_PX + (_FLOW_STEP_PX - 1) / 2).reshape(-1, 2)
        on_palm = cv2.perspectiveTransform(_ON_THE_PALM, self.palm_to_aligned)[0]
        points = np.vstack([on_palm, self.landmarks[_ON_THE_DIGITS]]).astype(np.float32)
        self._points = points[((points > 3) & (points < np.array(self.size) - 4)).all(axis=1)]
        across, down = (self._nodes[:, axis, None] - self._points[:, axis] for axis in range(2))
        self._reach = np.exp(-np.minimum((across**2 + down**2) / (2 * _FINGER_REACH_PX**2), 30))
        self._lines = _lines(remapped(self._light(reference), self._pixels, border=cv2.BORDER_REPLICATE))

    def align(self, cutting: Cutting) -> Aligned:
        light = self._light(cutting)
        unmoved = remapped(light, self._pixels, border=cv2.BORDER_REPLICATE)
        flow = self._flow(_lines(unmoved))
        if flow is None:
            return Aligned(unmoved, None, math.inf)
        # Linear interpolation would blur by an amount that changes with each frame, and that looks like light.
        places = cv2.scaleAdd(cv2.resize(flow, self.size), self._scale, self._pixels)
        moved_px = float(np.linalg.norm(flow[::4, ::4], axis=-1).mean())
        return Aligned(remapped(light, places, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE), flow, moved_px)

    def finely(self, cutting: Cutting, flow: Array) -> Array:
        """A cutting's light with the same movement taken out, at `FINE` pixels to each aligned one."""
        scale, start = self.step / cutting.step, (self.corner - cutting.corner) / cutting.step
        nodes = ((self._nodes.reshape(flow.shape) + flow) * scale + start).astype(np.float32)
        places = cv2.resize(nodes, (FINE * self.size[0], FINE * self.size[1]))
        light = cv2.LUT(cutting.pixels, TO_LIGHT)
        # Pixels that would be skipped still have less grain together.
        if (shrink := scale / FINE) > 1.1:
            light = cv2.GaussianBlur(light, (3, 3), 0.5 * math.sqrt(shrink**2 - 1))
        return remapped(light, places, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)

    def _light(self, cutting: Cutting) -> Array:
        return cv2.GaussianBlur(cv2.LUT(cutting.pixels, TO_LIGHT), (7, 7), 0.65 * self._scale)

    def _flow(self, lines: Image) -> Array | None:
        """The whole hand's movement, and near each point whatever that point moved besides."""
        points = self._points
        if len(points) < len(_ON_THE_DIGITS):
            return None
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            self._lines, lines, points, points.copy(), winSize=(17, 17), maxLevel=2, criteria=_WHEN_TO_STOP
        )
        whole, agree = cv2.estimateAffine2D(points, moved, ransacReprojThreshold=0.8, maxIters=60, refineIters=3)
        if whole is None or np.logical_and(agree, found).mean() < _LEAST_AGREEING:
            return None
        change = (whole - np.eye(2, 3)).astype(np.float32)
        own = moved - points - points @ change[:, :2].T - change[:, 2]
        trusted = (found.ravel() * (np.hypot(*own.T) < _MOST_OWN_MOVEMENT_PX)).astype(np.float32)
        local = self._reach @ (own * trusted[:, None]) / (self._reach @ trusted + 0.01)[:, None]
        flow: Array = self._nodes @ change[:, :2].T + change[:, 2] + local
        return flow.reshape(self.size[1] // _FLOW_STEP_PX, -1, 2)


def grid(columns: int, rows: int) -> Array:
    """Each pixel's own x and y."""
    return np.dstack(np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)))


def _lines(light: Array) -> Image:
    """Fine detail at the same contrast everywhere, whatever the light."""
    level = cv2.log(cv2.add(light, 1e-3))  # type: ignore[call-overload]
    detail = level - cv2.blur(level, (7, 7))
    contrast = cv2.blur(np.abs(detail), (11, 11)) + 0.004
    return cv2.addWeighted(detail / contrast, 32, detail, 0, 128, dtype=cv2.CV_8U)
