"""What the evidence of a visit's challenges means."""

import math
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from palmgate.liveness.evidence import Evidence
from palmgate.liveness.margins import Margins
from palmgate.liveness.shape import Estimate

CLEAR_SIGNAL = 0.4
"""With less of the LEDs' light than this beside the ambient light, shade would help."""

_FAINTEST_SIGNAL = 0.012
_DAYLIGHT_PER_S = 150.0  # Whites per second of exposure: a pale palm in 3,000 lux, or a screen at its very brightest.
_DEAD_SHARE = 0.08  # Of the other LED's light. A hand at the edge of the view still gets more.
_MOST_NOISE_GAIN = 5.0
_LEAST_LIKENESS = 0.6
_LEAST_LINES, _FULL_LINES = 0.3, 0.45
_SKINS_SCATTER = 0.03  # The usual error of a real hand's lines in daylight.
_PAPERS_ROUNDNESS = 0.015  # What ripples and bends can give.
_GLINTS_ROUNDNESS = 0.06  # And what a glint can, if it stays while challenges are repeated.
# The misfit that a real hand may have, as shares of one LED's light and of the ambient light.
_FLASH_MISFIT, _AMBIENT_MISFIT = 0.022, 0.0025
_PLAINLY_OUT = 2.5
_MOST_REPLAY_ODDS = 0.035
_REPEATED_LUCK = 4  # A screen that happens to be in step with the camera stays so, and helps a recording each time.
_MOST_TIMINGS_COUNTED = 2
_DOUBT_PER_MISFIT = 20  # About so many times more often than a real hand, a recording does not fit the flashes.


class Finding(StrEnum):
    LIVE = "live"
    FLAT = "flat"
    OUT_OF_STEP = "out-of-step"
    REPLAYED = "replayed"
    """Further out of step than a real hand strays, so it gets fewer chances."""
    MOVED = "moved"
    """The light does not fit the LEDs, but the hand's movement may be why."""
    NO_RESPONSE = "no-response"
    OTHER_PALM = "other-palm"
    """The LEDs' light does not show the lines that were searched for."""
    TOO_SUNNY = "too-sunny"
    UNCLEAR = "unclear"
    """Nothing is wrong, but more challenges are needed to be sure."""
    LEFT_DEAD = "left-dead"
    RIGHT_DEAD = "right-dead"
    UNLIT = "unlit"
    MISTIMED = "mistimed"
    """The reader's own doing: too many frames went missing, or the exposure is not known."""


SPOOFS = frozenset({Finding.FLAT, Finding.OUT_OF_STEP, Finding.REPLAYED, Finding.NO_RESPONSE, Finding.OTHER_PALM})
MISFITS = frozenset({Finding.OUT_OF_STEP, Finding.REPLAYED, Finding.MOVED})
FAULTS = {
    Finding.LEFT_DEAD: "The left white LED is dead or covered",
    Finding.RIGHT_DEAD: "The right white LED is dead or covered",
    Finding.UNLIT: "Both white LEDs are dead or covered, unless someone keeps showing a screen",
    Finding.MISTIMED: "The camera drops frames, does not keep time or gives no exposure times",
}


def objection(evidence: Evidence) -> Finding | None:
    """Why this one challenge cannot count towards a pass."""
    if evidence.noise_gain > _MOST_NOISE_GAIN:
        return Finding.MISTIMED if evidence.is_steady else Finding.MOVED
    if evidence.signal < _FAINTEST_SIGNAL:
        return Finding.TOO_SUNNY if _outshines_screens(evidence) else Finding.NO_RESPONSE
    out = evidence.timing.misfit / _allowed_misfit(evidence)
    if out > 1 and not evidence.is_steady:
        return Finding.MOVED
    if out > 1:
        return Finding.REPLAYED if out > _PLAINLY_OUT and evidence.signal > CLEAR_SIGNAL else Finding.OUT_OF_STEP
    weaker, stronger = sorted((evidence.left, evidence.right))
    if weaker < _DEAD_SHARE * stronger:
        return Finding.LEFT_DEAD if evidence.left == weaker else Finding.RIGHT_DEAD
    return Finding.OTHER_PALM if evidence.likeness < _LEAST_LIKENESS else None


def judge(challenges: Sequence[Evidence], margins: Margins, misfits: int = 0) -> Finding:
    """On challenges of one person's palm, none of which has an `objection`. Their evidence adds up.

    `misfits` counts the visit's other challenges that ended in one of the `MISFITS`. Each was a chance for a recording.
    """
    shape = roundness(challenges)
    # What passes for lines in one challenge does so in the next, so repeating it makes them no surer.
    lines = _pooled([_doubted_lines(one) for one in challenges], most_counted=1)
    # Side on, little of a hand's outline faces the LEDs, so a real one can seem flat.
    if shape.most < margins.min_roundness and not challenges[-1].is_sideways:
        return Finding.FLAT
    if _pooled([one.lines for one in challenges]).most < _LEAST_LINES:
        return Finding.OTHER_PALM
    has_lines = lines.least > _LEAST_LINES and lines.value > _FULL_LINES
    best_odds = sorted(min(_REPEATED_LUCK * replay_odds(one), 1) for one in challenges)[:_MOST_TIMINGS_COUNTED]
    odds = math.prod(best_odds) / _REPEATED_LUCK * _DOUBT_PER_MISFIT ** min(misfits, _MOST_TIMINGS_COUNTED)
    is_in_step = all(map(_outshines_screens, challenges)) or odds < _MOST_REPLAY_ODDS
    is_solid = is_round(shape, margins, is_repeat=len(challenges) > 1)
    return Finding.LIVE if is_solid and has_lines and is_in_step else Finding.UNCLEAR


def roundness(challenges: Sequence[Evidence]) -> Estimate:
    """The latest may say more than all together, if the hand has come nearer or turned."""
    estimates = (challenges[-1].roundness, _pooled([one.roundness for one in challenges]))
    return max(estimates, key=lambda one: one.least)


def is_round(shape: Estimate, margins: Margins, is_repeat: bool) -> bool:
    return shape.value > margins.min_roundness and shape.least > (_GLINTS_ROUNDNESS if is_repeat else _PAPERS_ROUNDNESS)


def replay_odds(evidence: Evidence) -> float:
    """The chance that a recording would have fitted too, even given that its switches came in the right frames."""
    moments = evidence.timing.other_misfits.shape[1]
    fitting = np.maximum((evidence.timing.other_misfits < _allowed_misfit(evidence)).sum(axis=1), 1) / moments
    # The best placed switch only tells how far the timestamps are out.
    return float(fitting.prod() / fitting.min())


def _allowed_misfit(evidence: Evidence) -> float:
    allowed = math.hypot(_FLASH_MISFIT, _AMBIENT_MISFIT / evidence.signal, evidence.timing.slack)
    # Daylight's short exposures and hard shadows fit less well, and leave no replay to fear.
    return allowed * (2 if _outshines_screens(evidence) else 1)


def _outshines_screens(evidence: Evidence) -> bool:
    return evidence.ambient > _DAYLIGHT_PER_S


def _doubted_lines(evidence: Evidence) -> Estimate:
    """Beside faint LEDs, a projection's slight movement makes its lines seem theirs, with more scatter than skin.

    So the more scatter there is, the more it understates the error. Skin gives 1, so anything more is error too.
    """
    lines = evidence.lines
    factor = 1 + lines.error / _SKINS_SCATTER if evidence.signal < CLEAR_SIGNAL else 1
    return Estimate(min(lines.value, 1), math.hypot(factor * lines.error, max(lines.value - 1, 0)))


def _pooled(estimates: Sequence[Estimate], most_counted: int = 2) -> Estimate:
    """A glint that misleads one challenge may mislead the next, so only so many of them count."""
    weights = np.array([one.error for one in estimates]).clip(1e-6) ** -2.0
    value = np.average([one.value for one in estimates], weights=weights)
    return Estimate(float(value), float(min(weights.sum(), most_counted * weights.max()) ** -0.5))
