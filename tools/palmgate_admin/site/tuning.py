"""Fitting the method, and tightening its threshold, on the site's own palms."""

from collections.abc import Iterator

from palmgate.model.hands import Hand, Retry
from palmgate.model.palm import Palm
from palmgate.recognition.enrolment import reopen
from palmgate.recognition.pipeline import Pipeline
from palmgate_admin.site import palms
from palmgate_admin.site.database import Site
from palmgate_admin.site.methods import Progress, Rebuilt, no_progress, use_fit
from palmgate_admin.site.settings import recognition_of


def refit(site: Site, progress: Progress = no_progress) -> Rebuilt:
    """Fit the site's method on its palms, and rebuild every template with that fit."""
    from palmgate_admin.lab.fitting import fit_method
    from palmgate_admin.lab.labelled import LabelledPalm

    settings = recognition_of(site)
    labelled = [LabelledPalm.from_samples(*found) for found in _own_palms(site, Pipeline(settings), progress)]
    return use_fit(site, fit_method(settings.method, labelled), progress)


def _own_palms(site: Site, pipeline: Pipeline, progress: Progress) -> Iterator[tuple[str, Hand, list[Palm]]]:
    owners = palms.owners(site)
    for done, (person, token) in enumerate(owners, 1):
        by_hand: dict[Hand, list[Palm]] = {}
        for sample in palms.samples_of(site, token):
            if not isinstance(capture := reopen(pipeline, sample), Retry):
                by_hand.setdefault(sample.hand, []).append(capture.palm)
        yield from ((person, hand, found) for hand, found in by_hand.items())
        progress(done, len(owners))
