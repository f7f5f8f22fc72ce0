"""The door process. It owns the lock, the inputs and the rules, and never imports OpenCV."""

import signal
import time
from contextlib import ExitStack, closing

from palmgate.config.sections import Config
from palmgate.hardware.pins import open_pins
from palmgate.hardware.wiring import PinWiring
from palmgate.model.events import Event, Happening
from palmgate.service import control
from palmgate.service.backstage import Threads
from palmgate.service.controller import Controller, ControllerSettings
from palmgate.service.idling import note_outputs
from palmgate.service.loop import Errands
from palmgate.service.messages import Answer, Pulse, Verdict
from palmgate.service.records import Listener, Records
from palmgate.service.requests import EyeQuestions, Requests
from palmgate.service.supervisor import EyeSupervisor
from palmgate.service.systemd import Notifier
from palmgate.store.folder import StateInUse
from palmgate.store.state import ReaderState
from palmgate.store.writer import Store

POLL_S = 0.02
_LOCK_PATIENCE_S = 20.0  # A sync may be under way.


def serve(state: ReaderState, config: Config, listener: Listener) -> None:
    """Run until told to stop. However it ends, the lock is the first thing put to rest."""
    if control.is_running(state.folder):
        raise StateInUse(f"The service is already running on {state.folder.path}.")
    with ExitStack() as cleanup:
        # The eye needs longest to start, and does nothing but that until the loop tells it which palms to load.
        errands, questions = Errands(), EyeQuestions()
        eye = _start_eye(state, config, errands, questions)
        cleanup.callback(eye.stop)
        store = cleanup.enter_context(closing(Store(state, _LOCK_PATIENCE_S)))
        pins = open_pins()
        note_outputs(config)
        wiring = PinWiring(config, pins)
        fitted: dict[str, object] = {
            "battery_clock": config.clock.battery,
            "protection": config.protection,
            "has_keypad": config.keypad is not None,
        }
        records = Records(store, listener, fitted)
        records.refresh_clock()
        lockouts = store.facts().get("lockouts", {})
        threads = cleanup.enter_context(closing(Threads(records, errands.post)))
        controller = Controller(ControllerSettings.from_config(config), wiring, threads, time.monotonic, lockouts)
        controller.adopt(store.bundle, store.marks.used_invitations)

        requests = Requests(config, records, errands, threads, eye, questions)
        cleanup.enter_context(closing(control.ControlServer(state.folder, requests.handle)))
        threads.record(Happening(Event.STARTED))
        cleanup.callback(threads.record, Happening(Event.STOPPED))
        cleanup.callback(controller.stop)
        _run_loop(controller, errands, threads, eye)


def _start_eye(state: ReaderState, config: Config, errands: Errands, questions: EyeQuestions) -> EyeSupervisor:
    def heard(message: Pulse | Verdict | Answer) -> None:
        if isinstance(message, Pulse):
            errands.post(lambda controller: controller.hear_pulse(message))
        elif isinstance(message, Verdict):
            errands.post(lambda controller: controller.hear_verdict(message))
        else:
            questions.hear(message)

    def lost(why: str) -> None:
        errands.post(lambda controller: controller.lose_eye(why))

    return EyeSupervisor(state.folder.path, config, heard, lost)


def _run_loop(controller: Controller, errands: Errands, threads: Threads, eye: EyeSupervisor) -> None:
    stop_signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: stop_signals.append(received))
    notifier = Notifier()
    notifier.send("READY=1")
    while not stop_signals:
        controller.step()
        eye.want(controller.wanted_of_eye)
        threads.step(time.monotonic(), controller)
        notifier.keep_alive(time.monotonic())
        errands.run_next(controller, POLL_S)
    notifier.send("STOPPING=1")
