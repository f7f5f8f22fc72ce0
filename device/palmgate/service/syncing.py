"""Taking a bundle and giving a report: through the service if it is running, and otherwise directly."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from palmgate.access.signals import Signal
from palmgate.exchange.health import Health
from palmgate.exchange.stick import Stick
from palmgate.model.errors import PalmgateError
from palmgate.model.events import Reason
from palmgate.service import control
from palmgate.service.records import Records
from palmgate.store.folder import StateFolder, StateInUse
from palmgate.store.state import ReaderState
from palmgate.store.writer import DiskError, Store

_PATIENCE_S = 20.0


class RunningReader:
    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder

    def offer(self, sealed_bundle: BinaryIO) -> tuple[int, bool]:
        """The number now in force, and whether it is new."""
        facts = control.ask(self._folder, "apply", sealed_bundle).facts
        return facts["number"], facts["is_new"]

    def apply(self, sealed_bundle: BinaryIO) -> None:
        self.offer(sealed_bundle)

    def report(self) -> bytes:
        return control.ask(self._folder, "report").payload

    def set_time(self, time_ms: int, source: Reason = Reason.SIGNED_TIME) -> None:
        control.ask(self._folder, "set-time", time_ms=time_ms, source=source)

    def start_capture(self, invitation: str) -> None:
        control.ask(self._folder, "capture", who=invitation)

    def show(self, signal: Signal) -> None:
        with suppress(PalmgateError):
            control.ask(self._folder, "signal", name=signal.name)


class StoppedReader:
    def __init__(self, records: Records) -> None:
        self._records = records
        records.clock.refresh()

    def offer(self, sealed_bundle: BinaryIO) -> tuple[int, bool]:
        is_new = self._records.apply(sealed_bundle)
        return self._records.store.bundle.number, is_new

    def apply(self, sealed_bundle: BinaryIO) -> None:
        self.offer(sealed_bundle)

    def report(self) -> bytes:
        return self._records.report(Health())

    def set_time(self, time_ms: int, source: Reason = Reason.SIGNED_TIME) -> None:
        self._records.set_time(time_ms, source)

    def start_capture(self, invitation: str) -> None:
        raise PalmgateError("The reader's service is not running, so it cannot capture a palm.")

    def show(self, signal: Signal) -> None:
        """Only the service drives the LEDs."""


@contextmanager
def reach_reader(state: ReaderState) -> Iterator[RunningReader | StoppedReader]:
    """A service that is starting holds the lock before it listens, so this waits for one or the other."""
    give_up_at_s = time.monotonic() + _PATIENCE_S
    while not control.is_running(state.folder):
        try:
            store = Store(state, patience_s=0.2)
        except StateInUse:
            if time.monotonic() >= give_up_at_s:
                raise
            continue
        with closing(store):
            records = Records(store)
            try:
                yield StoppedReader(records)
            finally:
                with suppress(DiskError):
                    records.flush()
        return
    yield RunningReader(state.folder)


@dataclass
class StickOutcome:
    done: list[str]
    problems: list[str]


def sync_stick(state: ReaderState, stick: Stick) -> StickOutcome:
    """The bundle and the report each go ahead whatever becomes of the other."""
    if not stick.root.is_dir():
        raise PalmgateError(f"{stick.root} is not a folder. Is the stick mounted?")
    outcome = StickOutcome([], [])
    with reach_reader(state) as reader:
        reader.show(Signal.SYNCING)
        try:
            bundle = stick.bundle(state.identity)
            if bundle.is_filled():
                with bundle.open() as stream:
                    number, is_new = reader.offer(stream)
                outcome.done.append(f"Bundle {number} is {'now' if is_new else 'already'} in force.")
            else:
                outcome.done.append("The stick holds no bundle for this reader.")
        except (PalmgateError, OSError) as error:
            outcome.problems.append(str(error))
        try:
            stick.report(state.identity).write(reader.report())
            outcome.done.append("The report is written. It is safe to pull the stick.")
        except PalmgateError as error:
            outcome.problems.append(f"The report was not written, so the site will not hear of this sync. {error}")
        reader.show(Signal.SYNC_REFUSED if outcome.problems else Signal.SYNC_DONE)
    return outcome
