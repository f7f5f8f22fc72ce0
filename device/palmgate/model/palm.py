"""A palm that has been found in a picture."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from palmgate.model.arrays import Array, Image
from palmgate.model.hands import Hand
from palmgate.model.pixels import in_grey, resample

CROP_PX = 128
MARGIN_PX = 24
"""Cut around the crop, so that a probe misplaced by this much still covers its template."""
PATCH_PX = CROP_PX + 2 * MARGIN_PX

# Rows of `Palm.landmarks`.
WRIST = 0
KNUCKLES = [5, 9, 13, 17]
FINGERTIPS = [8, 12, 16, 20]

_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float64)
_MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Palm:
    image: Image
    to_image: Array
    """A 3x3 homography from the crop's unit square, fingers up, to pixel centres in `image`."""
    hand: Hand = Hand.UNKNOWN
    landmarks: Array | None = None
    """21 x 2 hand landmarks in pixels, from locators that have them."""
    is_crop: bool = False

    @classmethod
    def from_crop(cls, crop: Image, hand: Hand = Hand.UNKNOWN) -> "Palm":
        """Treat the whole of a ready-cut picture as the palm."""
        return cls(crop, _spanning(crop), hand, is_crop=True)

    def corners(self, margin: float = 0.0) -> Array:
        """The crop's corners in `image`, clockwise from the top left."""
        square = _UNIT_SQUARE * (1 + 2 * margin) - margin
        return cv2.perspectiveTransform(square[None], self.to_image)[0]

    @cached_property
    def side_px(self) -> float:
        return float(np.sqrt(cv2.contourArea(self.corners().astype(np.float32))))

    @cached_property
    def patch(self) -> Image:
        """The usual crop with its margin, cut once for the quality check and the matcher."""
        if self.is_crop and self.image.shape == (CROP_PX, CROP_PX):
            return cv2.copyMakeBorder(self.image, MARGIN_PX, MARGIN_PX, MARGIN_PX, MARGIN_PX, cv2.BORDER_REPLICATE)
        return self.crop(CROP_PX, MARGIN_PX)

    def crop(self, size_px: int, margin_px: int = 0) -> Image:
        """The palm in grey, `size_px` square, with `margin_px` of its surroundings on every side."""
        corners = self.corners(margin_px / size_px)
        height, width = self.image.shape[:2]
        left, top = np.clip(corners.min(0) - 2, 0, (width - 1, height - 1)).astype(int)
        right, bottom = np.clip(corners.max(0) + 4, (left + 1, top + 1), (width, height)).astype(int)
        part = in_grey(self.image[top:bottom, left:right])
        to_part = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ self.to_image

        # Sampling a large palm directly would alias its ridges, so average them away first.
        shrink = self.side_px / size_px
        while shrink >= 2:
            part = cv2.pyrDown(part)
            to_part = np.diag([0.5, 0.5, 1]) @ to_part
            shrink /= 2
        if shrink > 1.2:
            part = cv2.GaussianBlur(part, (5, 5), 0.5 * np.sqrt(shrink**2 - 1))

        return resample(part, to_part @ _from_pixels(size_px, margin_px), size_px + 2 * margin_px)

    def in_picture(self, size_px: int, margin_px: int = 0) -> Image:
        """1 for each pixel of such a crop that lies inside `image`, and 0 for the rest."""
        if self.is_crop:
            whole = np.ones((size_px, size_px), np.uint8)
            return cv2.copyMakeBorder(whole, margin_px, margin_px, margin_px, margin_px, cv2.BORDER_CONSTANT)
        side = size_px + 2 * margin_px
        # Warps a single pixel stretched over the whole picture, which needs no full-size mask.
        one_pixel = np.linalg.inv(_spanning(self.image)) @ self.to_image @ _from_pixels(size_px, margin_px)
        one_pixel[:2] -= 0.5 * one_pixel[2]
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(np.ones((1, 1), np.uint8), one_pixel, (side, side), flags=flags)

    def mirrored(self) -> "Palm":
        """The same palm as a mirror, or a selfie camera, would show it."""
        other_hand = {Hand.LEFT: Hand.RIGHT, Hand.RIGHT: Hand.LEFT}.get(self.hand, self.hand)
        return replace(self, to_image=self.to_image @ _MIRROR, hand=other_hand, is_crop=False)


def _spanning(image: Image) -> Array:
    """The map from the unit square to the whole picture."""
    height, width = image.shape[:2]
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


def _from_pixels(size_px: int, margin_px: int) -> Array:
    """The map from a crop's pixel centres to the unit square."""
    start = (0.5 - margin_px) / size_px
    return np.array([[1 / size_px, 0, start], [0, 1 / size_px, start], [0, 0, 1]])
