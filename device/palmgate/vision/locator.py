"""What every locator does."""

from typing import Protocol

from palmgate.model.arrays import Image
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm
from palmgate.model.trace import Trace


class Locator(Protocol):
    def locate(self, image: Image, trace: Trace | None = None) -> Palm | Retry:
        """Find the palm in a picture that stands alone."""

    def track(self, image: Image) -> Palm | Retry:
        """Find the palm in the next frame of a video, starting from where it last was."""
