"""Playing recorded frames through the real recognition and rules, in lockstep, on simulated outputs."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

import numpy as np

from palmgate.access.door import DoorSettings
from palmgate.access.entry import PinCheck
from palmgate.camera.verdicts import VerdictMaker
from palmgate.config.sections import Config, RecognitionConfig
from palmgate.door.controller import Controller, ControllerSettings
from palmgate.door.enrolment import Capturing
from palmgate.door.records import Records, log_row
from palmgate.hardware.orientation import Orientation
from palmgate.model.arrays import Image
from palmgate.model.events import Event
from palmgate.model.frame import Frame
from palmgate.model.rules import Moment
from palmgate.replay.wiring import SimulatedWiring
from palmgate.store.in_force import read_in_force
from palmgate.store.writer import Store

FRAME_S = 1 / 30
ReplayListener = Callable[[Event, Moment, int], None]
"""Told of each event, once it is in the log, with the number of its frame."""


class Replay:
    """It is also the controller's `Workers`, and does their work at once, on the same thread."""

    def __init__(self, store: Store, listener: ReplayListener, config: Config | None = None) -> None:
        self._store, self._listener = store, listener
        self._frame = 0
        self._began = datetime.now(UTC)
        self._orientation = Orientation(config.camera.rotation, config.camera.mirror) if config else Orientation()
        settings = ControllerSettings(DoorSettings(), RecognitionConfig().budget_s)
        if config:
            settings = ControllerSettings.from_config(config)
        Records(store).flush()
        recognition = config.recognition if config else RecognitionConfig()
        self._verdicts = VerdictMaker(settings.budget_s, self._now_s, require_fingers=recognition.require_fingers)
        self._verdicts.load(read_in_force(store.state, store.guard, with_templates=True))
        self._controller = Controller(settings, SimulatedWiring(self._now_s), self, self._now_s, lockouts={})
        self._controller.adopt(store.bundle)

    def play(self, images: Iterable[Image | None]) -> None:
        last = None
        for image in images:
            self._show(image)
            last = last if image is None else image
        # A hand still in view at the end must leave, or its visit would have no outcome.
        while last is not None and self._verdicts.observation.visit is not None:
            self._show(np.zeros_like(last))
        while self._controller.door.unlocked and not self._controller.door.in_open_hours:
            self._show(None)

    def _show(self, image: Image | None) -> None:
        self._controller.step()
        if image is not None and (
            verdict := self._verdicts.see(self._orientation.upright(Frame(image, self._now_s())))
        ):
            self._controller.hear_verdict(verdict)
        if self._verdicts.view_is_empty:
            self._controller.decided_hands.clear()
        self._frame += 1

    def _now_s(self) -> float:
        return self._frame * FRAME_S

    def moment(self) -> Moment:
        return Moment(self._began + timedelta(seconds=self._now_s()))

    def record(self, event: Event) -> None:
        self._store.log([log_row(event, self.moment(), replayed=True)])
        self._listener(event, self.moment(), self._frame)

    def store_lockouts(self, lockouts: dict[str, int]) -> None:
        """A replay's failures must not hold anyone back at the real door."""

    def check_pin(self, check: PinCheck) -> None:
        """A replay has no keypad."""

    def store_capture(self, capture: Capturing) -> None:
        """A recording is not a live hand, so a replay starts no capture."""
