"""Exposing for the palm. A camera's own metering would expose for the sky or the dark porch behind it."""

from dataclasses import replace

import numpy as np

from palmgate.hardware.sensor import Box, Steering
from palmgate.model.frame import Frame
from palmgate.model.palm import Palm

MIDDLE = Box(0.35, 0.35, 0.65, 0.65)
_TARGET, _GOOD_ENOUGH = 135, (95, 175)  # grey levels
_GAMMA = 2.2
_LARGEST_STEP = 4.0
_LONGEST_SHARP_S = 0.01  # Also a whole cycle of 50 Hz mains flicker.
_HIGHEST_GAIN = 16.0
_FIRST_GUESS_S = 0.01


def box_around(palm: Palm) -> Box:
    height, width = palm.image.shape[:2]
    corners = np.clip(palm.corners(margin=-0.1) / (width, height), 0, 1)
    return Box(*map(float, (*corners.min(axis=0), *corners.max(axis=0))))


def exposed_for(steering: Steering, frame: Frame, box: Box) -> Steering:
    """The correction starts from this frame's own exposure, so the camera's delay cannot make it overshoot."""
    height, width = frame.image.shape[:2]
    patch = frame.image[int(box.top * height) : int(box.bottom * height) : 4]
    patch = patch[:, int(box.left * width) : int(box.right * width) : 4]
    level = float(patch.mean()) if patch.size else _TARGET
    if _GOOD_ENOUGH[0] <= level <= _GOOD_ENOUGH[1]:
        return steering
    if not frame.exposure_s:
        return steering if steering.exposure_s else replace(steering, exposure_s=_FIRST_GUESS_S)
    step = min(max((_TARGET / max(level, 1)) ** _GAMMA, 1 / _LARGEST_STEP), _LARGEST_STEP)
    light_s = frame.exposure_s * frame.gain * step
    exposure_s = min(light_s, _LONGEST_SHARP_S)
    return replace(steering, exposure_s=exposure_s, gain=min(light_s / exposure_s, _HIGHEST_GAIN))
