"""The demo with your own hand."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from palmgate.hardware.usb_camera import UsbCamera
from palmgate.model.arrays import Image
from palmgate.model.hands import Retry
from palmgate_admin.demo.demo_site import DemoSite, open_demo_site
from palmgate_admin.demo.output import heading, line, make_folder, show_log, show_visit, timed
from palmgate_admin.site.palms.applicants import applicant
from palmgate_admin.site.palms.session import EnrolmentSession
from palmgate_admin.webcam import enrol_by_webcam, open_webcam

PERSON = "you"
_TIMEOUT_FRAMES = 900  # Half a minute, at a webcam's usual rate.
_GONE_FRAMES = 3


def run_webcam_demo(folder: Path, number: int) -> None:
    make_folder(folder)
    with open_demo_site() as demo:
        demo.recogniser.prepare()
        heading("Enrolment: keep your whole hand in view, about 30 cm from the camera")
        you = applicant(demo.site, PERSON, "the demo's own user")
        enrol_by_webcam(EnrolmentSession(demo.recogniser, you), number, line)
        with timed("Sync to a simulated door"):
            demo.carry_stick()

        with closing(open_webcam(number)) as camera:
            for cue, who, name in (
                ("Now show the same palm to the door", "this hand", "your-hand"),
                ("Now try your other hand, or someone else's", "that hand", "other-hand"),
            ):
                heading("Take your hand away")
                _await_empty_view(demo, camera)
                heading(cue)
                show_visit(demo, who, _frames(camera), folder / name)
        show_log(demo)
    heading(f"The demo's site is deleted. Pictures of your hand stay in {folder} until you delete them.")


def _frames(camera: UsbCamera) -> Iterator[Image]:
    return (camera.read().image for _ in range(_TIMEOUT_FRAMES))


def _await_empty_view(demo: DemoSite, camera: UsbCamera) -> None:
    observations = map(demo.recogniser.pipeline.follow, _frames(camera))
    for is_empty, run in itertools.groupby(observations, lambda found: found is Retry.NO_HAND):
        if is_empty and len(list(itertools.islice(run, _GONE_FRAMES))) == _GONE_FRAMES:
            return
