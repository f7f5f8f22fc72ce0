"""Matrix and USB keypads. Both are polled, and neither ever blocks."""

import fcntl
import math
import os
import struct
from contextlib import suppress

from gpiozero import Factory, InputDevice, OutputDevice

from palmgate.access.entry import CLEAR, ENTER
from palmgate.config.sections import KeypadConfig
from palmgate.hardware.debounce import Debounced
from palmgate.hardware.pins import claiming
from palmgate.model.parts import Keypad

_SETTLE_S = 0.015
_REOPEN_S = 2.0
INPUT_EVENT = struct.Struct("llHHi")  # seconds, microseconds, type, code, value
_KEY_EVENT, _PRESSED = 1, 1
_EVIOCGRAB = 0x40044590
# Linux key codes. Num Lock does not change them.
KEY_CODES = {
    **dict(zip(range(2, 12), "1234567890", strict=True)),
    **dict(zip((82, 79, 80, 81, 75, 76, 77, 71, 72, 73), "0123456789", strict=True)),
    **dict.fromkeys((28, 96), ENTER),
    **dict.fromkeys((1, 14, 55, 83, 111), CLEAR),
}


def open_keypad(config: KeypadConfig, pins: Factory) -> Keypad:
    return UsbKeypad(config.device) if config.device else MatrixKeypad(config, pins)


class MatrixKeypad:
    """Rows are driven low or pulled up, never driven high, so two keys at once cannot short a pin.

    A row that was only released would keep its power-on pull-down, and could drag a column low out of its turn.
    """

    fault: str | None = None

    def __init__(self, config: KeypadConfig, pins: Factory) -> None:
        with claiming("the keypad's pins"):
            self._rows = [OutputDevice(pin, pin_factory=pins) for pin in config.row_pins]
            self._columns = [InputDevice(pin, pull_up=True, pin_factory=pins) for pin in config.column_pins]
        self._layout = config.keys
        self._debounced = Debounced("", _SETTLE_S)
        self._held = ""

    def keys(self, now_s: float) -> str:
        before, self._held = self._held, self._debounced.update(now_s, self._scan())
        # Only one new key counts: a chord could also show a phantom key.
        new = set(self._held) - set(before)
        return new.pop() if len(new) == 1 else ""

    def _scan(self) -> str:
        if not any(column.is_active for column in self._columns):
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


class UsbKeypad:
    """Reads the kernel's event device, and reopens it after it has been unplugged."""

    def __init__(self, device: str) -> None:
        self.fault: str | None = None
        self._device = device
        self._descriptor: int | None = None
        self._tried_at_s = -math.inf

    def keys(self, now_s: float) -> str:
        try:
            data = self._read(now_s)
        except BlockingIOError:
            return ""
        except OSError as error:
            self.fault = f"Cannot read the keypad {self._device}: {error.strerror}."
            if self._descriptor is not None:
                os.close(self._descriptor)
                self._descriptor = None
            return ""
        events = INPUT_EVENT.iter_unpack(data[: len(data) - len(data) % INPUT_EVENT.size])
        return "".join(
            KEY_CODES.get(code, "") for *_, kind, code, how in events if (kind, how) == (_KEY_EVENT, _PRESSED)
        )

    def _read(self, now_s: float) -> bytes:
        if self._descriptor is None:
            if now_s < self._tried_at_s + _REOPEN_S:
                return b""
            self._tried_at_s = now_s
            self._descriptor = os.open(self._device, os.O_RDONLY | os.O_NONBLOCK)
            self.fault = None
            # Keeps PINs from being typed at the console's login prompt as well.
            with suppress(OSError):
                fcntl.ioctl(self._descriptor, _EVIOCGRAB, 1)
        return os.read(self._descriptor, 64 * INPUT_EVENT.size)
