"""A live camera: always the newest frame, upright, with exposure and focus on the palm."""

import threading
import time
from collections import deque
from dataclasses import replace

from palmgate.config.sections import CameraConfig
from palmgate.hardware.errors import CameraError
from palmgate.hardware.metering import exposed_for
from palmgate.hardware.orientation import Orientation
from palmgate.hardware.pi_camera import PiCamera
from palmgate.hardware.sensor import STALL_S, Box, Sensor, Steering
from palmgate.hardware.usb_camera import UsbCamera
from palmgate.model.frame import Frame

_MAX_HELD_FRAMES = 12  # More than a usual challenge. Later ones are let go, so a slow reader still gets all of it.
_AFTER_HOLD_S = 0.2  # Frames still on their way were lit by the white LEDs.
_PATIENCE_S = STALL_S + 1


def open_camera(config: CameraConfig) -> "Camera":
    sensor = PiCamera(config) if config.source == "picamera2" else UsbCamera(config)
    return Camera(sensor, Orientation(config.rotation, config.mirror))


class Camera:
    """A thread of its own drains the sensor, so no backlog can build and no driver can block the caller."""

    def __init__(self, sensor: Sensor, orientation: Orientation) -> None:
        self._sensor = sensor
        self._orientation = orientation
        self._steering = Steering()
        self.is_held = False
        self._released_at_s = 0.0
        self._frames: deque[Frame] = deque()
        self._failure: Exception | None = None
        self._closing = False
        self._arrived = threading.Condition()
        self._thread = threading.Thread(target=self._drain, name="camera", daemon=True)
        self._thread.start()

    def read(self) -> Frame:
        with self._arrived:
            self._arrived.wait_for(lambda: self._frames or self._failure, _PATIENCE_S)
            if self._failure or not self._frames:
                raise CameraError(str(self._failure or "The camera has stopped giving frames.")) from self._failure
            while len(self._frames) > 1 and not self.is_held:
                self._frames.popleft()
            frame = self._frames.popleft()
        return self._orientation.upright(frame)

    def follow(self, frame: Frame, box: Box | None) -> None:
        """Expose and focus for this part of a frame from `read`, or with None go back to waiting for a hand."""
        if self.is_held or (box and frame.at_s < self._released_at_s + _AFTER_HOLD_S):
            return
        wanted = Steering()
        if box:
            wanted = replace(exposed_for(self._steering, frame, box), focus_on=self._orientation.on_sensor(box))
        if wanted != self._steering:
            self._steering = wanted
            self._sensor.steer(wanted)

    def hold_exposure(self, exposure_s: float, gain: float) -> None:
        self.is_held = True
        self._sensor.steer(replace(self._steering, exposure_s=exposure_s, gain=gain, frozen=True))

    def release_exposure(self) -> None:
        if self.is_held:
            with self._arrived:
                self.is_held, self._released_at_s = False, time.monotonic()
                self._frames.clear()
            self._sensor.steer(self._steering)

    def close(self) -> bool:
        """False if the driver hangs, after which only ending the process frees the camera."""
        self._closing = True
        self._thread.join(_PATIENCE_S)
        return not self._thread.is_alive()

    def _drain(self) -> None:
        try:
            while not self._closing:
                frame = self._sensor.read()
                with self._arrived:
                    if not self.is_held:
                        self._frames.clear()
                    if len(self._frames) < _MAX_HELD_FRAMES:
                        self._frames.append(frame)
                    self._arrived.notify()
        except Exception as error:
            with self._arrived:
                self._failure = error
                self._arrived.notify()
        finally:
            self._sensor.close()
