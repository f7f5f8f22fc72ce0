"""A throwaway site with one door: the real database, bundles and reader, with a simulated lock."""

import secrets
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from palmgate.door.syncing import sync_stick
from palmgate.exchange.stick import Stick
from palmgate.model.arrays import Image
from palmgate.model.errors import PalmgateError
from palmgate.model.events import Event, EventKind
from palmgate.model.rules import EVERYONE, Moment
from palmgate.replay.player import Replay
from palmgate.store.state import ReaderState
from palmgate.store.writer import Store
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.doors.reader_changes import add_reader
from palmgate_admin.site.palms.recogniser import Recogniser
from palmgate_admin.site.vault.lifecycle import create_site
from palmgate_admin.sync.doors import sync_doors

DOOR = "front"


@dataclass(frozen=True)
class Decision:
    event: Event
    frame: Image
    """The last frame shown before it."""
    frame_ms: float
    """From that frame reaching the reader to the decision."""

    @property
    def granted(self) -> bool:
        return self.event.kind is EventKind.GRANTED


class DemoSite:
    def __init__(self, site: Site, folder: Path) -> None:
        self.site = site
        self.recogniser = Recogniser(site)
        self.lock_history: list[Moment] = []
        self._reader = ReaderState.create(folder / "reader", site.identity)
        self._stick = folder / "stick"
        self._stick.mkdir()
        add_reader(site, DOOR, self._reader.identity, Policy([Admit(EVERYONE)]))

    def carry_stick(self) -> None:
        """From the laptop to the door, and back."""
        problems = self._sync_laptop() + sync_stick(self._reader, Stick(self._stick)).problems + self._sync_laptop()
        if problems:
            raise PalmgateError("\n".join(problems))

    def visit(self, frames: Iterable[Image]) -> Decision | None:
        """Show the door these frames until it decides. `lock_history` then has the times at which its lock moved."""
        decisions: list[Decision] = []
        shown: list[tuple[Image, float]] = []
        self.lock_history = []

        def until_decided() -> Iterator[Image]:
            for frame in frames:
                shown[:] = [(frame, time.perf_counter())]
                yield frame
                if decisions:
                    return

        def on_event(event: Event, moment: Moment, _frame: int) -> None:
            if event.kind in (EventKind.GRANTED, EventKind.DENIED):
                frame, shown_at_s = shown[0]
                decisions.append(Decision(event, frame, 1000 * (time.perf_counter() - shown_at_s)))
            elif event.kind in (EventKind.UNLOCKED, EventKind.LOCKED):
                self.lock_history.append(moment)

        with closing(Store(self._reader)) as store:
            Replay(store, on_event).play(until_decided())
        return decisions[0] if decisions else None

    def _sync_laptop(self) -> list[str]:
        return [str(error) for door in sync_doors(self.site, folder=self._stick).doors for error in door.errors]


@contextmanager
def open_demo_site() -> Iterator[DemoSite]:
    with (
        tempfile.TemporaryDirectory(prefix="palmgate-demo-") as scratch,
        create_site(Path(scratch, "site"), secrets.token_hex(16), timezone="UTC") as site,
    ):
        yield DemoSite(site, Path(scratch))
