"""The locators that a site can choose."""

from collections.abc import Callable

from palmgate.model.errors import PalmgateError
from palmgate.vision.contour.locator import ContourLocator
from palmgate.vision.landmarks import LandmarkLocator
from palmgate.vision.locator import Locator

LOCATORS: dict[str, Callable[[], Locator]] = {"landmarks": LandmarkLocator, "contour": ContourLocator}


def open_locator(name: str) -> Locator:
    if name not in LOCATORS:
        raise PalmgateError(f'There is no locator "{name}". Choose from: {", ".join(LOCATORS)}.')
    return LOCATORS[name]()
