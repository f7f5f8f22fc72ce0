"""Whether a palm is good enough to match, and if not, what the person can do about it."""

import cv2

from palmgate.model.hands import Retry
from palmgate.model.palm import Palm


def fault(palm: Palm) -> Retry | None:
    if palm.side_px < 40:
        return Retry.CLOSER
    crop = palm.crop(64)
    if crop.mean() < 15:
        return Retry.TOO_DARK
    if crop.mean() > 248:
        return Retry.TOO_BRIGHT
    if cv2.Laplacian(crop, cv2.CV_32F).std() < 1:
        return Retry.NO_TEXTURE
    return None
