"""The camera code, against a picamera2 and a USB camera that behave as the real ones are known to."""

import time

import cv2
import numpy as np
import pytest

from palmgate.config.sections import CameraConfig
from palmgate.hardware.camera import open_camera
from palmgate.hardware.errors import CameraError
from palmgate.hardware.metering import Metering
from palmgate.hardware.orientation import Orientation
from palmgate.hardware.sensor import Box, Steering
from palmgate.hardware.usb_camera import UsbCamera
from palmgate.model.frame import Frame
from palmgate.model.palm import Palm
from palmgate_lab.simulation.libraries import picamera2
from tests.support.running_door import wait_for

SMALL = CameraConfig(width_px=640, fps=50)
PALM = Box(0.5, 0.25, 0.75, 0.5)


@pytest.fixture
def metering():
    return Metering(Orientation())


@pytest.fixture
def camera(pi, metering):
    camera = open_camera(SMALL, metering)
    yield camera
    assert camera.close()


def driver():
    return picamera2.Picamera2.opened[-1]


def awake(camera, metering):
    metering.wake()
    return wait_for(lambda: not (frame := camera.read()).is_preview and frame)


def test_it_asks_for_the_whole_view_in_blue_green_red_and_exposes_by_hand(pi, camera, metering):
    pi.show(np.full((9, 16, 3), (200, 140, 0), np.uint8))
    frame = wait_for(lambda: (frame := awake(camera, metering)).exposure_s == 0.01 and frame)
    assert frame.image.shape == (360, 640, 3)
    assert frame.image[0, 0, 0] > frame.image[0, 0, 1] > frame.image[0, 0, 2] == 0
    assert driver().camera_config["sensor"]["output_size"] == (2304, 1296)
    assert (frame.interval_s, frame.readout_s) == (0.02, 0.017849)


def test_a_still_view_gives_previews_until_something_moves(pi, camera):
    scene = np.full((360, 640, 3), 140, np.uint8)
    pi.show(scene)
    assert wait_for(lambda: (frame := camera.read()).is_preview and frame).image.shape == (90, 160, 3)
    scene[:100, :200] = 20
    pi.show(scene)
    wait_for(lambda: not (frame := camera.read()).is_preview and frame.image[0, 0, 0] < 60)


def test_a_slow_reader_gets_the_newest_frame_except_while_the_exposure_is_held(camera, metering):
    def frames_behind():
        """How many frames taken during a pause come out after it."""
        awake(camera, metering)
        free = []
        wait_for(lambda: free.append(time.monotonic()) or len(free) > 15)
        paused_until_s = time.monotonic() - 0.1
        return sum(camera.read().at_s < paused_until_s for _ in range(3))

    assert frames_behind() <= 1
    metering.is_held = True
    assert frames_behind() >= 2


@pytest.mark.parametrize(("palm", "background"), [(35, 240), (250, 20)], ids=["against the sky", "in a dark porch"])
def test_exposure_and_focus_follow_the_palm_not_the_background(pi, camera, metering, palm, background):
    scene = np.full((360, 640, 3), background, np.uint8)
    scene[90:180, 320:480] = palm
    pi.show(scene)

    def palm_is_well_exposed():
        frame = awake(camera, metering)
        metering.follow(Palm(frame.image, np.array([[200, 0, 300], [0, 112.5, 78.75], [0, 0, 1]])))
        is_steered = frame.exposure_s != 0.008 and metering.is_settled
        return is_steered and 110 <= frame.image[135, 400, 0] <= 210 and frame

    assert wait_for(palm_is_well_exposed).exposure_s <= 0.01
    assert all(palm_is_well_exposed() for _ in range(8))
    wait_for(lambda: camera.read() and driver().module.controls.get("AfWindows") == [(2304, 648, 1152, 648)])

    metering.follow(None)
    wait_for(lambda: camera.read() and driver().module.controls["AfMode"] == 0)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_and_the_shutter_turn_with_the_picture(rotation, mirror):
    def box_of(image):
        x, y, width, height = cv2.boundingRect(image)
        return Box(*np.divide((x, y, x + width, y + height), image.shape[::-1] * 2))

    orientation = Orientation(rotation, mirror)
    marked = np.zeros((40, 80), np.uint8)
    marked[10:20, 40:60] = 1
    assert orientation.on_sensor(box_of(orientation.upright(Frame(marked, 0)).image)) == pytest.approx(PALM)
    row_numbers = orientation.upright(Frame(np.indices((40, 80))[0].astype(np.int16), 0))
    x, y = row_numbers.sweep
    assert row_numbers.image[5 + y, 5 + x] == row_numbers.image[5, 5] + 1


class FakeCapture:
    plugged_in = True

    def __init__(self, *_):
        self.properties = {}

    def isOpened(self):
        return self.plugged_in

    def set(self, name, value):
        if name == cv2.CAP_PROP_EXPOSURE and self.properties[cv2.CAP_PROP_AUTO_EXPOSURE] != 1:
            return False
        self.properties[name] = value
        return True

    def get(self, name):
        return self.properties.get(name, 0.0)

    def grab(self):
        return self.plugged_in

    def retrieve(self):
        return True, np.zeros((48, 64, 3), np.uint8)


def test_a_usb_camera_claims_an_exposure_only_once_it_has_settled_and_says_when_it_is_unplugged(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", FakeCapture)
    sensor = UsbCamera(CameraConfig(source="usb"))
    assert sensor.read().exposure_s == 0
    sensor.steer(Steering(exposure_s=0.005, gain=2.0))
    assert [sensor.read().exposure_s for _ in range(5)] == [0, 0, 0, 0.01, 0.01]
    sensor.steer(Steering(watching=True))
    assert sensor.read().image.shape == (120, 160, 3)
    monkeypatch.setattr(FakeCapture, "plugged_in", False)
    with pytest.raises(CameraError, match="stopped"):
        sensor.read()
    with pytest.raises(CameraError, match="No USB camera"):
        UsbCamera(CameraConfig(source="usb"))
