"""From a person's pictures to their templates."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2

from palmgate.matching.gallery import Gallery
from palmgate.model.arrays import Image
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand, Retry
from palmgate.model.palm import Palm
from palmgate.model.recognition import Sample, Template
from palmgate.recognition.pipeline import Pipeline
from palmgate.vision.images import decode_image, fit_within


class EnrolmentRefused(PalmgateError):
    """These samples must not be enrolled for this person."""


@dataclass(frozen=True)
class Capture:
    sample: Sample
    palm: Palm


@dataclass(frozen=True)
class EnrolledPalm:
    template: Template
    samples: list[Sample]


def take_sample(pipeline: Pipeline, image: Image, is_crop: bool = False) -> Capture | Retry:
    palm = pipeline.find(image, is_crop)
    if isinstance(palm, Retry):
        return palm
    picture = cv2.imencode(".png" if is_crop else ".jpg", fit_within(image, 1280))[1]
    return Capture(Sample(picture.tobytes(), palm.hand, is_crop), palm)


def reopen(pipeline: Pipeline, sample: Sample) -> Capture | Retry:
    palm = pipeline.find(decode_image(sample.picture), sample.is_crop)
    return palm if isinstance(palm, Retry) else Capture(sample, palm)


def enrol(
    pipeline: Pipeline, gallery: Gallery, person: str, captures: Sequence[Capture], stored: Sequence[Sample] = ()
) -> list[EnrolledPalm]:
    enrolled = []
    for hand in dict.fromkeys(capture.sample.hand for capture in captures):
        new = [capture for capture in captures if capture.sample.hand is hand]
        for capture in new:
            if others := [other for other in gallery.people_matching(capture.palm) if other != person]:
                raise EnrolmentRefused(f"this palm is already enrolled as {others[0]}")
        every = _reopened(pipeline, stored, hand) + new
        first = pipeline.gallery([_template(pipeline, person, every[:1])])
        if not all(first.people_matching(capture.palm) for capture in every):
            raise EnrolmentRefused("the pictures show more than one palm")
        kept = every[-pipeline.matcher.max_samples :]
        enrolled.append(EnrolledPalm(_template(pipeline, person, kept), [capture.sample for capture in kept]))
    return enrolled


def rebuild(pipeline: Pipeline, person: str, samples: Sequence[Sample]) -> list[Template]:
    by_hand = [_reopened(pipeline, samples, hand) for hand in Hand]
    return [_template(pipeline, person, captures) for captures in by_hand if captures]


def _reopened(pipeline: Pipeline, samples: Sequence[Sample], hand: Hand) -> list[Capture]:
    found = [reopen(pipeline, sample) for sample in samples if sample.hand is hand]
    return [capture for capture in found if isinstance(capture, Capture)]


def _template(pipeline: Pipeline, person: str, captures: Sequence[Capture]) -> Template:
    data = pipeline.matcher.encode([capture.palm for capture in captures])
    return Template(person, captures[0].sample.hand, pipeline.matcher.version, data)
