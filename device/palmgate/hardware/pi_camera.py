"""A camera on the Pi's ribbon connector, through picamera2."""

import os
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from palmgate.config.sections import CameraConfig
from palmgate.hardware.errors import CameraError
from palmgate.hardware.frame_queue import FrameQueue
from palmgate.hardware.pi_controls import PiControls
from palmgate.hardware.sensor import Steering, Watch
from palmgate.model.frame import Frame

NO_CAMERA = "No camera found. Check the ribbon at both ends, and that this user may use /dev/dma_heap (group video)."
# Each buffer lets Python be a frame late without a loss, and makes each control a frame slower.
_BUFFERS = 4


@dataclass(frozen=True)
class _Mode:
    size: tuple[int, int]
    bit_depth: int
    rolling_shutter: bool = True


# Left to itself, picamera2 picks the mode nearest in size, which sees only the middle of the scene.
_FULL_VIEW = {
    "imx708": _Mode((2304, 1296), 10),
    "imx219": _Mode((1640, 1232), 10),
    "imx477": _Mode((2028, 1520), 12),
    "imx296": _Mode((1456, 1088), 10, rolling_shutter=False),
    "ov5647": _Mode((1296, 972), 10),
}


class PiCamera:
    """Frames are taken in picamera2's callback, which sees every one, where its capture calls would skip some."""

    def __init__(self, config: CameraConfig) -> None:
        self._library = _import_picamera2()
        self._steering = Steering()
        self._watch = Watch()
        self._frames = FrameQueue("The camera has stopped giving frames. Check its ribbon cable.")
        self._camera, model = _open(self._library.Picamera2, config.number)
        try:
            self._start(config, model)
        except (RuntimeError, ValueError, OSError, KeyError) as error:
            self._camera.close()
            raise CameraError(f"The camera ({model}) would not start: {error}") from error

    def read(self) -> Frame:
        return self._frames.take()

    def steer(self, steering: Steering) -> None:
        # picamera2 can lose a control that is set while its own thread recycles a buffer, so that thread sets them.
        self._steering = steering

    def close(self) -> None:
        self._camera.close()

    def _start(self, config: CameraConfig, model: str) -> None:
        camera, mode = self._camera, _FULL_VIEW.get(model.partition("_")[0])
        across, down = mode.size if mode else (4, 3)
        width = config.width_px // 32 * 32
        # RGB888 is blue, green, red in memory.
        stream = {"size": (width, round(width * down / across / 2) * 2), "format": "RGB888"}
        sensor = {"output_size": mode.size, "bit_depth": mode.bit_depth} if mode else {}
        # Unless told otherwise, picamera2 also fills a raw stream, and keeps back the last frame's buffer.
        camera.configure(
            camera.create_video_configuration(main=stream, raw=None, sensor=sensor, buffer_count=_BUFFERS, queue=False)
        )
        # The limits are now this mode's. At its top rate the shutter takes about a whole frame to cross the picture.
        limits = camera.camera_controls
        shortest_us = limits["FrameDurationLimits"][0]
        self._readout_s = 0.0 if mode and not mode.rolling_shutter else shortest_us / 1e6
        self._controls = PiControls(limits, model, config.lens_position)
        camera.set_controls(self._controls.at_start(max(round(1e6 / config.fps), shortest_us)))
        camera.post_callback = self._take
        camera.start()

    def _take(self, request: Any) -> None:
        # An exception would end picamera2's thread, and `read` could only blame the cable.
        try:
            steering = self._steering
            if changes := self._controls.changes_for(steering):
                self._camera.set_controls(changes)
            if not steering.watching or self._watch.is_due():
                self._give(request, steering.watching)
        except Exception as error:
            self._frames.fail(f"The camera's frames cannot be used ({error!r}). Is it a Raspberry Pi camera?")

    def _give(self, request: Any, small: bool) -> None:
        with self._library.MappedArray(request, "main", write=False) as mapped:
            image = self._watch.shrink(mapped.array) if small else mapped.array.copy()
        if small and not self._watch.is_news(image):
            return
        metadata = request.get_metadata()
        self._controls.note(metadata)
        exposure_s = metadata["ExposureTime"] / 1e6
        # The timestamp is the first row's readout, which is the end of its exposure.
        at_s = metadata["SensorTimestamp"] / 1e9 - exposure_s
        gain = metadata["AnalogueGain"] * metadata.get("DigitalGain", 1.0)
        self._frames.put(Frame(image, at_s, exposure_s, self._readout_s, gain, metadata["FrameDuration"] / 1e6))


def _import_picamera2() -> ModuleType:
    try:
        import picamera2
    except ImportError as error:
        raise CameraError('picamera2 is missing: sudo apt install python3-picamera2, or set source = "usb".') from error
    except ValueError as error:
        raise CameraError(
            "picamera2 needs the system's numpy, and another hides it. Run the installer again."
        ) from error
    return picamera2


def _open(camera_class: Any, number: int) -> tuple[Any, str]:
    # Asking first tells a missing camera from a busy one: opening either raises RuntimeError.
    found = camera_class.global_camera_info()
    if number >= len(found):
        raise CameraError(NO_CAMERA)
    # Made in two steps, to keep hold of one that fails: it has opened a pipe that nothing else would close.
    camera = camera_class.__new__(camera_class)
    try:
        camera.__init__(number)
    except (RuntimeError, OSError) as error:
        with suppress(AttributeError, RuntimeError, OSError):
            camera.close() if camera.is_open else os.close(camera.notifyme_w)
        raise CameraError(f"The camera would not open; another program may be using it ({error})") from error
    return camera, found[number].get("Model", "unknown")
