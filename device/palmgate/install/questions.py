"""Asking which parts are fitted. `python -m palmgate.install.questions SAMPLE OUTPUT` writes the config."""

import json
import re
import sys
from pathlib import Path

from palmgate.config.loading import check_resists_photos, parse_config
from palmgate.model.cards import FIELD_BITS
from palmgate.model.errors import PalmgateError

FROM_SAMPLE = object()
"""Switch the option on, with the sample's value. None switches it off."""
Changes = dict[tuple[str, str], object]

_SECTION = re.compile(r"(?:# )?\[(?P<name>\w+)\]")
_OPTION = re.compile(r"(?:#+ )?(?P<name>\w+) = (?P<value>.+?)(?P<note> +#.*)?")
_OPTIONAL_SECTIONS = ("lock", "panel", "lights", "keypad")
_SWITCHES = {
    "exit_button_pin": "Is an exit button wired to the Pi?",
    "door_contact_pin": "Is a door contact fitted?",
    "tamper_pin": "Is a tamper switch fitted?",
    "enrol_button_pin": "Is an enrol button fitted on the inside?",
}
_WHICH_BUILD = """Is this the reference build, with exactly the parts and wiring of docs/build.md?
Answer changed if it has that wall case, filled as shown there, but other parts differ."""
_WITHOUT_THE_CASE: Changes = {("signals", "amber_pin"): None, ("camera", "rotation"): 0}
_PHOTO_RISK = """
With neither white LEDs nor a keypad, this reader cannot tell a hand from a picture of one.
Anyone with a photo of an enrolled palm, on paper or on a phone, can open the door."""


def ask_what_is_fitted() -> Changes:
    match _choose(_WHICH_BUILD, "yes", "changed", "no"):
        case "yes":
            return {}
        case "changed":
            return _ask_each_part()
    return _WITHOUT_THE_CASE | _ask_each_part()


def _ask_each_part() -> Changes:
    lock = _choose("Is the lock an electric strike, a maglock, or a building's panel's?", "strike", "maglock", "panel")
    changes = _ask_panel() if lock == "panel" else _ask_relay(lock)
    if _choose("Is the camera on the ribbon connector or USB?", "ribbon", "usb") == "usb":
        changes["camera", "source"] = "usb"
    has_lights = _yes("Are the two white LEDs fitted?")
    changes |= {("lights", option): FROM_SAMPLE if has_lights else None for option in ("left_pin", "right_pin")}
    keypad = _ask_keypad()
    if not has_lights and not keypad:
        _accept_photos()
        changes["security", "accept_photos"] = True
    changes |= keypad
    changes |= {("inputs", option): FROM_SAMPLE for option, question in _SWITCHES.items() if _yes(question)}
    if lock != "panel" and _yes("Is a fire alarm contact wired to the Pi?"):
        changes["inputs", "fire_pin"] = FROM_SAMPLE
        changes["inputs", "fire_when"] = _choose("In a fire, is that contact open or closed?", "open", "closed")
    changes["clock", "battery"] = _yes("Is a battery-backed clock fitted and set?")
    return changes


def fill_in(sample: str, changes: Changes) -> str:
    """The sample with these options changed, and all its comments kept."""
    in_use = {section for (section, _), value in changes.items() if value is not None}
    pending, section, lines = dict(changes), "", []
    for line in sample.splitlines():
        if heading := _SECTION.fullmatch(line):
            section = heading["name"]
            if section in _OPTIONAL_SECTIONS:
                line = f"[{section}]" if section in in_use else f"# [{section}]"
        elif (option := _OPTION.fullmatch(line)) and (section, option["name"]) in pending:
            value = pending.pop((section, option["name"]))
            text = option["value"] if value is FROM_SAMPLE or value is None else json.dumps(value, ensure_ascii=False)
            line = f"{'# ' if value is None else ''}{option['name']} = {text}{option['note'] or ''}"
        lines.append(line)
    if pending:
        raise PalmgateError(f"The sample config has no line for {', '.join(option for _, option in pending)}.")
    return "\n".join(lines) + "\n"


def _ask_relay(kind: str) -> Changes:
    level = _choose("Which level on its input energises the relay?", "high", "low")
    return {("lock", "kind"): kind, ("lock", "relay_active"): level}


def _ask_panel() -> Changes:
    port = _ask_device("The RS-485 adapter's device?", Path("/dev/serial/by-id"), "*")
    while not re.fullmatch("[0-9]{1,2}|1[01][0-9]|12[0-6]", address := input("Its OSDP address? ").strip()):
        print("Give the number, from 0 to 126, that the panel has for this reader.")
    baud = _choose("The line's baud rate?", "9600", "19200", "38400", "57600", "115200", "230400")
    bits = _choose("How many bits has the panel's card format?", *map(str, FIELD_BITS))
    panel = {"port": port, "address": int(address), "key_file": FROM_SAMPLE, "baud": int(baud), "card_bits": int(bits)}
    no_relay: Changes = {("lock", option): None for option in ("kind", "relay_pin", "relay_active")}
    return no_relay | {("panel", option): value for option, value in panel.items()}


def _ask_device(question: str, folder: Path, pattern: str) -> str:
    plugged_in = ", ".join(sorted(map(str, folder.glob(pattern)))) or "none"
    while not (device := input(f"{question} (plugged in now: {plugged_in}) ").strip()).startswith("/dev/"):
        print(f"Give a path under {folder.parent}.")
    return device


def _ask_keypad() -> Changes:
    match _choose("Is there a keypad?", "none", "matrix", "usb"):
        case "matrix":
            return {("keypad", option): FROM_SAMPLE for option in ("kind", "row_pins", "column_pins")}
        case "usb":
            device = _ask_device("Its device?", Path("/dev/input/by-id"), "*-event-kbd")
            return {("keypad", "kind"): "usb", ("keypad", "device"): device}
    return {}


def _accept_photos() -> None:
    print(_PHOTO_RISK)
    if input("Type yes to take that risk, or anything else to stop: ").strip().lower() != "yes":
        raise PalmgateError("No config was written. Fit the white LEDs or a keypad, and run set-up again.")


def _choose(question: str, *answers: str) -> str:
    """There is no default, because a wrong guess could leave a door open. The first letters of an answer will do."""
    while True:
        typed = input(f"{question} [{'/'.join(answers)}] ").strip().lower()
        if len(meant := [answer for answer in answers if answer.startswith(typed)]) == 1:
            return meant[0]
        print(f"Answer {' or '.join(answers)}.")


def _yes(question: str) -> bool:
    return _choose(question, "yes", "no") == "yes"


def main(sample: Path, output: Path) -> None:
    text = sample.read_text("utf-8")
    if changes := ask_what_is_fitted():
        text = fill_in(text, changes)
    config = parse_config(text)
    check_resists_photos(config, output)
    output.write_text(text, "utf-8")
    print("\nWire these pins, or change them in the config:")
    for option, pin in config.pins():
        print(f"  BCM {pin:<4}{option}")


if __name__ == "__main__":
    try:
        main(*map(Path, sys.argv[1:]))
    except (EOFError, KeyboardInterrupt):
        sys.exit("\nThe questions were not all answered, so no config was written. A script can give --config FILE.")
    except PalmgateError as error:
        sys.exit(str(error))
