"""Left or right hand, and the crop, from the finger webs and the palm's width."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from palmgate.model.arrays import Array, Image
from palmgate.model.hands import Hand, Retry
from palmgate.model.palm import Palm
from palmgate.model.pixels import in_colour, packed
from palmgate.model.trace import Trace
from palmgate.vision.contour.silhouette import Silhouette, find_silhouette, is_busy
from palmgate.vision.contour.webs import Webs, find_webs, on_frame_edge
from palmgate.vision.images import fit_within
from palmgate.vision.motion import has_changed
from palmgate.vision.views import FoundHand, View

WORKING_SIDE_PX = 640
STRICTER = (0.15, 0.3, 0.45)  # A stricter threshold finds the shadow between fingers that touch.
SLEEVE = np.array([[-1.3, 2], [1.3, 2], [4, 12], [-4, 12]])  # Where a cuff may be: palm radii from the webs.
CROP_DROP = 1 / 10  # From the webs to the crop, in palm widths.
CROP_SIDE = 2 / 3  # In palm widths.
PALM_WIDTH = (1.45, 2.5)  # In spans from web A to web B. Anything else is not a lone open hand.
MIN_SKIN_IN_CROP = 0.95

THUMBNAIL = (32, 32)
CHANGED_LEVELS = 20
CHANGED_SHARE = 0.02
FRAMES_UNTIL_BACKGROUND = 6
_WHITE, _GREEN, _YELLOW, _BLUE = (255, 255, 255), (80, 220, 80), (0, 220, 255), (255, 160, 60)


class ContourLocator:
    def __init__(self) -> None:
        self._last_change: Image = np.zeros(THUMBNAIL, np.uint8)
        self._still_frames = 0

    def locate(self, image: Image, trace: Trace | None = None) -> Palm | Retry:
        small = fit_within(packed(image), WORKING_SIDE_PX)
        y, x = np.divide(image.shape[:2], small.shape[:2])
        to_image = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        palm = _locate(small, 0.0, trace)
        if palm is Retry.OPEN_HAND:
            retries = (_locate(small, stricter, trace) for stricter in STRICTER)
            palm = next((found for found in retries if isinstance(found, Palm)), palm)
        return palm if isinstance(palm, Retry) else Palm(image, to_image @ palm.to_image, palm.hand)

    def locate_all(self, image: Image, trace: Trace | None = None) -> Iterator[Palm | Retry]:
        yield self.locate(image, trace)

    def locate_quickly(self, image: Image) -> None:
        return None

    def find_again(self, image: Image, view: View) -> FoundHand | None:
        return self._in_video(image)

    def glance(self, image: Image, last: FoundHand) -> FoundHand | None:
        return self.find_again(image, last.view)

    def find_another(self, image: Image, known: Sequence[View]) -> FoundHand | None:
        """Only the largest outline is ever traced."""
        return None if known else self._in_video(image)

    def _in_video(self, image: Image) -> FoundHand | None:
        """A still view with no hand's outline is background. Coaching it would keep a visit open for ever."""
        thumbnail = cv2.resize(np.atleast_3d(image)[::8, ::8, -1], THUMBNAIL, interpolation=cv2.INTER_AREA)
        self._still_frames += 1
        if has_changed(thumbnail, self._last_change, CHANGED_LEVELS, CHANGED_SHARE):
            self._last_change, self._still_frames = thumbnail, 0
        found = self.locate(image)
        is_shapeless = found in (Retry.BUSY_BACKGROUND, Retry.OPEN_HAND)
        if found is Retry.NO_HAND or (is_shapeless and self._still_frames > FRAMES_UNTIL_BACKGROUND):
            return None
        return FoundHand(found, View.middle(image))


def _locate(image: Image, stricter: float, trace: Trace | None) -> Palm | Retry:
    shape = find_silhouette(image, stricter, trace)
    if isinstance(shape, Retry):
        return shape
    webs = find_webs(shape)
    sleeve = None if webs is None else webs.origin + SLEEVE * shape.radius @ webs.axes
    if is_busy(image, shape, sleeve):
        return Retry.BUSY_BACKGROUND
    if webs is None:
        return Retry.OPEN_HAND
    sides = _palm_sides(shape, webs)
    if sides is None:
        return Retry.CENTRE
    width = float(np.linalg.norm(sides[1] - sides[0]))
    if not PALM_WIDTH[0] < width / webs.span < PALM_WIDTH[1]:
        return Retry.OPEN_HAND

    across, down = webs.axes * width
    corner = webs.origin + CROP_DROP * down - CROP_SIDE / 2 * across
    to_image = np.vstack([np.column_stack([CROP_SIDE * across, CROP_SIDE * down, corner]), [0, 0, 1]])
    palm = Palm(image, to_image, _which_hand(shape, webs, width))
    if trace:
        trace("radial-distance", _draw_distances(webs))
        trace("webs", _draw_webs(image, shape, webs, sides, palm.corners()))
    skin = cv2.warpPerspective(
        shape.mask, to_image @ np.diag([1 / 31, 1 / 31, 1]), (32, 32), flags=cv2.WARP_INVERSE_MAP
    )
    return palm if skin.mean() / 255 >= MIN_SKIN_IN_CROP else Retry.CENTRE


def _palm_sides(shape: Silhouette, webs: Webs) -> Array | None:
    """The paper's F1 and F2: where the outline crosses the line half a span below the webs."""
    across, down = webs.upright(shape.outline).T
    below = down > webs.span / 2
    crossings = np.flatnonzero(below != np.roll(below, 1))
    sides = []
    for side in (crossings[across[crossings] < 0], crossings[across[crossings] > 0]):
        if not len(side):
            return None
        sides.append(side[np.argmin(abs(across[side]))])
    if on_frame_edge(shape)[:, sides].any():
        return None
    return shape.outline[sides]


def _which_hand(shape: Silhouette, webs: Webs, width: float) -> Hand:
    """With the fingers up and the palm to the camera, a left hand has its thumb on the left."""
    if webs.thumb is not None:
        points = webs.upright(np.vstack([webs.fingers, webs.thumb]))
        first, *_, fourth = points[np.argsort(points[:, 0])]
        return Hand.LEFT if first[1] > fourth[1] else Hand.RIGHT

    # With only three webs the thumb is out of view, so its side is the one where more skin meets the frame.
    across, down = webs.upright(shape.outline[on_frame_edge(shape).any(0)]).T / width
    beside_palm = across[(down > 0.2) & (down < 1) & (abs(across) > 0.5)]
    left, right = np.count_nonzero(beside_palm < 0), np.count_nonzero(beside_palm > 0)
    if left == right:
        return Hand.UNKNOWN
    return Hand.LEFT if left > right else Hand.RIGHT


def _draw_distances(webs: Webs) -> Image:
    """The smoothed distance from the wrist along the outline: fingers are peaks and webs are troughs."""
    picture = np.zeros((240, 640, 3), np.uint8)
    x = np.linspace(10, 630, len(webs.distances))
    y = 230 - 220 * webs.distances / webs.distances.max()
    _draw_line(picture, np.column_stack([x, y]), _WHITE, closed=False)
    return picture


def _draw_webs(image: Image, shape: Silhouette, webs: Webs, sides: Array, corners: Array) -> Image:
    picture = in_colour(image).copy()
    _draw_line(picture, shape.outline, _WHITE)
    _draw_line(picture, sides, _BLUE)
    _draw_line(picture, corners, _GREEN)
    for point in (webs.wrist, *webs.fingers, *([] if webs.thumb is None else [webs.thumb])):
        cv2.circle(picture, (round(point[0]), round(point[1])), 5, _YELLOW, cv2.FILLED, cv2.LINE_AA)
    return picture


def _draw_line(picture: Image, points: Array, colour: tuple[int, int, int], closed: bool = True) -> None:
    cv2.polylines(picture, [points.round().astype(np.int32)], closed, colour, 2, cv2.LINE_AA)
