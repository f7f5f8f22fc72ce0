"""The lit camera as the simulated Pi's view, so that its frames follow the white LEDs' pins."""

import math
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from palmgate.hardware.orientation import Orientation
from palmgate.model.arrays import Array, Image
from palmgate.model.frame import Frame
from palmgate.model.liveness import Flash
from palmgate.simulation.drawn_hands import draw_scene
from palmgate_lab.simulation.board import Board
from palmgate_lab.simulation.camera_world import Lighting
from palmgate_lab.simulation.lit_camera import optics
from palmgate_lab.simulation.lit_camera.camera import LitCamera, Scene
from palmgate_lab.simulation.lit_camera.conditions import Conditions, Rig, Room
from palmgate_lab.simulation.lit_camera.movement import Movement
from palmgate_lab.simulation.lit_camera.sheets import HandSheet, lay_out
from palmgate_lab.simulation.lit_camera.visits import hold_up
from palmgate_lab.simulation.views import Exposure, Mount

_ORDINARY = Conditions(lux=(200, 200), turn_deg=(-20, 20), tilt_deg=(0, 15), distance_cm=(20, 24))
_PALM_OUTLINE = [0, 1, 2, 5, 9, 13, 17]


class LitView:
    """An ordinary reader in an ordinary room. Without landmarks, nothing is held up."""

    metered_s = 0.02

    def __init__(self, picture: Image, landmarks: Array | None, mount: Mount, lighting: Lighting, board: Board) -> None:
        self._mount, self._lighting, self._board = mount, lighting, board
        rng = np.random.default_rng(0)
        rig = Rig.draw(rng, _ORDINARY)
        dead = {led.value: replace(getattr(rig, led.value), candela=0) for led in lighting.dead}
        sweep = Orientation(mount.rotation, mount.mirror).upright(Frame(picture, 0)).sweep
        rig = replace(rig, sweep=sweep, **dead)
        movement, room = replace(Movement.draw(rng, _ORDINARY), reaches=()), Room.draw(rng, _ORDINARY)
        movement.rest[:2] += lighting.aside_mm
        self._scene = Scene(rig, room, movement, draw_scene(rig.size), lambda _: None)
        if landmarks is not None:
            hand = cut_out(picture, landmarks)
            self._scene = replace(self._scene, held_up=hold_up(lighting.kind, hand, hand, np.random.default_rng(0)))
        self._camera: LitCamera | None = None

    def draw(self, exposure: Exposure) -> Image:
        if self._camera is None:
            rig = replace(self._scene.rig, interval_s=exposure.interval_s, readout_s=exposure.readout_s)
            self._camera = LitCamera(replace(self._scene, rig=rig), np.random.default_rng(0), exposure.ends_s)
        picture = self._camera.picture(exposure.ends_s, exposure.exposure_s, exposure.gain, self._leds())
        return self._mount.frame(picture, fill_rows=True)

    def _leds(self) -> optics.Lighting:
        histories = {led: self._board.drive_history(pin, latest=16) for led, pin in self._lighting.pins.items()}
        flashes = [
            Flash(led, on_s, off_s)
            for led, history in histories.items()
            for (on_s, drive), (off_s, _) in pairwise([*history, (math.inf, 0)])
            if drive == 1
        ]
        # Only one LED flashes at a time, so the other shows the glow.
        resting = [history[-1][1] for history in histories.values() if history and history[-1][1] < 1]
        return optics.Lighting(flashes, max(resting, default=0))


def cut_out(picture: Image, landmarks: Array) -> HandSheet:
    """The lit camera wants a hand on black, so all that lies well away from the landmarks is painted out."""
    points, finger_px = landmarks.round().astype(np.int32), round(math.dist(landmarks[5], landmarks[17]) * 0.45)
    near = np.zeros(picture.shape[:2], np.uint8)
    cv2.fillConvexPoly(near, cv2.convexHull(points[_PALM_OUTLINE]), [255])
    cv2.polylines(near, [points[_PALM_OUTLINE]], True, [255], 2 * finger_px)
    cv2.polylines(near, list(points[1:].reshape(5, 4, 2)), False, [255], finger_px)
    # Dark wood is as red as skin, but far darker than the rest of the hand.
    near[picture[..., 2] < 0.5 * np.median(picture[..., 2][near > 0])] = 0
    return lay_out(cv2.bitwise_and(picture, picture, mask=near), landmarks)
