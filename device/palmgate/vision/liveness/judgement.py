"""What a challenge's evidence means."""

from dataclasses import dataclass
from enum import StrEnum

from palmgate.vision.liveness.evidence import Evidence
from palmgate.vision.liveness.sensor import Sensor

_DAYLIGHT_PER_S = 100.0  # Whites per second of exposure: a palm under several thousand lux. No screen is so bright.
_DEAD_SHARE = 0.08  # Of the other LED's light. A hand at the edge of the view still gets more.
_FAINTEST = 0.004  # Of white: a few pixel values.
_LEAST_PURITY = 0.9


@dataclass(frozen=True)
class Margins:
    """The limits of a pass, and what is known of this reader's camera and LEDs."""

    min_signal: float = 0.12
    min_roundness: float = 0.1
    min_relief: float = 0.0
    max_timing_error_s: float = 0.002
    flash_per_s: float = 35.0
    """The whites per second of exposure that one LED adds to a pale palm at a `nearness` of 1."""
    sensor: Sensor = Sensor()


class Finding(StrEnum):
    LIVE = "live"
    FLAT = "flat"
    OUT_OF_STEP = "out-of-step"
    NO_RESPONSE = "no-response"
    OTHER_PALM = "other-palm"
    """The hand is live, but the LEDs' light does not show the lines that were matched."""
    TOO_SUNNY = "too-sunny"
    LEFT_DEAD = "left-dead"
    RIGHT_DEAD = "right-dead"
    UNLIT = "unlit"
    THROTTLED = "throttled"
    MISTIMED = "mistimed"
    """The reader's own doing: a frame went missing, the exposure moved or an LED switched late."""


SPOOFS = frozenset({Finding.FLAT, Finding.OUT_OF_STEP, Finding.NO_RESPONSE, Finding.OTHER_PALM})


def judge(evidence: Evidence, margins: Margins) -> Finding:
    if evidence.purity < _LEAST_PURITY:
        return Finding.MISTIMED
    weaker, stronger = sorted((evidence.left, evidence.right))
    if evidence.signal < margins.min_signal or stronger < _FAINTEST:
        sunny = evidence.ambient / evidence.exposure_s > _DAYLIGHT_PER_S
        return Finding.TOO_SUNNY if sunny or evidence.signal > margins.min_signal / 2 else Finding.NO_RESPONSE
    if weaker < _DEAD_SHARE * stronger:
        return Finding.LEFT_DEAD if evidence.left == weaker else Finding.RIGHT_DEAD
    if evidence.roundness < margins.min_roundness or evidence.relief < margins.min_relief:
        return Finding.FLAT
    if evidence.timing_error_s > margins.max_timing_error_s:
        return Finding.OUT_OF_STEP
    return Finding.LIVE
