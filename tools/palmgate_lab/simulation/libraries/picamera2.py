"""picamera2 0.3.38, as far as streaming through a callback goes, with the real one's delays and faults."""

import fcntl
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import IO, Any, ClassVar, Self

from palmgate.hardware.system import system_path
from palmgate.model.arrays import Image
from palmgate_lab.simulation.camera_module import CameraModule
from palmgate_lab.simulation.camera_world import CameraWorld, WorldWatcher

_LOSE_EVERY = 3
_FAST_DENOISING = 1
_CHANNELS = {"RGB888": [0, 1, 2], "BGR888": [2, 1, 0], "XBGR8888": [2, 1, 0, 0]}
_NOTHING: dict[str, Any] = {}


class CompletedRequest:
    def __init__(self, picam2: "Picamera2", metadata: dict[str, Any], world: CameraWorld) -> None:
        self._picam2, self._metadata, self._world = picam2, metadata, world

    def get_metadata(self) -> dict[str, Any]:
        return dict(self._metadata)

    @cached_property
    def buffer(self) -> Image:
        image = self._picam2.module.picture(self._metadata, self._world)
        pixel_format = self._picam2.camera_config["main"]["format"]
        return image if pixel_format == "RGB888" else image[..., _CHANNELS[pixel_format]]


class MappedArray:
    def __init__(self, request: CompletedRequest, stream: str, reshape: bool = True, write: bool = True) -> None:
        self._request = request

    def __enter__(self) -> Self:
        self.array = self._request.buffer
        return self

    def __exit__(self, *_: object) -> None:
        del self.array


class Picamera2:
    opened: ClassVar[deque["Picamera2"]] = deque(maxlen=1)
    """The latest, for tests to look into."""

    @staticmethod
    def global_camera_info() -> list[dict[str, Any]]:
        world = CameraWorld.read()
        numbers = range(0 if world.condition == "unplugged" else world.number + 1)
        return [{"Model": world.model, "Location": 2, "Rotation": 180, "Id": f"/i2c/{n}", "Num": n} for n in numbers]

    def __init__(self, camera_num: int = 0) -> None:
        # As in the real one, nothing closes the writing end of this pipe if the camera does not open.
        reading, self.notifyme_w = os.pipe()
        os.close(reading)
        self.is_open = self.started = False
        found = self.global_camera_info()
        if camera_num >= len(found):
            raise RuntimeError(f"No camera number {camera_num} found")
        self._claim = _claim_camera()
        self.is_open = True
        self.module = CameraModule(found[camera_num]["Model"])
        self.camera_config: dict[str, Any] = {}
        self.post_callback: Callable[[CompletedRequest], None] | None = None
        self._controls: dict[str, Any] = {}
        self._calls_from_other_threads = 0
        self._stopping = threading.Event()
        self.opened.append(self)

    @property
    def camera_controls(self) -> dict[str, tuple[Any, Any, Any]]:
        return self.module.limits

    def create_video_configuration(
        self,
        main: dict[str, Any] = _NOTHING,
        raw: dict[str, Any] | None = _NOTHING,
        buffer_count: int = 6,
        controls: dict[str, Any] = _NOTHING,
        queue: bool = True,
        sensor: dict[str, Any] = _NOTHING,
    ) -> dict[str, Any]:
        for key in main.keys() - {"format", "size", "stride", "preserve_ar"}:
            raise ValueError(f"Bad key {key!r}")
        main = {"format": "XBGR8888", "size": (1280, 720)} | main
        main["size"] = tuple(side - side % 2 for side in main["size"])
        controls = {"NoiseReductionMode": _FAST_DENOISING, "FrameDurationLimits": (33_333, 33_333)} | controls
        return dict(main=main, raw=raw, buffer_count=buffer_count, controls=controls, queue=queue, sensor=sensor)  # noqa: C408

    def configure(self, camera_config: dict[str, Any]) -> None:
        if self.started:
            raise RuntimeError("Camera must be stopped before configuring")
        size = camera_config["main"]["size"]
        self.module.configure(camera_config["sensor"].get("output_size", size), size)
        self.camera_config, self._controls = camera_config, {}
        self.set_controls(camera_config["controls"])

    def set_controls(self, controls: dict[str, Any]) -> None:
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        # The real one loses those that are set just as its own thread recycles a buffer. Here that is far likelier.
        if self.started and threading.current_thread() is not self._thread:
            self._calls_from_other_threads += 1
            if self._calls_from_other_threads % _LOSE_EVERY == 0:
                return
        self._controls.update(controls)

    def start(self) -> None:
        if not self.started:
            self.module.controls, self._controls = self._controls, {}
            self._stopping.clear()
            self._thread = threading.Thread(target=self._run, name="picamera2", daemon=True)
            self.started = True
            self._thread.start()

    def stop(self) -> None:
        if self.started:
            if CameraWorld.read().condition == "wedged":
                threading.Event().wait()
            self._stopping.set()
            self._thread.join()
            self.started = False

    def close(self) -> None:
        if self.is_open:
            self.stop()
            self.is_open = False
            self._claim.close()
            os.close(self.notifyme_w)

    def _run(self) -> None:
        with closing(WorldWatcher()) as watcher:
            self._stream(watcher)

    def _stream(self, watcher: WorldWatcher) -> None:
        """Controls ride on the next buffer to be recycled. A frame that finds no buffer waiting is lost."""
        number, ends_ns, kept = 0, time.monotonic_ns(), int(self.camera_config["queue"])
        queued = deque([(ends_ns, _NOTHING)] * (self.camera_config["buffer_count"] - kept))
        while True:
            number, ends_ns = number + 1, ends_ns + self.module.interval_us * 1000
            time.sleep(max(ends_ns + self.module.shortest_us * 1000 - time.monotonic_ns(), 0) / 1e9)
            if self._stopping.is_set():
                return
            world = watcher.read()
            # A stream that has stopped does not start again until the camera is reopened, and nothing is raised.
            if world.condition != "working":
                return
            if queued[0][0] > ends_ns or (world.drop_every and number % world.drop_every == 0):
                continue
            metadata = self.module.expose(number, ends_ns, queued.popleft()[1], world)
            if self.post_callback:
                self.post_callback(CompletedRequest(self, metadata, world))
            queued.append((time.monotonic_ns(), self._controls))
            self._controls = {}


def _claim_camera() -> IO[str]:
    claim = system_path("camera.lock").open("a")
    try:
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        claim.close()
        raise RuntimeError("Camera __init__ sequence did not complete.") from None
    return claim
