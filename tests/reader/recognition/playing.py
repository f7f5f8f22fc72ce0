"""Plays pictures, or a script of found hands, through `Visits`."""

from dataclasses import replace
from functools import cache

import numpy as np

from palmgate.api import extract
from palmgate.model.frame import Frame
from palmgate.model.hands import Retry
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.visit import Visits
from palmgate.simulation.drawn_hands import draw_hand, draw_scene

SIZE = (640, 480)
EMPTY, TENANT = draw_scene(SIZE), draw_hand(1, 3, size=SIZE)
STRANGER, OTHER_STRANGER = draw_hand(2, 3, size=SIZE), draw_hand(3, 3, size=SIZE)


@cache
def tenant():
    return extract(draw_hand(1), person="tenant-1")


@cache
def locator():
    return Pipeline().locator


def beside(left, right):
    return np.hstack([left[:, 100:-100], right[:, 100:-100]])


class RememberingLocator:
    """The real locator, run once for each picture, so that long scenes cost little."""

    def __init__(self):
        self.detections = 0

    def find_again(self, image, view):
        return next((hand for hand in _hands_in(image) if hand.view.shows_same_hand(view)), None)

    def find_another(self, image, known):
        self.detections += 1
        return next((hand for hand in _hands_in(image) if not any(map(hand.view.shows_same_hand, known))), None)


_found = {}


def _hands_in(image):
    if id(image) not in _found:
        # A new locator, since a used one starts at whichever detector pass the last test left it.
        hands, finder = [], Pipeline().locator
        for _ in range(6):
            if hand := finder.find_another(image, [hand.view for hand in hands]):
                hands.append(hand)
        _found[id(image)] = image, hands
    return _found[id(image)][1]


def found_as(image, change):
    """A copy of the picture, in which the locator finds `change(palm)`: another palm, or a `Retry`."""
    copy, (hand,) = image.copy(), _hands_in(image)
    _found[id(copy)] = copy, [replace(hand, palm=change if isinstance(change, Retry) else change(hand.palm))]
    return copy


class Player:
    """Plays 10 frames a second, and counts the searches, which each take `search_s`."""

    def __init__(self, search_s=0.0, templates=None, is_real=False, **options):
        self.now_s, self.searches, pipeline = 0.0, 0, Pipeline()
        self.matches = True
        self.locator = pipeline.locator = locator() if is_real else RememberingLocator()
        gallery = pipeline.gallery(templates or [tenant()])
        identify = gallery.identify

        def counted(palm, **options):
            result = identify(palm, **options) if self.matches else pipeline.gallery().identify(palm)
            self.searches += 1
            self.now_s += search_s
            return result

        gallery.identify = counted
        self.visits = Visits(pipeline, gallery, clock=lambda: self.now_s, **options)

    def observations(self, images, **options):
        for image in images:
            self.now_s += 0.1
            yield self.visits.see(Frame(image, self.now_s), **options)

    def verdicts(self, images):
        return [(each.visit, each.verdict.reason) for each in self.observations(images) if each.verdict]

    def reasons(self, images):
        return [reason for _, reason in self.verdicts(images)]
