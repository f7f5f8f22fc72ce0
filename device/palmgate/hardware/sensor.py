"""What each kind of camera does. `Camera` adds all that they have in common."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from palmgate.model.frame import Frame

STALL_S = 2.0


class Box(NamedTuple):
    """As fractions of the frame."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Steering:
    exposure_s: float | None = None
    """None leaves exposure and gain to the camera."""
    gain: float = 1.0
    focus_on: Box | None = None
    """None leaves the lens where the last hand was."""
    frozen: bool = False
    """Hold white balance and focus too."""


class Sensor(Protocol):
    def read(self) -> Frame:
        """Wait for the next frame, in the sensor's own orientation. Raises `CameraError`."""

    def steer(self, steering: Steering) -> None:
        """Returns at once, and may be called while another thread is in `read`."""

    def close(self) -> None:
        """May hang."""
