"""Headless Chromium, whose fake camera plays a clip of drawn hands."""

import shutil
from contextlib import contextmanager

import cv2
import pytest

from palmgate.simulation.drawn_hands import draw_hand, draw_scene

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HAND_ON_CAMERA = 1
PATIENCE_MS = 90_000
_FLAGS = ["--disable-gpu", "--disable-quic", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
_CLIP_FPS = 4


def write_clip(path, person, size=(640, 480)):
    """An empty view, then the hand resting for a second at each of four distances. Chromium plays it in a loop."""
    pictures = [draw_scene(size)]
    for shot, zoom in enumerate((0.88, 1.05, 0.76, 0.95)):
        move = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 0, zoom)
        pictures.append(cv2.warpAffine(draw_hand(person, shot, size=size), move, size, borderMode=cv2.BORDER_REPLICATE))
    with path.open("wb") as clip:
        clip.write(f"YUV4MPEG2 W{size[0]} H{size[1]} F{_CLIP_FPS}:1 Ip A1:1 C420jpeg\n".encode())
        for picture in pictures:
            clip.write((b"FRAME\n" + cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420).tobytes()) * _CLIP_FPS)
    return path


@contextmanager
def launch(clip):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = [*_FLAGS, f"--use-file-for-fake-video-capture={clip}"]
        with playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as launched:
            yield launched


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    with launch(write_clip(tmp_path_factory.mktemp("clip") / "hand.y4m", HAND_ON_CAMERA)) as launched:
        yield launched


@pytest.fixture
def page(chromium):
    """A script's exception, or anything that the content security policy blocks, fails the test."""
    faults = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with chromium.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(PATIENCE_MS)
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("console", note)
        yield opened
    assert faults == []
