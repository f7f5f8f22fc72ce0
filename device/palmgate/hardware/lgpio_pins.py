"""gpiozero's lgpio back end, changed so that a relay never moves unasked. Importing this needs lgpio."""

import lgpio
from gpiozero import PinInfo
from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
from gpiozero.pins.local import LocalPiFactory, LocalPiPin

from palmgate.hardware.errors import PinError

_HEADER_CHIPS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
_PI_4_REVISION = 0xC03111


class HeaderPin(LGPIOPin):  # type: ignore[misc]
    def __init__(self, factory: "HeaderFactory", info: PinInfo) -> None:
        # The stock pin starts by letting the line float.
        LocalPiPin.__init__(self, factory, info)
        self._pwm = self._bounce = self._callback = None
        self._edges = lgpio.BOTH_EDGES

    def output_with_state(self, state: bool) -> None:
        # The stock pin drives low and only then writes the level, which pulses an active-low relay.
        lgpio.gpio_claim_output(self.factory._handle, self._number, int(state))

    def close(self) -> None:
        """Stay at the last level, where the stock pin would float. The line is freed with the chip."""


class HeaderFactory(LGPIOFactory):  # type: ignore[misc]
    def __init__(self) -> None:
        # The stock factory guesses the chip's number, which changes between kernels.
        LocalPiFactory.__init__(self)
        self._chip, self._handle = _open_header_chip()
        self.pin_class = HeaderPin

    def _get_revision(self) -> int:
        """gpiozero needs a board only to name the pins, and every supported Pi has the same header."""
        return _PI_4_REVISION


def _open_header_chip() -> tuple[int, int]:
    for number in range(100):
        try:
            handle = lgpio.gpiochip_open(number)
        except lgpio.error:
            continue
        if lgpio.gpio_get_chip_info(handle)[3] in _HEADER_CHIPS:
            return number, handle
        lgpio.gpiochip_close(handle)
    raise PinError("No Raspberry Pi GPIO chip could be opened. Is this a Pi, and is this user in the gpio group?")
