"""Pictures of the contour locator's stages."""

import cv2
import numpy as np

from palmgate.model.arrays import Array, Image
from palmgate.model.pixels import in_colour
from palmgate.vision.contour.silhouette import Silhouette
from palmgate.vision.contour.webs import Webs

_WHITE, _GREEN, _YELLOW, _BLUE = (255, 255, 255), (80, 220, 80), (0, 220, 255), (255, 160, 60)


def draw_distances(webs: Webs) -> Image:
    """The smoothed distance from the wrist along the outline: fingers are peaks and webs are troughs."""
    picture = np.zeros((240, 640, 3), np.uint8)
    x = np.linspace(10, 630, len(webs.distances))
    y = 230 - 220 * webs.distances / webs.distances.max()
    _draw_line(picture, np.column_stack([x, y]), _WHITE, closed=False)
    return picture


def draw_webs(image: Image, shape: Silhouette, webs: Webs, sides: Array, corners: Array) -> Image:
    picture = in_colour(image).copy()
    _draw_line(picture, shape.outline, _WHITE)
    _draw_line(picture, sides, _BLUE)
    _draw_line(picture, corners, _GREEN)
    for point in (webs.wrist, *webs.fingers, *([] if webs.thumb is None else [webs.thumb])):
        cv2.circle(picture, (round(point[0]), round(point[1])), 5, _YELLOW, cv2.FILLED, cv2.LINE_AA)
    return picture


def _draw_line(picture: Image, points: Array, colour: tuple[int, int, int], closed: bool = True) -> None:
    cv2.polylines(picture, [points.round().astype(np.int32)], closed, colour, 2, cv2.LINE_AA)
