"""Whole visits before the simulated camera, in lockstep."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from palmgate.liveness import timing as timing_fit
from palmgate.liveness.alignment import Aligner
from palmgate.liveness.judgement import SPOOFS, Finding, judge
from palmgate.liveness.margins import Margins
from palmgate.liveness.shape import Estimate
from palmgate.liveness.visits import ChallengedVisits
from palmgate.liveness.workers import start_workers
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Retry
from palmgate.model.reasons import Coaching, Denial, Fault
from palmgate.model.recognition import Outcome, Search
from palmgate.recognition.visit import Visits
from palmgate.simulation.drawn_hands import draw_hand
from palmgate_lab.simulation.lit_camera.conditions import Conditions
from palmgate_lab.simulation.lit_camera.movement import Movement, Reach
from palmgate_lab.simulation.lit_camera.surfaces import live_hand
from tests.support.lit_scenes import (
    STRANGER,
    TENANT,
    LitDoor,
    findings,
    gallery,
    held,
    most_flashes_in_a_second,
    pipeline,
    scene,
    sheet,
    with_dead,
    with_rig,
)


def changing_frames(door, change):
    read = door.reader.read
    door.reader.read = lambda after_s: change(lambda: read(after_s))
    return door


@pytest.mark.parametrize(
    "fixed",
    [
        {"lux": 0},
        {"lux": 800, "control_delay": 12},
        {"stamp_error_ms": 20, "readout_ms": 0},
        {"stamp_error_ms": -20, "readout_ms": 30},
        {"turn_deg": 150, "tilt_deg": 25, "distance_cm": 30},
    ],
    ids=str,
)
def test_a_live_hand_is_named_by_one_challenge_with_no_calibration(fixed):
    site = scene(held("live"), **fixed)
    played = LitDoor(site).play()
    assert (played.verdict.person, findings(played)) == ("tenant-1", [Finding.LIVE])
    timing = played.tries[0].evidence.timing
    assert timing.late_s == pytest.approx(-site.rig.stamp_error_s, abs=0.002)
    assert timing.readout_s == pytest.approx(site.rig.readout_s, abs=0.003)


@pytest.mark.parametrize("seed", [1, 2])
def test_very_dark_glossy_fingers_are_read_by_the_leds_alone(seed):
    skin = live_hand(sheet(TENANT).with_skin(np.array([0.018, 0.03, 0.12])), np.random.default_rng(seed))
    glossy = replace(skin, shininess=30)
    played = LitDoor(scene(lambda _: glossy, seed=seed, lux=0)).play()
    assert (played.verdict.person, played.tries[0].person) == ("tenant-1", "tenant-1")


def test_what_seems_flat_is_asked_to_face_the_camera_and_gets_one_more_try():
    played = LitDoor(scene(held("flat-print"))).play()
    assert (played.followed, findings(played)) == ([Retry.TILTED], [Finding.FLAT] * 2)


def test_lines_far_bolder_than_skins_are_too_unsure_to_pass():
    evidence = LitDoor(scene(held("live"))).play().tries[0].evidence
    judged = [judge([replace(evidence, lines=Estimate(value, 0.23))], Margins()) for value in (1.1, 1.43)]
    assert judged == [Finding.LIVE, Finding.UNCLEAR]


@pytest.mark.parametrize(
    ("lines", "finding"),
    [
        (Estimate(0.81, 0.04), Finding.LIVE),
        (Estimate(0.71, 0.12), Finding.UNCLEAR),  # These two are what projected lines have given in daylight.
        (Estimate(1.12, 0.09), Finding.UNCLEAR),
        (Estimate(0.41, 0.02), Finding.UNCLEAR),  # And this at night, from a bright projector.
        (Estimate(0.03, 0.05), Finding.OTHER_PALM),
    ],
)
def test_faint_leds_must_show_the_lines_plainly(lines, finding):
    evidence = LitDoor(scene(held("live"))).play().tries[0].evidence
    in_daylight = replace(evidence, ambient=5 * (evidence.left + evidence.right), lines=lines)
    assert [judge([in_daylight] * tries, Margins()) for tries in (1, 6)] == [finding] * 2


@pytest.mark.parametrize(
    ("odds", "misfits", "finding"),
    [
        ([0.02], 0, Finding.LIVE),
        ([0.02], 1, Finding.UNCLEAR),
        ([0.001], 1, Finding.LIVE),
        ([0.06, 0.06], 0, Finding.LIVE),
        ([0.14, 0.11, 0.2, 0.32, 0.14], 0, Finding.UNCLEAR),  # What a screen in step with the camera has given.
    ],
)
def test_a_recording_gains_little_by_trying_again(monkeypatch, odds, misfits, finding):
    evidence = LitDoor(scene(held("live"))).play().tries[0].evidence
    challenges = [replace(evidence, likeness=each) for each in odds]
    monkeypatch.setattr("palmgate.liveness.judgement.replay_odds", lambda one: one.likeness)
    assert judge(challenges, Margins(), misfits) is finding


def test_a_challenge_that_did_not_fit_counts_against_the_next(monkeypatch):
    monkeypatch.setattr("palmgate.liveness.judgement.replay_odds", lambda _: 0.02)
    door, fit = LitDoor(scene(held("live"))), timing_fit.fit
    with monkeypatch.context() as patched:
        patched.setattr(timing_fit, "fit", lambda *given: replace(fit(*given), misfit=1.0))
        while not door.visits.tries:
            door.look()
    assert findings(door.play())[:3] == [Finding.REPLAYED, Finding.UNCLEAR, Finding.LIVE]


def test_a_readout_far_shorter_than_the_driver_says_is_measured():
    site = with_rig(scene(held("live"), readout_ms=12), interval_s=0.025, claimed_readout_s=0.024)
    played = LitDoor(site).play()
    assert played.verdict.person == "tenant-1"
    assert played.tries[-1].evidence.timing.readout_s == pytest.approx(0.012, abs=0.002)


def test_the_flashes_start_as_the_hand_stops_and_wait_for_no_control():
    site = scene(held("live"), lux=30, control_delay=12)
    arriving = Movement.draw(np.random.default_rng(1), Conditions(turn_deg=(0, 0), distance_cm=(24, 24)))
    door = LitDoor(replace(site, movement=arriving))
    played = door.play()
    assert played.verdict.person == "tenant-1"
    assert abs(played.flashes[0].on_s) < 0.08
    assert played.waited_s < 0.25
    rested_s = door.observation.rested_at_s - door.reader.camera.start_s
    assert rested_s == pytest.approx(arriving.rests_at_s, abs=0.06)


@pytest.mark.parametrize(
    ("fixed", "advice"),
    [
        ({"seed": 1, "lux": 9000, "distance_cm": 35}, Retry.CLOSER),
        ({"seed": 2, "distance_cm": 10, "turn_deg": 90}, Retry.FURTHER),
    ],
)
def test_a_hand_that_cannot_be_judged_where_it_is_gets_advice_and_then_gets_in(fixed, advice):
    played = LitDoor(scene(held("live"), **fixed)).play()
    assert (played.verdict.person, played.followed[0]) == ("tenant-1", advice)
    assert most_flashes_in_a_second([flash.on_s for flash in played.flashes]) <= 3


def test_switches_are_aimed_at_a_global_shutters_short_exposure_once_it_has_been_found():
    played = LitDoor(scene(held("live"), readout_ms=0, lux=1500)).play()
    assert played.verdict.person == "tenant-1"
    assert len(played.tries) <= 3


def test_the_grain_of_a_dark_empty_view_does_not_keep_the_reader_awake():
    night = scene(lambda _: None, lux=0)
    reader = LitDoor(with_rig(replace(night, room=replace(night.room, wall_mm=2500)), full_well=15_000)).reader
    assert sum(reader.read().is_preview for _ in range(20)) >= 17


def test_the_leds_glow_only_in_the_dark_and_do_not_blink_at_dusk():
    assert not LitDoor(scene(held("live"), lux=500)).reader.glows
    night = scene(lambda _: None, lux=0)
    door = LitDoor(night)
    assert door.reader.glows
    door.begin(replace(night, room=replace(night.room, lux=2000)))
    door.watch(1)
    assert door.reader.glows
    door.reader.processor.wait_until(door.reader.clock() + 30)
    door.watch(0.5)
    assert not door.reader.glows


@pytest.mark.parametrize(
    ("attack", "reasons"),
    [
        ("flat-print", {Finding.FLAT}),
        ("bent-print", {Finding.FLAT}),
        ("cut-out-print", {Finding.FLAT}),
        ("screen-still", SPOOFS),
        ("screen-replay", {Finding.REPLAYED, Finding.OUT_OF_STEP}),
        ("projected-on-glove", {Finding.OTHER_PALM}),
    ],
)
def test_each_picture_matches_and_fails_for_its_own_reason(attack, reasons):
    played = LitDoor(scene(held(attack))).play()
    assert (played.verdict.reason, played.verdict.person, played.verdict.candidate) == (
        Denial.NOT_LIVE,
        None,
        "tenant-1",
    )
    assert findings(played)[-1] in reasons
    assert most_flashes_in_a_second([flash.on_s for flash in played.flashes]) <= 3


def test_a_print_on_a_live_hand_passes_the_challenge_and_fails_by_its_fingers():
    played = LitDoor(scene(held("print-on-hand"))).play()
    assert (played.verdict.reason, played.verdict.candidate) == (Search.WRONG_FINGERS, "tenant-1")
    assert findings(played) == [Finding.LIVE] * 2


@pytest.mark.parametrize("print_first", [True, False])
@pytest.mark.parametrize("swap_s", [0.16, 0.22, 0.8])
def test_a_strangers_live_hand_never_vouches_for_a_print(swap_s, print_first):
    first, second = (held("cut-out-print"), held("live", STRANGER))[:: 1 if print_first else -1]
    door = LitDoor(scene(lambda since_s: (first if since_s < swap_s else second)(since_s)))
    assert all(seen.verdict.decision is not Outcome.MATCH for seen in door.watch(1.7))
    assert len(door.reader.flashes) > 3


def test_only_the_frames_of_the_challenge_are_searched():
    tenant, stranger = held("live"), held("live", STRANGER)
    door = LitDoor(scene(tenant))
    plain = Visits(pipeline(), gallery(), clock=door.reader.clock)
    door.reader.metering.wake()
    assert "tenant-1" in [seen.verdict.person for _ in range(3) if (seen := plain.see(door.reader.read())).verdict]
    door.show(lambda since_s: (stranger if door.reader.metering.is_held else tenant)(since_s))
    assert door.play().verdict.person is None


def test_a_visit_gives_one_verdict_and_then_no_more_flashes():
    door = LitDoor(scene(held("live")))
    assert [seen.verdict.person for seen in door.watch(2.5)] == ["tenant-1"]
    assert len(door.reader.flashes) == 3
    assert not door.reader.metering.is_held


def test_a_stranger_comes_with_a_palm_only_if_it_is_live():
    (live,) = LitDoor(scene(held("live", STRANGER))).watch(3.4)
    assert (live.verdict.reason, live.palm is None) == (Search.STRANGER, False)
    (paper,) = LitDoor(scene(held("flat-print", STRANGER))).watch(3.4)
    assert (paper.verdict.reason, paper.verdict.candidate, paper.palm) == (Denial.NOT_LIVE, None, None)


def test_a_person_removed_during_the_challenge_is_not_named():
    door = LitDoor(scene(held("live")))
    while not door.reader.flashes or door.reader.clock() < door.reader.flashes[-1].on_s:
        door.look()
    door.visits.gallery = pipeline().gallery()
    assert door.play().verdict.person is None


def test_a_challenge_that_outlasts_the_budget_is_an_overrun():
    assert LitDoor(scene(held("live")), budget_s=0.1).play().verdict.reason is Retry.OVERRUN


def test_a_print_taken_away_between_tries_is_still_logged():
    door = LitDoor(scene(held("flat-print")))
    assert door.watch(0.6) == []
    assert [seen.verdict.reason for seen in door.take_away()] == [Denial.NOT_LIVE]


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_dead_led_is_a_fault_until_it_is_mended(side):
    whole = scene(held("live"))
    door = LitDoor(with_dead(whole, side))
    verdict = door.visit(held("live"))
    assert (verdict.reason, verdict.person, verdict.candidate) == (Fault.LIGHTS, None, "tenant-1")
    assert f"{side} white LED" in door.visits.fault

    door.begin(whole)
    assert door.play().verdict.person == "tenant-1"
    assert door.visits.fault is None


def test_two_dead_leds_become_a_fault_and_never_a_match():
    door = LitDoor(with_dead(scene(held("live")), "left", "right"))
    assert [door.visit(held("live")).reason for _ in range(2)] == [Denial.NOT_LIVE, Fault.LIGHTS]
    assert "Both" in door.visits.fault


@pytest.mark.parametrize("kind", ["live", "flat-print"])
def test_direct_sun_asks_for_shade(kind):
    verdict = LitDoor(scene(held(kind), lux=100_000)).play().verdict
    assert (verdict.reason, verdict.person, verdict.candidate) == (Coaching.SHADE_READER, None, "tenant-1")


def test_leds_brighter_than_expected_cost_one_retry_and_are_then_remembered():
    usual = scene(held("live"), lux=20)
    door = LitDoor(
        with_rig(usual, **{side: replace(getattr(usual.rig, side), candela=220) for side in ("left", "right")})
    )
    assert findings(door.play()) == [Retry.TOO_BRIGHT, Finding.LIVE]
    door.take_away()
    door.show(held("live"))
    assert findings(door.play()) == [Finding.LIVE]


@pytest.mark.parametrize(
    "spoiled",
    [
        lambda read: [read(), read(), read()][2],
        lambda read: replace(read(), exposure_s=0.0),
        lambda read: replace(frame := read(), at_s=frame.at_s + 0.3),
    ],
    ids=["drops most frames", "gives no exposure", "stamps 300 ms out"],
)
def test_a_camera_that_cannot_keep_time_is_a_fault(spoiled):
    door = changing_frames(LitDoor(scene(held("live"))), spoiled)
    assert door.play().verdict.reason is Fault.LIGHTS
    assert "camera" in door.visits.fault
    assert not door.reader.metering.is_held


def test_a_camera_on_its_side_with_large_frames_and_swapped_wires_makes_no_difference():
    def turned(read):
        frame = read()
        image = cv2.resize(cv2.rotate(frame.image, cv2.ROTATE_90_CLOCKWISE), None, fx=2.4, fy=2.4)
        return replace(frame, image=image, sweep=(-frame.sweep[1], frame.sweep[0]))

    usual = scene(held("live"))
    door = changing_frames(LitDoor(with_rig(usual, left=usual.rig.right, right=usual.rig.left)), turned)
    (seen,) = door.watch(0.6)
    assert seen.verdict.person == gallery().identify(seen.palm).person == "tenant-1"


def test_a_camera_that_the_config_turns_is_challenged_alike():
    door = LitDoor(scene(held("live")), slowness=1e-6)
    (seen,) = door.watch(0.6)
    assert (seen.verdict.person, seen.palm.image.shape) == ("tenant-1", (540, 400, 3))


def test_a_hand_that_moves_off_during_the_flashes_is_not_called_a_replay():
    site = scene(held("live"), lux=1500, distance_cm=28)
    door = LitDoor(site)
    while not door.reader.flashes:
        door.look()
    nearer = Reach(door.reader.elapsed_s + 0.16, 0.16, np.array([10, 0, -90, 0, 0, 0]))
    moving = replace(site.movement, rest=site.movement.rest + nearer.change, reaches=(nearer,))
    door.reader.camera.scene = replace(site, movement=moving)
    played = door.play()
    assert (played.verdict.person, findings(played)[0]) == ("tenant-1", Finding.MOVED)


def test_a_stranger_whose_frames_cannot_be_aligned_is_asked_to_hold_still(monkeypatch):
    monkeypatch.setattr(Aligner, "_flow", lambda *_: None)
    played = LitDoor(scene(held("live", STRANGER))).play()
    assert (played.verdict.person, findings(played)[0]) == (None, Retry.HOLD_STILL)


def test_a_stored_palm_that_is_lost_during_the_flashes_ends_them_with_no_verdict(monkeypatch):
    def lost(*_, **__):
        raise PalmgateError("The bundle is damaged.")

    door = LitDoor(scene(held("live")))
    with start_workers() as workers, monkeypatch.context() as patched:
        patched.setattr(door.reader.processor, "submit", workers.submit)
        patched.setattr(gallery(), "identify", lost)
        with pytest.raises(PalmgateError, match="damaged"):
            door.play()
    door.visits.gallery = gallery()
    assert (door.observation.verdict, door.visits.challenge.running) == (None, False)
    assert door.play().verdict.person == "tenant-1"


def test_a_locator_without_landmarks_is_challenged_too(monkeypatch):
    def bare(find):
        return lambda *where: (found := find(*where)) and replace(found, palm=replace(found.palm, landmarks=None))

    door = LitDoor(scene(held("live")))
    for name in ("find_again", "find_another"):
        monkeypatch.setattr(pipeline().locator, name, bare(getattr(pipeline().locator, name)))
    assert findings(door.play())[0] is Finding.LIVE


def beside(door, person, side_px=210):
    """Another live hand, further off and out of the LEDs' reach, in a corner of the view."""
    other = cv2.resize(draw_hand(person, 3, size=(480, 480)), (side_px, side_px), interpolation=cv2.INTER_AREA)

    def widened(read):
        frame = read()
        if frame.is_preview:
            return frame
        image = cv2.copyMakeBorder(frame.image, 0, 0, 0, side_px, cv2.BORDER_CONSTANT)
        image[:side_px, -side_px:] = other
        return replace(frame, image=image)

    return changing_frames(door, widened)


def test_a_tenant_is_named_with_a_strangers_hand_in_view():
    door = beside(LitDoor(scene(held("live"))), STRANGER)
    assert [seen.verdict.person for seen in door.watch(4) if seen.verdict.person] == ["tenant-1"]


def test_a_live_hand_does_not_vouch_for_a_picture_beside_it():
    door = beside(LitDoor(scene(held("live", STRANGER))), TENANT, side_px=400)
    verdicts = [seen.verdict for seen in door.watch(6)]
    assert {one.person for one in verdicts} == {None}
    assert {(Search.STRANGER, False), (Denial.NOT_LIVE, True)} <= {
        (one.reason, one.reason is Denial.NOT_LIVE and one.candidate == "tenant-1") for one in verdicts
    }


def test_a_door_that_does_not_require_fingers_lets_a_print_on_a_hand_in():
    door = LitDoor(scene(held("print-on-hand")))
    plain = Visits(pipeline(), gallery(), clock=door.reader.clock, require_fingers=False)
    door.visits = ChallengedVisits(plain, door.reader.equipment, Margins())
    assert door.play().verdict.person == "tenant-1"
