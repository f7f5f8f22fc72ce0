"""The door process's parts: its output, status LEDs, buzzer, siren and switches."""

import time
from dataclasses import replace

from gpiozero import Factory, InputDevice

from palmgate.config.sections import Config
from palmgate.hardware.debounce import Debounced
from palmgate.hardware.keypads import open_keypad
from palmgate.hardware.outputs import OutputPin, Relay, open_panel
from palmgate.hardware.pins import claiming
from palmgate.model.parts import Inputs, Keypad, Lamps, Output

SETTLE_S = 0.03


class PinWiring:
    def __init__(self, config: Config, pins: Factory) -> None:
        # Beside a panel the relay is still claimed, which holds it locked.
        lock = config.lock
        self._relay = Relay(lock.relay_pin, pins, lock.relay_active == "high") if lock else Relay(None, pins)
        self.panel = open_panel(config.panel) if config.panel else None
        self.output: Output = self.panel or self._relay
        self._siren = OutputPin(config.alarms.siren_pin, pins)
        signals = config.signals
        self._green, self._amber, self._red, self._buzzer = (
            OutputPin(pin, pins) for pin in (signals.green_pin, signals.amber_pin, signals.red_pin, signals.buzzer_pin)
        )
        self._has_amber = signals.amber_pin is not None
        wired = config.inputs
        switches = {
            "exit_pressed": (wired.exit_button_pin, wired.exit_pressed_when),
            "door_open": (wired.door_contact_pin, wired.door_open_when),
            "tampered": (wired.tamper_pin, wired.tampered_when),
            "fire": (wired.fire_pin, wired.fire_when),
            "enrol_pressed": (wired.enrol_button_pin, "closed"),
            "lockdown": (wired.lockdown_pin, wired.lockdown_when),
        }
        self._switches = {name: _Switch(pin, when == "closed", pins) for name, (pin, when) in switches.items() if pin}
        self._keypad = _ReadAhead(open_keypad(config.keypad, pins)) if config.keypad else None
        self.keypad: Keypad | None = self._keypad
        self.has_inputs = bool(self._switches or self._keypad)
        # A long wire takes a moment to rise on the weak internal pull-up.
        time.sleep(SETTLE_S)
        self._steady = {name: Debounced(switch.is_active(), SETTLE_S) for name, switch in self._switches.items()}
        self._levels, self._inputs = dict[str, bool](), Inputs()

    def inputs(self, now_s: float) -> Inputs:
        levels = {name: self._steady[name].update(now_s, switch.is_active()) for name, switch in self._switches.items()}
        if levels != self._levels:
            self._levels, self._inputs = levels, Inputs(**levels)
        return self._inputs

    def has_news(self, now_s: float, known: Inputs) -> bool:
        """Whether a switch has changed or a key has been pressed. The key is kept for `keypad.keys`."""
        return self.inputs(now_s) is not known or bool(self._keypad and self._keypad.peek(now_s))

    def show(self, lamps: Lamps, siren: bool) -> None:
        if lamps.amber and not self._has_amber:
            lamps = replace(lamps, green=True, red=True)
        self._green.set(lamps.green)
        self._amber.set(lamps.amber)
        self._red.set(lamps.red)
        self._buzzer.set(lamps.buzzer)
        self._siren.set(siren)


class _ReadAhead:
    def __init__(self, keypad: Keypad) -> None:
        self.fault = keypad.fault
        self._keypad, self._unread = keypad, ""

    def peek(self, now_s: float) -> str:
        self._unread += self._keypad.keys(now_s)
        self.fault = self._keypad.fault
        return self._unread

    def keys(self, now_s: float) -> str:
        keys, self._unread = self.peek(now_s), ""
        return keys


class _Switch:
    def __init__(self, pin: int, active_when_closed: bool, pins: Factory) -> None:
        with claiming(f"BCM {pin}"):
            self._device = InputDevice(pin, pull_up=True, pin_factory=pins)
        self._pin, self._active_when_closed = self._device.pin, active_when_closed

    def is_active(self) -> bool:
        """A closed switch pulls its pin low. Asking the device would take several times as long."""
        return bool(self._pin.state) != self._active_when_closed
