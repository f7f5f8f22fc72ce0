"""A reader's templates, and the decision of whose palm this is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from palmgate.matching.matcher import Matcher, Scores, StoredTemplates, never
from palmgate.model.arrays import Array
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand, Retry
from palmgate.model.palm import Palm
from palmgate.model.recognition import DEFAULT_STRANGER_RATE, Identification, Outcome, Search, Template

TRIES_PER_VISIT = 4
"""Each try is another chance for a stranger, so the threshold allows for them all."""
NEAR_MISS_RATE = 0.02
"""The share of strangers who score well enough to be taken for a near miss. It admits nobody."""
_STORED_AT_ONCE = 100


class Gallery:
    def __init__(
        self, matcher: Matcher, stranger_rate: float = DEFAULT_STRANGER_RATE, min_threshold: float | None = None
    ) -> None:
        self._matcher = matcher
        self._threshold_for = lru_cache(32)(matcher.threshold)
        self._stranger_rate = stranger_rate
        self._min_threshold = -np.inf if min_threshold is None else min_threshold
        self._index = matcher.index()
        self._people: list[str] = []

    def __len__(self) -> int:
        return len(self._people)

    def add(self, templates: Iterable[Template]) -> None:
        batch = list(templates)
        for template in batch:
            if not self._matcher.reads(template.method):
                raise PalmgateError(
                    f"A template made by {template.method} cannot be matched by {self._matcher.version}. "
                    "Run the same version of Palmgate on the laptop and the reader, then sync."
                )
        if batch:
            self._index.add(batch)
            self._people += [template.person for template in batch]

    def fill_from(self, listed: Sequence[Template], stored: StoredTemplates) -> None:
        """In place of any `add`, for templates whose data is in `stored`. A search may then raise what that does."""
        assert not self._people and len(listed) == len(stored)
        self._index.rely_on(stored)
        for start in range(0, len(listed), _STORED_AT_ONCE):
            batch = enumerate(listed[start : start + _STORED_AT_ONCE], start)
            self.add(Template(each.person, each.hand, each.method, stored.read(row)) for row, each in batch)

    def threshold(self) -> float:
        return max(self._threshold_for(len(self), self._stranger_rate / TRIES_PER_VISIT), self._min_threshold)

    def margin(self, score: float) -> float:
        """How many times less often than the threshold a stranger reaches this score, rounded down to a power of 2."""
        rate = self._stranger_rate / TRIES_PER_VISIT
        thresholds = np.array([self._threshold_for(len(self), rate / 2**halvings) for halvings in range(15)])
        return 2.0 ** int(np.sum(thresholds[1:] - thresholds[0] <= score - self.threshold()))

    def identify(self, palm: Palm, out_of_time: Callable[[], bool] = never) -> Identification:
        threshold = self.threshold()
        scores, view = self._search(palm, threshold, out_of_time)
        people = self._reaching(scores.by_template, threshold)
        if not people and not scores.complete:
            return Identification.retry(Retry.OVERRUN)
        score = float(scores.by_template.max(initial=-np.inf))
        if score == -np.inf:
            return Identification(Outcome.NO_MATCH, Search.STRANGER)
        row = int(scores.by_template.argmax())
        closest = Identification(
            Outcome.NO_MATCH,
            Search.AMBIGUOUS if people else Search.STRANGER,
            candidate=self._people[row],
            score=score,
            fingers=self._index.own_fingers(row, view),
            fingers_enrolled=self._index.has_fingers(row),
        )
        if len(people) == 1:
            return replace(closest, decision=Outcome.MATCH, reason=Search.MATCHED, person=closest.candidate)
        is_near = not people and score >= self._threshold_for(len(self), NEAR_MISS_RATE)
        return replace(closest, is_near_miss=bool(is_near))

    def _search(self, palm: Palm, enough: float, out_of_time: Callable[[], bool]) -> tuple[Scores, Palm]:
        """That hand's templates and, failing those, the other hand's in case one side was a mirrored selfie.

        Also gives the palm, or its mirror image if that came closer.
        """
        if not self._people:
            return Scores(np.empty(0)), palm
        scores = self._index.search(palm, enough, out_of_time)
        if palm.hand is Hand.UNKNOWN or not scores.complete or scores.by_template.max() >= enough:
            return scores, palm
        mirror_image = palm.mirrored()
        mirrored = self._index.search(mirror_image, enough, out_of_time)
        closer = mirror_image if mirrored.by_template.max() > scores.by_template.max() else palm
        return Scores(np.maximum(scores.by_template, mirrored.by_template), mirrored.complete), closer

    def _reaching(self, scores: Array, threshold: float) -> list[str]:
        rows = sorted(np.flatnonzero(scores >= threshold), key=lambda row: -scores[row])
        return list(dict.fromkeys(self._people[row] for row in rows))
