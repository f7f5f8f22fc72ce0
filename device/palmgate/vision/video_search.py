"""Finds hands as they come into a video, with a small detector and the lite landmark model."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from palmgate.model.arrays import Image
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm
from palmgate.model.pixels import in_grey, resized
from palmgate.vision.crop_fit import similarity
from palmgate.vision.hand_models import DETECTED_LANDMARKS, Detection, DetectorPass, LandmarkReader, PalmDetector
from palmgate.vision.open_hand import found_hand, is_plain
from palmgate.vision.quality import is_filled_by_skin
from palmgate.vision.views import FoundHand, View

_DETECTOR_PX = 96  # A quarter of the usual work, and enough for a hand that is held up to the reader.
_PLAIN = DetectorPass()
_CORNERS = [DetectorPass(zoom=2, fixed_point=corner) for corner in ((0, 0), (1, 1), (0, 1), (1, 0))]
# For small and dim hands. A frame in which the plain pass finds none has time for one of these.
_OTHER_PASSES = (
    DetectorPass(zoom=2),
    *_CORNERS[:2],
    DetectorPass(zoom=1.4, brighten=True),
    *_CORNERS[2:],
    DetectorPass(zoom=3),
)
_OVERFLOWING_ZOOM = 0.3
_DIM_LEVEL, _DIM_SHARE = 50, 0.2

# Shares of the detector's picture.
_EASIEST_PALM = 0.25
_VERY_NEAR_VIEW = 1.25
# Shares of a view's side, as `View.distance` is.
_SAME_SHAPE = 0.03
_SAME_PLACE = 0.1
_WELL_FRAMED = 0.15
_NEAR_THE_MIDDLE = 0.2
_WITHIN_REACH = 0.7  # From one look to the next.


class VideoSearch:
    def __init__(self, detector_model: Path, reader: LandmarkReader) -> None:
        self.detector, self._reader = PalmDetector(detector_model, _DETECTOR_PX), reader
        self.start_afresh()

    def start_afresh(self) -> None:
        self._other_passes = itertools.cycle(_OTHER_PASSES)
        self._at_edge: View | None = None

    def find_another(self, image: Image, known: Sequence[View]) -> FoundHand | None:
        detections = self._detect(image, _PLAIN, known)
        # Landmarks often fail on a hand that is half in view, and a slow board would still be busy once it was in.
        if self._is_entering(detections):
            sure = [detection for detection in detections if detection.is_sure]
            return self._confirmed(image, sure, known, reread=False)
        found = self._confirmed(image, detections, known)
        # The detector misses a dim hand, which the landmark model brightens for itself.
        if found is None and not known and _is_dim_in_middle(image):
            found = self.in_middle(image)
        found = found or self._confirmed(image, self._detect(image, next(self._other_passes), known), known)
        if found is None and not known and is_filled_by_skin(image):
            return FoundHand(Retry.FURTHER, View.middle(image, _OVERFLOWING_ZOOM))
        return found

    def in_middle(self, image: Image) -> FoundHand | None:
        """Most hands are held upright there, where the landmark model finds them with no detector."""
        middle = View.middle(image)
        landmarks = self._reader.read(image, middle)
        if landmarks and landmarks.next_view().distance(middle) > _NEAR_THE_MIDDLE:
            landmarks = self._reader.read(image, landmarks.next_view())
        return found_hand(image, landmarks)

    def glance(self, image: Image, last: FoundHand) -> FoundHand | None:
        """The detector is quicker than the landmark model, and keeps up with a hand that outruns its last view."""
        palm, length_px = last.palm, max(image.shape)
        # Only landmarks can tell whether the fingers of a very near hand are in the picture.
        if isinstance(palm, Retry) or palm.landmarks is None or last.view.side_px > _VERY_NEAR_VIEW * length_px:
            return None
        x, y = np.clip(last.view.centre / image.shape[1::-1], 0, 1)
        detections = self.detector.detect(image, DetectorPass(_EASIEST_PALM * length_px / palm.side_px, False, (x, y)))
        nearest = min(detections, key=lambda one: one.view.distance(last.view), default=None)
        if nearest is None or nearest.view.distance(last.view) > _WITHIN_REACH:
            return None
        move = similarity(palm.landmarks[DETECTED_LANDMARKS], nearest.points, np.ones(len(DETECTED_LANDMARKS)))
        points = cv2.transform(palm.landmarks[None], move[:2])[0]
        if np.abs(points[DETECTED_LANDMARKS] - nearest.points).mean() > _SAME_SHAPE * nearest.view.side_px:
            return None
        return FoundHand(Palm(image, move @ palm.to_image, palm.hand, points), nearest.view)

    def _detect(self, image: Image, how: DetectorPass, known: Sequence[View]) -> list[Detection]:
        """New hands: the sure ones and one that is doubtful, since each takes a reading to reject."""
        new = [one for one in self.detector.detect(image, how) if one.view.is_none_of(known)]
        doubtful = [one for one in new if not one.is_sure]
        return [one for one in new if one.is_sure or one is doubtful[0]]

    def _is_entering(self, detections: Sequence[Detection]) -> bool:
        before = self._at_edge
        self._at_edge = view = detections[0].view if detections and detections[0].is_at_edge else None
        return view is not None and (before is None or before.distance(view) > _SAME_PLACE)

    def _confirmed(
        self, image: Image, detections: Sequence[Detection], known: Sequence[View], reread: bool = True
    ) -> FoundHand | None:
        """A second reading rejects a false hand. The next frames will settle the landmarks."""
        for detection in detections:
            landmarks = self._reader.read(image, detection.view)
            if landmarks is None:
                continue
            view = landmarks.next_view()
            if not is_plain(detection, landmarks) or view.distance(detection.view) > _WELL_FRAMED:
                landmarks = self._reader.read(image, view) if reread else None
            if landmarks and landmarks.next_view().is_none_of(known):
                return found_hand(image, landmarks)
        return None


def _is_dim_in_middle(image: Image) -> bool:
    return bool(np.mean(in_grey(resized(image, (32, 32)))[8:24, 8:24] < _DIM_LEVEL) > _DIM_SHARE)
