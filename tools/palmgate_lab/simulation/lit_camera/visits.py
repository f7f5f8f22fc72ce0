"""One simulated visit, live or an attack, played to the code that runs in the camera process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.random import Generator

from palmgate.liveness.margins import Margins
from palmgate.liveness.plan import Window, plan
from palmgate.liveness.visits import ChallengedVisits, Try
from palmgate.matching.gallery import Gallery
from palmgate.model.hands import Retry
from palmgate.model.liveness import Flash
from palmgate.model.recognition import Identification
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.visit import Observation, Visits
from palmgate_lab.simulation.lit_camera import surfaces
from palmgate_lab.simulation.lit_camera.camera import Scene
from palmgate_lab.simulation.lit_camera.reader import SimulatedReader
from palmgate_lab.simulation.lit_camera.sheets import HandSheet
from palmgate_lab.simulation.lit_camera.surfaces import Surface

LIVE, SWAP, ON_HAND = "live", "swapped-for-print", "print-on-hand"
_SURFACES = {
    LIVE: surfaces.live_hand,
    "flat-print": surfaces.flat_print,
    "bent-print": surfaces.bent_print,
    "cut-out-print": surfaces.cut_out_print,
    "screen-still": surfaces.screen_still,
    "screen-replay": surfaces.screen_replay,
    "projected-on-glove": surfaces.projected_on_glove,
}
ATTACKS = (*(kind for kind in _SURFACES if kind != LIVE), SWAP, ON_HAND)

_PATIENCE_S = 10.0
_REACTION_S = 0.5  # The same advice must show for this long before a visitor follows it.
_RECORDINGS = 200  # If none of these fits, the attacker is given the challenge itself.
_SETTLING_LOOKS, _SETTLING_LOOK_S = 4, 0.5
# When computing is free, frames are drawn only as often as a Pi 4 could look at them, and less often between tries.
_SEARCHING_S, _FOLLOWING_S, _WAITING_S = 0.06, 0.035, 0.2


@dataclass(frozen=True)
class Played:
    verdict: Identification | None
    waited_s: float
    """From when the hand first came to rest."""
    last_frame_s: float
    """When the frame that brought the verdict was delivered, counted from that moment too."""
    tries: list[Try]
    flashes: list[Flash]
    """Their times count from the same moment."""
    followed: list[Retry]
    """The advice on which the visitor moved."""


def hold_up(kind: str, hand: HandSheet, accomplice: HandSheet, rng: Generator) -> Callable[[float], Surface]:
    """What the camera sees of `hand` at each moment. Where an attack needs a live hand, it is the `accomplice`'s."""
    if kind != SWAP:
        surface = surfaces.print_on_hand(hand, accomplice, rng) if kind == ON_HAND else _SURFACES[kind](hand, rng)
        return lambda _: surface
    paper = surfaces.cut_out_print if rng.random() < 0.5 else surfaces.flat_print
    first, second = surfaces.live_hand(accomplice, rng), paper(hand, rng)
    if rng.random() < 0.5:
        first, second = second, first
    swap_s = rng.uniform(0.45, 1.0)  # Before, during or after the first challenge, and quicker than any real hand.
    return lambda since_s: first if since_s < swap_s else second


class Doorway:
    """The camera process's loop, before a simulated reader that has been watching an empty view."""

    def __init__(
        self, reader: SimulatedReader, pipeline: Pipeline, gallery: Gallery, margins: Margins, budget_s: float = 1.0
    ) -> None:
        self.reader, self._pipeline = reader, pipeline
        plain = Visits(pipeline, gallery, clock=reader.clock)
        self.visits = ChallengedVisits(plain, reader.equipment, margins, budget_s)
        self.observation = Observation()
        self._was_preview = False
        scene = reader.camera.scene
        reader.camera.scene = replace(scene, held_up=lambda _: None)
        for _ in range(_SETTLING_LOOKS):
            reader.read(_SETTLING_LOOK_S)
            self.visits.challenge.await_hand()
        reader.processor.wait_until(reader.clock() + _SETTLING_LOOK_S)
        for _ in range(2 * _SETTLING_LOOKS):
            self._was_preview = reader.read(2 * _SEARCHING_S).is_preview
            if self._was_preview and reader.metering.steering.watching:
                break
        self.begin(scene)

    def begin(self, scene: Scene) -> None:
        self.reader.camera.scene, self.reader.camera.start_s = scene, self.reader.clock()

    def look(self) -> Observation:
        pause_s = _WAITING_S if self.visits.tries or self.reader.elapsed_s > 1.3 else _FOLLOWING_S
        if self.observation.visit is None:
            pause_s = 0 if self._was_preview else _SEARCHING_S
        frame = self.reader.read(0 if self.reader.processor.slowness else pause_s)
        self._was_preview = frame.is_preview
        self.observation = self.visits.see(frame)
        self.reader.metering.attend(frame, self.observation.visit is not None, self._pipeline.last_found)
        return self.observation


def play(doorway: Doorway, rng: Generator) -> Played:
    """Until the visit's verdict. The visitor follows the door's advice, and an attacker does too."""
    reader, camera = doorway.reader, doorway.reader.camera
    recorder = Random(int(rng.integers(2**32)))
    reader.on_play = lambda flashes: _luckiest_recording(flashes, camera.scene.rig.interval_s, recorder)
    rests_at_s, followed = camera.scene.movement.rests_at_s, []
    seen, advice, since_s, tries = Observation(), None, 0.0, list[Try]()
    while seen.verdict is None and reader.elapsed_s < _PATIENCE_S:
        seen, movement = doorway.look(), camera.scene.movement
        tries = doorway.visits.tries or tries
        if seen.advice is not advice or reader.elapsed_s < movement.rests_at_s:
            advice, since_s = seen.advice, reader.elapsed_s
        elif advice and reader.elapsed_s > since_s + _REACTION_S:
            camera.scene = replace(camera.scene, movement=movement.following(advice, reader.elapsed_s, rng))
            followed += [advice] * (camera.scene.movement is not movement)
    zero_s = camera.start_s + rests_at_s
    flashes = [Flash(flash.led, flash.on_s - zero_s, flash.off_s - zero_s) for flash in reader.flashes]
    return Played(seen.verdict, reader.clock() - zero_s, reader.delivered_s - zero_s, tries, flashes, followed)


def _luckiest_recording(flashes: Sequence[Flash], interval_s: float, rng: Random) -> Sequence[Flash]:
    """Another challenge with the same lights in the same order, played so that each switches in the right frame."""
    # If this challenge's switches were aimed at one part of the frame, the recorded one's were too.
    phases = np.array([(flash.on_s, flash.off_s) for flash in flashes]) - flashes[0].on_s
    window = Window(0, float(np.ptp((phases + interval_s / 2) % interval_s)))
    for number in range(_RECORDINGS):
        recorded = plan(0, interval_s, bool(number % 2), window, rng)
        pairs = list(zip(flashes, recorded, strict=True))
        behind_s = np.array([(now.on_s - then.on_s, now.off_s - then.off_s) for now, then in pairs])
        if np.abs(behind_s - (start_s := behind_s.mean())).max() < interval_s / 2:
            return [Flash(now.led, then.on_s + start_s, then.off_s + start_s) for now, then in pairs]
    return flashes
