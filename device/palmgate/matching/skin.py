"""Whether a crop has the texture of skin, for matchers that would otherwise match a defect with itself.

Histograms and energies sum over whole regions, so two strangers under the same glare, blur or stripes look alike.
The limits lie just outside what real palms show.
"""

import cv2
import numpy as np

from palmgate.model.arrays import Array
from palmgate.model.palm import Palm

NOT_SKIN_PENALTY = 1.0
"""Taken from all of a probe's scores: they keep their order, and none can reach a threshold."""

SIDE_PX = 128
GRAIN_TO_SLOPE = (0.037, 0.084)  # Less is blur or drawn lines; more is noise or a pattern.
MIN_GRAIN_TO_CONTRAST = 0.03
MAX_ONE_DIRECTION = 0.76
MAX_CLIPPED = 0.015
MAX_SPOT_TO_GRAIN = 22
MAX_WAVE_BY_SIGMA = {1: 0.17, 2: 0.36}


def looks_like_skin(palm: Palm) -> bool:
    crop = palm.crop(SIDE_PX).astype(np.float32)
    fine, smooth = (cv2.GaussianBlur(crop, (0, 0), sigma) for sigma in (1, 2.5))
    grain = float(np.median(abs(fine - smooth)[::2, ::2]))

    along_x, along_y = cv2.Sobel(fine, -1, 1, 0), cv2.Sobel(fine, -1, 0, 1)
    xx, yy, xy = (float(np.mean(product)) for product in (along_x**2, along_y**2, along_x * along_y))
    slope, contrast = np.sqrt(xx + yy), crop.std()

    coarse = cv2.resize(smooth, (SIDE_PX // 4, SIDE_PX // 4), interpolation=cv2.INTER_AREA)
    spot = abs(cv2.GaussianBlur(coarse, (0, 0), 1) - cv2.GaussianBlur(coarse, (0, 0), 4))[4:-4, 4:-4].max()
    return bool(
        GRAIN_TO_SLOPE[0] * slope < grain < GRAIN_TO_SLOPE[1] * slope
        and grain > MIN_GRAIN_TO_CONTRAST * contrast
        and np.hypot(xx - yy, 2 * xy) < MAX_ONE_DIRECTION * (xx + yy)
        and np.mean((crop >= 250) | (crop <= 2)) < MAX_CLIPPED
        and spot < MAX_SPOT_TO_GRAIN * grain
        and all(_strongest_wave(fine, sigma) < limit for sigma, limit in MAX_WAVE_BY_SIGMA.items())
    )


def _strongest_wave(crop: Array, sigma: float) -> float:
    """How much of the pattern of lighter and darker patches, at this scale, is one regular wave."""
    half = cv2.resize(crop, (SIDE_PX // 2, SIDE_PX // 2), interpolation=cv2.INTER_AREA)
    band = cv2.GaussianBlur(half, (0, 0), sigma) - cv2.GaussianBlur(half, (0, 0), 3 * sigma)
    power = np.fft.fftshift(abs(np.fft.fft2(np.where(band > np.median(band), 1, -1))) ** 2)
    return float(2 * cv2.boxFilter(power, -1, (2, 2), normalize=False).max() / power.sum())


def penalty(palm: Palm) -> float:
    return 0.0 if looks_like_skin(palm) else NOT_SKIN_PENALTY
