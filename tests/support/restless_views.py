"""Views that never settle, and real hands that arrive in them, as the reader's metering hands them to `Waking`."""

import copy
from dataclasses import dataclass, replace

import cv2
import numpy as np

from palmgate.hardware.metering import Metering
from palmgate.hardware.orientation import Orientation
from palmgate.hardware.sensor import Watch
from palmgate.hardware.waking import Waking
from palmgate.model.frame import Frame
from palmgate.model.liveness import GLOW
from palmgate_lab.simulation.lit_camera import surfaces
from palmgate_lab.simulation.lit_camera.camera import LitCamera, Scene
from palmgate_lab.simulation.lit_camera.conditions import Conditions, Rig, Room
from palmgate_lab.simulation.lit_camera.movement import Movement
from palmgate_lab.simulation.lit_camera.optics import Lighting

SIZE = WIDTH, HEIGHT = 320, 424
STEP_S = 4 / 56
LEARNING_S, WATCHED_S = 9.0, 6.0
_GLOWS_BELOW_LUX = 20


def _leaves(wall, other, rng):
    """A third to all of the view flutters in gusts, with bright sky between dark leaves."""
    leaves = cv2.resize(rng.random((40, 30), np.float32), SIZE, interpolation=cv2.INTER_CUBIC)
    bush = np.where((leaves > 0.55)[..., None], 200, other // 3).astype(np.uint8)
    rows, grid = int(HEIGHT * rng.uniform(0.35, 1)), np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype(np.float32)
    hz, phase = rng.uniform(0.5, 3, (10, 8, 2)), rng.uniform(0, 7, (10, 8, 2))

    def draw(at_s):
        sway = (3 + 1.5 * np.sin(at_s)) * np.sin(2 * np.pi * hz * at_s + phase)
        moved = cv2.remap(
            bush, grid + cv2.resize(sway.astype(np.float32), SIZE), None, 1, borderMode=cv2.BORDER_REFLECT
        )
        return np.vstack([moved[:rows], wall[rows:]])

    return draw


def _screen(wall, other, rng):
    """A film that pans, and cuts every second or two, in up to a third of the view."""
    width, height = (int(side * rng.uniform(0.35, 0.6)) for side in SIZE)
    left, top, shots = rng.integers(WIDTH - width), rng.integers(HEIGHT - height), rng.random((40, 3))

    def draw(at_s):
        start, speed, light = shots[int(at_s / 1.4) % len(shots)]
        film = np.roll(other, (int(start * HEIGHT), int(at_s * 150 * speed)), (0, 1))[:height, :width]
        view = wall.copy()
        view[top : top + height, left : left + width] = cv2.convertScaleAbs(film, alpha=0.5 + 1.5 * light)
        return view

    return draw


def _corridor(wall, other, rng, nearest_m=4.0):
    """Someone walks across every second."""
    people = [
        (at_s + rng.random(), rng.uniform(nearest_m, 2 * nearest_m), rng.choice([-1, 1])) for at_s in range(-3, 25)
    ]
    clothes = rng.integers(10, 220, (len(people), 2, 3)).tolist()

    def draw(at_s):
        view = wall.copy()
        for (passes_s, away_m, way), (coat, legs) in zip(people, clothes, strict=True):
            px = 0.77 * HEIGHT / away_m
            x, y = int(WIDTH / 2 + way * 1.3 * (at_s - passes_s) * px), HEIGHT // 2
            cv2.ellipse(view, (x, y + int(0.7 * px)), (int(0.17 * px), int(0.5 * px)), 0, 0, 360, legs, -1)
            cv2.ellipse(view, (x, y - int(0.05 * px)), (int(0.24 * px), int(0.5 * px)), 0, 0, 360, coat, -1)
        return view

    return draw


def _still(wall, other, rng):
    return lambda _: wall


# What moves, the light in lux, and how deeply it flickers.
KINDS = {
    "lamp": (_still, (100, 1500), (0.4, 1.0)),
    "leaves": (_leaves, (300, 10_000), (0, 0)),
    "screen": (_screen, (50, 500), (0, 0.3)),
    "corridor": (_corridor, (50, 500), (0, 0.3)),
    "near corridor": (lambda *each: _corridor(*each, nearest_m=1.5), (50, 500), (0, 0.3)),
    "dim lamp": (_still, (2, 20), (0.4, 1.0)),
    "dim leaves": (_leaves, (2, 20), (0, 0)),
}


@dataclass
class Arrival:
    looks: list
    found_s: float | None
    """The first look in which the models find the hand."""
    rests_s: float


class _Recorder:
    def is_due(self, thumbnail, brightening, now_s, *_):
        self.look = thumbnail, brightening, now_s
        return False


def film(kind, dataset, locator, rng, hands):
    """The looks at the empty view, and those of each hand that arrives after them."""
    moving, lux, flicker = KINDS[kind]
    conditions = Conditions(lux=lux, readout_ms=(12, 18), size=SIZE)
    rig, room = Rig.draw(rng, conditions), replace(Room.draw(rng, conditions), flicker=rng.uniform(*flicker))
    # An exposure of 10 ms hides 100 Hz.
    room = replace(room, flicker_hz=rng.choice([120.0, 60.0, 50.0]) + rng.normal(0, 0.05))
    draw = moving(*(cv2.resize(dataset.backdrop(rng), SIZE) for _ in range(2)), rng)
    lighting = Lighting([], GLOW * (room.lux < _GLOWS_BELOW_LUX), ())

    def look(metering, at_s, movement, surface, start_s=0.0):
        camera = LitCamera(Scene(rig, room, movement, draw(at_s), lambda _: surface), rng, start_s)
        camera._shadows = shadows
        exposure_s, gain = metering.steering.exposure_s, max(metering.steering.gain, 1)
        image = camera.picture(at_s, exposure_s, gain, lighting)
        frame = Frame(image, at_s, exposure_s, rig.readout_s, gain, rig.interval_s, rig.sweep)
        metering.see(replace(frame, image=Watch().shrink(image)))
        return frame

    metering, shadows, end_s = Metering(Orientation()), {}, LEARNING_S + WATCHED_S
    metering._waking = _Recorder()
    empty = [look(metering, at_s, None, None) and metering._waking.look for at_s in np.arange(0, end_s, STEP_S)]
    arrivals = []
    for number in range(hands):
        hand = dataset.hand(dataset.people[rng.integers(len(dataset.people))], rng, dark=bool(number % 2))
        surface, movement, own = surfaces.live_hand(hand, rng), Movement.draw(rng, conditions), copy.deepcopy(metering)
        arrival = Arrival([], None, end_s + movement.rests_at_s)
        for at_s in np.arange(end_s, arrival.rests_s + 0.4, STEP_S):
            frame = look(own, at_s, movement, surface, end_s)
            arrival.looks.append(own._waking.look)
            if arrival.found_s is None and locator.find_another(own.brightened(frame).image, []):
                arrival.found_s = at_s
        arrivals.append(arrival)
    return empty, arrivals


def replay(empty, arrivals):
    """The share of the watched looks that wake the models, and by how many looks each hand that they find is late."""
    waking = Waking()
    woken = [waking.is_due(*look, True, False) for look in empty]
    late = []
    for arrival in (each for each in arrivals if each.found_s):
        own = copy.deepcopy(waking)
        due_s = [look[2] for look in arrival.looks if own.is_due(*look, True, False)]
        late.append(
            round((min((at_s for at_s in due_s if at_s >= arrival.found_s), default=99) - arrival.found_s) / STEP_S)
        )
    return np.mean(woken[round(LEARNING_S / STEP_S) :]), late
