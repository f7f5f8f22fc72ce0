"""Many doors on one real Mosquitto, all on this computer: how long a revocation and a remote unlock take."""

import gc
import multiprocessing
import random
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from palmgate.door.syncing import sync_stick
from palmgate.exchange.stick import Stick
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Retry
from palmgate.model.rules import EVERYONE
from palmgate.recognition.enrolment import enrol
from palmgate.recognition.pipeline import Pipeline
from palmgate.recognition.samples import take_sample
from palmgate.selftest.timing import Timing, time_ms
from palmgate.simulation.drawn_hands import draw_hand
from palmgate.store.state import ReaderState
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import reader_changes, readers
from palmgate_admin.site.doors.broker import require_broker
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.doors.status import doors_yet_to_confirm
from palmgate_admin.site.people import revocation
from palmgate_admin.site.vault.lifecycle import create_site
from palmgate_admin.sync.broker import calls
from palmgate_admin.sync.broker.session import BrokerSession
from palmgate_admin.sync.broker.setting_up import set_up_mosquitto
from palmgate_admin.sync.doors import sync_doors
from palmgate_lab.bench.big_site import give_palms
from palmgate_lab.bench.figures import Target
from palmgate_lab.simulation.networked import LOOPBACK, Mosquitto, NetworkedDoor, free_port

_DOORS_A_PROCESS = 25
"""paho uses `select`, which fails past 1,024 open files."""
_DOORS_A_STICK = 20
_IDLE_POLL_S = 1.0
"""These doors have no switches to watch, and a task wakes the control loop at once."""
_REVOCATIONS, _UNLOCKS = 5, 30
_CONNECT_WITHIN_S = 300


@dataclass(frozen=True)
class NetworkFigures:
    revocation: Timing
    """From the change in the site, through a new connection, until every door's report has confirmed it."""
    revocation_cpu_ms: dict[str, float]
    """The processor time of one, by who spent it."""
    unlock: Timing
    """Through a new connection, until the door has confirmed it."""
    change_ms: float
    """A sync of one newcomer to one door."""
    change_bytes: int
    bundle_bytes: int

    @property
    def targets(self) -> list[Target]:
        return [
            Target("revocation confirmed by every door, 95th percentile", self.revocation.p95_ms / 1000, 5, "s"),
            Target("remote unlock, 95th percentile", self.unlock.p95_ms, 300, "ms"),
        ]


def time_network(doors: int, palms: int, say: Callable[[str], None]) -> NetworkFigures:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="palmgate-bench-")))
        site = stack.enter_context(create_site(folder / "site", secrets.token_hex(16), timezone="UTC"))
        say(f"Giving {doors:,} readers {palms:,} palms each")
        template_bytes = _size_of_a_template()
        noise, people = random.Random(0), [f"person-{number}" for number in range(palms)]
        give_palms(site, people, [noise.randbytes(template_bytes) for _ in people])
        set_up_mosquitto(site, folder / "broker", LOOPBACK, port := free_port())
        states = _add_doors(site, folder, doors)
        say("Starting the broker and the readers")
        stack.enter_context(closing(Mosquitto(folder / "broker" / "mosquitto.conf", port).start()))
        for start in range(0, doors, _DOORS_A_PROCESS):
            stack.enter_context(_running(states[start : start + _DOORS_A_PROCESS]))
        everyone = readers.list_readers(site)
        with BrokerSession.connected(site, require_broker(site)) as session:
            if any(each.errors for each in calls.fetch_reports(site, session, everyone, _CONNECT_WITHIN_S)):
                raise PalmgateError("Some of the readers did not connect.")

        say("Timing revocations and unlocks")
        before, revoked = _cpu_ms(), people[:_REVOCATIONS]
        revocations = [time_ms(lambda person=person: _revoke(site, person)) for person in revoked]  # type: ignore[misc]
        cpu_ms = {who: (spent - before[who]) / len(revoked) for who, spent in _cpu_ms().items()}
        unlocks = [time_ms(lambda: calls.unlock_door(site, noise.choice(everyone).name)) for _ in range(_UNLOCKS)]
        give_palms(site, ["newcomer"], [noise.randbytes(template_bytes)])
        change_ms, change_bytes = _time_change(site, everyone[0])
        bundle_bytes = ReaderState.open(states[0]).folder.bundle.stat().st_size
        return NetworkFigures(Timing.of(revocations), cpu_ms, Timing.of(unlocks), change_ms, change_bytes, bundle_bytes)


def _size_of_a_template() -> int:
    pipeline = Pipeline()
    samples = [take_sample(pipeline, draw_hand(1, shot)) for shot in range(3)]
    return len(enrol(pipeline, "drawn", [each for each in samples if not isinstance(each, Retry)])[0].template.data)


def _add_doors(site: Site, folder: Path, count: int) -> list[Path]:
    policy = Policy([Admit(EVERYONE)], remote_unlock=True)
    names = [f"door-{number:05}" for number in range(count)]
    states = {name: ReaderState.create(folder / name, site.identity) for name in names}
    with site.writing():
        for name, state in states.items():
            reader_changes.add_reader(site, name, state.identity, policy)
    for start in range(0, count, _DOORS_A_STICK):
        with tempfile.TemporaryDirectory(dir=folder) as stick:
            sync_doors(site, batch := names[start : start + _DOORS_A_STICK], Path(stick))
            for name in batch:
                sync_stick(states[name], Stick(Path(stick)))
    return [state.folder.path for state in states.values()]


@contextmanager
def _running(states: list[Path]) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run_doors, args=(states, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield
    finally:
        process.kill()
        process.join()


def _run_doors(states: list[Path], parent: Connection) -> None:
    doors = [NetworkedDoor(ReaderState.open(state), poll_s=_IDLE_POLL_S) for state in states]
    gc.freeze()  # A real door's collector has only its own people to go through.
    parent.send(len(doors))
    parent.poll(None)


def _revoke(site: Site, person: str) -> None:
    token = revocation.revoke(site, person).token
    calls.notify_all(site)
    if unconfirmed := doors_yet_to_confirm(site, token):
        raise PalmgateError(f"{len(unconfirmed)} doors did not confirm the revocation.")


def _time_change(site: Site, reader: readers.Reader) -> tuple[float, int]:
    """The bytes are all that crossed the loopback meanwhile, in both directions and with TLS."""
    before, started_s = psutil.net_io_counters(pernic=True)["lo"].bytes_sent, time.perf_counter()
    if not sync_doors(site, [reader.name]).ok:
        raise PalmgateError("The sync failed.")
    elapsed_ms = (time.perf_counter() - started_s) * 1000
    # Each message crosses the loopback twice: to the broker, and from it.
    return elapsed_ms, (psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before) // 2


def _cpu_ms() -> dict[str, float]:
    spent = {"site": 0.0, "broker": 0.0, "readers": 0.0}
    for process in (own := psutil.Process(), *own.children()):
        who = "site" if process == own else "broker" if process.name() == "mosquitto" else "readers"
        spent[who] += 1000 * sum(process.cpu_times()[:2])
    return spent
