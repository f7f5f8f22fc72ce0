"""The latency budget from a usable hand to the relay, with the hand models slowed to a Pi 4's pace."""

import math

import pytest

from palmgate.camera.verdicts import VerdictMaker
from palmgate.exchange.bundle import Bundle
from palmgate.model.frame import Frame
from palmgate.vision.hand_models import LandmarkReader, PalmDetector
from tests.support.lockstep_door import LockstepDoor
from tests.support.reader_site import credential, hand, template
from tests.support.running_door import ONE_UNLOCK

DETECTOR_S, LANDMARKS_S = 0.077, 0.044
SLOW_MODELS = f"""
import sys, time

def slowed(method, seconds):
    def call(*arguments):
        until_s = time.monotonic() + seconds
        result = method(*arguments)
        time.sleep(max(until_s - time.monotonic(), 0))
        return result
    return call

if "palmgate.camera.process" in sys.orig_argv:
    from palmgate.vision.hand_models import LandmarkReader, PalmDetector
    PalmDetector.detect = slowed(PalmDetector.detect, {DETECTOR_S})
    LandmarkReader.read = slowed(LandmarkReader.read, {LANDMARKS_S})
"""


@pytest.fixture
def visit(monkeypatch):
    """Hold a hand up for 3 s of simulated time. The newest frame is always taken, as from a camera."""
    door, bundle = LockstepDoor(credential("tenant-1")), Bundle(1, 0, templates=(template("tenant-1"),))

    def slow_down(owner, name, seconds):
        method = getattr(owner, name)

        def slowed(*arguments, **options):
            door.now_s += seconds
            return method(*arguments, **options)

        monkeypatch.setattr(owner, name, slowed)

    def play(name, search_s=0.0, delivery_s=0.0):
        verdicts = VerdictMaker(budget_s=1.0, clock=door.clock)
        verdicts.load(bundle)
        slow_down(PalmDetector, "detect", DETECTOR_S)
        slow_down(LandmarkReader, "read", LANDMARKS_S)
        slow_down(verdicts.watcher.gallery, "identify", search_s)
        door.decided_s = []
        while door.now_s < 3:
            if verdict := verdicts.see(Frame(hand(name), math.floor(door.now_s * 30) / 30)):
                door.now_s += delivery_s
                door.controller.hear_verdict(verdict)
                door.decided_s.append(door.now_s - verdict.usable_at_s)
            door.controller.step()
        return door

    return play


@pytest.mark.parametrize(
    ("name", "decision"), [("tenant-1", ("granted", "palm")), ("stranger", ("denied", "stranger"))]
)
def test_a_pi_4_decides_within_the_budget(visit, name, decision):
    door = visit(name, search_s=0.1)
    assert door.decisions == [decision]
    assert 2 * LANDMARKS_S < door.decided_s[0] <= 1.0
    assert door.wiring.unlocked == (name == "tenant-1")


@pytest.mark.parametrize("delay", [{"search_s": 0.95}, {"search_s": 0.6, "delivery_s": 0.4}], ids=["search", "door"])
def test_an_overrun_anywhere_is_a_counted_retry(visit, delay):
    door = visit("tenant-1", **delay)
    assert (door.decisions, door.controller.overruns, door.wiring.lock_history) == ([("retry", "overrun")], 1, [])


@pytest.mark.long
def test_the_real_processes_keep_the_budget_with_slowed_models(door, tmp_path):
    (tmp_path / "slow").mkdir()
    (tmp_path / "slow" / "sitecustomize.py").write_text(SLOW_MODELS)
    door.environment["PYTHONPATH"] += f":{tmp_path / 'slow'}"
    door.configure(recognition={"budget_s": 1}, camera={"width_px": 1280, "fps": 30})
    door.start()
    for visits in range(1, 6):
        assert door.present("tenant-1") == ("granted", "palm")
        door.await_relay(ONE_UNLOCK[:1] + ONE_UNLOCK[1:] * visits)
    latency_ms = door.status()["latency_ms"]
    print(f"Median from a usable hand to the relay: {latency_ms} ms")
    assert latency_ms > 1000 * LANDMARKS_S
