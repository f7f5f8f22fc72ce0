"""From landmarks to a palm, if they show an open hand that faces the camera."""

import numpy as np

from palmgate.model.arrays import Image
from palmgate.model.hands import Hand, Retry
from palmgate.model.palm import FINGERTIPS, KNUCKLES, WRIST, Palm
from palmgate.vision.crop_fit import fit_crop
from palmgate.vision.hand_models import Detection, Landmarks
from palmgate.vision.views import FoundHand

_MIN_FINGER_REACH = 1.3  # From the wrist, as a multiple of the knuckle's distance.


def is_plain(detection: Detection, landmarks: Landmarks) -> bool:
    """Both models agree that this is an open hand."""
    return detection.is_sure and isinstance(_open_hand(landmarks), Hand)


def found_hand(image: Image, landmarks: Landmarks | None) -> FoundHand | None:
    return FoundHand(palm_at(image, landmarks), landmarks.next_view()) if landmarks else None


def palm_at(image: Image, landmarks: Landmarks) -> Palm | Retry:
    hand = _open_hand(landmarks)
    return hand if isinstance(hand, Retry) else Palm(image, fit_crop(landmarks.points, hand), hand, landmarks.points)


def _open_hand(landmarks: Landmarks) -> Hand | Retry:
    """Which hand it is, if it is open with its palm to the camera."""
    from_wrist = landmarks.points - landmarks.points[WRIST]
    reach = np.hypot(*from_wrist.T)
    # One short finger is allowed, since it may be missing.
    if np.count_nonzero(reach[FINGERTIPS] <= _MIN_FINGER_REACH * reach[KNUCKLES]) > 1:
        return Retry.OPEN_HAND

    # Seen from the back, the knuckles come in the other hand's order, which contradicts the model's left or right.
    (index_x, index_y), (little_x, little_y) = from_wrist[5], from_wrist[17]
    is_right = index_x * little_y - index_y * little_x < 0
    if is_right != (landmarks.right_hand_probability > 0.5):
        return Retry.TURN_OVER
    return Hand.RIGHT if is_right else Hand.LEFT
