"""On which side of the lens the roundness check may take the left LED to be."""

import cv2
import numpy as np
import pytest

from palmgate.liveness.judgement import is_round
from palmgate.liveness.margins import Margins
from palmgate.liveness.shape import Rim, Side
from tests.support.lit_scenes import TENANT, sheet


@pytest.mark.parametrize(
    ("lit_from", "is_believed"),
    [(Side(0, -1), True), (Side(0, 1), True), (Side(1, -1), False), (Side(1, 1), False)],
    ids=["as usual", "swapped wires", "from the fingertips", "from the wrist"],
)
def test_another_side_than_the_usual_is_believed_only_across_the_fingers(lit_from, is_believed):
    hand = sheet(TENANT)
    picture, outline = cv2.pyrDown(hand.photo), cv2.pyrDown(hand.outline)
    rim = Rim(picture, hand.joints_mm + np.divide(outline.shape[::-1], 2))
    height = cv2.GaussianBlur(outline / np.float32(255), (0, 0), 4)
    towards = np.indices(outline.shape)[1 - lit_from.axis] / 1000 - 3 * np.gradient(height, axis=1 - lit_from.axis)
    balance = lit_from.sign * towards.ravel()[rim.where]
    even = np.ones_like(balance)
    roundness, side = rim.roundness(balance, even, even, 0 * even[None], Side())
    assert (is_round(roundness, Margins(), False), side) == (is_believed, lit_from if is_believed else Side())
