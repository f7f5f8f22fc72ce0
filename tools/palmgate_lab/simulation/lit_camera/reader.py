"""A simulated reader's camera and LEDs, on a simulated clock. The reader's own metering steers the camera."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from numpy.random import Generator

from palmgate.hardware.metering import Metering
from palmgate.hardware.orientation import Orientation
from palmgate.hardware.sensor import WATCH_INTERVAL_S, WATCH_WIDTH_PX, Watch
from palmgate.liveness.challenge import Equipment
from palmgate.model.frame import Frame
from palmgate.model.liveness import GLOW, Flash
from palmgate.model.pixels import packed
from palmgate_lab.simulation.lit_camera.camera import LitCamera, Scene
from palmgate_lab.simulation.lit_camera.optics import Lighting
from palmgate_lab.simulation.lit_camera.processor import Processor

_USUAL_LATENESS_S = 0.0003
_STALL_S = 0.005  # How long another thread may keep the interpreter.
_STALL_ODDS = 0.05
_PIN_WRITE_S = 0.0001  # From reading the clock until the LED has switched.
_ROW_S = 15e-6
_MOST_GAIN = 16.0
_PREVIEW_PX = 2 * WATCH_WIDTH_PX


class SimulatedReader:
    """Frame `n` ends its first row's exposure `n` intervals after the camera's start. Only frames read are drawn."""

    def __init__(self, scene: Scene, rng: Generator, slowness: float = 0.0) -> None:
        self.flashes: list[Flash] = []
        """Every flash so far, and those of the running challenge that are still to come."""
        self.on_play: Callable[[Sequence[Flash]], Sequence[Flash]] = lambda _: ()
        """Gives the flashes that a screen will show during these."""
        self.glows = False
        self.processor = Processor(rng.uniform(100, 101), slowness)
        self.clock = self.processor.clock
        self.camera = LitCamera(scene, rng, self.clock())
        # Turning frames changes nothing but the time, so only a reader that is timed has its camera on its side.
        self._is_on_its_side = bool(slowness)
        self.metering = Metering(Orientation(90 * self._is_on_its_side))
        self.equipment = Equipment(self.metering, self, self.clock, Random(int(rng.integers(2**32))), self.processor)
        self._rng = rng
        self._zero_s = self.clock()
        self._recording: Sequence[Flash] = ()
        self._playing_from = 0
        self._number = self._held_from = -1
        self._settings = [(-1, self._asked())]

    @property
    def elapsed_s(self) -> float:
        """Since the scene began."""
        return self.clock() - self.camera.start_s

    @property
    def delivered_s(self) -> float:
        """When the camera finished the frame last read."""
        return self._delivered_s(self._number)

    def read(self, after_s: float = 0.0) -> Frame:
        """The newest frame, or the next while the exposure is held. A reader busy for `after_s` misses some."""
        with self.processor.paused():
            rig = self.camera.scene.rig
            self._steer()
            newest = self._newest(self.clock() + after_s)
            step = math.ceil(WATCH_INTERVAL_S / rig.interval_s) if self.metering.steering.watching else 1
            self._number = max(self._number + step, self._held_from if self.metering.is_held else newest)
            while self._rng.random() < rig.dropped:
                self._number += 1
            frame = self._frame()
        self.processor.receive(frame.image, self.delivered_s)
        return self.metering.see(frame)

    def glow(self, on: bool) -> None:
        self.glows = on

    def play(self, flashes: Sequence[Flash]) -> None:
        with self.processor.paused():
            self._playing_from, self._recording = len(self.flashes), self.on_play(flashes)
            free_s = self.clock()
            self._held_from = self._newest(free_s)
            for flash in flashes:
                on_s = max(flash.on_s + self._lateness_s(), free_s)
                free_s = max(flash.off_s + self._lateness_s(), on_s)
                self.flashes.append(Flash(flash.led, on_s, free_s))

    def stop(self) -> list[Flash]:
        now_s = self.clock()
        begun = [flash for flash in self.flashes[self._playing_from :] if flash.on_s < now_s]
        shown = [replace(flash, off_s=min(flash.off_s, now_s)) for flash in begun]
        self.flashes[self._playing_from :] = shown
        self._playing_from = len(self.flashes)
        early_s = self._rng.exponential(_PIN_WRITE_S, (len(shown), 2))
        return [Flash(one.led, one.on_s - on, one.off_s - off) for one, (on, off) in zip(shown, early_s, strict=True)]

    def _asked(self) -> tuple[float, float]:
        steering, interval_s = self.metering.steering, self.camera.scene.rig.interval_s
        rows = max(min(steering.exposure_s or 0, interval_s) // _ROW_S, 2)
        return rows * _ROW_S, min(max(steering.gain, 1), _MOST_GAIN)

    def _steer(self) -> None:
        rig, (last, setting) = self.camera.scene.rig, self._settings[-1]
        if self._asked() != setting:
            delay = rig.control_delay + self._rng.integers(-rig.control_jitter, rig.control_jitter + 1)
            latest = math.floor((self.clock() - self._zero_s) / rig.interval_s)
            self._settings.append((max(latest + int(delay), last), self._asked()))

    def _newest(self, at_s: float) -> int:
        return math.floor((at_s - self._delivered_s(0)) / self.camera.scene.rig.interval_s)

    def _delivered_s(self, number: int) -> float:
        rig = self.camera.scene.rig
        return self._zero_s + number * rig.interval_s + rig.readout_s + rig.latency_s

    def _frame(self) -> Frame:
        rig = self.camera.scene.rig
        ends_s = self._zero_s + self._number * rig.interval_s
        exposure_s, gain = next(setting for first, setting in reversed(self._settings) if first <= self._number)
        lighting = Lighting(self.flashes[-3:], GLOW * self.glows, self._recording)
        across = rig.size[self._is_on_its_side]
        # A preview is drawn at twice its size, since each of its pixels averages four of the sensor's.
        preview = (_PREVIEW_PX * rig.size[0] // across // 4 * 4, _PREVIEW_PX * rig.size[1] // across // 4 * 4)
        size = preview if self.metering.steering.watching else None
        frame = Frame(
            self.camera.picture(ends_s, exposure_s, gain, lighting, size),
            at_s=ends_s - exposure_s + rig.stamp_error_s + self._rng.normal(0, rig.stamp_jitter_s),
            exposure_s=exposure_s,
            readout_s=rig.claimed_readout_s,
            gain=gain,
            interval_s=rig.interval_s,
            sweep=rig.sweep,
        )
        on_sensor = Orientation(270 * self._is_on_its_side).upright(frame)
        image = packed(on_sensor.image)
        return replace(on_sensor, image=Watch().shrink(image) if size else image)

    def _lateness_s(self) -> float:
        stall_s = self._rng.uniform(0, _STALL_S) if self._rng.random() < _STALL_ODDS else 0.0
        return self._rng.exponential(_USUAL_LATENESS_S) + stall_s
