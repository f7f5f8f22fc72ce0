"""What every matcher does. Higher scores are closer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from palmgate.matching.thresholds import Scale
from palmgate.model.arrays import Array
from palmgate.model.palm import Palm
from palmgate.model.recognition import Template


@dataclass(frozen=True)
class Scores:
    by_template: Array
    """A score for each template in the index; minus infinity for those that the search ruled out."""
    complete: bool = True
    """False when time ran out before the search was done."""


def never() -> bool:
    return False


class StoredTemplates(Protocol):
    """Templates' bytes, kept outside memory."""

    def __len__(self) -> int: ...

    def read(self, row: int) -> bytes:
        """The same bytes each time, on any thread, or else it raises `PalmgateError`."""


class Index(Protocol):
    """Templates, arranged for searching. A known hand rules out the templates of the other hand."""

    def add(self, templates: Sequence[Template]) -> None:
        """Append templates, in time proportional to their number. Raises `PalmgateError` for a damaged one."""

    def search(self, palm: Palm, enough: float | None = None, out_of_time: Callable[[], bool] = never) -> Scores:
        """Score the palm. With `enough`, the search may stop once a candidate reaches that score."""

    def rely_on(self, stored: StoredTemplates) -> None:
        """Before the first `add`: all that will be added can be read again, so the index need not keep it."""
        return

    def has_fingers(self, row: int) -> bool:
        return False

    def own_fingers(self, row: int, palm: Palm) -> bool | None:
        """Whether the palm's fingers are that template's. None if either side's cannot be read."""
        return None


class Matcher(Protocol):
    """A method that reads no fingers and has had one encoding can inherit the methods that have a body."""

    version: str
    """The encoding of the templates that it makes, and the fit too if they depend on one."""
    max_samples: int
    """How many samples of a palm an enrolment keeps."""
    scale: Scale
    """On which to fit the tail of its strangers' scores."""

    def encode(self, samples: Sequence[Palm]) -> bytes:
        """One template from one or more samples of the same palm."""

    def index(self) -> Index:
        """An empty index."""

    def threshold(self, palms: int, stranger_rate: float) -> float:
        """The score that at most `stranger_rate` of strangers' single pictures reach among so many palms."""

    def reads(self, version: str) -> bool:
        """Whether it can match the templates of that version."""
        return version == self.version

    def in_first_encoding(self, made: Template) -> Template:
        """The template as Palmgate 0.1.0 would have made it, for a reader that has not been upgraded."""
        return made

    def has_fingers(self, data: bytes) -> bool:
        return False

    def shows_fingers(self, palm: Palm) -> bool:
        """Whether the picture shows the fingers as well as this method needs."""
        return True
