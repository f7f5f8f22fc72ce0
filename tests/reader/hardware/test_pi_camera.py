"""The Pi camera's driver, against each awkward thing that picamera2 and the camera modules are known to do."""

import time
from contextlib import ExitStack, closing
from itertools import pairwise

import cv2
import numpy as np
import pytest

from palmgate.config.sections import CameraConfig
from palmgate.hardware import frame_queue
from palmgate.hardware.errors import CameraError
from palmgate.hardware.pi_camera import PiCamera
from palmgate.hardware.sensor import Box, Steering
from palmgate_lab.simulation.camera_module import CameraModule
from palmgate_lab.simulation.libraries import picamera2
from tests.support.running_door import wait_for

PALM = Box(0.5, 0.25, 0.75, 0.5)


@pytest.fixture
def open_sensor(pi):
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(closing(PiCamera(CameraConfig(width_px=640, **options))))


def controls():
    return picamera2.Picamera2.opened[-1].module.controls


def frames_apart(frames):
    return [round((b.at_s + b.exposure_s - a.at_s - a.exposure_s) / a.interval_s) for a, b in pairwise(frames)]


def plain(level):
    return np.full((9, 16, 3), level, np.uint8)


@pytest.mark.parametrize(
    ("model", "fps", "readout_ms", "height"),
    [("imx708", 56, 17.8, 360), ("imx219", 60, 11.9, 480), ("imx477", 40, 25, 480), ("imx296", 60, 0, 478)],
)
def test_rate_and_readout_come_from_the_cameras_own_limits(pi, open_sensor, model, fps, readout_ms, height):
    pi.change_camera(model=model)
    frame = open_sensor().read()
    assert (1 / frame.interval_s, 1000 * frame.readout_s) == pytest.approx((fps, readout_ms), abs=0.1)
    assert frame.image.shape == (height, 640, 3)


def test_frames_are_not_blended_with_earlier_ones_though_they_are_by_default(pi, open_sensor):
    def levels_through_a_change(sensor):
        pi.show(plain(0))
        wait_for(lambda: sensor.read().image.max() == 0)
        pi.show(plain(200))
        seen = set()
        wait_for(lambda: seen.add(int(sensor.read().image.max())) or max(seen) > 190)
        return seen - {0}

    sensor = open_sensor()
    assert levels_through_a_change(sensor) == {200}
    controls()["NoiseReductionMode"] = 1
    assert 100 in levels_through_a_change(sensor)


def test_controls_set_from_another_thread_get_lost_but_steered_ones_never_do(open_sensor):
    sensor = open_sensor()
    for gain in (2.0, 3.0, 4.0, 5.0):
        sensor.steer(Steering(0.001, gain))
        assert gain in [sensor.read().gain for _ in range(20)]
    arrived = []
    for gain in (6.0, 7.0, 8.0):
        picamera2.Picamera2.opened[-1].set_controls({"AnalogueGain": gain})
        arrived.append(gain in [sensor.read().gain for _ in range(20)])
    assert not all(arrived)


def test_a_control_waits_behind_the_buffers_and_then_for_the_sensor(open_sensor):
    sensor = open_sensor(fps=20)
    seen = [sensor.read()]
    sensor.steer(Steering(0.001))
    while seen[-1].exposure_s != 0.001:
        seen.append(sensor.read())
    assert 7 <= len(seen) - 1 <= 9 + 3  # A busy machine may have up to three frames waiting.


def test_an_exposure_beyond_the_cameras_limits_is_held_to_them(open_sensor):
    sensor = open_sensor()
    sensor.steer(Steering(1e-6, 100))
    assert wait_for(lambda: (frame := sensor.read()).gain == 16 and frame).exposure_s == 26e-6


def test_a_dropped_frame_shows_as_a_gap_in_the_times(pi, open_sensor):
    pi.change_camera(drop_every=3)
    sensor = open_sensor()
    gaps = frames_apart([sensor.read() for _ in range(9)])
    assert (min(gaps) >= 1, sum(gap > 1 for gap in gaps) >= 4) == (True, True)


def test_a_reader_that_stops_reading_does_not_fill_the_memory(open_sensor):
    sensor = open_sensor()
    first = sensor.read()
    wait_for(lambda: len(sensor._frames._frames) == 8 and sensor._frames._frames[0].at_s > first.at_s + 0.05)
    assert frames_apart([first, sensor.read()])[0] > 2


def test_while_watching_most_frames_are_never_touched(open_sensor, monkeypatch):
    sensor = open_sensor()
    sensor.steer(Steering(watching=True))
    wait_for(lambda: sensor.read().image.shape == (90, 160, 3))
    touched, picture, began_s = [], CameraModule.picture, time.monotonic()
    monkeypatch.setattr(CameraModule, "picture", lambda *each: touched.append(1) or picture(*each))
    for _ in range(6):
        sensor.read()
    assert len(touched) <= 17 * (time.monotonic() - began_s) + 1


@pytest.mark.parametrize(
    ("model", "lens", "is_sharp"), [("imx708", None, True), ("imx708_wide", None, True), ("imx708_wide", 5.0, False)]
)
def test_the_lens_waits_in_focus_for_the_first_hand(pi, open_sensor, model, lens, is_sharp):
    pi.change_camera(model=model)
    pi.show((np.indices((360, 640)).sum(axis=0) // 2 % 2 * 200).astype(np.uint8))
    image = open_sensor(lens_position=lens).read().image
    assert (cv2.Laplacian(image, cv2.CV_32F).std() > 100) == is_sharp


@pytest.mark.parametrize(("fixed", "following", "parked"), [(None, 2, 6.5), (11.0, 0, 11.0)])
def test_the_lens_follows_a_hand_and_waits_where_it_was_unless_it_is_fixed(open_sensor, fixed, following, parked):
    sensor = open_sensor(lens_position=fixed)
    sensor.read()
    for steering, mode in ((Steering(0.001, focus_on=PALM), following), (Steering(0.002), 0)):
        sensor.steer(steering)
        wait_for(lambda steering=steering: sensor.read().exposure_s == steering.exposure_s)
        assert controls()["AfMode"] == mode
    assert controls()["LensPosition"] == parked


def test_a_stall_and_an_unusable_frame_are_told_apart(pi, open_sensor, monkeypatch):
    sensor = open_sensor()
    sensor.read()
    with monkeypatch.context() as impatient:
        impatient.setattr(frame_queue, "STALL_S", 0.1)
        pi.set_camera("stalled")
        with pytest.raises(CameraError, match="ribbon"):
            wait_for(lambda: not sensor.read())
    sensor.close()
    pi.set_camera("working")
    # As from a USB camera, which libcamera also lists.
    monkeypatch.setattr(picamera2.CompletedRequest, "get_metadata", lambda _: {})
    with pytest.raises(CameraError, match=r"ExposureTime.*Raspberry Pi camera"):
        open_sensor().read()


def test_a_picamera2_built_for_another_numpy_is_explained(tmp_path, monkeypatch):
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CameraError, match="system's numpy"):
        PiCamera(CameraConfig())
