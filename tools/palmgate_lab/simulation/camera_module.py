"""A simulated camera module and image processor: all that lies under picamera2."""

from collections import deque
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from palmgate.hardware.system import system_path
from palmgate.model.arrays import Image
from palmgate_lab.simulation.board import Board
from palmgate_lab.simulation.camera_world import CameraWorld
from palmgate_lab.simulation.views import Exposure, Mount, PictureView, View

Size = tuple[int, int]
SENSOR_DELAY_FRAMES = 4
"""From the frame whose request carried a control to the first frame that shows it."""
_MANUAL, _CONTINUOUS, _IDLE, _FOCUSED = 0, 2, 0, 2
_SHARP_WITHIN = 2.0  # Of the lens position that is best.
_EARLIER_FRAMES_SHARE = 0.5


@dataclass(frozen=True)
class _Model:
    shortest_frame_us: dict[Size, int]
    """For each mode. The last is the whole sensor."""
    lens_for_hand: float | None = None
    """None without a focus motor."""


_IMX708 = {(1536, 864): 8322, (2304, 1296): 17_849, (4608, 2592): 69_669}
_MODELS = {
    "imx708": _Model(_IMX708, 6.5),
    "imx708_wide": _Model(_IMX708, 10.5),
    "imx219": _Model({(640, 480): 4838, (1640, 1232): 11_950, (3280, 2464): 47_183}),
    "imx477": _Model({(1332, 990): 8330, (2028, 1520): 24_994, (4056, 3040): 100_000}),
    "imx296": _Model({(1456, 1088): 16_562}),
}


class CameraModule:
    """It behaves as on a Pi 5, which is the one that blends frames."""

    def __init__(self, model: str) -> None:
        self._model = _MODELS[model]
        self._whole_sensor = (0, 0, *list(self._model.shortest_frame_us)[-1])
        self.controls: dict[str, Any] = {}
        """Those that the sensor has taken up."""
        self._on_their_way: deque[tuple[int, dict[str, Any]]] = deque()
        self._view: tuple[object, View] | None = None
        self._previous: Image | None = None
        self.configure((640, 480), (640, 480))

    def configure(self, wanted_mode: Size, size: Size) -> None:
        modes = self._model.shortest_frame_us
        self.mode = min(modes, key=lambda mode: abs(mode[0] - wanted_mode[0]) + abs(mode[1] - wanted_mode[1]))
        self.shortest_us, self._size, self._previous = modes[self.mode], size, None

    @property
    def limits(self) -> dict[str, tuple[Any, Any, Any]]:
        limits: dict[str, tuple[Any, Any, Any]] = {
            "ExposureTime": (26, 220_000_000, 20_000),
            "AnalogueGain": (1.0, 16.0, 1.0),
            "AwbEnable": (False, True, None),
            "AeMeteringMode": (0, 3, 0),
            "NoiseReductionMode": (0, 4, 0),
            "FrameDurationLimits": (self.shortest_us, 220_000_000, 33_333),
        }
        if self._model.lens_for_hand:
            limits |= {"AfMode": (0, 2, 0), "AfRange": (0, 2, 0), "AfMetering": (0, 1, 0)}
            limits |= {"LensPosition": (0.0, 32.0, 1.0), "AfWindows": ((0, 0, 0, 0), (65_535,) * 4, (0, 0, 0, 0))}
        return limits

    @property
    def interval_us(self) -> int:
        return max(self.controls.get("FrameDurationLimits", (33_333,))[0], self.shortest_us)

    def expose(self, number: int, ends_ns: int, carried: dict[str, Any], world: CameraWorld) -> dict[str, Any]:
        """The metadata of a frame whose request carried these controls."""
        self._on_their_way.append((number + SENSOR_DELAY_FRAMES, carried))
        while self._on_their_way[0][0] <= number:
            self.controls.update(self._on_their_way.popleft()[1])
        metered_us = self._view_of(world).metered_s * 1e6
        exposure_us = round(min(self.controls.get("ExposureTime") or metered_us, 0.98 * self.interval_us))
        metadata = {
            "SensorTimestamp": ends_ns,
            "ExposureTime": exposure_us,
            "AnalogueGain": self.controls.get("AnalogueGain") or max(metered_us / exposure_us, 1.0),
            "DigitalGain": 1.0,
            "FrameDuration": self.interval_us,
            "ScalerCrop": self._whole_sensor,
        }
        if self._model.lens_for_hand:
            is_focusing = self.controls.get("AfMode", _MANUAL) == _CONTINUOUS
            lens = self._model.lens_for_hand if is_focusing else self.controls.get("LensPosition", 1.0)
            metadata |= {"AfState": _FOCUSED if is_focusing else _IDLE, "LensPosition": lens}
        return metadata

    def picture(self, metadata: dict[str, Any], world: CameraWorld) -> Image:
        """In blue, green and red. It is drawn only for a frame that is looked at."""
        exposure = Exposure(
            ends_s=metadata["SensorTimestamp"] / 1e9,
            exposure_s=metadata["ExposureTime"] / 1e6,
            gain=metadata["AnalogueGain"],
            interval_s=metadata["FrameDuration"] / 1e6,
            readout_s=0.0 if world.model == "imx296" else self.shortest_us / 1e6,
        )
        image = self._view_of(world).draw(exposure)
        if self._model.lens_for_hand:
            missed = abs(metadata["LensPosition"] - self._model.lens_for_hand) - _SHARP_WITHIN
            image = cv2.GaussianBlur(image, (0, 0), missed * self._size[0] / 1280) if missed > 0 else image
        if self.controls.get("NoiseReductionMode") != 0 and self._previous is not None:
            image = cv2.addWeighted(self._previous, _EARLIER_FRAMES_SHARE, image, 1 - _EARLIER_FRAMES_SHARE, 0)
        self._previous = image
        return image

    def _view_of(self, world: CameraWorld) -> View:
        shown = (world.scene, world.lighting, world.rotation, world.mirror, self._size)
        if self._view is None or self._view[0] != shown:
            self._view = shown, _open_view(world, Mount(self._size, world.rotation, world.mirror))
        return self._view[1]


def _open_view(world: CameraWorld, mount: Mount) -> View:
    with np.load(system_path(world.scene)) as scene:
        picture, landmarks = scene["picture"], scene.get("landmarks")
    if world.lighting is None:
        return PictureView(picture, mount)
    from palmgate_lab.simulation.lit_view import LitView  # It brings the whole light challenge with it.

    return LitView(picture, landmarks, mount, world.lighting, _board())


@cache
def _board() -> Board:
    """One for the process: closing any would free the pins that the process has claimed."""
    return Board(system_path("board"))
