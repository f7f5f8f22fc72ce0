"""A camera on the Pi's ribbon connector, through picamera2."""

from dataclasses import dataclass
from typing import Any

from palmgate.config.sections import CameraConfig
from palmgate.hardware.errors import CameraError
from palmgate.hardware.sensor import STALL_S, Box, Steering
from palmgate.model.frame import Frame


@dataclass(frozen=True)
class _Mode:
    size: tuple[int, int]
    bit_depth: int
    readout_s: float


# Left to itself, picamera2 picks the mode nearest in size, which sees only the middle of the scene.
# A rolling shutter crosses the frame in about the time of one frame at the mode's top rate.
_FULL_VIEW = {
    "imx708": _Mode((2304, 1296), 10, 1 / 56),
    "imx219": _Mode((1640, 1232), 10, 1 / 41),
    "imx477": _Mode((2028, 1520), 12, 1 / 40),
    "imx296": _Mode((1456, 1088), 10, 0.0),
    "ov5647": _Mode((1296, 972), 10, 1 / 43),
}
_MANUAL_FOCUS, _CONTINUOUS_FOCUS, _FOCUSED = 0, 2, 2
_MACRO_RANGE = _IN_WINDOWS = _SPOT_METERING = 1
_LENS_AT_20_CM = 5.0


class PiCamera:
    def __init__(self, config: CameraConfig) -> None:
        self._fixed_lens = config.lens_position is not None
        self._lens = _LENS_AT_20_CM if config.lens_position is None else config.lens_position
        self._metadata: dict[str, Any] = {}
        self._steering = Steering()
        self._camera, model = _open(config.number)
        mode = _FULL_VIEW.get(model.partition("_")[0])
        self._readout_s = mode.readout_s if mode else 1 / config.fps
        try:
            self._start(config, mode)
        except (RuntimeError, ValueError, OSError) as error:
            self._camera.close()
            raise CameraError(f"The camera ({model}) would not start: {error}") from error

    def _start(self, config: CameraConfig, mode: _Mode | None) -> None:
        across, down = mode.size if mode else (4, 3)
        width = config.width_px // 32 * 32
        # RGB888 is blue, green, red in memory.
        stream = {"size": (width, round(width * down / across / 2) * 2), "format": "RGB888"}
        sensor = {"output_size": mode.size, "bit_depth": mode.bit_depth} if mode else {}
        interval_us = round(1e6 * max(1 / config.fps, self._readout_s))
        controls = {"FrameDurationLimits": (interval_us, interval_us)}
        self._camera.configure(
            self._camera.create_video_configuration(
                main=stream, sensor=sensor, controls=controls, buffer_count=4, queue=False
            )
        )
        self._set(AeMeteringMode=_SPOT_METERING, AfRange=_MACRO_RANGE, **self._parked_lens())
        self._camera.start()

    def read(self) -> Frame:
        try:
            request = self._camera.capture_request(wait=STALL_S)
        except TimeoutError as error:
            raise CameraError("The camera has stopped giving frames. Check its ribbon cable.") from error
        try:
            image, metadata = request.make_array("main"), request.get_metadata()
        finally:
            request.release()
        self._metadata = metadata
        if metadata.get("AfState") == _FOCUSED and self._steering.focus_on and not self._fixed_lens:
            self._lens = metadata["LensPosition"]
        exposure_s = metadata["ExposureTime"] / 1e6
        # The timestamp is the first row's readout, which is the end of its exposure.
        at_s = metadata["SensorTimestamp"] / 1e9 - exposure_s
        gain = metadata["AnalogueGain"] * metadata.get("DigitalGain", 1.0)
        return Frame(image, at_s, exposure_s, self._readout_s, gain, metadata["FrameDuration"] / 1e6)

    def steer(self, steering: Steering) -> None:
        self._steering = steering
        controls: dict[str, Any] = {"ExposureTime": 0, "AnalogueGain": 0.0, "AwbEnable": not steering.frozen}
        if steering.exposure_s is not None:
            controls["ExposureTime"] = round(self._within("ExposureTime", steering.exposure_s * 1e6))
            controls["AnalogueGain"] = self._within("AnalogueGain", steering.gain)
        if self._fixed_lens or steering.focus_on is None:
            controls |= self._parked_lens()
        elif steering.frozen:
            controls |= {"AfMode": _MANUAL_FOCUS, "LensPosition": self._metadata.get("LensPosition", self._lens)}
        elif "ScalerCrop" in self._metadata:
            window = _window(steering.focus_on, self._metadata["ScalerCrop"])
            controls |= {"AfMode": _CONTINUOUS_FOCUS, "AfMetering": _IN_WINDOWS, "AfWindows": [window]}
        self._set(**controls)

    def close(self) -> None:
        # A capture that timed out is still queued, and `stop` would wait behind it for ever.
        self._camera.cancel_all_and_flush()
        self._camera.stop()
        self._camera.close()

    def _parked_lens(self) -> dict[str, Any]:
        return {"AfMode": _MANUAL_FOCUS, "LensPosition": self._lens}

    def _within(self, control: str, value: float) -> float:
        lowest, highest, _ = self._camera.camera_controls[control]
        return float(min(max(value, lowest), highest))

    def _set(self, **controls: Any) -> None:
        """Those of the controls that this camera has: most have no focus motor."""
        known = self._camera.camera_controls
        self._camera.set_controls({name: value for name, value in controls.items() if name in known})


def _window(box: Box, view: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
    x, y, width, height = view
    left, top = round(x + box.left * width), round(y + box.top * height)
    return left, top, round((box.right - box.left) * width), round((box.bottom - box.top) * height)


def _open(number: int) -> tuple[Any, str]:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise CameraError('picamera2 is missing: sudo apt install python3-picamera2, or set source = "usb".') from error
    except ValueError as error:
        raise CameraError(
            "picamera2 needs the system's numpy, and another hides it. Run the installer again."
        ) from error
    try:
        return Picamera2(number), Picamera2.global_camera_info()[number]["Model"]
    except IndexError as error:
        raise CameraError(
            "No camera found. Check the ribbon at both ends, and that this user may use /dev/dma_heap (group video)."
        ) from error
    except (RuntimeError, OSError) as error:
        raise CameraError(f"The camera would not open; another program may be using it ({error})") from error
