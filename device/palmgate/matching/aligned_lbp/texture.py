"""A palm's texture at two scales, with the parts that show no skin left out."""

from functools import cache, cached_property

import cv2
import numpy as np

from palmgate.model.arrays import Array, Image
from palmgate.model.palm import CROP_PX, MARGIN_PX, Palm

_GLARE_LEVEL = 250
_SHADOW_LEVEL = 4
_HALO = np.ones((9, 9), np.uint8)
_SURROUNDINGS = (21, 21)
_DITHER_LEVELS = 0.05


class Texture:
    """Band-passed pictures of the crop and its margin.

    Where there is nothing to see, they hold faint noise instead. A template's noise and a probe's are unrelated, so
    those parts agree only by chance: a defect cannot match itself, and half a palm scores half as much as a whole one.
    """

    def __init__(self, palm: Palm, is_probe: bool) -> None:
        crop = palm.patch
        self._patch = crop.astype(np.float32)
        self._is_probe = is_probe
        self._skin = palm.in_picture(CROP_PX // 2, MARGIN_PX // 2)
        darkest, brightest, _, _ = cv2.minMaxLoc(crop)
        if darkest <= _SHADOW_LEVEL or brightest >= _GLARE_LEVEL:
            self._leave_out_clipped(crop)
        self.coarse = self._band(cv2.pyrDown(self._patch), self._skin, 0.87, 3.4)
        """Creases, at half size."""

    @cached_property
    def fine(self) -> Array:
        """Wrinkles, at full size."""
        skin = cv2.resize(self._skin, self._patch.shape, interpolation=cv2.INTER_NEAREST)
        return self._band(self._patch, skin, 1.1, 2.2)

    def _leave_out_clipped(self, crop: Image) -> None:
        """Glare and deep shadow take the level of the skin around them, or their edges would ring through it."""
        # One clipped pixel is only grain.
        smooth = cv2.blur(crop, (3, 3))
        exposed = cv2.erode(((smooth > _SHADOW_LEVEL) & (smooth < _GLARE_LEVEL)).view(np.uint8), _HALO)
        weight = exposed + np.float32(1e-4)
        around = cv2.blur(self._patch * weight, _SURROUNDINGS) / cv2.blur(weight, _SURROUNDINGS)
        np.copyto(self._patch, around, where=exposed == 0)
        self._skin &= exposed[::2, ::2]

    def _band(self, grey: Array, skin: Image, narrow_px: float, wide_px: float) -> Array:
        band = _blur(grey, narrow_px) - _blur(grey, wide_px)
        band *= skin
        band += _dither(len(grey), self._is_probe)
        return band


def _blur(grey: Array, sigma_px: float) -> Array:
    side = 2 * round(2.5 * sigma_px) + 1
    return cv2.GaussianBlur(grey, (side, side), sigma_px)


@cache
def _dither(side_px: int, is_probe: bool) -> Array:
    # The legacy generator, because its stream is the same in every numpy.
    noise = np.random.RandomState(int(is_probe)).standard_normal((side_px, side_px)).astype(np.float32)
    return _DITHER_LEVELS * (_blur(noise, 0.7) - _blur(noise, 1.5))
