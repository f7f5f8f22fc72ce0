"""The door process. It owns the lock, the inputs and the rules, and never imports OpenCV."""

import signal
import time
from contextlib import ExitStack, closing

from palmgate.config.sections import Config
from palmgate.control import client
from palmgate.control.server import ControlServer
from palmgate.door.controller import Controller, ControllerSettings
from palmgate.door.handlers import HANDLERS, WholeService
from palmgate.door.idling import note_outputs
from palmgate.door.link_handlers import LinkSocket
from palmgate.door.pacing import REST_S, await_next_step
from palmgate.door.records import Listener, Records
from palmgate.door.service import Service
from palmgate.door.supervisor import CameraSupervisor
from palmgate.door.workers import LoopTasks, WorkerThreads
from palmgate.hardware.pins import open_pins
from palmgate.hardware.systemd import Notifier
from palmgate.hardware.wiring import PinWiring
from palmgate.model.events import Event, EventKind
from palmgate.store.facts import Fitted
from palmgate.store.folder import StateInUse
from palmgate.store.state import ReaderState
from palmgate.store.writer import Store

_LOCK_PATIENCE_S = 20.0  # A sync may be under way.


def serve(state: ReaderState, config: Config, listener: Listener) -> None:
    """Run until told to stop. However it ends, the door is locked before anything else is closed."""
    if client.is_running(state.folder):
        raise StateInUse(f"The service is already running on {state.folder.path}.")
    with ExitStack() as cleanup:
        # The camera process is the slowest to start, so it goes first. It waits to be told which palms to load.
        tasks = LoopTasks()
        camera = CameraSupervisor(
            state.folder.path,
            config,
            heard=lambda message: tasks.post(lambda controller: controller.hear(message)),
            lost=lambda why: tasks.post(lambda controller: controller.lose_camera(why)),
        )
        cleanup.callback(camera.stop)
        store = cleanup.enter_context(closing(Store(state, _LOCK_PATIENCE_S)))
        pins = open_pins()
        note_outputs(config)
        wiring = PinWiring(config, pins)
        fitted = Fitted(
            config.clock.battery, config.protection, has_keypad=config.keypad is not None, card_bits=config.card_bits
        )
        records = Records(store, listener, fitted)
        lockouts = store.facts().lockouts
        workers = cleanup.enter_context(closing(WorkerThreads(records, tasks)))
        controller = Controller(ControllerSettings.from_config(config), wiring, workers, time.monotonic, lockouts)
        controller.adopt(store.bundle, store.guard.used_invitations)

        link = cleanup.enter_context(closing(LinkSocket(Service(records, tasks, workers))))
        link.open_if_wanted()
        service = WholeService(records, tasks, workers, camera, link)
        cleanup.enter_context(closing(ControlServer(state.folder, HANDLERS, service)))
        workers.record(Event(EventKind.STARTED))
        cleanup.callback(workers.record, Event(EventKind.STOPPED))
        cleanup.callback(controller.stop)
        _run_loop(controller, tasks, workers, camera, wiring)


def _run_loop(
    controller: Controller, tasks: LoopTasks, workers: WorkerThreads, camera: CameraSupervisor, wiring: PinWiring
) -> None:
    stop_signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: stop_signals.append(received))
    notifier = Notifier()
    notifier.send("READY=1")
    while not stop_signals:
        controller.step()
        camera.want(controller.wanted_of_camera)
        workers.step(time.monotonic(), controller)
        notifier.keep_alive(time.monotonic())
        await_next_step(controller, tasks, wiring, min(REST_S, notifier.every_s))
    notifier.send("STOPPING=1")
