"""The real door and camera processes, with a simulated camera that sees what the LEDs' pins do."""

import json
import subprocess
from contextlib import closing

import pytest

from palmgate.liveness.margins import MARGINS_FILE
from palmgate_lab.simulation.board import Level
from tests.support.lit_scenes import most_flashes_in_a_second, show_lit
from tests.support.reader_site import PALMGATE, hand
from tests.support.running_door import ONE_UNLOCK, RunningDoor, wait_for

LED_PINS = {"left_pin": 23, "right_pin": 24}
DECISIONS = ("granted", "denied", "retry")


@pytest.fixture
def door(tmp_path):
    with closing(RunningDoor(tmp_path)) as door:
        door.configure(lights=LED_PINS, camera={"width_px": 736}, security={"accept_photos": False})
        door.site.send("tenant-1")
        show(door, None)
        yield door


def show(door, kind, dead=()):
    show_lit(door, hand("tenant-1"), kind, dead)


def present_until(door, reason, kind, dead=()):
    """On a loaded machine an LED may switch too late and spoil a visit, so the hand comes again as a person would."""

    def visit():
        before = len(door.heard(*DECISIONS))
        show(door, kind, dead)
        decision = wait_for(lambda: door.heard(*DECISIONS)[before:])[0]
        show(door, None)
        wait_for(lambda: not door.status()["hand_in_view"])
        return decision if decision[1] == reason else None

    return wait_for(visit, patience_s=120)


def test_a_print_and_a_dead_led_leave_the_door_locked_and_a_hand_opens_it(door):
    door.start()
    assert present_until(door, "not-live", "flat-print") == ("denied", "not-live")
    present_until(door, "lights", "live", dead=["left"])
    wait_for(lambda: "left white LED" in json.dumps(door.status()))
    assert door.relay() == ["locked"]

    assert present_until(door, "palm", "live")[0] == "granted"
    door.await_relay(ONE_UNLOCK)
    wait_for(lambda: "white LED" not in json.dumps(door.status()))
    assert door.stop() == 0

    assert ("denied", "not-live") in [(row.event, row.reason) for row in door.site.rows()]
    changes = [change for pin in LED_PINS.values() for change in door.board.history(pin)]
    assert most_flashes_in_a_second([at_s for at_s, level in changes if level is Level.HIGH]) <= 3
    assert Level.HIGH not in [door.board.level(pin) for pin in LED_PINS.values()]


def test_the_on_site_test_names_what_stands_in_its_way(door):
    with closing(door.site.folder.lock()):
        assert "Stop it with" in door.palmgate("spoof-test").stderr
    door.configure()
    refused = door.palmgate("spoof-test")
    assert (refused.returncode, "no [lights]" in refused.stderr) == (1, True)
    assert not (door.site.folder.path / MARGINS_FILE).exists()


@pytest.mark.long
def test_the_on_site_test_guides_through_a_hand_a_print_and_a_screen(door):
    command = [*PALMGATE, "--state", door.site.folder.path, "spoof-test", "--tries", "16", "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=door.environment, cwd=door.runtime, text=True, **pipes) as process:
        for step, kind in enumerate(("live", "bent-print", "screen-still"), 1):
            said = ""
            while f"\n{step} of 3" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            show(door, kind)
            print(file=process.stdin, flush=True)
        printed, said = process.communicate()
    assert printed, said
    figures = json.loads(printed)
    assert figures["attacks_passed"] == {"print": 0, "screen": 0}
    assert figures["live_refused"] < 1
    # A loaded machine switches the LEDs late, and then the command must say so and save nothing.
    assert (process.returncode == 0) == figures["saved"] == (figures["live_refused"] <= 0.25), said
    assert (door.site.folder.path / MARGINS_FILE).exists() == figures["saved"]
