"""What the door process reads from and writes to its parts, real or simulated."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Inputs:
    exit_pressed: bool = False
    door_open: bool = False
    tampered: bool = False
    fire: bool = False
    enrol_pressed: bool = False


@dataclass(frozen=True, slots=True)
class Lamps:
    green: bool = False
    amber: bool = False
    red: bool = False
    buzzer: bool = False


class Keypad(Protocol):
    fault: str | None

    def keys(self, now_s: float) -> str:
        """The keys pressed since the last call."""


class Wiring(Protocol):
    keypad: Keypad | None

    def inputs(self, now_s: float) -> Inputs: ...

    def drive(self, unlocked: bool, lamps: Lamps, siren: bool) -> None: ...
