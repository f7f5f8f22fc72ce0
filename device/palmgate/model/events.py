"""What a reader logs, and the hash chain that shows whether any of it is missing."""

import hashlib
import json
from dataclasses import dataclass, replace
from enum import StrEnum

from palmgate.model.rules import Pass


class Event(StrEnum):
    GRANTED = "granted"
    DENIED = "denied"
    RETRY = "retry"
    UNLOCKED = "unlocked"
    LOCKED = "locked"
    OPENED = "opened"
    CLOSED = "closed"
    ALARM = "alarm"
    ALARM_CLEARED = "alarm-cleared"
    FAULT = "fault"
    FAULT_CLEARED = "fault-cleared"
    STARTED = "started"
    STOPPED = "stopped"
    BUNDLE_APPLIED = "bundle-applied"
    BUNDLE_REFUSED = "bundle-refused"
    CLOCK = "clock"
    CAPTURED = "captured"
    LOG_GAP = "log-gap"


class Reason(StrEnum):
    # Granted
    PALM = "palm"
    PALM_AND_PIN = "palm-and-pin"
    NUMBER_AND_PIN = "number-and-pin"
    # Denied
    STRANGER = "stranger"
    AMBIGUOUS = "ambiguous"
    REVOKED = "revoked"
    SUSPENDED = "suspended"
    NOT_ADMITTED = "not-admitted"
    NOT_YET_VALID = "not-yet-valid"
    EXPIRED = "expired"
    OUTSIDE_SCHEDULE = "outside-schedule"
    HOLIDAY = "holiday"
    CLOCK_UNTRUSTED = "clock-untrusted"
    PIN_NEEDED = "pin-needed"
    NO_PIN = "no-pin"
    NO_KEYPAD = "no-keypad"
    WRONG_PIN = "wrong-pin"
    PIN_TIMEOUT = "pin-timeout"
    UNKNOWN_NUMBER = "unknown-number"
    THROTTLED = "throttled"
    NOT_LIVE = "not-live"
    # Retry
    OVERRUN = "overrun"
    SHADE_READER = "shade-reader"
    POOR_VIEW = "poor-view"
    # Unlocked and locked
    EXIT_BUTTON = "exit-button"
    FIRE = "fire"
    RELAY_TEST = "relay-test"
    TIME_UP = "time-up"
    DOOR_CLOSED = "door-closed"
    STOPPING = "stopping"
    # Alarms, with FIRE
    HELD_OPEN = "held-open"
    FORCED = "forced"
    TAMPER = "tamper"
    # Faults
    CAMERA = "camera"
    EYE = "eye"
    LIGHTS = "lights"
    KEYPAD = "keypad"
    DISK = "disk"
    DATABASE = "database"
    GALLERY = "gallery"
    EXIT_BUTTON_STUCK = "exit-button-stuck"
    UNDER_VOLTAGE = "under-voltage"
    # Clock: what made it trusted, or that it jumped
    NETWORK_TIME = "network-time"
    BATTERY_CLOCK = "battery-clock"
    SIGNED_TIME = "signed-time"
    ENTERED_TIME = "entered-time"
    CLOCK_STEPPED = "clock-stepped"

    @property
    def meaning(self) -> str:
        return _MEANINGS.get(self, self.value.replace("-", " "))


_MEANINGS = {
    Reason.PALM: "admitted on their palm",
    Reason.PALM_AND_PIN: "admitted on their palm and PIN",
    Reason.NUMBER_AND_PIN: "admitted on their keypad number and PIN",
    Reason.STRANGER: "the palm matched nobody at this reader",
    Reason.AMBIGUOUS: "the palm matched two people",
    Reason.REVOKED: "their access has been revoked",
    Reason.SUSPENDED: "their access is suspended",
    Reason.NOT_ADMITTED: "they are in no group that this reader admits",
    Reason.NOT_YET_VALID: "their access has not begun",
    Reason.EXPIRED: "their access has ended",
    Reason.OUTSIDE_SCHEDULE: "it is outside their hours",
    Reason.HOLIDAY: "it is a holiday, which their hours do not cover",
    Reason.CLOCK_UNTRUSTED: "their access depends on the time, and the reader does not know it",
    Reason.PIN_NEEDED: "their palm must be followed by their PIN",
    Reason.NO_PIN: "a PIN is needed, and they have none",
    Reason.NO_KEYPAD: "a PIN is needed, and the reader has no keypad",
    Reason.WRONG_PIN: "the PIN was wrong",
    Reason.PIN_TIMEOUT: "no PIN followed the palm",
    Reason.UNKNOWN_NUMBER: "nobody at this reader has that keypad number",
    Reason.THROTTLED: "too soon after repeated failures",
    Reason.NOT_LIVE: "the hand failed the light challenge",
    Reason.OVERRUN: "the reader ran out of time",
    Reason.POOR_VIEW: "the hand could not be read",
    Reason.SHADE_READER: "too much daylight for the light challenge",
}


@dataclass(frozen=True, slots=True)
class Happening:
    """An event on its way to the log, which keeps the holder's token and not their ID."""

    event: Event
    reason: Reason | None = None
    holder: Pass | None = None
    detail: str = ""


@dataclass(frozen=True, slots=True)
class LogRow:
    """One event. A row is known by its reader, epoch and number."""

    epoch: str
    """Random: a new database starts a new one."""
    number: int
    """Counts from 1 within the epoch."""
    time_ms: int
    """Since 1970, UTC."""
    time_trusted: bool
    event: str
    reason: str = ""
    """`Event` and `Reason` values, kept as text so that a newer reader's rows still merge."""
    token: str = ""
    """The person's token, if the event concerns one."""
    detail: str = ""
    """Never personal."""
    replayed: bool = False
    link: str = ""
    """The hash of this row and of the link before it."""

    def link_after(self, previous_link: str) -> str:
        """What `link` must be. The first row of an epoch follows an empty link."""
        fields = (self.epoch, self.number, self.time_ms, self.time_trusted, self.event, self.reason, self.token)
        text = json.dumps((previous_link, *fields, self.detail, self.replayed))
        return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()

    def chained_to(self, previous_link: str) -> "LogRow":
        return replace(self, link=self.link_after(previous_link))
