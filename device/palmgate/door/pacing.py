"""How long the control loop waits between two steps."""

import time

from palmgate.door.controller import Controller
from palmgate.door.workers import LoopTasks
from palmgate.hardware.wiring import PinWiring

POLL_S = 0.02
REST_S = 0.25


def await_next_step(controller: Controller, tasks: LoopTasks, wiring: PinWiring, longest_s: float = REST_S) -> None:
    """A task, such as a verdict, ends the wait at once. A door at rest otherwise only reads its switches and keys.

    They are polled, since lgpio's thread for edges wakes far more often than this does.
    """
    if not controller.is_at_rest:
        tasks.run_next(controller, POLL_S)
        return
    until_s = time.monotonic() + longest_s
    while not tasks.run_next(controller, POLL_S if wiring.has_inputs else longest_s):
        now_s = time.monotonic()
        if now_s >= until_s or wiring.has_news(now_s, controller.inputs):
            return
