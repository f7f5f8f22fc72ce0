"""Fitting the method, and tightening its threshold, on the site's own palms."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand, Retry
from palmgate.model.palm import Palm
from palmgate.model.recognition import RecognitionSettings
from palmgate.recognition.enrolment import reopen
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.tightening import site_threshold
from palmgate_admin.site import audit, palms
from palmgate_admin.site.database import Site
from palmgate_admin.site.methods import Progress, Rebuilt, no_progress, upgrade_templates, use_fit
from palmgate_admin.site.settings import recognition_of

MAX_PROBE_PALMS = 1000
"""Each is compared with every template, so more would add time and little else."""


@dataclass(frozen=True)
class Tightened:
    before: float
    after: float
    """The threshold for all of the site's palms."""
    measured: float


def refit(site: Site, progress: Progress = no_progress) -> Rebuilt:
    """Fit the site's method on its palms, and rebuild every template with that fit."""
    from palmgate_admin.lab.finding import cut_out
    from palmgate_admin.lab.fitting import MAX_PALMS, fit_method
    from palmgate_admin.lab.labelled import LabelledPalm

    settings = recognition_of(site)
    labelled = (
        LabelledPalm.from_samples(person, hand, [palm if palm.is_crop else cut_out(palm) for palm in found])
        for person, hand, found in _own_palms(site, Pipeline(settings), progress)
        if len(found) > 1
    )
    return use_fit(site, fit_method(settings.method, list(islice(labelled, MAX_PALMS))), progress)


def tighten(site: Site, progress: Progress = no_progress) -> Tightened:
    """Raise the threshold if the site's palms are more alike than the method expects. It never lowers it."""
    upgrade_templates(site, progress)
    settings = recognition_of(site)
    before = Pipeline(settings).gallery(palms.templates(site, with_revoked=False)).threshold()
    measured = measure_floor(site, settings, progress)
    # It is kept even when lower than today's threshold, since a door with fewer palms has a lower one.
    if settings.min_threshold is None or measured > settings.min_threshold:
        with site.writing():
            if recognition_of(site) != settings:
                raise PalmgateError("Another command changed the recognition settings meanwhile. Try again.")
            _set_floor(site, measured)
    return Tightened(before, max(before, measured), measured)


def drop_floor(site: Site) -> None:
    """Go back to the method's own threshold. This is the only way to undo `tighten`."""
    _set_floor(site, None)


def measure_floor(site: Site, settings: RecognitionSettings, progress: Progress = no_progress) -> float:
    pipeline = Pipeline(settings)
    found = islice(_own_palms(site, pipeline, progress), MAX_PROBE_PALMS)
    probes = ((person, palm) for person, _, samples in found for palm in samples)
    return site_threshold(pipeline, palms.templates(site, with_revoked=True), probes)


def _set_floor(site: Site, floor: float | None) -> None:
    with site.writing():
        site.remember(min_threshold=floor)
        detail = "the method's own threshold" if floor is None else f"threshold at least {floor:.4f}"
        audit.record(site, audit.Action.CHANGE_SETTINGS, detail, doors=audit.every_door(site))


def _own_palms(site: Site, pipeline: Pipeline, progress: Progress) -> Iterator[tuple[str, Hand, list[Palm]]]:
    """In the order of their owners' tokens, so the first so many are a random choice."""
    owners = palms.owners(site)
    for done, (person, token) in enumerate(owners, 1):
        by_hand: dict[Hand, list[Palm]] = {}
        for sample in palms.samples_of(site, token):
            if not isinstance(capture := reopen(pipeline, sample), Retry):
                by_hand.setdefault(sample.hand, []).append(capture.palm)
        yield from ((person, hand, found) for hand, found in by_hand.items())
        progress(done, len(owners))
