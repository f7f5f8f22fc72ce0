"""What `SimulatedPi` tells its camera, which runs in another process."""

import mmap
from typing import Literal

from pydantic import BaseModel

from palmgate.hardware.system import system_path
from palmgate.model.liveness import Led

WORLD_FILE = "camera.json"
EDITION_FILE = "camera.edition"
"""Its few bytes are overwritten in place after each change to the world."""
Condition = Literal["working", "stalled", "unplugged", "wedged"]
"""A wedged camera gives no frames and also hangs when it is stopped."""


class Lighting(BaseModel, frozen=True):
    """With this, the scene is drawn by the lit camera, and follows the white LEDs."""

    pins: dict[Led, int]
    kind: str = "live"
    """What the hand is: `live`, or the name of an attack."""
    dead: tuple[Led, ...] = ()
    aside_mm: tuple[float, float] = (0, 0)
    """How far from its usual place the hand is held."""


class CameraWorld(BaseModel, frozen=True):
    model: str
    number: int = 0
    """It comes after this many other cameras."""
    rotation: int = 0
    mirror: bool = False
    """How it is mounted, as a config would correct it."""
    condition: Condition = "working"
    drop_every: int = 0
    """One frame in so many never arrives."""
    scene: str = ""
    """The file that holds the picture, and for the lit camera the hand's landmarks."""
    lighting: Lighting | None = None

    @classmethod
    def read(cls) -> "CameraWorld":
        return cls.model_validate_json(system_path(WORLD_FILE).read_bytes())


class WorldWatcher:
    """Reads the file again only when it has changed. No real camera does this work, so it must cost next to nothing."""

    def __init__(self) -> None:
        with system_path(EDITION_FILE).open("rb") as file:
            self._edition = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._known: tuple[bytes, CameraWorld] | None = None

    def read(self) -> CameraWorld:
        edition = self._edition[:]
        if self._known is None or self._known[0] != edition:
            self._known = edition, CameraWorld.read()
        return self._known[1]

    def close(self) -> None:
        self._edition.close()
