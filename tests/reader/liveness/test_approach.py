"""When the first flash comes, for a hand that is still arriving."""

import numpy as np
import pytest

from palmgate.liveness.readiness import Approach
from palmgate.model.palm import Palm

SIDE_PX = 100


def palm_at(top_px):
    return Palm(np.zeros((540, 400), np.uint8), np.array([[SIDE_PX, 0, 150], [0, SIDE_PX, top_px], [0, 0, 1.0]]))


def first_flash_s(sides_per_s, look_s):
    approach = Approach()
    approach.first_flash_s(0.0, look_s, palm_at(220))
    return approach.first_flash_s(0.05, 0.05 + look_s, palm_at(220 + 0.05 * SIDE_PX * sides_per_s)), approach


def test_a_flash_that_is_due_before_the_next_look_is_set_for_its_own_moment():
    start_s, approach = first_flash_s(sides_per_s=8, look_s=0.08)
    assert 0.13 < start_s == pytest.approx(approach.rests_at_s - 0.07)


def test_a_board_that_can_look_again_in_time_does():
    assert first_flash_s(sides_per_s=8, look_s=0.04)[0] is None


def test_a_hand_that_has_stopped_is_flashed_at_once():
    assert first_flash_s(sides_per_s=0.5, look_s=0.04)[0] == pytest.approx(0.09)


def test_a_hand_that_is_still_far_from_the_middle_is_waited_for_at_any_speed():
    approach = Approach()
    approach.first_flash_s(0.0, 0.08, palm_at(0))
    assert approach.first_flash_s(0.05, 0.13, palm_at(40)) is None


def test_a_slow_board_starts_on_one_look_only_if_the_hand_is_near_the_middle():
    assert Approach().first_flash_s(0.0, 0.1, palm_at(220)) == 0.1
    assert Approach().first_flash_s(0.0, 0.12, palm_at(340)) == pytest.approx(0.151, abs=0.001)
    assert Approach().first_flash_s(0.0, 0.25, palm_at(450)) is None
