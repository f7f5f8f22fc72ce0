"""`palmgate-admin spoof-sim` and `hand-to-relay`: the light challenge's error rates and speed, simulated."""

import json
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from palmgate.files import write_atomically
from palmgate_admin.progress import shown
from palmgate_lab.simulation.lit_camera.conditions import Conditions
from palmgate_lab.spoof_sim.boards import NAMES, STEPS, Board, OnBoards
from palmgate_lab.spoof_sim.chart import rates_against_light, visit_times
from palmgate_lab.spoof_sim.figures import figures
from palmgate_lab.spoof_sim.trials import KINDS, SKINS, Trials


class Half(StrEnum):
    BOTH = "both"
    TUNING = "tuning"
    HELD_OUT = "held-out"


_PARTS = {Half.BOTH: slice(None), Half.TUNING: slice(0, None, 2), Half.HELD_OUT: slice(1, None, 2)}


def _span(name: str, least: float, most: float, meaning: str) -> Any:
    """An option that fixes one of the `Conditions`, or narrows it."""

    def parse(text: str) -> tuple[float, float]:
        try:
            ends = [float(end) for end in text.split(":")]
        except ValueError:
            ends = []
        if len(ends) not in (1, 2) or not least <= ends[0] <= ends[-1] <= most:
            raise typer.BadParameter(f"give a number from {least} to {most}, or two as LOW:HIGH")
        return ends[0], ends[-1]

    low, high = getattr(Conditions, name)
    return typer.Option(parser=parse, metavar="N|LOW:HIGH", help=f"{meaning}  [default: {low}:{high}]")


def spoof_sim(
    data: Annotated[Path, typer.Argument(help="A folder holding coep/, strangers/ and backgrounds/.")],
    visits: Annotated[int, typer.Option(min=1, max=100_000, help="Visits of each attack and of each skin.")] = 300,
    attack_visits: Annotated[
        int | None, typer.Option(min=0, max=100_000, help="Visits of each attack, if not the same.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the shapes, readers, rooms and movements.")] = 0,
    half: Annotated[Half, typer.Option(help="Which palms, skins and backgrounds to use.")] = Half.BOTH,
    fps: Annotated[float, typer.Option(min=10, max=120, help="The camera's frames a second, at most.")] = 60,
    lux: Annotated[Any, _span("lux", 0, 100_000, "Ambient light on the palm.")] = None,
    control_delay: Annotated[Any, _span("control_delay", 0, 30, "Frames before a new exposure shows.")] = None,
    readout_ms: Annotated[Any, _span("readout_ms", 0, 100, "The rolling shutter's time.")] = None,
    stamp_error_ms: Annotated[Any, _span("stamp_error_ms", -100, 100, "How late the timestamps are.")] = None,
    dropped_percent: Annotated[Any, _span("dropped_percent", 0, 50, "Frames that the camera loses.")] = None,
    turn_deg: Annotated[Any, _span("turn_deg", -360, 360, "The hand's turn, clockwise from upright.")] = None,
    tilt_deg: Annotated[Any, _span("tilt_deg", 0, 60, "Its tilt away from the camera.")] = None,
    distance_cm: Annotated[Any, _span("distance_cm", 8, 100, "Where it first stops.")] = None,
    board: Annotated[Board | None, typer.Option(help="Charge all computing at this Pi's speed.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Save the rates against light as an SVG.", dir_okay=False)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    spans = {
        "lux": lux,
        "control_delay": control_delay,
        "readout_ms": readout_ms,
        "stamp_error_ms": stamp_error_ms,
        "dropped_percent": dropped_percent,
        "turn_deg": turn_deg,
        "tilt_deg": tilt_deg,
        "distance_cm": distance_cm,
    }
    _check_folder(chart)
    trials = Trials(
        data, seed, _PARTS[half], Conditions(fps=fps, **{name: span for name, span in spans.items() if span})
    )
    on_boards = OnBoards(trials) if board else None
    play = partial(on_boards.one, board) if on_boards and board else trials.one
    counts = {kind: visits if kind in SKINS or attack_visits is None else attack_visits for kind in KINDS}
    played = [play(kind, number) for kind in KINDS for number in shown(range(counts[kind]), kind)]
    found: dict[str, Any] = figures(played) | {"visits": visits}
    if on_boards and board:
        found |= on_boards.figures(board, played)
    print(json.dumps(found) if as_json else _table(found))
    if chart:
        write_atomically(chart, rates_against_light(found["by_condition"]["lux"]))


def hand_to_relay(
    data: Annotated[Path, typer.Argument(help="A folder holding coep/, strangers/ and backgrounds/.")],
    visits: Annotated[int, typer.Option(min=1, max=100_000, help="Visits of each skin, on each board.")] = 50,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the shapes, readers, rooms and movements.")] = 0,
    half: Annotated[Half, typer.Option(help="Which palms, skins and backgrounds to use.")] = Half.BOTH,
    chart: Annotated[Path | None, typer.Option(help="Save where the time goes as an SVG.", dir_okay=False)] = None,
) -> None:
    _check_folder(chart)
    on_boards = OnBoards(Trials(data, seed, _PARTS[half], Conditions()))
    found = [on_boards.time_live_visits(board, visits) for board in Board]
    print(*map(_time_on_board, found), sep="\n")
    if chart:
        write_atomically(chart, visit_times(found))


def _check_folder(chart: Path | None) -> None:
    if chart and not chart.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {chart.parent}", param_hint="--chart")


def _time_on_board(found: dict[str, Any]) -> str:
    heading = f"Hand at rest to relay on a simulated {NAMES[found['board']]}"
    if found["hand_to_relay_ms"] is None:
        return f"{heading}: half of the live visits or more were not let in."
    lines = [f"{heading}: a median of {found['hand_to_relay_ms']:.0f} ms over {found['live_visits']} visits."]
    if steps_ms := found["steps_ms"]:
        steps = ", ".join(f"{STEPS[step]} {ms:.0f}" for step, ms in steps_ms.items())
        early = " The flashes began before the hand had stopped." * (steps_ms["to_first_flash"] < 0)
        lines.append(f"  Of visits that passed at once, in ms: {steps}.{early}")
    return "\n".join(lines)


def _table(found: dict[str, Any]) -> str:
    lines = ["Simulated visits that passed:"]
    for kind, share in (found["live_by_skin"] | found["attacks"]).items():
        name = f"live, {kind} skin" if kind in SKINS else kind
        endings = ", ".join(f"{count} {ending}" for ending, count in found["endings"][kind].items())
        lines.append(f"  {name:18} {share:6.1%}  {endings}")
    lines.append(
        f"Of live visits, {found['first_try']:.0%} passed at once, and {found['coached']:.0%} followed advice."
    )
    if "board" in found:
        lines.append(_time_on_board(found))
    elif found["added_ms"] is not None:
        lines.append(f"The challenge added a median of {found['added_ms']:.0f} ms to a live visit.")
    return "\n".join(lines)
