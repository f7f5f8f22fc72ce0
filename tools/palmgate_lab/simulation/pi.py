"""A whole simulated Pi in a folder: header, camera and clock. The real service runs on it unchanged."""

import hashlib
import os
import secrets
from pathlib import Path

import numpy as np

from palmgate.hardware.system import ROOT_VARIABLE
from palmgate.model.arrays import Array, Image
from palmgate.model.pixels import in_colour
from palmgate_lab.simulation.board import Board
from palmgate_lab.simulation.camera_world import EDITION_FILE, WORLD_FILE, CameraWorld, Condition

LIBRARIES = Path(__file__).parent / "libraries"


class SimulatedPi:
    def __init__(self, root: Path, camera_model: str = "imx708") -> None:
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.board = Board(root / "board")
        self._camera = CameraWorld(model=camera_model)
        (root / EDITION_FILE).touch()
        self.show(np.full((48, 64, 3), 90, np.uint8))
        self._write("proc/sys/kernel/random/boot_id", secrets.token_hex(16))

    @property
    def environment(self) -> dict[str, str]:
        """Add these to a process's environment to run it on this Pi."""
        path = os.pathsep.join(filter(None, (str(LIBRARIES), os.environ.get("PYTHONPATH"))))
        return {ROOT_VARIABLE: str(self.root), "PYTHONPATH": path}

    def show(self, image: Image, landmarks: Array | None = None) -> None:
        """Put this before the camera. The lit camera shows only the hand at `landmarks`, if there is one."""
        self.change_camera(scene=self.store_scene(image, landmarks))

    def store_scene(self, image: Image, landmarks: Array | None = None) -> str:
        """Returns a `scene` for `change_camera`."""
        arrays = {"picture": in_colour(image)} | ({} if landmarks is None else {"landmarks": landmarks})
        name = f"scene-{hashlib.blake2b(image.tobytes(), digest_size=8).hexdigest()}-{len(arrays)}.npz"
        if not (self.root / name).exists():
            np.savez(self.root / name, **arrays)  # type: ignore[arg-type]
        return name

    def set_camera(self, condition: Condition) -> None:
        self.change_camera(condition=condition)

    def change_camera(self, **changes: object) -> None:
        """Any fields of `CameraWorld`."""
        self._camera = CameraWorld.model_validate(dict(self._camera) | changes)
        self._write(WORLD_FILE, self._camera.model_dump_json())
        with (self.root / EDITION_FILE).open("r+b") as edition:
            edition.write(secrets.token_bytes(8))

    def get_network_time(self) -> None:
        self._write("run/systemd/timesync/synchronized", "")

    def _write(self, name: str, text: str) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".part")
        partial.write_text(text)
        partial.replace(path)
