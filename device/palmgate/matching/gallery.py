"""A reader's templates, and the decision of whose palm this is."""

from collections.abc import Callable, Iterable

import numpy as np

from palmgate.matching.matcher import Matcher, never
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm
from palmgate.model.recognition import DEFAULT_STRANGER_RATE, Identification, Outcome, Template

TRIES_PER_VISIT = 4
"""Each try is another chance for a stranger, so the threshold allows for them all."""


class Gallery:
    def __init__(
        self, matcher: Matcher, stranger_rate: float = DEFAULT_STRANGER_RATE, min_threshold: float | None = None
    ) -> None:
        self._matcher = matcher
        self._stranger_rate = stranger_rate
        self._min_threshold = -np.inf if min_threshold is None else min_threshold
        self._index = matcher.index()
        self._people: list[str] = []

    def __len__(self) -> int:
        return len(self._people)

    def add(self, templates: Iterable[Template]) -> None:
        batch = list(templates)
        version = self._matcher.version
        for template in batch:
            if template.method != version:
                raise PalmgateError(
                    f"A template made by {template.method} cannot be matched by {version}. "
                    "Run the same version of Palmgate on the laptop and the reader, then sync."
                )
        if batch:
            self._index.add(batch)
            self._people += [template.person for template in batch]

    def threshold(self, frames: int = TRIES_PER_VISIT) -> float:
        return max(self._matcher.threshold(len(self), self._stranger_rate / frames), self._min_threshold)

    def people_matching(self, palm: Palm) -> list[str]:
        """Everyone whom this palm would be taken for, closest first, after a whole search."""
        if not self._people:
            return []
        return self._reaching(self._index.search(palm).by_template, self.threshold())

    def identify(
        self, palm: Palm, frames: int = TRIES_PER_VISIT, out_of_time: Callable[[], bool] = never
    ) -> Identification:
        if not self._people:
            return Identification(Outcome.NO_MATCH, "stranger")
        threshold = self.threshold(frames)
        scores = self._index.search(palm, threshold, out_of_time)
        people = self._reaching(scores.by_template, threshold)
        if not people and not scores.complete:
            return Identification.retry(Retry.OVERRUN)
        best = int(scores.by_template.argmax())
        score = float(scores.by_template[best])
        if score == -np.inf:
            return Identification(Outcome.NO_MATCH, "stranger")
        if len(people) == 1:
            return Identification(Outcome.MATCH, "matched", people[0], people[0], score)
        return Identification(Outcome.NO_MATCH, "ambiguous" if people else "stranger", None, self._people[best], score)

    def _reaching(self, scores: np.ndarray, threshold: float) -> list[str]:
        rows = sorted(np.flatnonzero(scores >= threshold), key=lambda row: -scores[row])
        return list(dict.fromkeys(self._people[row] for row in rows))
