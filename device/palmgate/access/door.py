"""The door's state machine: when the lock is open, and which alarms stand."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from palmgate.model.events import Event, Happening, Reason
from palmgate.model.parts import Inputs
from palmgate.model.rules import Pass

LATCH_GRACE_S = 1.0
"""A door that opens this soon after relocking was already being pulled, or has bounced."""
STUCK_AFTER_S = 30.0


@dataclass(frozen=True, slots=True)
class DoorSettings:
    unlock_s: float = 4.0
    held_open_s: float = 30.0
    forced_alarm: bool = True


class Door:
    """Only `unlock`, a fresh press of the exit button and the fire input open the lock. Only fire has no deadline."""

    def __init__(self, settings: DoorSettings, tell: Callable[[Happening], None]) -> None:
        self.unlocked = False
        self.alarms: set[Reason] = set()
        self.exit_stuck = False
        self._settings = settings
        self._tell = tell
        self._inputs: Inputs | None = None
        self._relock_at_s = -math.inf
        self._locked_at_s = -math.inf
        self._open_since_s = math.inf
        self._pressed_since_s = math.inf

    def unlock(self, now_s: float, reason: Reason, holder: Pass | None = None) -> None:
        self._relock_at_s = now_s + self._settings.unlock_s
        self._open_lock(reason, holder)

    def step(self, now_s: float, inputs: Inputs) -> None:
        # The first reading is only a baseline, so a button that is jammed at start-up opens nothing.
        before, self._inputs = self._inputs or inputs, inputs
        self._watch_fire(now_s, inputs.fire)
        if now_s >= self._relock_at_s:
            self._relock(now_s, Reason.TIME_UP)
        self._watch_contact(now_s, before.door_open, inputs.door_open)
        self._watch_exit(now_s, before.exit_pressed, inputs.exit_pressed)
        self._set_alarm(Reason.TAMPER, inputs.tampered)

    def stop(self, now_s: float) -> None:
        self.alarms.clear()
        self._relock(now_s, Reason.STOPPING)

    def _watch_fire(self, now_s: float, fire: bool) -> None:
        was_fire = Reason.FIRE in self.alarms
        self._set_alarm(Reason.FIRE, fire)
        if fire:
            self._open_lock(Reason.FIRE)
        elif was_fire:
            self._relock(now_s, Reason.FIRE)

    def _watch_contact(self, now_s: float, was_open: bool, is_open: bool) -> None:
        if is_open and not was_open:
            self._tell(Happening(Event.OPENED))
            expected = self.unlocked or now_s < self._locked_at_s + LATCH_GRACE_S
            self._set_alarm(Reason.FORCED, self._settings.forced_alarm and not expected)
        elif was_open and not is_open:
            self._tell(Happening(Event.CLOSED))
            self._set_alarm(Reason.FORCED, False)
            self._relock(now_s, Reason.DOOR_CLOSED)
        counts = is_open and Reason.FIRE not in self.alarms
        self._open_since_s = min(self._open_since_s, now_s) if counts else math.inf
        self._set_alarm(Reason.HELD_OPEN, now_s >= self._open_since_s + self._settings.held_open_s)

    def _watch_exit(self, now_s: float, was_pressed: bool, is_pressed: bool) -> None:
        if is_pressed and not was_pressed:
            self.unlock(now_s, Reason.EXIT_BUTTON)
        self._pressed_since_s = min(self._pressed_since_s, now_s) if is_pressed else math.inf
        self.exit_stuck = now_s >= self._pressed_since_s + STUCK_AFTER_S

    def _open_lock(self, reason: Reason, holder: Pass | None = None) -> None:
        if not self.unlocked:
            self.unlocked = True
            self._tell(Happening(Event.UNLOCKED, reason, holder))

    def _relock(self, now_s: float, reason: Reason) -> None:
        if self.unlocked and Reason.FIRE not in self.alarms:
            self.unlocked = False
            self._locked_at_s = now_s
            self._tell(Happening(Event.LOCKED, reason))

    def _set_alarm(self, alarm: Reason, raised: bool) -> None:
        if raised != (alarm in self.alarms):
            self.alarms ^= {alarm}
            self._tell(Happening(Event.ALARM if raised else Event.ALARM_CLEARED, alarm))
