"""From a challenge's frames to the few numbers on which it is judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from palmgate.liveness import timing
from palmgate.liveness.alignment import Aligner
from palmgate.liveness.shape import Estimate, Rim, Side
from palmgate.liveness.timing import Exposures, Timing
from palmgate.model.arrays import Array
from palmgate.model.frame import Frame
from palmgate.model.hands import Retry
from palmgate.model.liveness import Flash
from palmgate.model.pixels import in_colour, warped
from palmgate.model.tone import CLIPPED

_CELL_PX = 12
_FEWEST_CELLS = 12
FEWEST_FRAMES = 6
_FRAMES_FOR_A_CURVE = 13
_MOST_CLIPPED = 0.2
_NEGLIGIBLE = 0.3  # Of the brightest frame. So dark a frame may show no lines, and need not be aligned.
_SHADOWS_EDGE = 0.03  # The share by which the light changes from one pixel to the next.
_STEADY_PX = 7.0  # A hand that is held still seldom sways so far from its place in the searched frame.
_SQUARE = np.array([[(0.05, 0.05), (0.95, 0.05), (0.95, 0.95), (0.05, 0.95)]])


@dataclass(frozen=True)
class Evidence:
    left: float
    """The light that this LED added to the hand, in whites per second of exposure."""
    right: float
    ambient: float
    timing: Timing
    roundness: Estimate
    side: Side
    """Where the left LED is."""
    is_sideways: bool
    lines: Estimate
    """How much of the palm's lines the LEDs' light shows: 1 on skin, and 0 where they are made by other light."""
    likeness: float
    """The correlation of the searched frame's lines with those of all the frames."""
    noise_gain: float
    """How much the frames that were kept magnify noise in the balance. It is huge if they missed an LED."""
    is_steady: bool
    """Whether the hand stayed in about one place."""

    @property
    def signal(self) -> float:
        """One LED's light over the ambient light."""
        return (self.left + self.right) / 2 / max(self.ambient, 1e-3)


class Outline:
    """All that is worked out from the searched frame alone, while the others are still to come."""

    def __init__(self, aligner: Aligner, searched: Frame, usual_side: Side) -> None:
        self.aligner, self.usual_side = aligner, usual_side
        to_frame = np.column_stack([np.eye(2) * aligner.step, aligner.corner])
        to_frame[:, :2] /= 2
        to_frame[:, 2] -= aligner.step / 4
        width, height = aligner.size
        doubled = warped(searched.image, to_frame, (2 * width, 2 * height))
        self.picture = in_colour(cv2.resize(doubled, aligner.size, interpolation=cv2.INTER_AREA))
        self.rim = Rim(cv2.GaussianBlur(self.picture, (3, 3), 0.6), aligner.landmarks)
        corners = cv2.perspectiveTransform(_SQUARE, aligner.palm_to_aligned).round().astype(np.int32)
        self.palm = cv2.fillPoly(np.zeros((height, width), np.uint8), list(corners), [1]).view(bool) & self.rim.inside

        self.axis = int(searched.sweep[1] != 0)
        """Along which the shutter travels."""
        steps = np.arange(aligner.size[self.axis])[:, None] * aligner.step
        self.swept = searched.swept(aligner.corner + steps)


def examine(
    outline: Outline, frames: Sequence[Frame], moves_px: Sequence[float], searched: int, flashes: Sequence[Flash]
) -> Evidence | Retry:
    """`frames` hold aligned light, and a move is infinite where the hand was lost. `flashes` are as they came."""
    where = outline.rim.where
    if len(where) < _FEWEST_CELLS * _CELL_PX**2:
        return Retry.CENTRE
    means = np.array([frame.image.ravel()[where[::7]].mean() / _total_s(frame) for frame in frames])
    kept = np.isfinite(moves_px) | (means < _NEGLIGIBLE * means.max())
    if kept.sum() < FEWEST_FRAMES or not kept[searched]:
        return Retry.HOLD_STILL
    searched_light = frames[searched].image
    frames = [frame for frame, keep in zip(frames, kept, strict=True) if keep]
    lights = np.array([frame.image for frame in frames])
    usable = outline.rim.inside & (lights.max(axis=0) < CLIPPED)
    if usable.sum() < (1 - _MOST_CLIPPED) * len(where):
        return Retry.TOO_BRIGHT
    lights /= np.array([_total_s(frame) for frame in frames], np.float32)[:, None, None]

    exposures = _exposures(frames, flashes)
    drifts = _drifts(exposures.middles_s, means[kept])
    levels, swept = _cells(lights, usable, outline)
    if len(levels) < _FEWEST_CELLS:
        return Retry.CENTRE
    fitted = timing.fit(exposures, levels, swept, _CELL_PX * abs(outline.swept[1] - outline.swept[0]), drifts)
    (left, right, ambient), unexplained, noise_gains = _separated(lights, outline, exposures, fitted, drifts)

    both = left + right
    hand_left, hand_right, hand_both, hand_ambient = (part.ravel()[where] for part in (left, right, both, ambient))
    typical = max(float(np.median(hand_both[::5])), 1e-6)
    floored = np.maximum(hand_both, 0.3 * typical)
    gains = noise_gains.ravel()[where]
    weights = usable.ravel()[where] * np.clip(hand_both / typical, 0, 1) ** 2 * (gains.min() / gains) ** 2
    scatter = unexplained.reshape(len(frames), -1)[:, where] * (gains / floored)
    roundness, side = outline.rim.roundness(
        (hand_left - hand_right) / floored, floored, weights, scatter, outline.usual_side
    )
    on_palm = outline.palm & usable
    lines, likeness = _lines(on_palm, both, lights.mean(axis=0), searched_light, unexplained, noise_gains)
    return Evidence(
        left=float(np.median(hand_left[::5])),
        right=float(np.median(hand_right[::5])),
        ambient=float(np.median(hand_ambient[::5])),
        timing=fitted,
        roundness=roundness,
        is_sideways=outline.rim.is_sideways(side),
        side=side,
        lines=lines,
        likeness=likeness,
        noise_gain=float(np.median(gains[::5])),
        is_steady=bool(kept.all() and max(filter(math.isfinite, moves_px), default=0) < _STEADY_PX),
    )


def _total_s(frame: Frame) -> float:
    return frame.exposure_s * frame.gain


def _exposures(frames: Sequence[Frame], flashes: Sequence[Flash]) -> Exposures:
    start_s, interval_s = flashes[0].on_s, frames[0].interval_s
    ends_s = np.array([frame.at_s + frame.exposure_s - start_s for frame in frames])
    # A sensor keeps better time than its timestamps do.
    on_time_s = np.rint((ends_s - ends_s[0]) / interval_s) * interval_s
    ends_s = on_time_s + (ends_s - on_time_s).mean()
    lengths_s = np.array([frame.exposure_s for frame in frames])
    since_start = [replace(flash, on_s=flash.on_s - start_s, off_s=flash.off_s - start_s) for flash in flashes]
    return Exposures(ends_s - lengths_s / 2, float(np.median(lengths_s)), frames[0].readout_s, interval_s, since_start)


def _drifts(times_s: Array, means: Array) -> Array:
    """Frames x drifts: as the hand sways, all its light changes slowly."""
    time = np.interp(times_s, times_s[[0, -1]], [-1, 1])
    powers = [time, time**2 - 1 / 3] if len(time) >= _FRAMES_FOR_A_CURVE else [time]
    return np.column_stack(powers) * (means / means.mean())[:, None]


def _cells(lights: Array, usable: Array, outline: Outline) -> tuple[Array, Array]:
    """Cells x frames of light, and how far the shutter has come at each cell."""
    rows, columns = (side // _CELL_PX for side in usable.shape)
    down, across = (
        (np.arange(side) // _CELL_PX == np.arange(count)[:, None]).astype(np.float32)
        for side, count in zip(usable.shape, (rows, columns), strict=True)
    )
    mask = usable.astype(np.float32)
    counts = down @ mask @ across.T
    full = counts > 0.45 * _CELL_PX**2
    swept = outline.swept[:, None] if outline.axis else outline.swept
    levels = (down @ (lights * mask) @ across.T)[:, full] / counts[full]
    return np.maximum(levels.T, 1e-4).astype(float), (down @ (mask * swept) @ across.T)[full] / counts[full]


def _separated(
    lights: Array, outline: Outline, exposures: Exposures, fitted: Timing, drifts: Array
) -> tuple[Array, Array, Array]:
    """Pictures by each LED's light and by the ambient light; each frame's unexplained light; and the noise gains.

    The unexplained light is scaled so that its sum of squares over the frames is one frame's variance.
    """
    later_s = fitted.late_s + outline.swept * fitted.readout_s
    designs = timing.design(exposures.lit(later_s, 0.0), drifts, 1 + exposures.flicker(later_s) @ fitted.flicker)
    solvers = timing.solver(designs)
    spare = max(len(lights) - designs.shape[-1], 1)
    leftover = (np.eye(len(lights)) - designs @ solvers) / spare**0.5
    to_rows = (1, 0, 2) if outline.axis else (2, 0, 1)
    weights = np.concatenate([solvers[:, :3], leftover], axis=1).astype(np.float32)
    solved = weights @ np.ascontiguousarray(lights.transpose(to_rows))
    pictures = np.ascontiguousarray(solved.transpose(np.argsort(to_rows)))
    # From the inverse itself, which unlike the solver still grows for an LED that no frame saw.
    inverse = np.linalg.inv(designs.swapaxes(1, 2) @ designs + 1e-4 * np.eye(designs.shape[-1]))
    gains = np.sqrt(inverse[:, 0, 0] + inverse[:, 1, 1] - 2 * inverse[:, 0, 1]).astype(np.float32)
    return pictures[:3], pictures[3:], np.broadcast_to(gains[:, None] if outline.axis else gains, lights.shape[1:])


def _lines(
    palm: Array, flash: Array, mean: Array, searched: Array, unexplained: Array, noise_gains: Array
) -> tuple[Estimate, float]:
    def detail(picture: Array) -> Array:
        relative = picture[palm] / np.maximum(cv2.blur(picture, (9, 9))[palm], 0.3 * abs(level(picture)) + 1e-6)
        return np.asarray(relative - relative.mean())

    def level(picture: Array) -> float:
        return float(picture[palm].mean())

    if palm.sum() < _CELL_PX**2:
        return Estimate(0, 1), 0
    own, seen = detail(mean), detail(searched)
    # The edge of a hood's shadow is no line of the palm, and the LEDs' light rightly lacks it.
    coarse = np.log(np.maximum(cv2.blur(mean, (7, 7)), 1e-6))
    steepness = np.hypot(*(cv2.Sobel(coarse, cv2.CV_32F, *order, scale=1 / 8)[palm] for order in ((1, 0), (0, 1))))
    pattern = own.clip(-0.1, 0.1) / (1 + (steepness / _SHADOWS_EDGE) ** 4)
    pattern /= pattern @ own + 1e-9
    lit = detail(flash).clip(-1, 1)
    value = float(lit @ pattern)
    # Neighbouring pixels share their noise, so about one in four counts.
    between_pixels = 4 * np.sum((pattern * (lit - value * own)) ** 2)
    between_frames = np.sum((unexplained[:, palm] @ (pattern * noise_gains[palm]) / max(level(flash), 1e-6)) ** 2)
    likeness = float(own @ seen / np.sqrt((own @ own) * (seen @ seen) + 1e-12))
    return Estimate(value, float(np.sqrt(between_pixels + 2 * between_frames))), likeness
