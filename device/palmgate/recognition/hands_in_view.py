"""Tells the hands in a video apart, by their place and their lines, so that each can have a visit of its own."""

import math
from dataclasses import dataclass, field

from palmgate.model.frame import Frame
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm
from palmgate.recognition.likeness import Lines
from palmgate.vision import quality
from palmgate.vision.locators import Locator
from palmgate.vision.views import FoundHand, View

GONE_AFTER_S = 0.5
"""A hand lost for less than this is still the same hand."""

_MOST_HANDS = 5
_MAX_PALM_SIDES_PER_S = 2.5  # Faster than this, the hand is still arriving.
_STEADY_LINES = 0.8  # Two frames that correlate this well are clear enough to show that the hand is a different one.
_NEARBY = 0.7  # This and the next are `View.distance`.
_SAME_PLACE = 0.04
_OUTLASTS_COVER_AFTER_S = 3.0
_BACKGROUND_AFTER_S = 10.0


@dataclass(eq=False)
class TrackedHand:
    found: FoundHand
    first_seen_s: float
    seen_at_s: float
    palm: Palm | Retry = Retry.NO_HAND
    """Fit for a search, or why not."""
    speed: float | None = None
    """In palm sides a second. It takes two frames to tell."""
    is_doubtful: bool = False
    """This frame's lines are not this hand's. The next frame will tell whether another hand has taken its place."""
    is_decided: bool = False
    is_matched: bool = False
    lost_at_s: float | None = None
    lines: list[Lines] = field(default_factory=list)
    """Its first clear lines and its latest."""
    other_lines: Lines | None = None
    resting: tuple[float, View] | None = None
    """Since when it has been in one place, and where."""
    longest_rest: tuple[float, View] | None = None

    @property
    def is_moving(self) -> bool:
        return self.speed is not None and self.speed > _MAX_PALM_SIDES_PER_S

    @property
    def is_background(self) -> bool:
        """A poster, say: it stays in one place for longer than people do, and is nobody's."""
        return self.rested_for(_BACKGROUND_AFTER_S)

    @property
    def view(self) -> View:
        """Where to look for it."""
        is_covered = self.lost_at_s is not None and self.rested_for(_OUTLASTS_COVER_AFTER_S)
        return self.longest_rest[1] if self.longest_rest and is_covered else self.found.view

    def rested_for(self, seconds: float) -> bool:
        """Never for a matched hand: someone who comes back must not be taken for a poster of themselves."""
        return not self.is_matched and self.longest_rest is not None and self.longest_rest[0] >= seconds

    def lost_for_s(self, now_s: float) -> float:
        return 0.0 if self.lost_at_s is None else now_s - self.lost_at_s

    def match(self) -> None:
        self.is_matched = True
        if isinstance(self.palm, Palm) and not self.lines:
            self.lines = [Lines.of(self.palm)]

    def move_to(self, found: FoundHand, palm: Palm | Retry, now_s: float) -> None:
        self.speed = _speed(self.found, found, now_s - self.seen_at_s) if now_s > self.first_seen_s else None
        self.found, self.palm, self.seen_at_s, self.lost_at_s = found, palm, now_s, None
        if self.resting is None or self.resting[1].distance(found.view) > _SAME_PLACE:
            self.resting = now_s, found.view
        if self.longest_rest is None or now_s - self.resting[0] > self.longest_rest[0]:
            self.longest_rest = now_s - self.resting[0], self.resting[1]


class HandsInView:
    def __init__(self, locator: Locator) -> None:
        self.hands: list[TrackedHand] = []
        self._locator = locator
        self._unseen: list[TrackedHand] = []
        self._searched_for: list[TrackedHand] = []
        self._kept: TrackedHand | None = None

    @property
    def visible(self) -> list[TrackedHand]:
        return [hand for hand in self.hands if hand not in self._unseen]

    @property
    def is_any_leaving(self) -> bool:
        return any(hand.lost_at_s is not None and not hand.is_background for hand in self.hands)

    def next_frame(self, now_s: float, kept: TrackedHand | None = None) -> None:
        """Whatever lies in the place of `kept` counts as that hand, for this frame."""
        # After a pause in the frames, a hand that was already lost is long gone.
        self.hands = [hand for hand in self.hands if hand.is_background or hand.lost_for_s(now_s) < 2 * GONE_AFTER_S]
        self._unseen, self._searched_for, self._kept = list(self.hands), [], kept

    def follow(self, hand: TrackedHand, frame: Frame) -> None:
        if hand in self._searched_for or hand not in self._unseen:
            return
        self._searched_for.append(hand)
        if not self._is_taken(hand.view) and (found := self._locator.find_again(frame.image, hand.view)):
            self._assign(found, frame.at_s, hand)

    def glance(self, hand: TrackedHand, frame: Frame) -> Palm | None:
        """Keep up with a hand that is in view, without looking at its lines."""
        found = self._locator.glance(frame.image, hand.found) if hand in self.visible else None
        if found is None or isinstance(found.palm, Retry):
            return None
        hand.move_to(found, Retry.HOLD_STILL, frame.at_s)
        return found.palm

    def look_around(self, frame: Frame, for_new_hands: bool) -> None:
        for hand in sorted(self.hands, key=lambda hand: -hand.seen_at_s):
            self.follow(hand, frame)
        if for_new_hands or any(hand.lost_at_s is None or not hand.is_background for hand in self._unseen):
            known = [hand.found.view for hand in self.visible]
            if found := self._locator.find_another(frame.image, known):
                self._assign(found, frame.at_s, None)

    def forget_the_gone(self, now_s: float, previous_frame_s: float) -> None:
        for hand in [hand for hand in self._searched_for if hand in self._unseen and hand.lost_at_s is None]:
            hand.lost_at_s = previous_frame_s
        for hand in [hand for hand in self._unseen if hand.lost_at_s is not None]:
            is_covered = any(hand.view.touches(other.found.view) for other in self.visible)
            if hand.is_background or (is_covered and hand.rested_for(_OUTLASTS_COVER_AFTER_S)):
                hand.lost_at_s = now_s
        kept = [hand for hand in self.hands if hand.lost_for_s(now_s) < GONE_AFTER_S]
        self.hands = sorted(kept, key=lambda hand: -hand.seen_at_s)[:_MOST_HANDS]

    def _is_taken(self, view: View) -> bool:
        return any(view.shows_same_hand(hand.found.view) for hand in self.visible)

    def _assign(self, found: FoundHand, now_s: float, followed: TrackedHand | None) -> None:
        """Decide which hand this is. `followed` is the one whose place it was found in."""
        if self._is_taken(found.view):
            return
        palm, is_kept = quality.checked(found.palm), followed and followed is self._kept and followed.lines
        lines = Lines.of(palm) if isinstance(palm, Palm) and not is_kept else None
        possible = sorted(
            (hand for hand in self._unseen if _may_have_reached(hand, found.view, hand is followed)),
            key=lambda hand: (hand is not followed, hand.view.distance(found.view)),
        )
        known = next((hand for hand in possible if lines and any(map(lines.resembles, hand.lines))), None)
        # Blur hides a hand's lines, so a lost hand is taken to be this one until clear frames show otherwise.
        hand = known or next(iter(possible), None)
        is_unlike = bool(hand and not known and lines and hand.lines)
        if hand and lines and is_unlike and _has_been_replaced(hand, found, lines, now_s):
            replaced, hand = hand, TrackedHand(hand.found, hand.seen_at_s, hand.seen_at_s)
            replaced.other_lines, is_unlike = None, False
            self._searched_for.append(replaced)
        hand = hand or TrackedHand(found, now_s, now_s)
        if hand in self._unseen:
            self._unseen.remove(hand)
        else:
            self.hands.append(hand)
        hand.move_to(found, palm, now_s)
        # Lines that are unlike the hand's twice, and unlike each other too, are only noise.
        hand.is_doubtful = is_unlike and (hand.other_lines is None or hand.is_moving)
        hand.other_lines = lines if is_unlike else None
        if lines and not is_unlike and hand.speed is not None and not hand.is_moving:
            hand.lines = [lines, *hand.lines[-1:]]


def _may_have_reached(hand: TrackedHand, view: View, is_followed: bool) -> bool:
    """A hand can turn up anywhere, but a poster that was covered comes back in its own place."""
    if hand.is_background and hand.lost_at_s is not None:
        return hand.view.distance(view) <= _SAME_PLACE
    return is_followed or not hand.rested_for(_OUTLASTS_COVER_AFTER_S) or hand.view.distance(view) < _NEARBY


def _has_been_replaced(hand: TrackedHand, found: FoundHand, lines: Lines, now_s: float) -> bool:
    speed = _speed(hand.found, found, now_s - hand.seen_at_s)
    is_at_rest = speed is not None and speed <= _MAX_PALM_SIDES_PER_S
    return is_at_rest and hand.other_lines is not None and lines.resembles(hand.other_lines, _STEADY_LINES)


def _speed(before: FoundHand, after: FoundHand, seconds: float) -> float | None:
    if not (isinstance(before.palm, Palm) and isinstance(after.palm, Palm)):
        return None
    moved_px = math.dist(before.palm.corners().mean(axis=0), after.palm.corners().mean(axis=0))
    return moved_px / after.palm.side_px / max(seconds, 1 / 30)
