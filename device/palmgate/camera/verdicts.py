"""From frames to verdicts on one bundle's palms: the part of the camera process that replay uses too."""

import math
from collections.abc import Callable
from typing import Protocol

from palmgate.control.camera_messages import Verdict
from palmgate.exchange.bundle import Bundle
from palmgate.matching.gallery import Gallery
from palmgate.matching.matcher import StoredTemplates
from palmgate.model.frame import Frame
from palmgate.model.hands import Hand, Retry
from palmgate.model.palm import Palm
from palmgate.model.recognition import Outcome
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.samples import take_sample
from palmgate.recognition.visit import Observation, Visits

RELAY_MARGIN_S = 0.05
"""Kept back from the search, for the verdict's way to the relay."""
_BREAK_S = 1.5  # No frame takes this long to search. A camera that has stalled takes longer to reopen.
_SETTLE_S = 2.0  # After a break, exposure and focus may need this long to find a hand that never left.


class Watcher(Protocol):
    gallery: Gallery

    def see(self, frame: Frame) -> Observation: ...


Guard = Callable[[Visits, float], Watcher]
"""Wraps the visits, given their budget, in the light challenge."""


class VerdictMaker:
    def __init__(
        self, budget_s: float, clock: Callable[[], float], guard: Guard | None = None, require_fingers: bool = True
    ) -> None:
        self.pipeline: Pipeline | None = None
        self.watcher: Watcher | None = None
        self.gallery_number: int | None = None
        self.wants_samples = False
        self.observation = Observation()
        self._budget_s, self._clock, self._guard = budget_s - RELAY_MARGIN_S, clock, guard
        self._require_fingers = require_fingers
        self._decided_visit: int | None = None
        self._last_frame_s = -math.inf
        self._settles_at_s: float | None = math.inf
        """After a break in watching, from when an empty view can be believed. None once one has been."""

    @property
    def palms(self) -> int:
        return len(self.watcher.gallery) if self.watcher else 0

    @property
    def has_undecided_hand(self) -> bool:
        return self.observation.visit not in (None, self._decided_visit)

    @property
    def view_is_empty(self) -> bool:
        return self.observation.visit is None and self._settles_at_s is None

    @property
    def last_palm(self) -> Palm | None:
        """Where a palm was last looked for and found, even if it was too dark, bright or blurred to use."""
        return self.pipeline.last_found if self.pipeline else None

    def unload(self) -> None:
        """No verdict is given until the next `load`."""
        self.gallery_number = None
        if self.watcher and self.pipeline:
            self.watcher.gallery = self.pipeline.gallery()

    def load(self, bundle: Bundle, stored: StoredTemplates | None = None) -> None:
        """Raises `PalmgateError`, after which no verdict is given. `stored` has the data of a bundle that lacks it."""
        self.unload()
        # Keeping the watcher keeps its visit, so a hand that is held up through a sync is not judged again.
        if self.pipeline is None or self.watcher is None or self.pipeline.settings != bundle.recognition:
            pipeline = Pipeline(bundle.recognition)
            _ = pipeline.locator  # Load the models now, not when the first hand comes.
            visits = Visits(pipeline, pipeline.gallery(), self._budget_s, self._clock, self._require_fingers)
            self.pipeline, self.watcher = pipeline, self._guard(visits, self._budget_s) if self._guard else visits
            self._decided_visit, self._last_frame_s = None, -math.inf
        gallery = self.pipeline.gallery()
        if stored:
            gallery.fill_from(bundle.templates, stored)
        else:
            gallery.add(bundle.templates)
        self.watcher.gallery, self.gallery_number = gallery, bundle.number

    def see(self, frame: Frame) -> Verdict | None:
        if self.watcher is None or self.gallery_number is None:
            self.observation, self._settles_at_s = Observation(), math.inf
            self._last_frame_s = -math.inf
            return None
        observation = self.observation = self.watcher.see(frame)
        resumed = self._is_resuming(frame.at_s)
        if (seen := observation.verdict) is None:
            return None
        self._decided_visit = observation.visit
        is_readable = seen.decision is not Outcome.RETRY
        return Verdict(
            gallery=self.gallery_number,
            seen=seen,
            usable_at_s=frame.at_s if observation.usable_at_s is None else observation.usable_at_s,
            decided_at_s=self._clock(),
            rested_at_s=observation.rested_at_s,
            margin=self.watcher.gallery.margin(seen.score) if seen.person and seen.score is not None else 1.0,
            resumed=resumed,
            sample=self._sample(observation.palm) if self.wants_samples and is_readable else None,
        )

    def _is_resuming(self, at_s: float) -> bool:
        """True from a break in the frames until the view has been seen empty."""
        if at_s - self._last_frame_s > _BREAK_S:
            self._settles_at_s = at_s + _SETTLE_S
        self._last_frame_s, seen = at_s, self.observation
        if self._settles_at_s is None:
            return False
        if seen.verdict or (seen.palm and seen.visit == self._decided_visit):
            self._settles_at_s = at_s  # The hand has been found, so its leaving will be seen.
        elif seen.visit is None and at_s >= self._settles_at_s:
            self._settles_at_s = None
        return True

    def _sample(self, palm: Palm | None) -> tuple[bytes, Hand] | None:
        if palm is None or self.pipeline is None:
            return None
        capture = take_sample(self.pipeline, palm.image)
        return None if isinstance(capture, Retry) else (capture.sample.picture, capture.sample.hand)
