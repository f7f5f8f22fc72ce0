"""Opening the configured keypad, and scanning one that is a matrix of switches."""

from gpiozero import Factory, InputDevice, OutputDevice

from palmgate.config.sections import KeypadConfig
from palmgate.hardware.debounce import Debounced
from palmgate.hardware.pins import claiming
from palmgate.model.parts import Keypad

_SETTLE_S = 0.015


def open_keypad(config: KeypadConfig, pins: Factory) -> Keypad:
    if not config.device:
        return MatrixKeypad(config, pins)
    from palmgate.hardware.usb_keypad import UsbKeypad  # evdev is slow to import, and only Linux has it.

    return UsbKeypad(config.device)


class MatrixKeypad:
    """Rows are driven low or pulled up, never driven high, so two keys at once cannot short a pin.

    A row that was only released would keep its power-on pull-down, and could drag a column low out of its turn.
    """

    fault: str | None = None

    def __init__(self, config: KeypadConfig, pins: Factory) -> None:
        with claiming("the keypad's pins"):
            self._rows = [OutputDevice(pin, pin_factory=pins) for pin in config.row_pins]
            self._columns = [InputDevice(pin, pull_up=True, pin_factory=pins) for pin in config.column_pins]
        self._column_pins = [column.pin for column in self._columns]  # They are quicker to read than their devices.
        self._layout = config.keys
        self._debounced = Debounced("", _SETTLE_S)
        self._held = ""

    def keys(self, now_s: float) -> str:
        before, self._held = self._held, self._debounced.update(now_s, self._scan())
        # Only one new key counts: a chord could also show a phantom key.
        new = set(self._held) - set(before)
        return new.pop() if len(new) == 1 else ""

    def _scan(self) -> str:
        if all(pin.state for pin in self._column_pins):
            return ""
        for row in self._rows:
            row.pin.input_with_pull("up")
        held = ""
        for row, keys in zip(self._rows, self._layout, strict=True):
            row.pin.output_with_state(False)
            held += "".join(key for key, column in zip(keys, self._columns, strict=True) if column.is_active)
            row.pin.input_with_pull("up")
        for row in self._rows:
            row.pin.output_with_state(False)
        return held
