"""One sync, whatever carries it: collect every report, then send each door its bundle."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, Protocol

from palmgate.exchange.envelope import MAX_BODY_BYTES
from palmgate.model.errors import PalmgateError
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors.bundles import Issued, Issuer
from palmgate_admin.site.doors.outcome import DoorOutcome, SyncResult, conclude
from palmgate_admin.site.doors.readers import Reader, refreshed
from palmgate_admin.site.doors.reports import collect, collect_waiting
from palmgate_admin.site.palms.duplicates import warn_after_sync

_DOORS_AT_ONCE = 8
_AT_ONCE_BY_STICK = 3


class Transport(Protocol):
    """The way to one reader. It carries sealed files and can open none. Each method may raise `PalmgateError`."""

    live: bool
    """Whether the reader answers at once, so that it can confirm its bundle in the same sync."""

    def fetch_report(self) -> BinaryIO | None:
        """The reader's newest report, if there is one. The caller closes it."""

    def fetch_waiting(self) -> BinaryIO | None:
        """A bundle that the next one sent would overwrite. The caller closes it."""

    def send_bundle(self, sealed: bytes) -> None:
        """It may be called on another thread, while other doors' bundles are being sent."""


Connect = Callable[[Reader, ExitStack], Transport]
"""It must not wait for the reader, so that several connect side by side. The stack closes what it opens."""


def run_sync(
    site: Site, routes: Sequence[tuple[Reader, Connect]], issuer: Issuer, report_only: Sequence[str] = ()
) -> SyncResult:
    """A fault at one door does not stop the others. The readers named in `report_only` get no bundle."""
    outcomes = {reader.name: DoorOutcome(reader.name) for reader, _ in routes}
    with ExitStack() as stack:
        doors = []
        for reader, connect in routes:
            with noting_errors(outcome := outcomes[reader.name]):
                doors.append((reader, connect(reader, stack), outcome))
        # Reports come first, so that what the site learns from one door is in the other doors' bundles.
        for reader, transport, outcome in doors:
            with noting_errors(outcome):
                _collect(site, reader, transport, outcome)
        ready = []
        for reader, transport, outcome in doors:
            # A bad report on a stick is no reason to withhold the bundle, but a live reader that failed is gone.
            if not (transport.live and outcome.errors):
                with noting_errors(outcome):
                    _collect_waiting(site, issuer, reader, transport, outcome)
                    ready.append((reader, transport, outcome))
        _deliver_all(site, issuer, [door for door in ready if door[0].name not in report_only])
    shown = [
        outcome
        for name, outcome in outcomes.items()
        if name not in report_only or outcome.reported or outcome.log_rows or outcome.errors or outcome.warnings
    ]
    return conclude(site, shown, issuer.supply.warnings + warn_after_sync(site, issuer.progress))


def _collect(site: Site, reader: Reader, transport: Transport, outcome: DoorOutcome) -> None:
    if report := transport.fetch_report():
        with report:
            collect(site, reader, report, outcome, transport.live)


def _collect_waiting(site: Site, issuer: Issuer, reader: Reader, transport: Transport, outcome: DoorOutcome) -> None:
    if waiting := transport.fetch_waiting():
        with waiting:
            collect_waiting(site, reader, waiting, outcome, issuer.force)


def _deliver_all(site: Site, issuer: Issuer, doors: Sequence[tuple[Reader, Transport, DoorOutcome]]) -> None:
    """Sealing a bundle and sending it take seconds, so other threads do that while the next doors' are made."""
    senders = ThreadPoolExecutor(_DOORS_AT_ONCE, "sync")
    under_way: deque[tuple[Reader, Transport, DoorOutcome, Issued, Future[bytes]]] = deque()

    def finish_oldest() -> None:
        reader, transport, outcome, bundle, sending = under_way[0]
        with noting_errors(outcome):
            _deliver(site, issuer, reader, transport, outcome, bundle, sending.result())
        under_way.popleft()

    try:
        for reader, transport, outcome in issuer.progress(doors, "Syncing doors"):
            with noting_errors(outcome):
                bundle = issuer.issue(reader, outcome)
                # They share one network, and each has only as long as the largest bundle needs.
                room = MAX_BODY_BYTES - bundle.template_bytes
                while under_way and sum(sent.template_bytes for *_, sent, _ in under_way) > room:
                    finish_oldest()
                sending = senders.submit(_send, transport, bundle)
                under_way.append((reader, transport, outcome, bundle, sending))
                # What a door with another past answers may belong in the next door's bundle.
                must_wait = bundle.narrow_only or len(refreshed(site, reader).heads or ()) > 1
                while len(under_way) >= (1 if must_wait else _DOORS_AT_ONCE if transport.live else _AT_ONCE_BY_STICK):
                    finish_oldest()
        while under_way:
            finish_oldest()
    except KeyboardInterrupt:
        # Their threads will still write these to the stick, so the site must know of them.
        while under_way and not under_way[0][1].live:
            finish_oldest()
        raise
    finally:
        senders.shutdown(wait=False, cancel_futures=True)  # After Ctrl+C, closing the transports ends the rest.


def _send(transport: Transport, bundle: Issued) -> bytes:
    transport.send_bundle(sealed := bundle.seal())
    return sealed


def _deliver(
    site: Site,
    issuer: Issuer,
    reader: Reader,
    transport: Transport,
    outcome: DoorOutcome,
    bundle: Issued,
    sealed: bytes,
) -> None:
    """From when its first `bundle` has been sent."""
    # A door with another past answers the first bundle with what it holds, so that the second can replace it.
    for is_second in (False, True):
        if is_second:
            bundle = issuer.issue(reader, outcome)
            sealed = _send(transport, bundle)
        issuer.mark_delivered(reader, bundle, sealed)
        outcome.only_narrows = bundle.narrow_only
        if not transport.live:
            break
        _collect(site, reader, transport, outcome)
        if (reader := refreshed(site, reader)).bundle_in_force < bundle.number:
            raise PalmgateError("It took the bundle, but does not report it in force. Sync again.")
        outcome.only_narrows = len(reader.heads or ()) > 1
        if bundle.narrow_only or not outcome.only_narrows:
            break
    outcome.bundle, outcome.palms = bundle.number, bundle.palms


@contextmanager
def noting_errors(outcome: DoorOutcome) -> Iterator[None]:
    try:
        yield
    except PalmgateError as error:
        outcome.errors.append(error)
    except OSError as error:
        outcome.errors.append(PalmgateError(f"Its files could not be read or written: {error.strerror}."))
