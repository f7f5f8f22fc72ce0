"""Finding and following hands in video with the small detector."""

import cv2
import numpy as np
import pytest

from palmgate.model.palm import Palm
from palmgate.simulation.drawn_hands import draw_hand, draw_scene
from palmgate.vision.hand_models import LandmarkReader
from palmgate.vision.landmarks import LandmarkLocator

SIZE = (640, 480)
ONE_ROUND = 7
"""Frames in which every pass has its turn."""


@pytest.fixture(scope="module")
def shared_locator():
    return LandmarkLocator()


@pytest.fixture
def locator(shared_locator):
    shared_locator.video.start_afresh()
    return shared_locator


@pytest.fixture
def readings(monkeypatch):
    read, views = LandmarkReader.read, []
    monkeypatch.setattr(LandmarkReader, "read", lambda *given: views.append(given[2]) or read(*given))
    return views


def placed(scale=1.0, shift=(0, 0), turn_deg=0, person=1):
    move = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), turn_deg, scale)
    move[:, 2] += shift
    return cv2.warpAffine(draw_hand(person, size=SIZE), move, SIZE, borderMode=cv2.BORDER_REPLICATE)


def miss(palm, truth):
    return np.linalg.norm(palm.corners() - truth.corners(), axis=1).mean() / truth.side_px


@pytest.mark.parametrize("turn_deg", [0, 70, 180, 260])
def test_a_hand_turned_any_way_is_found_in_its_first_frame(locator, turn_deg):
    picture = placed(0.8, turn_deg=turn_deg)
    assert miss(locator.find_another(picture, []).palm, locator.locate(picture)) < 0.12


@pytest.mark.parametrize("shift", [(-200, -110), (200, -110), (-200, 110), (200, 110), (0, 0)])
def test_a_far_hand_is_found_anywhere_within_a_round(locator, shift):
    picture = placed(0.35, shift)
    found = next(filter(None, (locator.find_another(picture, []) for _ in range(ONE_ROUND))))
    assert np.abs(found.view.centre - np.divide(SIZE, 2) - shift).max() < 40


@pytest.mark.parametrize("scale", [0.6, 1.0, 1.4])
def test_no_part_of_a_known_hand_is_taken_for_another(locator, scale):
    for person in range(3):
        picture = placed(scale, person=person)
        known = (locator.find_another(picture, []) or locator.find_another(picture, [])).view
        assert [locator.find_another(picture, [known]) for _ in range(ONE_ROUND)] == [None] * ONE_ROUND


def test_a_hand_that_stays_half_in_view_is_found_in_its_second_frame(locator):
    picture = placed(shift=(0, 130))
    assert [locator.find_another(picture, []) for _ in range(2)][-1] is not None


def test_a_glance_keeps_up_with_a_quick_hand_without_the_landmark_model(locator, readings):
    first, later = placed(0.7, (-110, 40), 10), placed(0.8, (40, 0))
    found, truth = locator.find_another(first, []), locator.locate(later)
    assert miss(found.palm, truth) > 1
    readings.clear()
    palm = locator.glance(later, found).palm
    assert (isinstance(palm, Palm), palm.image is later, readings) == (True, True, [])
    assert miss(palm, truth) < 0.25


def test_a_glance_finds_nothing_once_the_hand_has_gone(locator):
    assert locator.glance(draw_scene(SIZE), locator.find_another(placed(), [])) is None


def test_video_never_loads_the_models_that_stills_need():
    locator, picture = LandmarkLocator(), placed()
    locator.glance(picture, locator.find_again(picture, locator.find_another(picture, []).view))
    assert not {"detector", "reader"} & vars(locator).keys()


@pytest.mark.parametrize("light", [0.07, 0.15])
def test_a_dark_hand_is_found_at_once(locator, light):
    assert isinstance(locator.find_another(cv2.convertScaleAbs(placed(), alpha=light), []).palm, Palm)
