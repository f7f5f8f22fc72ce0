"""From a stream of frames to at most one verdict for each hand, within the latency budget."""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from palmgate.matching.gallery import Gallery
from palmgate.matching.matcher import never
from palmgate.model.frame import Frame
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm
from palmgate.model.pixels import resized
from palmgate.model.recognition import Identification, Outcome
from palmgate.recognition.hands_in_view import HandsInView, TrackedHand
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.tries import Tries
from palmgate.vision import quality
from palmgate.vision.motion import MotionGate

_ATTENTION_S = 0.5  # How long a hand that cannot be tried is followed alone, before others are looked for too.
_MAX_TRIED_PALM_SIDES_PER_S = 6.0
_THUMBNAIL = (40, 30)


@dataclass(frozen=True)
class Observation:
    visit: int | None = None
    """None while no hand is being shown."""
    palm: Palm | None = None
    advice: Retry | None = None
    verdict: Identification | None = None
    usable_at_s: float | None = None
    """When this visit's budget began."""
    rested_at_s: float | None = None
    """When the hand first came to rest, where that is another moment."""


@dataclass
class _Visit:
    number: int
    hand: TrackedHand
    tries: Tries
    attended_at_s: float
    was_kept: bool = False
    """The caller has tried this hand, and gives it a verdict of its own when the visit ends."""


class Visits:
    def __init__(
        self,
        pipeline: Pipeline,
        gallery: Gallery,
        budget_s: float = 1.0,
        clock: Callable[[], float] = time.monotonic,
        require_fingers: bool = True,
    ) -> None:
        self.pipeline = pipeline
        self.gallery = gallery
        self._budget_s = budget_s
        self._clock = clock
        self._require_fingers = require_fingers
        self._motion = MotionGate()
        self._hands = HandsInView(pipeline.locator)
        self._numbers = itertools.count(1)
        self._visit: _Visit | None = None
        self._previous_frame_s = -math.inf

    def see(self, frame: Frame, keep_hand: bool = False, search: bool = True) -> Observation:
        """With `keep_hand`, the visit goes on while any hand is in its place, and no other is looked for.

        Without `search`, the caller calls `identify`, `advice` and `decide` itself.
        """
        if frame.is_preview:
            return Observation(self._visit.number if self._visit else None)
        self._track(frame, keep_hand)
        visit, shown = self._visit, self._next_hand(frame.at_s)
        if visit and (shown or visit.hand not in self._hands.hands or visit.hand.is_background):
            # A hand that leaves or is swapped after a failed try gets its verdict, or the throttle would miss it.
            if visit.tries.failure and not visit.hand.is_decided:
                self.pipeline.last_found = None
                return self._conclude(visit, None, visit.tries.failure)
            if shown or not self._is_attended(visit, frame.at_s):
                visit.hand.is_decided |= visit.was_kept
                self._visit = None
        if shown:
            tries = Tries(self.identify, self._budget_s, self._clock)
            self._visit = _Visit(next(self._numbers), shown, tries, frame.at_s)
        return self._observe(frame.at_s, search)

    def glance(self, frame: Frame) -> Palm | None:
        """Roughly where the hand being shown is, in less time than `see`. If that is not plain, `see` must look."""
        palm = self._hands.glance(self._visit.hand, frame) if self._visit and not frame.is_preview else None
        if palm:
            self.pipeline.last_found, self._previous_frame_s = palm, frame.at_s
        return palm

    def identify(self, palm: Palm, out_of_time: Callable[[], bool] = never) -> Identification:
        """One try, by the door's rules. It does not use the hand models, so any thread may call it."""
        found = self.gallery.identify(palm, out_of_time=out_of_time)
        return found.bound_to_fingers() if self._require_fingers else found

    def advice(self, palm: Palm) -> Retry | None:
        """What would make this picture a clear one. It depends on the picture alone."""
        advice = quality.advice(palm)
        if advice is None and self._require_fingers and palm.landmarks is not None:
            return None if self.pipeline.matcher.shows_fingers(palm) else Retry.SHOW_FINGERS
        return advice

    def decide(self, is_matched: bool = False) -> None:
        """The hand being shown has had its verdict, and gets no other while it stays."""
        if self._visit:
            self._visit.hand.is_decided = True
            if is_matched:
                self._visit.hand.match()
            self._motion.wake()

    def _track(self, frame: Frame, keep_hand: bool) -> None:
        visit, hands = self._visit, self._hands
        keep_hand = keep_hand and visit is not None and not visit.hand.is_background
        hands.next_frame(frame.at_s, visit.hand if visit and keep_hand else None)
        if visit:
            hands.follow(visit.hand, frame)
            if keep_hand:
                visit.attended_at_s, visit.was_kept = frame.at_s, True
        if not (visit and self._is_attended(visit, frame.at_s, keep_hand)):
            has_moved = self._motion.should_detect(resized(frame.image, _THUMBNAIL), frame.at_s)
            if visit or has_moved or hands.is_any_leaving:
                hands.look_around(frame, for_new_hands=has_moved)
        hands.forget_the_gone(frame.at_s, max(self._previous_frame_s, frame.at_s - _ATTENTION_S / 2))
        self._previous_frame_s = frame.at_s

    def _is_attended(self, visit: _Visit, now_s: float, keep_hand: bool = False) -> bool:
        """Whether this hand has the reader to itself."""
        if visit.hand not in self._hands.visible or (visit.hand.is_decided and not keep_hand):
            return False
        return visit.tries.usable_at_s is not None or now_s - visit.attended_at_s < _ATTENTION_S

    def _next_hand(self, now_s: float) -> TrackedHand | None:
        """The hand that should have a new visit now. The nearest is the likeliest to be shown on purpose."""
        visit, visible = self._visit, self._hands.visible
        if visit and self._is_attended(visit, now_s):
            return None
        waiting = [hand for hand in visible if not hand.is_decided and not (visit and hand is visit.hand)]
        if usable := [hand for hand in waiting if isinstance(hand.palm, Palm)]:
            return max(usable, key=lambda hand: hand.found.view.side_px)
        # Among hands that need coaching, the newest is the one whose owner is listening.
        newest = max(waiting, key=lambda hand: hand.first_seen_s, default=None)
        if newest is None or newest.is_background:
            return None
        if visit is None or visit.hand.is_decided:
            return newest
        return newest if not visit.tries.count and newest.first_seen_s > visit.hand.first_seen_s else None

    def _observe(self, now_s: float, search: bool) -> Observation:
        visit = self._visit
        hand = visit.hand if visit and visit.hand in self._hands.visible else None
        self.pipeline.last_found = hand.found.palm if hand and isinstance(hand.found.palm, Palm) else None
        if visit is None:
            return Observation()
        palm = hand.palm if hand and not hand.is_doubtful else None
        at_rest = palm if isinstance(palm, Palm) and not visit.hand.is_moving else None
        if visit.hand.is_decided:
            return Observation(visit.number, at_rest, usable_at_s=visit.tries.usable_at_s)

        if at_rest:
            advice = self.advice(at_rest) if search else None
        else:
            advice = Retry.HOLD_STILL if isinstance(palm, Palm) else palm
        verdict = self._try(visit, palm, advice, now_s) if search and isinstance(palm, Palm) else None
        if verdict is None and visit.tries.is_late():
            verdict = visit.tries.failure
        if verdict:
            return self._conclude(visit, at_rest, verdict)
        return Observation(visit.number, at_rest, advice, None, visit.tries.usable_at_s)

    def _try(self, visit: _Visit, palm: Palm, advice: Retry | None, now_s: float) -> Identification | None:
        speed = visit.hand.speed
        if speed and visit.hand.is_moving:
            # Tries are few, so one is spent on a moving hand only if its picture is as good as an enrolment's.
            is_sharp = speed < _MAX_TRIED_PALM_SIDES_PER_S and quality.enrolment_fault(palm) is None
            return visit.tries.moving(palm if is_sharp else None, now_s)
        return visit.tries.still(palm, advice, now_s, has_rested=speed is not None)

    def _conclude(self, visit: _Visit, palm: Palm | None, verdict: Identification) -> Observation:
        self.decide(is_matched=verdict.decision is Outcome.MATCH)
        return Observation(visit.number, palm, None, verdict, visit.tries.usable_at_s)
