"""How often the LEDs may flash, and how failed challenges slow further ones. Time is passed in."""

import math
from collections import deque
from collections.abc import Sequence

FLASHES_PER_SECOND = 3
"""Both LEDs together. Faster flashing can bring on a seizure."""

_FREE_FAILURES = 3
_FIRST_WAIT_S = 2.0
_LONGEST_WAIT_S = 30.0  # A passer-by with a photo keeps nobody out for longer than this.
_FORGET_AFTER_S = 300.0


class FlashLimit:
    def __init__(self, window_s: float = 1.0) -> None:
        self._window_s = window_s
        self._starts_s: deque[float] = deque(maxlen=FLASHES_PER_SECOND)

    def allows(self, starts_s: Sequence[float]) -> bool:
        """Whether flashes may start at these times, which are in order and follow those recorded."""
        every = [*self._starts_s, *starts_s]
        spans = zip(every, every[FLASHES_PER_SECOND:], strict=False)
        return all(last - first > self._window_s for first, last in spans)

    def record(self, start_s: float) -> None:
        self._starts_s.append(start_s)


class Throttle:
    """After a few failed visits in a row, each further one doubles the wait before the next challenge."""

    def __init__(self) -> None:
        self._failures = 0
        self._failed_at_s = -math.inf

    def allows(self, now_s: float) -> bool:
        if self._failures < _FREE_FAILURES:
            return True
        doublings = min(self._failures - _FREE_FAILURES, 10)
        return now_s - self._failed_at_s >= min(_FIRST_WAIT_S * 2**doublings, _LONGEST_WAIT_S)

    def failed(self, now_s: float) -> None:
        if now_s - self._failed_at_s > _FORGET_AFTER_S:
            self._failures = 0
        self._failures += 1
        self._failed_at_s = now_s

    def passed(self) -> None:
        self._failures = 0
