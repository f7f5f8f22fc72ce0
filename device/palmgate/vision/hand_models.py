"""MediaPipe's hand models on LiteRT: a detector finds palms, and a full or a lite model marks 21 landmarks."""

import itertools
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from palmgate.model.arrays import Array, Image
from palmgate.model.pixels import resample, resized
from palmgate.vision.views import View

DETECTED_LANDMARKS = [0, 5, 9, 13, 17, 1, 2]

_DETECTOR_PX = 192
_UPSAMPLED_SIZES = ("model_1/model/up_sampling2d/mul", "model_1/model/up_sampling2d_1/mul")
_LANDMARKS_PX = 224
_MERGE_OVERLAP = 0.3
_MOST_PALMS = 4
_DOUBTFUL_LOGIT = -2.0  # Low, because the landmark model rejects false palms better than the detector does.
_SURE_LOGIT = 1.0
_EDGE = 0.03  # Of a view's side.
_POINTS_TOO_CLOSE = 0.08  # By this share, beside the landmark model's.
_MAX_GAIN = 2.5
_WELL_LIT_LEVEL = 120
_PALM_IN_VIEW = np.s_[120:160, 92:132]
_PALM_AND_FIRST_JOINTS = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


class Network:
    """A model that takes one square colour picture."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        with _without_standard_error():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.tensor(self._interpreter.get_input_details()[0]["index"])
        self._outputs = {output["name"]: output["index"] for output in self._interpreter.get_output_details()}

    def invoke(self) -> None:
        self._interpreter.invoke()

    def run(self, square: Image, gain: float, *outputs: str) -> list[Array]:
        if gain > 1:
            square = cv2.convertScaleAbs(square, alpha=gain)
        rgb = cv2.cvtColor(square, cv2.COLOR_BGR2RGB if square.ndim == 3 else cv2.COLOR_GRAY2RGB)
        np.multiply(rgb, np.float32(1 / 255), out=self._input()[0])
        self.invoke()
        return [self._interpreter.get_tensor(self._outputs[name])[0] for name in outputs]


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """LiteRT's C++ prints a notice there, and has no setting to stop it. Its errors still arrive as exceptions."""
    with open(os.devnull, "wb") as nowhere, os.fdopen(os.dup(2), "wb") as before:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(before.fileno(), 2)


@dataclass(frozen=True, eq=False)
class Landmarks:
    points: Array
    """21 x 2, in pixels: the wrist, then four from base to tip for the thumb and each finger."""
    right_hand_probability: float
    """From 0 for a left hand to 1 for a right, in an unmirrored picture."""

    def next_view(self) -> View:
        up = unit((self.points[5] + 2 * self.points[9] + self.points[13]) / 4 - self.points[0])
        axes = np.array([[-up[1], up[0]], up])
        along = self.points[_PALM_AND_FIRST_JOINTS] @ axes.T
        low, high = along.min(axis=0), along.max(axis=0)
        width, height = high - low
        return View((low + high) / 2 @ axes + 0.1 * height * up, up, 2 * max(width, height))


def unit(vector: Array) -> Array:
    return vector / max(math.hypot(*vector), 1e-9)


@dataclass(frozen=True)
class DetectorPass:
    """One way to show a picture to the detector, which misses hands that are dim, small or fill the frame."""

    zoom: float = 1.0
    brighten: bool = False
    fixed_point: tuple[float, float] = (0.5, 0.5)
    """The point of the picture that stays in place as it is zoomed, as shares of its width and height."""


@dataclass(frozen=True, eq=False)
class Detection:
    view: View
    is_sure: bool
    points: Array
    """Roughly where the `DETECTED_LANDMARKS` are."""
    is_at_edge: bool
    """Of the picture, which may cut off part of the palm."""


class PalmDetector:
    def __init__(self, model: Path, side_px: int = _DETECTOR_PX) -> None:
        """Its time grows with the square of `side_px`, a multiple of 32. It finds palms of about 10 of those pixels."""
        self.network = Network(_resized_detector(model, side_px))
        self._side_px = side_px
        self._anchors = np.concatenate([_anchor_grid(side_px, 8, repeats=2), _anchor_grid(side_px, 16, repeats=6)])

    def detect(self, image: Image, how: DetectorPass) -> list[Detection]:
        """The clear palms, largest first, since the hand being shown is the nearest. Then the doubtful ones."""
        size = np.array(image.shape[1::-1])
        scale = how.zoom * self._side_px / size.max()
        shrunk = _shrink(image, np.maximum(np.round(scale * size), 1).astype(int))
        offset = np.floor((self._side_px - np.array(shrunk.shape[1::-1])) * how.fixed_point)
        square = cv2.warpAffine(
            shrunk, np.column_stack([np.eye(2), offset]), (self._side_px, self._side_px), flags=cv2.INTER_NEAREST
        )
        geometry, logits = self.network.run(square, _MAX_GAIN if how.brighten else 1, "Identity", "Identity_1")
        found = np.flatnonzero(logits[:, 0] >= _DOUBTFUL_LOGIT)
        # Each row: the box's centre, its size, then seven keypoints.
        boxes = geometry[found].reshape(-1, 9, 2) + self._anchors[found, None] - offset
        boxes[:, 1] = geometry[found, 2:4]
        detections = []
        for box, logit in itertools.islice(_merged(boxes, logits[found, 0]), _MOST_PALMS):
            centre, extent, wrist, _, middle_knuckle = box[:5] / scale
            up = unit(middle_knuckle - wrist)
            view = View(centre + 0.5 * extent[1] * up, up, 2.6 * extent.max())
            points = box[2:] / scale
            is_at_edge = np.minimum(points, size - points).min() < _EDGE * view.side_px
            points += (points - points.mean(axis=0)) * _POINTS_TOO_CLOSE
            detections.append(
                (view.side_px if logit > 0 else 0, Detection(view, logit >= _SURE_LOGIT, points, is_at_edge))
            )
        return [detection for _, detection in sorted(detections, key=lambda each: -each[0])]


class LandmarkReader:
    def __init__(self, model: Path) -> None:
        self.network = Network(Interpreter(model_path=str(model), num_threads=1))

    def read(self, image: Image, view: View) -> Landmarks | None:
        to_image = view.to_image(_LANDMARKS_PX)
        square = resample(image, to_image, _LANDMARKS_PX)
        # The model misses a dim hand against a bright wall, so the palm is brightened first.
        gain = min(_WELL_LIT_LEVEL / max(*cv2.mean(square[_PALM_IN_VIEW]), 1), _MAX_GAIN)
        points, presence, handedness = self.network.run(square, gain, "Identity", "Identity_1", "Identity_2")
        if presence[0] <= 0.5:
            return None
        return Landmarks(points.reshape(21, 3)[:, :2] @ to_image[:, :2].T + to_image[:, 2], float(handedness[0]))


def _resized_detector(model: Path, side_px: int) -> Interpreter:
    """Its layers suit any size, but two of them name theirs. Those can be written only in a copy of the file."""
    interpreter = Interpreter(model_content=model.read_bytes(), num_threads=1)
    for tensor in interpreter.get_tensor_details():
        if tensor["name"] in _UPSAMPLED_SIZES:
            interpreter.set_tensor(tensor["index"], interpreter.get_tensor(tensor["index"]) * side_px // _DETECTOR_PX)
    interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], [1, side_px, side_px, 3])
    return interpreter


def _anchor_grid(side_px: int, stride_px: int, repeats: int) -> Array:
    cells = side_px // stride_px
    rows, columns = np.divmod(np.arange(cells * cells), cells)
    return np.repeat((np.column_stack([columns, rows]) + 0.5) * stride_px, repeats, axis=0)


def _shrink(image: Image, size: Array) -> Image:
    """Sample at twice the size and average: much quicker than averaging every pixel of a large frame."""
    doubled = resized(image, (2 * int(size[0]), 2 * int(size[1])))
    return cv2.resize(doubled, size.tolist(), interpolation=cv2.INTER_AREA)


def _merged(boxes: Array, logits: Array) -> Iterator[tuple[Array, float]]:
    """For each palm, best first: the score-weighted mean of its strong boxes, and its best logit."""
    while logits.size:
        best = logits.argmax()
        low, high = boxes[:, 0] - boxes[:, 1] / 2, boxes[:, 0] + boxes[:, 1] / 2
        shared = np.maximum(np.minimum(high, high[best]) - np.maximum(low, low[best]), 0).prod(axis=1)
        areas = boxes[:, 1].prod(axis=1)
        overlaps = shared > _MERGE_OVERLAP * (areas + areas[best] - shared)
        overlaps[best] = True
        strong = overlaps & (logits >= min(logits[best] - 0.5, 0))
        yield np.average(boxes[strong], axis=0, weights=1 / (1 + np.exp(-logits[strong]))), float(logits[best])
        boxes, logits = boxes[~overlaps], logits[~overlaps]
