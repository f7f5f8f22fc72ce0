"""The camera process. It owns the camera and the white LEDs, and can only tell the door what it sees."""

import math
import os
import queue
import signal
import sys
import threading
import time
import traceback
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import cv2

from palmgate.camera.reopening import CameraStuck, ReopeningCamera
from palmgate.camera.snapshot import look
from palmgate.camera.verdicts import VerdictMaker
from palmgate.config.sections import Config
from palmgate.control.camera_messages import FROM_DOOR, Answer, CameraRequest, Heartbeat, Question, Wanted
from palmgate.control.messages import Message
from palmgate.control.replies import View
from palmgate.control.requests import Look
from palmgate.hardware.camera import open_camera
from palmgate.hardware.memory import give_back_memory
from palmgate.hardware.metering import Metering
from palmgate.hardware.orientation import Orientation
from palmgate.liveness.lights import FittedLights
from palmgate.model.errors import PalmgateError
from palmgate.model.frame import Frame
from palmgate.model.parts import LedLevels
from palmgate.model.reasons import Fault
from palmgate.store.in_force import BundleLost, open_in_force
from palmgate.store.rollback_guard import read_guard
from palmgate.store.state import ReaderState

HEARTBEAT_EVERY_S = 0.5
_EXIT_PATIENCE_S = 1.5
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 2.0, 60.0


class CameraProcess:
    def __init__(self, state: ReaderState, config: Config, to_door: BinaryIO) -> None:
        self._state, self._to_door = state, to_door
        self._metering = Metering(Orientation(config.camera.rotation, config.camera.mirror))
        self._camera = ReopeningCamera(lambda: open_camera(config.camera, self._metering))
        self._lights = FittedLights(config.lights, self._metering, state.folder.path) if config.lights else None
        self._verdicts = VerdictMaker(
            config.recognition.budget_s,
            time.monotonic,
            self._lights.guard if self._lights else None,
            config.recognition.require_fingers,
        )
        self._bundle_file = ExitStack()
        self._gallery_fault: str | None = None
        self._wanted_gallery: int | None = None
        self._reload_at_s, self._reload_pause_s = math.inf, _FIRST_PAUSE_S
        self._frame: Frame | None = None
        self._heartbeat, self._heartbeat_at_s = Heartbeat(), -math.inf

    def run(self, orders: queue.SimpleQueue[Wanted | Question | None]) -> None:
        """Until the door hangs up, which puts None among the orders."""
        try:
            order = orders.get()
            while order:
                self._handle(order)
                while orders.empty():
                    self._watch()
                order = orders.get()
        finally:
            if self._lights:
                self._lights.put_out()
        self._camera.close()

    def _watch(self) -> None:
        if time.monotonic() >= self._reload_at_s:
            self._load_gallery()
        frame = self._frame = self._camera.read()
        if frame:
            had_hand = self._verdicts.observation.visit is not None
            self._judge(frame)
            has_hand = self._verdicts.observation.visit is not None
            self._metering.attend(frame, has_hand, self._verdicts.last_palm)
            if not self._verdicts.view_is_empty:
                self._metering.wake()
            if had_hand and not has_hand:
                give_back_memory()
        elif self._lights:
            self._lights.put_out()
        self._send_heartbeat()

    def _judge(self, frame: Frame) -> None:
        try:
            if verdict := self._verdicts.see(frame):
                self._send(verdict)
        except BundleLost as error:
            self._drop_gallery()
            self._retry_gallery_later(error)

    def _handle(self, order: Wanted | Question) -> None:
        if isinstance(order, Question):
            try:
                self._send(Answer(question=order.number, reply=self._answer(order.request)))
            except PalmgateError as error:
                self._send(Answer(question=order.number, error=str(error)))
            # A stream of questions must not stop frames from being searched.
            self._watch()
            return
        self._verdicts.wants_samples = order.samples
        if order.gallery != self._wanted_gallery:
            self._wanted_gallery, self._reload_pause_s = order.gallery, _FIRST_PAUSE_S
            self._load_gallery()

    def _load_gallery(self) -> None:
        self._send(Heartbeat(loading=True))
        self._gallery_fault, self._heartbeat_at_s, self._reload_at_s = None, -math.inf, math.inf
        self._drop_gallery()
        try:
            guard = read_guard(self._state.folder.rollback_guard)
            self._verdicts.load(*open_in_force(self._state, guard, self._bundle_file))
        except PalmgateError as error:
            self._retry_gallery_later(error)
        give_back_memory()

    def _drop_gallery(self) -> None:
        self._verdicts.unload()
        self._bundle_file.close()

    def _retry_gallery_later(self, error: PalmgateError) -> None:
        """The cause may pass or be mended with no new bundle, and until then no palm opens the door."""
        self._gallery_fault, self._reload_at_s = str(error), time.monotonic() + self._reload_pause_s
        self._reload_pause_s = min(2 * self._reload_pause_s, _LONGEST_PAUSE_S)

    def _answer(self, request: CameraRequest) -> View | LedLevels:
        self._metering.wake()
        while self._frame and self._frame.is_preview:
            self._watch()
        if self._frame is None or self._verdicts.pipeline is None:
            raise PalmgateError(self._camera.fault or self._gallery_fault or "The camera is still starting.")
        if isinstance(request, Look):
            return look(self._verdicts.pipeline, self._frame, request.picture)
        if self._lights is None:
            raise PalmgateError("The config has no [lights].")
        return self._lights.measure(self._camera.read)

    def _send_heartbeat(self) -> None:
        faults = {
            Fault.CAMERA: self._camera.fault,
            Fault.GALLERY: self._gallery_fault,
            Fault.LIGHTS: self._lights.fault if self._lights else None,
        }
        seeing = self._frame is not None
        heartbeat = Heartbeat(
            gallery=self._verdicts.gallery_number,
            palms=self._verdicts.palms,
            seeing=seeing,
            hand_in_view=seeing and self._verdicts.observation.visit is not None,
            view_is_empty=seeing and self._verdicts.view_is_empty,
            undecided_hand=seeing and self._verdicts.has_undecided_hand,
            advice=self._verdicts.observation.advice,
            faults={reason: detail for reason, detail in faults.items() if detail},
        )
        if heartbeat != self._heartbeat or time.monotonic() >= self._heartbeat_at_s + HEARTBEAT_EVERY_S:
            self._heartbeat, self._heartbeat_at_s = heartbeat, time.monotonic()
            self._send(heartbeat)

    def _send(self, message: Message) -> None:
        self._to_door.write(message.line())
        self._to_door.flush()


def _take_orders(orders: queue.SimpleQueue[Wanted | Question | None]) -> None:
    for line in sys.stdin.buffer:
        orders.put(FROM_DOOR.validate_json(line))
    orders.put(None)
    time.sleep(_EXIT_PATIENCE_S)
    os._exit(1)


def main(state_folder: str, config_json: str) -> None:
    # Libraries print to standard output, which must not reach the door as a message.
    to_door = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # systemd signals both processes. The door process ends this one, so that a stop is not logged as a fault.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    cv2.setNumThreads(1)
    orders: queue.SimpleQueue[Wanted | Question | None] = queue.SimpleQueue()
    threading.Thread(target=_take_orders, args=(orders,), name="orders", daemon=True).start()
    try:
        CameraProcess(ReaderState.open(Path(state_folder)), Config.model_validate_json(config_json), to_door).run(
            orders
        )
    except (CameraStuck, BrokenPipeError):
        pass
    except PalmgateError as error:
        to_door.write(Heartbeat(faults={Fault.CAMERA_PROCESS: str(error)}).line())
        to_door.flush()
    except Exception:
        traceback.print_exc()
    # picamera2 closes its camera at exit, and that may hang for ever.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
