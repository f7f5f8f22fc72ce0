"""Commands that drive the door: `run`, `idle` and `soak`."""

import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from palmgate.cli.running import DEFAULT_CONFIG, ConfigOption, JsonOption, say, state_path
from palmgate.model.errors import PalmgateError

if TYPE_CHECKING:
    from palmgate.model.events import Happening
    from palmgate.model.rules import Moment

commands = typer.Typer()


@commands.command()
def run(
    context: typer.Context,
    config: Annotated[
        Path | None, typer.Option(envvar="PALMGATE_CONFIG", help=f"The config file.  [default: {DEFAULT_CONFIG}]")
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(help="Play a video or a folder of frames, on simulated outputs. Needs no config.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run the door, and print each event."""
    if replay:
        _replay(state_path(context), replay, config, as_json)
        return
    from palmgate.config.loading import check_resists_photos, load_config
    from palmgate.service.door_process import serve
    from palmgate.store.state import ReaderState

    state = ReaderState.open(state_path(context))
    loaded = load_config(config or DEFAULT_CONFIG)
    check_resists_photos(loaded, config or DEFAULT_CONFIG)
    serve(state, loaded, partial(_print_event, as_json))


@commands.command()
def idle(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Lock the door and put every output out. systemd runs this whenever the service ends."""
    from palmgate.service.idling import idle_outputs

    idle_outputs(config)


@commands.command()
def soak(frames: Annotated[int, typer.Option(min=1, max=10**8, help="How many frames to play.")] = 100_000) -> None:
    """Replay drawn visits through a scratch reader, and fail if memory or open files grow."""
    if sys.platform != "linux":
        raise PalmgateError("The soak measures itself through /proc, so it needs Linux.")
    from palmgate.simulation import soak

    result = soak.soak(frames, lambda played: None if played % 10_000 else say(f"{played:,} frames"))
    print(f"{result.rounds * soak.ROUND_FRAMES:,} frames, {2 * result.rounds:,} visits")
    print(f"Memory: {result.memory_mb[0]:.1f} MB once warm, {max(result.memory_mb):.1f} MB at most")
    print(f"Open files: {result.open_files[0]} once warm, {max(result.open_files)} at most")
    if result.problems:
        raise PalmgateError(f"The soak failed: {', '.join(result.problems)}.")


def _replay(state_folder: Path, frames: Path, config: Path | None, as_json: bool) -> None:
    from palmgate.config.loading import load_config
    from palmgate.hardware.recording import recorded_frames
    from palmgate.service import control
    from palmgate.service.replay import Replay
    from palmgate.store.state import ReaderState
    from palmgate.store.writer import Store

    state = ReaderState.open(state_folder)
    if control.is_running(state.folder):
        raise PalmgateError(f"The service is running on {state_folder}. Stop it before a replay.")
    unreadable: list[str] = []
    images = recorded_frames(frames, unreadable.append)
    with closing(Store(state)) as store:
        player = Replay(store, partial(_print_event, as_json), load_config(config) if config else None)
        if not store.bundle.number:
            say("This reader has had no bundle yet, so it admits nobody.")
        player.play(images)
    if unreadable:
        raise PalmgateError("\n".join(unreadable))


def _print_event(as_json: bool, happening: "Happening", moment: "Moment", frame: int | None = None) -> None:
    person = happening.holder.person if happening.holder else None
    if as_json:
        fields = {"event": happening.event, "frame": frame, "person": person, "reason": happening.reason}
        when = {"time": moment.at.isoformat(timespec="milliseconds"), "time_trusted": moment.trusted}
        print(json.dumps({**fields, **when, "detail": happening.detail}), flush=True)
        return
    # The service's lines go to the journal, which an erasure cannot reach, so they name nobody.
    words = [happening.event, happening.reason, happening.detail]
    if frame is not None:
        words = [f"frame {frame:5}", *words, person]
    print("  ".join(filter(None, words)), flush=True)
