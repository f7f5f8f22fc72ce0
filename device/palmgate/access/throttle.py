"""Slowing further tries after repeated failures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limit:
    free_failures: int
    first_wait_s: float
    longest_wait_s: float
    forget_after_s: float

    def wait_s(self, failures: int) -> float:
        if failures <= self.free_failures:
            return 0.0
        doublings = min(failures - self.free_failures - 1, 16)
        return min(self.first_wait_s * 2**doublings, self.longest_wait_s)


PALMS = "palms"
KEYPAD = "keypad"
PIN_AFTER_PALM = "pin"
PIN_AFTER_NUMBER = "number"

# Any passer-by can run up the first two, which hold everyone back, so their waits stay short. The last two are
# counted for each person, and apart: guessing at someone's number never holds back their palm and PIN.
_SHARED = Limit(free_failures=4, first_wait_s=1, longest_wait_s=30, forget_after_s=300)
_PERSONAL = Limit(free_failures=2, first_wait_s=10, longest_wait_s=900, forget_after_s=86_400)
LIMITS = {PALMS: _SHARED, KEYPAD: _SHARED, PIN_AFTER_PALM: _PERSONAL, PIN_AFTER_NUMBER: _PERSONAL}


def personal(counter: str, token: str) -> str:
    return f"{counter}:{token}"


class Throttle:
    """Failures are stored as counts, without times, so after a restart each wait begins again in full."""

    def __init__(self, now_s: float, stored: Mapping[str, int], store: Callable[[dict[str, int]], None]) -> None:
        self._failures = {counter: (count, now_s) for counter, count in stored.items()}
        self._store = store

    def wait_s(self, counter: str, now_s: float) -> float:
        count, last_s = self._failures.get(counter, (0, now_s))
        return max(last_s + _limit(counter).wait_s(count) - now_s, 0.0)

    def fail(self, counter: str, now_s: float) -> None:
        count, _ = self._failures.get(counter, (0, now_s))
        self._failures[counter] = count + 1, now_s
        self._changed()

    def forgive(self, counter: str) -> None:
        if self._failures.pop(counter, None):
            self._changed()

    def step(self, now_s: float) -> None:
        for counter, (_, last_s) in list(self._failures.items()):
            if now_s >= last_s + _limit(counter).forget_after_s:
                self.forgive(counter)

    def _changed(self) -> None:
        self._store({counter: count for counter, (count, _) in self._failures.items()})


def _limit(counter: str) -> Limit:
    return LIMITS[counter.partition(":")[0]]
