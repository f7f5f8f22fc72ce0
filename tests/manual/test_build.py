"""docs/build.md, from its first command to the first unlock, on a simulated Pi."""

import itertools
import json
import re
import shutil
import time
import tomllib
from contextlib import closing

import pytest
from gpiozero.pins.pi import PiBoardInfo

from palmgate.config.loading import load_config
from palmgate.simulation.drawn_hands import draw_hand
from tests.support.lit_scenes import show_lit
from tests.support.manual import CHECKOUT, Page
from tests.support.reader_site import SIZE
from tests.support.running_door import RunningDoor, wait_for
from tests.support.visitor import attending

SAMPLE = CHECKOUT / "config" / "reader.toml"
# The installer needs a Pi's whole system, which tests/install gives it. Its questions and checks are run here.
SUDO = """
case "$*" in
    "./setup.sh reader")
        python -m palmgate.install.questions config/reader.toml "$PALMGATE_CONFIG" &&
            python -m palmgate.install.checks "$PALMGATE_CONFIG" reader.toml ;;
    "tee -a /boot/firmware/config.txt") cat >> "$PALMGATE_SYSTEM_ROOT/config.txt" ;;
    reboot) ;;
    *) exit 1 ;;
esac
"""
STAND_INS = {"sudo": SUDO, "scp": 'test -s "$1"', "ssh": ""}
# Drawing lit frames is slow, and a test machine may be busy.
SLOWER = {"# width_px = 1280": "width_px = 736", "# fps = 60": "fps = 10", "# budget_s = 1.0": "budget_s = 5"}
YES_TO_ALL = "y\n" * 6


def test_the_wiring_picture_has_the_samples_pins_at_their_places_on_the_header():
    header = PiBoardInfo.from_revision(0xC04170).headers["J8"].pins
    picture = (CHECKOUT / "docs/images/build-wiring.svg").read_text("utf-8")
    wires = [(int(number), name) for number, name in re.findall(r">pin (\d+), ([^<]+)<", picture)]
    names = {"3.3 V": "3V3", "5 V": "5V", "ground": "GND"}
    assert [header[number].name for number, _ in wires] == [names.get(n, n.replace("BCM ", "GPIO")) for _, n in wires]
    assert len(dict(wires)) == len(wires), "a pin takes only one socket"

    config = load_config(SAMPLE)
    lights, signals = config.lights, config.signals
    from_the_top = [config.lock.relay_pin, lights.left_pin, lights.right_pin]
    from_the_top += [signals.buzzer_pin, signals.red_pin, signals.amber_pin, signals.green_pin]
    assert [int(name[4:]) for _, name in wires if name.startswith("BCM")] == from_the_top
    assert len(list(config.pins())) == len(from_the_top)
    assert (config.lock.kind, config.lock.relay_active, config.clock.battery) == ("strike", "high", True)


def show(door, person=None, shot=3):
    show_lit(door, draw_hand(person or 1, shot, size=SIZE), "live" if person else None)


def visit(door, person, is_over, shot=3):
    """A busy machine may spoil a visit, so the hand is not held up for ever."""
    show(door, person, shot)
    give_up_at_s = time.monotonic() + 15
    wait_for(lambda: is_over() or time.monotonic() > give_up_at_s)
    show(door)
    wait_for(lambda: not door.status()["hand_in_view"])


def decision_for(door, person):
    before = len(door.heard("granted", "denied", "retry"))
    visit(door, person, lambda: door.heard("granted", "denied", "retry")[before:])
    return door.heard("granted", "denied", "retry")[before:]


def builder_at_the_door(door):
    """Starts the service once the reader has keys, as systemd would, and shows a palm while it is capturing."""

    def progress():
        return door.status()["samples_taken"], len(door.heard("retry", "denied"))

    def attend(leaving):
        wait_for(lambda: door.site.folder.keys.exists() or leaving.is_set())
        door.start(ready=False)
        shots = itertools.count()
        while not leaving.wait(0.1):
            if door.status().get("capturing"):
                before = progress()
                visit(door, 1, lambda before=before: progress() != before, shot=next(shots))

    return attending(attend)


@pytest.fixture
def door(tmp_path):
    """A Pi 5 with a network and a clock battery, its camera on its side as in the case, and no reader yet."""
    with closing(RunningDoor(tmp_path)) as door:
        shutil.rmtree(door.site.folder.path)
        door.config_path.unlink()
        door.pi.change_camera(model="imx708", rotation=90)
        door.pi.get_network_time()
        door.pi.set_battery_clock(time.time(), name="rpi-rtc soc:rpi_rtc")
        setting = door.pi.root / "sys/module/pinctrl_rp1/parameters/persist_gpio_outputs"
        setting.parent.mkdir(parents=True)
        setting.write_text("N\n")
        yield door


@pytest.mark.long
@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="it needs a git checkout")
def test_from_a_checkout_to_the_first_unlock(door, tmp_path):
    state = door.site.folder.path
    environment = door.environment | {"PALMGATE_STATE": state, "GIT_DIR": CHECKOUT / ".git"}
    no_terminal = {"quickstart tenant-1": f"quickstart tenant-1 --consent drawn --yes --state {state}"}
    with Page("docs/build.md", tmp_path, environment, no_terminal, STAND_INS) as page:
        assert "Warning" not in page.run("setup.sh reader", typed="yes\n")
        config = door.config_path.read_text()
        for default, slower in SLOWER.items():
            config = config.replace(default, slower)
        door.config_path.write_text(config)
        door.config = tomllib.loads(config)

        show(door, 1)
        with page.running("palmgate aim") as aim:
            assert any(line.startswith("Usable") for line in aim.stdout)
        for _ in ("on the table", "on the wall"):
            page.run("palmgate selftest", typed=YES_TO_ALL)
        assert door.relay().count("unlocked") == 2

        show(door)
        with builder_at_the_door(door):
            page.run("quickstart")
        wait_for(door.is_ready)

        with page.running("palmgate events") as events:
            assert "Watching" in events.stdout.readline()
            wait_for(lambda: ("granted", "palm") in decision_for(door, 1), patience_s=120)
            door.await_event("locked", "time-up")
            wait_for(lambda: ("denied", "stranger") in decision_for(door, 2), patience_s=120)
        assert door.relay().count("unlocked") == 3
        assert door.relay()[-1] == "locked"

        page.run("--report")
        (path,) = page.folder.glob("palmgate-report-*")
    report = json.loads(path.read_text())
    assert "tenant" not in path.read_text()
    assert not [name for name, section in report.items() if isinstance(section, dict) and "unavailable" in section]
    assert report["camera"]["height_px"] > report["camera"]["width_px"]
    assert report["white_leds"]["grey_levels"].keys() == {"dark", "left", "right"}
    assert report["hand_to_relay"]["median_ms"] > 0
