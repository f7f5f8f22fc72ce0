"""What a check found, and the person who helps with it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class Result(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    part: str
    result: Result
    detail: str
    fix: str = ""


class Attendant(Protocol):
    patience_s: float
    """How long to wait for them to press a switch or show a hand."""

    def agrees(self, question: str) -> bool | None:
        """None if nobody is there to answer."""

    def tell(self, text: str) -> None: ...


def not_tried(part: str) -> Finding:
    return Finding(part, Result.SKIPPED, "not tried")
