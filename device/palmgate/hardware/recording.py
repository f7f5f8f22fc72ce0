"""Frames from a video or a folder of pictures, in place of a camera."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from palmgate.model.arrays import Image
from palmgate.model.errors import PalmgateError
from palmgate.vision.images import SUFFIXES, WORKING_SIDE_PX, fit_within, image_files, read_image


def recorded_frames(path: Path, complain: Callable[[str], None]) -> Iterator[Image | None]:
    """A frame that cannot be read is complained of and given as None, so that later ones keep their numbers."""
    if not path.exists():
        raise PalmgateError(f"{path}: there is no such video or folder.")
    if path.is_dir() or path.suffix.lower() in SUFFIXES:
        files = sorted(image_files([path]), key=_in_frame_order)
        if not files:
            raise PalmgateError(f"{path} holds no pictures.")
        return _pictures(files, complain)
    video = cv2.VideoCapture(str(path.resolve()))
    found, first = video.read()
    if not found:
        raise PalmgateError(f"{path} is not a video that can be played, or it is empty or damaged.")
    return _video(video, first)


def _in_frame_order(file: Path) -> list[str]:
    """So that 2.jpg comes before 10.jpg."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in file.parts]


def _pictures(files: list[Path], complain: Callable[[str], None]) -> Iterator[Image | None]:
    for file in files:
        try:
            yield read_image(file)
        except PalmgateError as error:
            complain(f"{file}: {error}")
            yield None


def _video(video: cv2.VideoCapture, image: Image) -> Iterator[Image]:
    try:
        found = True
        while found:
            yield fit_within(image, WORKING_SIDE_PX)
            found, image = video.read()
    finally:
        video.release()
