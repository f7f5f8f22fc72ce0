"""The simulated camera's physics, and the command that measures with it."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from palmgate.model.liveness import Flash, Led
from palmgate_admin.cli.main import app
from palmgate_lab.simulation.lit_camera import optics
from palmgate_lab.simulation.lit_camera.camera import LitCamera
from palmgate_lab.simulation.lit_camera.conditions import Conditions, Lamp
from palmgate_lab.simulation.lit_camera.processor import Processor
from palmgate_lab.simulation.lit_camera.reader import SimulatedReader
from palmgate_lab.simulation.lit_camera.sheets import TEXELS, X_MM, Y_MM
from palmgate_lab.simulation.lit_camera.surfaces import Surface
from palmgate_lab.simulation.lit_camera.visits import ATTACKS
from palmgate_lab.spoof_sim.trials import Trials
from tests.support.lit_scenes import held, scene, with_rig

HELD_OUT = ("--seed", 4242, "--half", "held-out", "--json")


def spoof_sim(*arguments):
    return CliRunner().invoke(app, ["spoof-sim", *map(str, arguments)], catch_exceptions=False)


def level_sheet(height_mm):
    return Surface(np.ones((*TEXELS[::-1], 4), np.float32), height_mm, shininess=10)


def test_a_level_sheet_is_lit_by_the_inverse_square_and_cosine_laws():
    site, sheet = with_rig(scene(None), left=Lamp(np.array([-50.0, 0, 0]), 25), beam=1.0), level_sheet(0 * X_MM)
    pose = np.eye(3), np.array([0, 0, 200.0])
    moment = optics.Moment(*pose, 1.0, sheet.normals, 0.0, np.zeros_like(X_MM), 0.01)
    shadows, lighting = (
        optics.Shadows.cast(sheet, *pose, site.rig, site.room),
        optics.Lighting([Flash(Led.LEFT, 0, 0.005)]),
    )
    lit = optics.shade(sheet, shadows, moment, site.rig, site.room, lighting).flash
    squared_m = ((X_MM + 50) ** 2 + Y_MM**2 + 200**2) / 1e6
    assert lit == pytest.approx(0.5 * 25 / squared_m * (0.2**2 / squared_m), rel=1e-3)


def test_a_step_casts_a_shadow_as_long_as_it_is_high_in_light_at_45_degrees():
    site, sheet = scene(None), level_sheet(np.where(X_MM < 0, np.float32(10), np.float32(0)))
    room = replace(site.room, key_light=np.array([-0.4, 0, -0.4]))
    lit = optics.Shadows.cast(sheet, np.eye(3), np.array([0, 0, 200.0]), site.rig, room).key
    assert lit[(X_MM > 1) & (X_MM < 7)].max() == 0
    assert lit[(X_MM < 0) | (X_MM > 11)].min() == 1


def test_each_led_throws_the_hands_shadow_on_the_wall_to_its_far_side():
    site = scene(held("live"), lux=0, distance_cm=30)
    site = replace(site, room=replace(site.room, wall_mm=450), backdrop=np.full_like(site.backdrop, 255))
    camera = LitCamera(site, np.random.default_rng(0))
    pictures = [camera.picture(0.5, 0.01, 8, optics.Lighting([Flash(led, 0, 1)])) for led in Led]
    left_shadow_x, right_shadow_x = (np.nonzero(picture[..., 1] < 25)[1].mean() for picture in pictures)
    assert left_shadow_x > right_shadow_x + 20


def test_a_switch_shows_from_its_own_row():
    site = with_rig(scene(lambda _: None, lux=20, readout_ms=20), sweep=(0, 1))
    site = replace(site, room=replace(site.room, wall_mm=200), backdrop=np.full_like(site.backdrop, 200))
    lighting = optics.Lighting([Flash(Led.LEFT, 0.505, 1.0)])
    rows = LitCamera(site, np.random.default_rng(0)).picture(0.5, 0.0005, 16, lighting).mean(axis=(1, 2))
    assert (rows > rows[[0, -1]].mean()).argmax() == pytest.approx(len(rows) / 4, abs=10)


def test_a_new_exposure_takes_the_control_delay_to_show():
    reader = SimulatedReader(scene(lambda _: None, lux=5000, readout_ms=0, control_delay=9), np.random.default_rng(0))
    assert [reader.read().exposure_s < 0.009 for _ in range(11)] == [False] * 9 + [True] * 2


def test_the_processor_charges_work_at_the_boards_speed_and_overlaps_two_workers(monkeypatch):
    cpu_s = [0.0]
    monkeypatch.setattr("time.thread_time", lambda: cpu_s[0])

    def work(seconds):
        cpu_s[0] += seconds

    processor = Processor(0.0, slowness=4)
    with processor.paused():
        work(100)
    jobs = [processor.submit(work, 1) for _ in range(3)]
    work(0.5)
    assert [processor.clock(), *(job.result() or processor.clock() for job in jobs)] == [2, 4, 4, 8]


def test_real_hands_pass_and_their_pictures_do_not(data, tmp_path):
    fixed = ("--lux", 0, "--control-delay", 9, "--readout-ms", 12, "--stamp-error-ms", -20, "--turn-deg", "0:45")
    ran = spoof_sim(data, "--visits", 3, "--attack-visits", 1, *fixed, "--chart", tmp_path / "light.svg", *HELD_OUT)
    figures = json.loads(ran.stdout)
    assert figures["live"] == 1
    assert figures["attacks"] == dict.fromkeys(ATTACKS, 0)
    assert [(band["to"], band["passed"]["dark"]) for band in figures["by_condition"]["lux"]] == [(2, [3, 3])]
    assert "<svg" in (tmp_path / "light.svg").read_text()


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("row", "visits", "live"),
    [
        ("--lux 0:3000", 55, 0.99),
        ("--lux 3000:10000", 20, 0.9),
        ("--lux 0:3000 --control-delay 12 --readout-ms 0 --stamp-error-ms 20 --dropped-percent 5", 15, 0.99),
        ("--lux 0:3000 --turn-deg 90 --tilt-deg 30", 15, 0.98),
    ],
)
def test_live_hands_not_used_for_tuning_get_in(data, row, visits, live):
    """So few visits cannot show a rate. It fails on more refusals than the target would give in 19 runs of 20."""
    figures = json.loads(spoof_sim(data, "--visits", visits, "--attack-visits", 0, *row.split(), *HELD_OUT).stdout)
    chances = [math.comb(visits, count) * (1 - live) ** count * live ** (visits - count) for count in range(visits)]
    most_refused = np.searchsorted(np.cumsum(chances), 0.95)
    assert round(visits * (1 - min(figures["live_by_skin"].values()))) <= most_refused


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_no_attack_gets_in_under_any_condition(data):
    figures = json.loads(spoof_sim(data, "--visits", 1, "--attack-visits", 16, *HELD_OUT).stdout)
    assert figures["attacks"] == dict.fromkeys(ATTACKS, 0)


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "seed", "half", "number", "conditions"),
    [
        ("flat-print", 21, 0, 122, {"turn_deg": (50, 130)}),
        ("cut-out-print", 9104, 1, 18, {}),
        ("screen-replay", 9104, 1, 4, {}),
        ("projected-on-glove", 9104, 1, 39, {}),
        ("swapped-for-print", 9104, 1, 7, {}),
    ],
)
def test_the_luckiest_attacks_known_are_refused(data, kind, seed, half, number, conditions):
    trial = Trials(data, seed, slice(half, None, 2), Conditions(**conditions)).one(kind, number)
    assert (trial.passed, bool(trial.played.tries)) == (False, True)


@pytest.mark.long
def test_a_slower_board_takes_longer_and_its_steps_are_told_apart(data, tmp_path):
    easy = ("--visits", 2, "--attack-visits", 0, "--lux", 100, "--turn-deg", 0, "--distance-cm", 24, *HELD_OUT)
    quick, slow = (json.loads(spoof_sim(data, "--board", board, *easy).stdout) for board in ("pi5", "zero2w"))
    assert 0 < quick["hand_to_relay_ms"] < slow["hand_to_relay_ms"]
    assert 3 * quick["steps_ms"]["to_verdict"] < slow["steps_ms"]["to_verdict"]

    chart = tmp_path / "times.svg"
    said = CliRunner().invoke(app, ["hand-to-relay", str(data), "--visits", "2", "--chart", str(chart)]).stdout
    assert all(f"on a simulated {board}:" in said for board in ("Pi 5", "Pi 4", "Zero 2 W"))
    assert "over 4 visits" in said
    assert "<svg" in chart.read_text()


@pytest.mark.parametrize("value", ["dim", "-1", "5:2", "1:2:3", "nan"])
def test_a_bad_range_is_refused_with_the_good_one(tmp_path, value):
    refused = spoof_sim(tmp_path, "--lux", value)
    assert (refused.exit_code, "from 0 to 100000" in refused.output) == (2, True)


def test_a_folder_without_the_pictures_is_named(tmp_path):
    missing = spoof_sim(tmp_path)
    assert (missing.exit_code, "strangers is missing" in missing.output) == (1, True)
    for name in ("coep", "strangers", "backgrounds"):
        (tmp_path / name).mkdir()
    empty = spoof_sim(tmp_path)
    assert (empty.exit_code, "too few pictures" in empty.output) == (1, True)
