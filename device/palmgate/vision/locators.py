"""What a locator does, and the ones that a site can choose."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from palmgate.model.arrays import Image
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm
from palmgate.model.trace import Trace
from palmgate.vision.contour.locator import ContourLocator
from palmgate.vision.landmarks import LandmarkLocator
from palmgate.vision.views import FoundHand, View


class Locator(Protocol):
    def locate(self, image: Image, trace: Trace | None = None) -> Palm | Retry:
        """Find the palm in a picture that stands alone, as exactly as possible."""

    def locate_all(self, image: Image, trace: Trace | None = None) -> Iterator[Palm | Retry]:
        """That hand, then any others in the picture."""

    def locate_quickly(self, image: Image) -> Palm | None:
        """A palm that can be found in less time, if there is one."""

    def find_again(self, image: Image, view: View) -> FoundHand | None:
        """In a video, the hand that an earlier frame showed."""

    def glance(self, image: Image, last: FoundHand) -> FoundHand | None:
        """Where that hand has got to, in less time than `find_again`. Its palm is placed too roughly for a search."""

    def find_another(self, image: Image, known: Sequence[View]) -> FoundHand | None:
        """In a video, a hand that is in none of these views."""


LOCATORS: dict[str, Callable[[], Locator]] = {"landmarks": LandmarkLocator, "contour": ContourLocator}


def open_locator(name: str) -> Locator:
    if name not in LOCATORS:
        raise PalmgateError(f'There is no locator "{name}". Choose from: {", ".join(LOCATORS)}.')
    return LOCATORS[name]()
