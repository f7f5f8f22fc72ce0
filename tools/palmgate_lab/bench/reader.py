"""The real service on a simulated Pi."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil

from palmgate.control import client
from palmgate.control.requests import GetStatus
from palmgate.door.syncing import sync_stick
from palmgate.exchange.stick import Stick
from palmgate.model.errors import PalmgateError
from palmgate.model.rules import EVERYONE
from palmgate.selftest.timing import Timing, time_ms
from palmgate.simulation.drawn_hands import draw_hand, draw_scene
from palmgate.store.state import ReaderState
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.doors.reader_changes import add_reader
from palmgate_admin.sync.doors import sync_doors
from palmgate_lab.bench.figures import EMPTY_SECOND, PALMGATE, SERVICE_START, Figure, time_command
from palmgate_lab.bench.targets import LARGE
from palmgate_lab.simulation.board import Level
from palmgate_lab.simulation.pi import SimulatedPi

T = TypeVar("T")

_LED_PINS = (23, 24)
_FLASHES, _CHALLENGE_S = 3, 1.0  # Of one challenge. The second is the longer, so that is waited for.
_FRAME_SIZE = (720, 1280)
# The reference build. The budget is long, as this computer also plays the camera.
_CONFIG = f"""
version = 1
lock = {{ kind = "strike", relay_pin = 17, relay_active = "high" }}
lights = {{ left_pin = {_LED_PINS[0]}, right_pin = {_LED_PINS[1]} }}
camera = {{ rotation = 90 }}
recognition = {{ budget_s = 5 }}
"""
_STARTS = 3
_PATIENCE_S = 120
_POLL_S = 0.02
# The service looks hard at a new view for some seconds, and then searches it once in a quarter of a minute.
_SETTLING_S, _WATCHING_S = 6.0, 15.0


def time_reader(site: Site, palms: int, folder: Path) -> list[Figure]:
    """The start's memory is the sum of both processes' peaks, which counts what they share twice. Linux only."""
    state, stick = ReaderState.create(folder / "reader", site.identity), folder / "reader-stick"
    add_reader(site, "timed", state.identity, Policy([Admit(EVERYONE)]))
    sync_doors(site, ["timed"], stick)
    figures = [Figure("apply-bundle", palms, Timing.of([time_ms(lambda: sync_stick(state, Stick(stick)))]))]
    (folder / "reader.toml").write_text(_CONFIG)
    palmgate = [*PALMGATE, "--state", str(state.folder.path)]

    pi, starts_ms = SimulatedPi(folder / "pi"), list[float]()
    with closing(pi.board):
        pi.change_camera(rotation=90)
        pi.show(draw_scene(_FRAME_SIZE))
        while len(starts_ms) < _STARTS:
            began_s = time.perf_counter()
            with _running([*palmgate, "run", "--config", "reader.toml"], pi, folder):
                ready = _await(lambda: status if (status := client.ask(state.folder, GetStatus())).ready else None)
                starts_ms.append(1000 * (time.perf_counter() - began_s))
                if len(starts_ms) == _STARTS:
                    processes = [psutil.Process(pid) for pid in (ready.door_pid, ready.eye_pid)]
                    figures += [Figure(EMPTY_SECOND, palms, _time_watching(processes))] if palms == LARGE else []
                    figures.append(Figure("palmgate-status", palms, time_command([*palmgate, "status"])))
                    _challenge(pi)
                    figures.append(Figure(SERVICE_START, palms, Timing.of(starts_ms, sum(map(_peak_mb, processes)))))
    return figures


def _time_watching(processes: Sequence[psutil.Process]) -> Timing:
    """Processor time for each second, the simulated camera library's included."""

    def used_s() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    time.sleep(_SETTLING_S)
    before_s = used_s()
    time.sleep(_WATCHING_S)
    return Timing.of([1000 * (used_s() - before_s) / _WATCHING_S])


def _challenge(pi: SimulatedPi) -> None:
    """A picture that ignores the LEDs is challenged until it is refused, and takes no memory to draw."""
    pi.show(draw_hand(1, size=_FRAME_SIZE))
    _await(lambda: sum(level is Level.HIGH for pin in _LED_PINS for _, level in pi.board.history(pin)) > _FLASHES)
    time.sleep(_CHALLENGE_S)


@contextmanager
def _running(command: list[str], pi: SimulatedPi, folder: Path) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | pi.environment, cwd=folder, stdout=quiet, stderr=quiet) as service:
        try:
            yield
        finally:
            service.terminate()


def _await(found: Callable[[], T | None]) -> T:
    give_up_at_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < give_up_at_s:
        with suppress(PalmgateError):
            if answer := found():
                return answer
        time.sleep(_POLL_S)
    raise PalmgateError(f"The service did not do as it should within {_PATIENCE_S} s.")


def _peak_mb(process: psutil.Process) -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) * 1024 / 1e6
