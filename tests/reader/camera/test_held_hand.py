"""A hand that stays in view is decided once, whatever happens to the camera process meanwhile."""

from dataclasses import replace

import pytest

from palmgate.camera.verdicts import VerdictMaker
from palmgate.control.camera_messages import Heartbeat
from palmgate.exchange.bundle import Bundle
from palmgate.model.frame import Frame
from palmgate.model.recognition import RecognitionSettings
from tests.support.lockstep_door import STRANGER, LockstepDoor
from tests.support.reader_site import credential, empty_scene, hand, template

GRANT = ("granted", "palm")


class Reader:
    def __init__(self):
        self.door = LockstepDoor(credential("tenant-1"), credential("tenant-2"))
        self.bundle = Bundle(1, 0, templates=(template("tenant-1"), template("tenant-2")))
        self.restart()

    def restart(self):
        self.door.wait(5)
        self.verdicts = VerdictMaker(1.0, self.door.clock)
        self.verdicts.load(self.bundle)

    def sync_settings(self):
        self.verdicts.load(replace(self.bundle, recognition=RecognitionSettings(stranger_rate=1e-5)))

    def stall(self):
        self.door.wait(5)

    def show(self, picture, frames):
        for _ in range(frames):
            self.door.wait(0.2)
            if verdict := self.verdicts.see(Frame(picture, self.door.now_s)):
                self.door.controller.hear(verdict)
            self.door.controller.hear(Heartbeat(seeing=True, view_is_empty=self.verdicts.view_is_empty))


@pytest.mark.parametrize("mishap", [Reader.restart, Reader.sync_settings, Reader.stall])
def test_a_held_hand_unlocks_once_and_again_only_after_it_has_left(mishap):
    reader = Reader()
    reader.show(hand("tenant-1"), 2)
    mishap(reader)
    reader.show(empty_scene() // 20, 5)  # The exposure is still settling.
    reader.show(hand("tenant-1"), 8)
    assert reader.door.decisions == [GRANT]
    reader.show(empty_scene(), 6)
    reader.show(hand("tenant-1"), 8)
    assert reader.door.decisions == [GRANT] * 2


@pytest.mark.parametrize(("has_left", "name"), [(True, "tenant-1"), (False, "tenant-2")])
def test_a_new_visit_just_after_a_restart_is_not_taken_for_the_old_one(has_left, name):
    reader = Reader()
    reader.show(hand("tenant-1"), 2)
    reader.show(empty_scene(), 6 * has_left)
    reader.restart()
    reader.show(hand(name), 2)
    assert reader.door.decisions == [GRANT] * 2


def test_a_plain_match_is_clear_enough_to_pass_a_wait():
    reader = Reader()
    for _ in range(20):
        reader.door.wait(0.1)
        reader.door.see(STRANGER)
    reader.show(hand("tenant-1"), 2)
    assert reader.door.decisions[-2:] == [("denied", "throttled"), GRANT]
