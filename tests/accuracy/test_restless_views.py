"""Real hands in simulated views that never settle. With -s it prints the figures of docs/reader.md."""

import os

import numpy as np
import pytest

from palmgate.recognition.pipeline import Pipeline
from palmgate_lab.spoof_sim.dataset import Dataset
from tests.support.restless_views import KINDS, film, replay

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]

ROOMS = int(os.environ.get("PALMGATE_RESTLESS_ROOMS", "1"))
HANDS = 6
HELD_OUT = slice(1, None, 2)
MOST_WOKEN = {"lamp": 0.2, "leaves": 0.2, "dim lamp": 0.2, "dim leaves": 0.2}


@pytest.fixture(scope="module")
def hands(data):
    pipeline = Pipeline()
    return Dataset(data, pipeline, HELD_OUT), pipeline.locator


@pytest.mark.parametrize("kind", KINDS)
def test_the_models_rest_but_are_awake_when_they_can_first_find_the_hand(hands, kind):
    seeds = ([1, list(KINDS).index(kind), room] for room in range(ROOMS))
    rooms = [replay(*film(kind, *hands, np.random.default_rng(seed), HANDS)) for seed in seeds]
    woken, late = np.mean([woken for woken, _ in rooms]), [looks for _, each in rooms for looks in each]
    print(
        f"\n{kind}: {woken:.0%} of looks wake the models. Of {len(late)} hands, late by {[*filter(None, late)]} looks"
    )
    assert woken <= MOST_WOKEN.get(kind, 1)
    assert len(late) > ROOMS * HANDS / 2
    assert np.median(late) == 0
    assert max(late) <= 1
