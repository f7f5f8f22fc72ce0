"""The threads that share a light challenge's work."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

WORKERS = 2
"""With the camera's thread and the one that follows the hand, a Pi's four cores."""


def start_workers() -> Executor:
    return ThreadPoolExecutor(WORKERS, "challenge")


def at_once(work: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
    """As `Executor.submit`, but on the calling thread."""
    done: Future[Any] = Future()
    done.set_result(work(*arguments))
    return done
