"""Ignoring contact bounce, and the spikes that a lock's coil puts on nearby wires."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Debounced(Generic[T]):
    def __init__(self, value: T, settle_s: float) -> None:
        self._steady = self._latest = value
        self._settle_s = settle_s
        self._changed_at_s = 0.0

    def update(self, now_s: float, reading: T) -> T:
        if reading != self._latest:
            self._latest, self._changed_at_s = reading, now_s
        elif now_s - self._changed_at_s >= self._settle_s:
            self._steady = reading
        return self._steady
