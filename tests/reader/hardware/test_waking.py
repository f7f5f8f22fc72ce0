"""When a watched view is shown to the hand models."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from palmgate.hardware import sensor
from palmgate.hardware.sensor import Watch
from palmgate.hardware.waking import Waking

STEP_S = 0.06


def view(columns=0, level=200):
    thumbnail = np.full((30, 40), 100, np.uint8)
    thumbnail[:, :columns] = level
    return thumbnail


def woken(views):
    waking = Waking()
    return [number for number, one in enumerate(views) if waking.is_due(one, 1.0, 10 + number * STEP_S, True, False)]


def test_a_still_view_is_searched_only_now_and_then():
    later = [number * STEP_S for number in woken([view()] * 700) if number * STEP_S > 5]
    assert len(later) == 2


def test_a_hand_too_like_the_wall_to_show_movement_is_still_searched_soon():
    first = next(number for number in woken([view()] * 120 + [view(10, 108)] * 60) if number >= 120)
    assert (first - 120) * STEP_S <= 1.5


def first_searched(fronts):
    return next(number for number in woken([view()] * 120 + [*map(view, fronts)]) if number >= 120) - 120


def test_what_enters_is_searched_once_it_has_left_the_edge():
    assert first_searched([1, 3, 7, 13, 19, 23, 24]) == 3


def test_what_stops_at_the_edge_is_searched_there():
    assert first_searched([2, 5, 6, 6]) == 2


def wall(rng):
    return cv2.resize(rng.integers(60, 160, (6, 8), np.uint8), (40, 30))


def banded(still, rng):
    return still * (1 + 0.3 * np.sin(np.arange(30) / 3 + rng.uniform(0, 7)))[:, None]


def leafy(still, rng):
    return still + rng.normal(0, 12, still.shape)


def with_screen(still, rng):
    return np.where((np.arange(30) < 12)[:, None] & (np.arange(40) > 20), rng.uniform(0, 255), still)


def with_passers_by(still, rng):
    return np.where((abs(np.arange(30) - 15) < 4)[:, None], np.repeat(rng.uniform(0, 255, 8), 5), still)


def all_screen(still, rng):
    return cv2.resize(rng.uniform(0, 255, (4, 5)), (40, 30))


def stirred(stir, looks, light=1.0, hand_from=None, has_hand=False):
    """Whether each look wakes the models. The hand is 40 levels brighter than the wall."""
    rng, waking = np.random.default_rng(0), Waking()
    still, due = wall(rng), []
    for number in range(looks):
        seen = stir(still, rng)
        if hand_from and number >= hand_from:
            seen[10:22, 12:24] = still[10:22, 12:24] + 40
        due.append(waking.is_due(cv2.convertScaleAbs(seen * light), 1 / light, 10 + number * STEP_S, True, has_hand))
    return due


@pytest.mark.parametrize("light", [1.0, 0.25], ids=["bright", "dim"])
@pytest.mark.parametrize("stir", [banded, leafy, with_screen])
def test_a_view_that_never_settles_is_seldom_searched_until_a_hand_comes(stir, light):
    due = stirred(stir, 310, light, hand_from=300)
    assert np.mean(due[20:60]) > 0.9
    assert 0.03 < np.mean(due[150:300]) < 0.1
    assert all(due[300:])


@pytest.mark.parametrize("stir", [all_screen, with_passers_by])
def test_a_view_in_which_a_hand_could_hide_is_always_searched(stir):
    assert all(stirred(stir, 400)[20:])


def test_a_hand_that_stays_is_not_learnt_as_part_of_the_view():
    assert all(stirred(leafy, 200, has_hand=True)[20:])


def test_a_preview_that_shows_nothing_new_is_held_back_but_not_for_long(monkeypatch):
    rng, watch, now_s = np.random.default_rng(0), Watch(), [0.0]
    monkeypatch.setattr(sensor, "time", SimpleNamespace(monotonic=lambda: now_s[0]))

    def is_given(patch_levels):
        now_s[0] += 0.07
        preview = rng.normal(40, 3, (90, 160, 3))
        preview[30:50, 60:80] += patch_levels
        return watch.is_due() and watch.is_news(cv2.convertScaleAbs(preview))

    assert [is_given(0) for _ in range(6)] == [True, False, False, False, True, False]
    assert is_given(5)
