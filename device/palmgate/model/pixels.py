"""A picture in grey or in colour, whichever it came as. One that is already so is returned, not copied."""

import cv2

from palmgate.model.arrays import Image


def in_grey(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image


def in_colour(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
