"""The `landmarks` locator: finds a palm against any background, from the hand's 21 landmarks."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import cv2
import numpy as np

from palmgate.model.arrays import Array, Image
from palmgate.model.hands import Retry
from palmgate.model.palm import WRIST, Palm
from palmgate.model.pixels import in_colour
from palmgate.model.trace import Trace
from palmgate.vision.hand_models import Detection, DetectorPass, LandmarkReader, Landmarks, PalmDetector
from palmgate.vision.model_files import DETECTOR, LANDMARKS, LITE_LANDMARKS, model_path
from palmgate.vision.open_hand import found_hand, is_plain, palm_at
from palmgate.vision.quality import is_filled_by_skin
from palmgate.vision.video_search import VideoSearch
from palmgate.vision.views import FoundHand, View

_MAX_REREADINGS = 4
_SETTLED = 0.03  # The view's size changes by less than this share between two readings.
_STILL_PASSES = (
    DetectorPass(),
    DetectorPass(zoom=0.6),
    DetectorPass(brighten=True),
    DetectorPass(zoom=1.6, brighten=True),
    DetectorPass(zoom=1.6),
)


class LandmarkLocator:
    def __init__(self) -> None:
        self._detector_model, self._full_model = model_path(DETECTOR), model_path(LANDMARKS)
        self._lite = LandmarkReader(model_path(LITE_LANDMARKS))
        # Loaded now, so that a door's first hand does not wait for it.
        self.video = VideoSearch(self._detector_model, self._lite)

    @cached_property
    def detector(self) -> PalmDetector:
        """At full size. Video needs neither this nor `reader`, so a door is spared their memory."""
        return PalmDetector(self._detector_model)

    @cached_property
    def reader(self) -> LandmarkReader:
        """The full model."""
        return LandmarkReader(self._full_model)

    def locate(self, image: Image, trace: Trace | None = None) -> Palm | Retry:
        return next(self.locate_all(image, trace))

    def locate_all(self, image: Image, trace: Trace | None = None) -> Iterator[Palm | Retry]:
        known: list[View] = []
        for how in _STILL_PASSES:
            for detection in self.detector.detect(image, how):
                landmarks = _settled(image, detection, self.reader) if detection.view.is_none_of(known) else None
                if landmarks is None or not landmarks.next_view().is_none_of(known):
                    continue
                if trace and not known:
                    trace("hand", _draw_landmarks(image, landmarks.points))
                known.append(landmarks.next_view())
                yield palm_at(image, landmarks)
            if known:
                return
        yield Retry.FURTHER if is_filled_by_skin(image) else Retry.NO_HAND

    def locate_quickly(self, image: Image) -> Palm | None:
        found = self.video.in_middle(image)
        return found.palm if found and isinstance(found.palm, Palm) else None

    def find_again(self, image: Image, view: View) -> FoundHand | None:
        return found_hand(image, self._lite.read(image, view))

    def glance(self, image: Image, last: FoundHand) -> FoundHand | None:
        return self.video.glance(image, last)

    def find_another(self, image: Image, known: Sequence[View]) -> FoundHand | None:
        return self.video.find_another(image, known)


def _settled(image: Image, detection: Detection, reader: LandmarkReader) -> Landmarks | None:
    """Read again and again, framed by the last reading. That rejects false hands and corrects badly framed ones."""
    landmarks = reader.read(image, detection.view)
    # The detector draws too small a box round a hand that overflows the picture.
    if landmarks is None or (is_plain(detection, landmarks) and detection.view.side_px < 0.9 * max(image.shape)):
        return landmarks
    view = landmarks.next_view()
    for _ in range(_MAX_REREADINGS):
        landmarks = reader.read(image, view)
        if landmarks is None:
            break
        before_px, view = view.side_px, landmarks.next_view()
        if abs(view.side_px / before_px - 1) < _SETTLED:
            break
    return landmarks


def _draw_landmarks(image: Image, points: Array) -> Image:
    picture = in_colour(image).copy()
    pixels = points.round().astype(np.int32)
    width = max(1, max(image.shape) // 400)
    fingers = [pixels[[WRIST, *range(base, base + 4)]] for base in range(1, 21, 4)]
    cv2.polylines(picture, fingers, False, (255, 255, 255), width, cv2.LINE_AA)
    for x, y in pixels.tolist():
        cv2.circle(picture, (x, y), 3 * width, (60, 180, 0), cv2.FILLED, cv2.LINE_AA)
    return picture
