"""Drawn hands before the simulated camera that responds to the LEDs."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np

from palmgate.liveness.margins import Margins
from palmgate.recognition.enrolment import enrol
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.samples import take_sample
from palmgate.simulation.drawn_hands import draw_hand, draw_scene
from palmgate_lab.simulation.lit_camera.camera import Scene
from palmgate_lab.simulation.lit_camera.conditions import Conditions, Rig, Room
from palmgate_lab.simulation.lit_camera.movement import Movement
from palmgate_lab.simulation.lit_camera.reader import SimulatedReader
from palmgate_lab.simulation.lit_camera.sheets import lay_out
from palmgate_lab.simulation.lit_camera.visits import Doorway, hold_up, play

ORDINARY = {"lux": 200, "readout_ms": 16, "dropped_percent": 0, "turn_deg": 8, "tilt_deg": 8, "distance_cm": 23}
TENANT, STRANGER = 1, 3


@cache
def pipeline():
    return Pipeline()


@cache
def gallery():
    captures = [take_sample(pipeline(), draw_hand(TENANT, shot)) for shot in range(3)]
    return pipeline().gallery([enrol(pipeline(), "tenant-1", captures)[0].template])


@cache
def sheet(person):
    photo = draw_hand(person, 3, size=(640, 480), plain=True)
    return lay_out(photo, pipeline().locator.locate(photo).landmarks)


def held(kind, person=TENANT, seed=0):
    return hold_up(kind, sheet(person), sheet(STRANGER), np.random.default_rng(seed))


def scene(held_up, seed=0, **fixed):
    """The hand is at rest from the start."""
    rng = np.random.default_rng(seed)
    conditions = Conditions(**{name: (value, value) for name, value in (ORDINARY | fixed).items()})
    rig, room = Rig.draw(rng, conditions), Room.draw(rng, conditions)
    return Scene(rig, room, replace(Movement.draw(rng, conditions), reaches=()), draw_scene(rig.size), held_up)


def with_rig(scene, **changes):
    return replace(scene, rig=replace(scene.rig, **changes))


def with_dead(scene, *sides):
    lamps = {side: replace(getattr(scene.rig, side), candela=0) for side in sides}
    return replace(scene, rig=replace(scene.rig, **lamps))


class LitDoor(Doorway):
    """One reader, through any number of visits."""

    def __init__(self, scene, margins=None, budget_s=1.0, seed=0, slowness=0.0):
        self.rng = np.random.default_rng(seed)
        # The locator is shared, and a visit must not depend on how many frames earlier tests gave it.
        pipeline().locator.video.start_afresh()
        reader = SimulatedReader(scene, self.rng, slowness)
        super().__init__(reader, pipeline(), gallery(), margins or Margins(), budget_s)

    def show(self, held_up):
        self.begin(replace(self.reader.camera.scene, held_up=held_up))

    def watch(self, seconds):
        """The observations that came with a verdict."""
        until_s, seen = self.reader.clock() + seconds, []
        while self.reader.clock() < until_s:
            seen.append(self.look())
        return [observation for observation in seen if observation.verdict]

    def play(self):
        return play(self, self.rng)

    def take_away(self):
        self.show(lambda _: None)
        return self.watch(1.0)

    def visit(self, held_up):
        self.show(held_up)
        verdict = self.play().verdict
        assert self.take_away() == []
        return verdict


def findings(played):
    return [one.finding for one in played.tries]


def most_flashes_in_a_second(starts_s):
    return max(sum(first <= other <= first + 1 for other in starts_s) for first in starts_s)


# After a long, spoilt visit, a hand that came back to exactly the same place would be taken for a poster.
_places_mm = itertools.cycle([(0, 0), (-14, 8), (14, -8), (0, -16), (0, 16), (14, 8), (-14, -8)])


def show_lit(door, picture, kind="live", dead=()):
    """Before the camera of a running door whose white LEDs are on BCM 23 and 24. With no kind, the view is empty."""
    palm = pipeline().locator.locate(picture)
    lighting = {"pins": {"left": 23, "right": 24}, "dead": dead}
    lighting |= {"kind": kind, "aside_mm": next(_places_mm)} if kind else {}
    door.pi.change_camera(scene=door.pi.store_scene(palm.image, palm.landmarks if kind else None), lighting=lighting)
