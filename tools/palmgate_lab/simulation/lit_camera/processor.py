"""A simulated clock on which computing takes the time that it would on a slower board."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

from palmgate.liveness.workers import WORKERS
from palmgate.model.arrays import Image


class _Finishing(Future[Any]):
    def __init__(self, processor: "Processor", finished_s: float) -> None:
        super().__init__()
        self._processor, self._finished_s = processor, finished_s

    def done(self) -> bool:
        return self._processor.clock() >= self._finished_s

    def result(self, timeout: float | None = None) -> Any:
        self._processor.wait_until(self._finished_s)
        return super().result(timeout)


class Processor(Executor):
    """Charges `slowness` seconds for each second of this thread's CPU time. With 0, computing takes no time.

    Work for the challenge's workers is done at once, but on the clock of whichever would be free first.
    """

    def __init__(self, start_s: float, slowness: float) -> None:
        self._now_s, self.slowness = start_s, slowness
        self._counted_s: float | None = time.thread_time()
        self._free_at_s = [start_s] * WORKERS

    def clock(self) -> float:
        if self._counted_s is not None:
            before_s, self._counted_s = self._counted_s, time.thread_time()
            self._now_s += self.slowness * (self._counted_s - before_s)
        return self._now_s

    def wait_until(self, moment_s: float) -> None:
        self._now_s = max(self.clock(), moment_s)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For the simulator's own work."""
        self.clock()
        self._counted_s = None
        try:
            yield
        finally:
            self._counted_s = time.thread_time()

    def receive(self, image: Image, delivered_s: float) -> None:
        """Wait for a frame, which the camera's own thread first copies out of the driver's buffer."""
        with self.paused():
            began_s = time.thread_time()
            image.copy()
            self.wait_until(delivered_s + self.slowness * (time.thread_time() - began_s))

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        callers_s = self.clock()
        self._free_at_s.sort()
        self.wait_until(self._free_at_s[0])
        result = work(*arguments, **named)
        finished_s = self._free_at_s[0] = self.clock()
        self._now_s = callers_s
        future = _Finishing(self, finished_s)
        future.set_result(result)
        return future
