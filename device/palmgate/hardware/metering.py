"""Sets the exposure by hand, all the time. A camera's own metering would expose for the sky or the dark porch.

A new exposure takes up to a dozen frames to arrive, so one is chosen in advance that suits most hands and leaves room
for the white LEDs. Frames that come out dark are brightened here, which takes no frames at all.
"""

import math
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from palmgate.hardware.orientation import Orientation
from palmgate.hardware.sensor import WATCH_WIDTH_PX, Box, Steering
from palmgate.hardware.waking import Waking
from palmgate.model.arrays import Image
from palmgate.model.frame import Frame
from palmgate.model.palm import Palm
from palmgate.model.pixels import each_pixel, in_green, resized
from palmgate.model.tone import CLIPPED, TO_LIGHT

_MIDDLE = Box(0.25, 0.25, 0.75, 0.75)
# Shares of white for the palm's brighter parts in green, which leave room for skin's stronger red.
_AMBIENT_TARGET, _FLASH_TARGET = 0.3, 0.55
# An exposure stays while it gives between these shares of the target. More gain adds no light, so it can wait longer.
_TOO_MUCH, _TOO_SHORT, _TOO_LITTLE_GAIN = 1.9, 0.45, 0.15
_LONGEST_SHARP_S = 0.01  # Also a whole cycle of 50 Hz mains flicker.
_HIGHEST_GAIN = 16.0
_BRIGHTENED_VALUE = 135
_BLACK_VALUE = 12  # The matcher leaves out all that borders on pure black, which at night is much of each finger.
_WORTH_BRIGHTENING, _MOST_BRIGHTENING = 1.2, 16.0
_PAST_CLIPPING = 4.0  # A clipped palm is taken to be this much brighter than it shows.
_LONGEST_DELAY_FRAMES = 16
_SAMPLE_PX = 160
_AWAKE_S = 1.0
_AFTER_HOLD_S = 0.12  # Frames still on their way were lit by the white LEDs.


def box_around(palm: Palm) -> Box:
    height, width = palm.image.shape[:2]
    corners = np.clip(palm.corners(margin=-0.1) / (width, height), 0, 1)
    return Box(*map(float, (*corners.min(axis=0), *corners.max(axis=0))))


def nearness(palm: Palm) -> float:
    """How much of the LEDs' light reaches this palm, as 1 for a palm a quarter as wide as the frame is long."""
    return (4 * palm.side_px / max(palm.image.shape[:2])) ** 2


class Metering:
    """Takes each frame from the sensor, and says in `steering` what the sensor should do next."""

    def __init__(self, orientation: Orientation) -> None:
        self.steering = Steering(_LONGEST_SHARP_S)
        self.flash_per_s = 0.0
        """The whites per second of exposure to leave room for, at a `nearness` of 1."""
        self.ambient_per_s: float | None = None
        """The same measure of the light that the palm has now, or the middle of an empty view."""
        self.is_held = False
        """While it is, the exposure stays, and the camera gives every frame, unbrightened."""
        self._orientation = orientation
        self._box, self._nearness = _MIDDLE, 1.0
        self._waking = Waking()
        self._latest: Frame | None = None
        self._changing_until_s: float | None = None
        self._awake_until_s = self._flashed_until_s = -math.inf

    @property
    def is_settled(self) -> bool:
        """Whether the latest frame's exposure suits what it shows, with no change on its way."""
        return self._changing_until_s is None

    def see(self, raw: Frame) -> Frame:
        """The frame, upright and bright enough to find a hand in."""
        raw = replace(raw, is_preview=raw.image.shape[1] == WATCH_WIDTH_PX)
        frame = self._orientation.upright(raw)
        if self.is_held:
            self._flashed_until_s = frame.at_s + _AFTER_HOLD_S
            return frame
        self._latest = replace(frame, image=_sampled(frame.image))
        factor = _brightening(self._meter(self._latest))
        thumbnail = cv2.resize(self._latest.image, (40, 30), interpolation=cv2.INTER_AREA)
        has_hand = frame.at_s < self._awake_until_s
        is_awake = self._waking.is_due(thumbnail, factor, frame.at_s, frame.is_preview, has_hand) or has_hand
        self.steering = replace(self.steering, watching=not is_awake)
        return frame if frame.is_preview or factor < _WORTH_BRIGHTENING else _brightened(frame, factor)

    def brightened(self, frame: Frame) -> Frame:
        """For a frame that came while the exposure was held, which `see` left as it was."""
        return _brightened(frame, _brightening(self._level(_sampled(frame.image))))

    def attend(self, frame: Frame, has_hand: bool, palm: Palm | None) -> None:
        """After each frame has been looked at. `palm` is the last that was found, in this frame or another."""
        if has_hand:
            self.wake()
        if not has_hand or (palm and palm.image is frame.image):
            self.follow(palm if has_hand else None)

    def follow(self, palm: Palm | None) -> None:
        """Expose and focus for this palm in the latest frame, or with None go back to waiting for one."""
        self._box, self._nearness = (box_around(palm), nearness(palm)) if palm else (_MIDDLE, 1.0)
        self.steering = replace(self.steering, focus_on=self._orientation.on_sensor(self._box) if palm else None)
        if palm and self._latest and not self.is_held:
            self._meter(self._latest)

    def wake(self) -> None:
        """Give whole frames for a while, even of a still view."""
        self._awake_until_s = self._latest.at_s + _AWAKE_S if self._latest else -math.inf
        self.steering = replace(self.steering, watching=False)

    def _meter(self, frame: Frame) -> float:
        """The correction starts from this frame's own exposure, so the camera's delay cannot make it overshoot."""
        level, asked = self._level(frame.image), self.steering
        given_s, asked_s = frame.exposure_s * frame.gain, (asked.exposure_s or 0) * asked.gain
        # A sensor that cannot give what was asked never will, so the wait for it has an end.
        if math.isclose(given_s, asked_s, rel_tol=0.1) or frame.at_s > (self._changing_until_s or -math.inf):
            self._changing_until_s = None
        # A USB camera does not know its exposure while it is changing.
        if given_s <= 0 or frame.at_s < self._flashed_until_s:
            return level
        self.ambient_per_s = level * (_PAST_CLIPPING if level > CLIPPED else 1) / given_s
        wanted_s = 1 / (self.ambient_per_s / _AMBIENT_TARGET + self.flash_per_s * self._nearness / _FLASH_TARGET)
        exposure_s = min(wanted_s, _LONGEST_SHARP_S, frame.interval_s)
        gain = min(wanted_s / exposure_s, _HIGHEST_GAIN)
        share = asked_s / (exposure_s * gain)
        is_short = share < _TOO_SHORT and (asked.exposure_s or 0) < 0.7 * exposure_s
        if share > _TOO_MUCH or share < _TOO_LITTLE_GAIN or is_short:
            self.steering = replace(asked, exposure_s=exposure_s, gain=gain)
            self._changing_until_s = frame.at_s + _LONGEST_DELAY_FRAMES * frame.interval_s
        return level

    def _level(self, sample: Image) -> float:
        (height, width), box = sample.shape, self._box
        patch = sample[int(box.top * height) : int(box.bottom * height), int(box.left * width) : int(box.right * width)]
        values = (patch if patch.size else sample).ravel()
        rank = int(0.85 * values.size)
        return float(TO_LIGHT[max(np.partition(values, rank)[rank], 1)])


def _sampled(image: Image) -> Image:
    step = max(max(image.shape[:2]) // _SAMPLE_PX, 1)
    return in_green(resized(image, (round(image.shape[1] / step), round(image.shape[0] / step))))


def _brightening(level: float) -> float:
    """For pixel values, which are several times quicker to scale than to look up in a tone curve."""
    return min(max(_BRIGHTENED_VALUE / float(np.searchsorted(TO_LIGHT, level)), 1), _MOST_BRIGHTENING)


def _brightened(frame: Frame, factor: float) -> Frame:
    return replace(frame, image=each_pixel(frame.image, partial(cv2.convertScaleAbs, alpha=factor, beta=_BLACK_VALUE)))
