"""The control loop rests while nothing happens, and is no later for it."""

import math
from dataclasses import asdict
from types import SimpleNamespace

import pytest
from gpiozero.pins.mock import MockFactory

from palmgate.access.signals import CLICK_S
from palmgate.config.sections import Config
from palmgate.control.camera_messages import Verdict
from palmgate.door import pacing
from palmgate.door.controller import Controller, ControllerSettings
from palmgate.hardware import wiring
from palmgate.model.rules import Credential
from palmgate.replay.wiring import SimulatedKeypad
from tests.support.lockstep_door import LockstepDoor, match
from tests.support.running_door import BUZZER, COLUMNS, CONFIG, CONTACT, EXIT, RELAY, ROWS, UNLOCK_S

WIRED = {
    "inputs": {"exit_button_pin": EXIT, "door_contact_pin": CONTACT, "door_open_when": "closed"},
    "keypad": {"kind": "matrix", "row_pins": ROWS, "column_pins": COLUMNS},
}
A_POLL_S = pacing.POLL_S + 1e-6


class PacedDoor:
    """The real controller and wiring on mock pins. It is the loop's queue of tasks too, in which time passes."""

    def __init__(self, monkeypatch, sections):
        self.door, self.pins, self.keypad = LockstepDoor(), MockFactory(), SimulatedKeypad()
        monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=self.door.clock))
        monkeypatch.setattr(wiring, "open_keypad", lambda *_: self.keypad)
        config = Config.model_validate(CONFIG | sections)
        self.wiring = wiring.PinWiring(config, self.pins)
        settings = ControllerSettings.from_config(config)
        self.door.controller = Controller(settings, self.wiring, self.door, self.door.clock, {})
        self.door.adopt(Credential("ann", "token"))
        self.steps = self.wakes = 0
        self.changes = {RELAY: [], BUZZER: []}
        self._due = []

    def run(self, until_s, happenings=(), tasks=()):
        """Each is a time and a function. Unlike a task, a happening does not end a wait."""
        self._due = sorted([(*each, False) for each in happenings] + [(*each, True) for each in tasks])
        while self.door.now_s < until_s:
            self.door.controller.step()
            self.steps += 1
            for pin, changes in self.changes.items():
                if self.pins.pin(pin).state != len(changes) % 2:
                    changes.append(self.door.now_s)
            pacing.await_next_step(self.door.controller, self, self.wiring)

    def run_next(self, controller, patience_s):
        self.wakes += 1
        until_s = self.door.now_s + patience_s
        while self._due and self._due[0][0] <= until_s:
            self.door.now_s, act, is_task = self._due.pop(0)
            act()
            if is_task:
                return True
        self.door.now_s = until_s
        return False


@pytest.fixture
def wired(monkeypatch):
    return PacedDoor(monkeypatch, WIRED)


def test_a_door_at_rest_seldom_steps_and_with_nothing_to_read_seldom_wakes(monkeypatch):
    bare = PacedDoor(monkeypatch, {"inputs": {}})
    bare.run(10)
    assert bare.steps == bare.wakes == 10 / pacing.REST_S


def test_switches_are_still_read_at_the_full_rate(wired):
    wired.run(10)
    assert wired.steps <= 10 / pacing.REST_S
    assert wired.wakes >= 10 / pacing.POLL_S


@pytest.mark.parametrize("at_s", [1.005, 1.11, 1.23])
def test_a_short_press_of_the_exit_button_unlocks_as_soon_as_it_has_settled_and_relocks_on_time(wired, at_s):
    button = wired.pins.pin(EXIT)
    wired.run(4, [(at_s, button.drive_low), (at_s + 0.08, button.drive_high)])
    unlocked_s, locked_s = wired.changes[RELAY]
    assert unlocked_s - at_s <= A_POLL_S * (1 + math.ceil(wiring.SETTLE_S / pacing.POLL_S))
    assert UNLOCK_S <= locked_s - unlocked_s <= UNLOCK_S + A_POLL_S


def test_spikes_on_the_exit_buttons_wire_open_nothing(wired):
    button = wired.pins.pin(EXIT)
    starts_s = [1.005 + 0.07 * number for number in range(20)]
    wired.run(3, [each for at_s in starts_s for each in ((at_s, button.drive_low), (at_s + 0.02, button.drive_high))])
    assert wired.changes[RELAY] == []


def test_a_key_clicks_at_once_and_briefly(wired):
    wired.run(2, [(1.11, lambda: setattr(wired.keypad, "typed", "*"))])
    on_s, off_s = wired.changes[BUZZER]
    assert (on_s - 1.11 <= A_POLL_S, off_s - on_s <= CLICK_S + A_POLL_S) == (True, True)
    assert wired.door.controller.keys_pressed == 1


def test_a_verdict_unlocks_at_once_and_relocks_on_time(monkeypatch):
    bare = PacedDoor(monkeypatch, {"inputs": {}})
    verdict = Verdict.model_validate({"seen": asdict(match("ann")), "gallery": 1, "usable_at_s": 1, "decided_at_s": 1})
    bare.run(4, tasks=[(1.11, lambda: bare.door.controller.hear(verdict))])
    assert bare.changes[RELAY] == [1.11, pytest.approx(1.11 + UNLOCK_S, abs=A_POLL_S)]
