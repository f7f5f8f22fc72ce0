"""The threads that do the door's slow work, so that its control loop never waits, and their way back to it."""

import math
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import nacl.pwhash
from nacl.exceptions import CryptoError

from palmgate.access.entry import PinCheck
from palmgate.access.signals import Signal
from palmgate.door.controller import Controller
from palmgate.door.enrolment import Capturing
from palmgate.door.records import Records
from palmgate.hardware import system
from palmgate.hardware.memory import give_back_memory
from palmgate.model.errors import PalmgateError
from palmgate.model.events import Event
from palmgate.model.reasons import Fault
from palmgate.model.rules import Moment
from palmgate.store.facts import Facts
from palmgate.store.writer import DiskError

T = TypeVar("T")
UPKEEP_EVERY_S = 2.0
_DISK_STUCK_AFTER_S = 60.0
_NO_DATABASE = "No database could be made, so the log is only in memory. Free some space and restart."
_UNDER_VOLTAGE_SHOWS_S = 600.0  # Dips come and go; each would otherwise be two log rows.


class LoopTasks:
    """Only the control loop touches the controller. Other threads leave tasks for it here."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[tuple[Callable[[Controller], Any], Future[Any]]] = queue.SimpleQueue()

    def post(self, task: Callable[[Controller], T]) -> Future[T]:
        future: Future[T] = Future()
        self._queue.put((task, future))
        return future

    def run_next(self, controller: Controller, patience_s: float) -> bool:
        """One at most, so that no flood of tasks can keep the loop from relocking. False if none came."""
        try:
            task, future = self._queue.get(timeout=patience_s)
        except queue.Empty:
            return False
        try:
            future.set_result(task(controller))
        except PalmgateError as error:
            future.set_exception(error)
        return True


class WorkerThreads:
    """One thread owns the records. PINs have another, so that a long sync cannot keep anyone waiting."""

    def __init__(self, records: Records, tasks: LoopTasks) -> None:
        self._records, self._on_loop = records, tasks.post
        self._disk = ThreadPoolExecutor(1, "disk")
        self._hashes = ThreadPoolExecutor(1, "pin")
        self._unsaved_lockouts: dict[str, int] | None = None
        self._upkeep: Future[None] | None = None
        self._upkeep_at_s = self._under_voltage_at_s = -math.inf

    def moment(self) -> Moment:
        return self._records.clock.moment()

    def record(self, event: Event) -> None:
        self._records.note(event)
        self._disk.submit(self._save)

    def store_lockouts(self, lockouts: dict[str, int]) -> None:
        def save() -> None:
            self._unsaved_lockouts = lockouts
            self._save()

        self._disk.submit(save)

    def check_pin(self, check: PinCheck) -> None:
        def verify() -> None:
            correct = _is_correct(check)
            self._on_loop(lambda controller: controller.hear_pin_check(check, correct))

        self._hashes.submit(verify)

    def store_capture(self, capture: Capturing) -> None:
        def keep(records: Records) -> None:
            signal = Signal.CAPTURE_DONE
            try:
                records.keep_capture(capture)
            except DiskError:
                signal = Signal.DENIED
                self._on_loop(lambda controller: controller.enrolment.reopen(capture.invitation))
            self._on_loop(lambda controller: controller.play(signal))

        self.with_records(keep)

    def with_records(self, work: Callable[[Records], T]) -> Future[T]:
        def work_and_save() -> T:
            try:
                return work(self._records)
            finally:
                self._save()

        return self._disk.submit(work_and_save)

    def step(self, now_s: float, controller: Controller) -> None:
        if self._upkeep and not self._upkeep.done():
            if now_s > self._upkeep_at_s + _DISK_STUCK_AFTER_S:
                controller.set_fault(Fault.DISK, "The disk has stopped answering.")
        elif now_s >= self._upkeep_at_s + UPKEEP_EVERY_S:
            if self._upkeep:
                self._upkeep.result()
            self._upkeep, self._upkeep_at_s = self.with_records(self._do_upkeep), now_s

    def close(self) -> None:
        self._hashes.shutdown(cancel_futures=True)
        self._disk.shutdown()

    def _do_upkeep(self, records: Records) -> None:
        records.refresh_clock()
        give_back_memory()
        if system.is_under_voltage():
            self._under_voltage_at_s = time.monotonic()
        is_recent = time.monotonic() < self._under_voltage_at_s + _UNDER_VOLTAGE_SHOWS_S
        self._set_fault(Fault.UNDER_VOLTAGE, system.UNDER_VOLTAGE if is_recent else None)

    def _save(self) -> None:
        """Whatever cannot be written stays in memory, and the next upkeep tries again."""
        store = self._records.store
        fault = _NO_DATABASE if store.in_memory else None
        for save in (store.save_guard, self._save_lockouts, self._records.flush):
            try:
                save()
            except DiskError as error:
                fault = str(error)
        self._set_fault(Fault.DISK, fault)

    def _save_lockouts(self) -> None:
        if self._unsaved_lockouts is not None:
            self._records.store.save_facts(Facts(lockouts=self._unsaved_lockouts))
            self._unsaved_lockouts = None

    def _set_fault(self, fault: Fault, detail: str | None) -> None:
        self._on_loop(lambda controller: controller.set_fault(fault, detail))


def _is_correct(check: PinCheck) -> bool:
    with suppress(CryptoError):
        return check.pin_hash is not None and nacl.pwhash.argon2id.verify(check.pin_hash.encode(), check.pin.encode())
    return False
