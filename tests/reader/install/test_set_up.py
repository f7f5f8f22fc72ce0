"""Set-up's questions and checks, run as the installer runs them."""

import os
import subprocess
import sys

import pytest

from palmgate.config.loading import load_config
from tests.support.debian_root import CHECKOUT

SAMPLE = CHECKOUT / "config" / "reader.toml"
NOTHING_ELSE = ["no"] * 6


def answer(folder, *answers, reference="no"):
    answers = [reference, *answers]
    path = folder / "reader.toml"
    command = [sys.executable, "-m", "palmgate.install.questions", SAMPLE, path]
    done = subprocess.run(command, input="".join(f"{each}\n" for each in answers), capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert (done.returncode == 0) == path.exists()
    return load_config(path) if path.exists() else None, done.stdout + done.stderr


def test_the_reference_build_takes_one_answer_and_gets_the_sample(tmp_path):
    answer(tmp_path, reference="yes")
    assert (tmp_path / "reader.toml").read_text() == SAMPLE.read_text()


def test_another_build_gets_none_of_the_reference_parts_unasked(tmp_path):
    config, _ = answer(tmp_path, "strike", "high", "ribbon", "yes", "none", *NOTHING_ELSE)
    assert (config.signals.amber_pin, config.camera.rotation, config.clock.battery) == (None, 0, False)


def test_the_wall_case_keeps_its_camera_and_lights_when_other_parts_differ(tmp_path):
    panel = ["panel", "/dev/ttyUSB0", "1", "9600", "26"]
    config, _ = answer(tmp_path, *panel, "ribbon", "yes", "none", *NOTHING_ELSE, reference="changed")
    assert (config.signals.amber_pin, config.camera.rotation) == (16, 90)
    assert (config.lock, config.panel.address) == (None, 1)


def test_a_reader_with_every_part(tmp_path):
    config, said = answer(tmp_path, "maglock", "low", "usb", "yes", "matrix", *["yes"] * 5, "closed", "yes")
    assert (config.lock.kind, config.lock.relay_active, config.camera.source) == ("maglock", "low", "usb")
    assert (config.protection, config.security.accept_photos) == ("light-challenge", False)
    assert (config.keypad.kind, config.inputs.fire_when, config.clock.battery) == ("matrix", "closed", True)
    assert [option for option, value in config.inputs if value is None] == ["lockdown_pin"]
    assert "BCM 17" in said
    assert len((tmp_path / "reader.toml").read_text().splitlines()) == len(SAMPLE.read_text().splitlines())


def test_a_keypad_stands_in_for_the_white_leds(tmp_path):
    device = '/dev/input/by-id/usb-"odd"-ké\\pad'
    config, said = answer(tmp_path, "strike", "high", "ribbon", "no", "usb", "keypad", device, *NOTHING_ELSE)
    assert (config.protection, config.lights, config.keypad.device) == ("pin", None, device)
    assert "photo" not in said


def test_photos_are_accepted_after_the_risk_and_a_typed_yes(tmp_path):
    config, said = answer(tmp_path, "strike", "high", "ribbon", "no", "none", " Yes", *NOTHING_ELSE)
    assert config.protection == "accepts-photos"
    assert "Anyone with a photo of an enrolled palm" in said


@pytest.mark.parametrize("typed", ["", "y", "no", "yes please"])
def test_nothing_less_than_yes_accepts_photos(tmp_path, typed):
    config, said = answer(tmp_path, "strike", "high", "ribbon", "no", "none", typed, *NOTHING_ELSE)
    assert config is None
    assert "Fit the white LEDs or a keypad" in said


def test_polarity_has_no_default_and_answers_may_be_short(tmp_path):
    config, said = answer(tmp_path, "S", "", "maybe", "L", "r", "Y", "n", *["n"] * 6)
    assert said.count("Answer high or low.") == 2
    assert (config.lock.kind, config.lock.relay_active, config.keypad) == ("strike", "low", None)


def test_a_script_without_answers_is_told_of_the_config_option(tmp_path):
    config, said = answer(tmp_path)
    assert config is None
    assert "--config FILE" in said


def check(door, **environment):
    command = [sys.executable, "-m", "palmgate.install.checks", door.config_path, "mine.toml"]
    done = subprocess.run(command, env=door.environment | environment, cwd=door.runtime, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stderr


def test_checks_warn_of_what_can_be_put_right_later_and_move_no_pin(door):
    door.configure(lock={"relay_active": "low"})
    door.pi.set_camera("unplugged")
    code, said = check(door)
    assert code == 0
    for warning in ("No camera found", "active-low relay", "accepts photos", "no battery clock"):
        assert warning in said
    assert "GPIO" not in said
    assert door.relay() == []


@pytest.mark.parametrize(
    ("sections", "cause"),
    [({"lock": {"relay_pin": 14}}, "go high while the Pi boots"), ({"security": {"accept_photos": False}}, "a photo")],
)
def test_an_unsafe_config_stops_set_up(door, sections, cause):
    door.configure(**sections)
    code, said = check(door)
    assert code == 1
    assert said.startswith("mine.toml: ")
    assert cause in said


def test_a_numpy_that_breaks_picamera2_stops_set_up(door, tmp_path):
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    code, said = check(door, PYTHONPATH=f"{tmp_path}{os.pathsep}{door.environment['PYTHONPATH']}")
    assert code == 1
    assert "needs the system's own numpy" in said


def test_a_device_that_the_service_may_not_use_is_named(door):
    # A link to nowhere is shut even to root, which the tests may be.
    (door.pi.root / "dev/dma_heap").mkdir(parents=True)
    (door.pi.root / "dev/dma_heap/system").symlink_to("nowhere")
    assert "dma_heap/system" in check(door)[1]


def test_a_reader_on_a_panel_is_asked_of_no_relay_and_no_fire_contact(tmp_path):
    panel = ["panel", "/dev/ttyUSB1", "127", "12", "38400", "35"]
    config, said = answer(tmp_path, *panel, "ribbon", "yes", "none", *["no"] * 5)
    assert (config.lock, config.panel.port, config.panel.address) == (None, "/dev/ttyUSB1", 12)
    assert (config.panel.baud, config.card_bits, config.panel.key_file) == (38400, 35, "/var/lib/palmgate/panel.key")
    assert "relay" not in said
    assert "fire" not in said
