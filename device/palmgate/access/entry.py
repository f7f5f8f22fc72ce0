"""From what someone shows at the reader (a palm, a number, a PIN) to one decision."""

from dataclasses import dataclass, field
from typing import Protocol

from palmgate.access.decision import decide
from palmgate.access.roster import Roster
from palmgate.access.throttle import KEYPAD, PALMS, PIN_AFTER_NUMBER, PIN_AFTER_PALM, Throttle, personal
from palmgate.model.events import Event, Happening, Reason
from palmgate.model.liveness import Refusal
from palmgate.model.recognition import Identification, Outcome
from palmgate.model.rules import MAX_KEYPAD_DIGITS, Moment, Pass

ENTER, CLEAR = "#", "*"
TYPING_PAUSE_S = 10.0
"""The longest pause between keys, and the longest that checking a PIN may take."""
_UNCHALLENGED: dict[str, Reason] = {
    Refusal.SHADE: Reason.SHADE_READER,
    Refusal.LED_FAULT: Reason.LIGHTS,
    Refusal.CAMERA_TIMING: Reason.LIGHTS,
}


@dataclass(frozen=True, eq=False)
class PinCheck:
    pin: str = field(repr=False)
    pin_hash: str | None


@dataclass
class _Claim:
    """Who someone says they are, while their PIN is awaited."""

    holder: Pass | None
    """None for a number that nobody has, which is asked for a PIN like any other."""
    shown: Reason
    check: PinCheck | None = None


class EntryEffects(Protocol):
    def moment(self) -> Moment: ...

    def decided(self, happening: Happening) -> None: ...

    def check_pin(self, check: PinCheck) -> None:
        """Start the slow hash, and later call `Entry.pin_checked`."""

    def take_code(self, code: str) -> bool:
        """Whether these digits were an enrolment code."""


class Entry:
    def __init__(self, roster: Roster, throttle: Throttle, effects: EntryEffects, has_keypad: bool) -> None:
        self.roster = roster
        self._throttle = throttle
        self._effects = effects
        self._has_keypad = has_keypad
        self._claim: _Claim | None = None
        self._digits = ""
        self._give_up_at_s = 0.0

    @property
    def awaits_pin(self) -> bool:
        return self._claim is not None

    def step(self, now_s: float) -> None:
        self._throttle.step(now_s)
        if now_s >= self._give_up_at_s:
            self._abandon()

    def palm(self, now_s: float, seen: Identification) -> None:
        holder = self.roster.by_person.get(seen.person or "")
        pictured = self.roster.by_person.get(seen.candidate or "")
        if self._throttle.wait_s(PALMS, now_s) or seen.reason == Refusal.THROTTLED:
            self._deny(Reason.THROTTLED, holder)
        elif seen.reason in _UNCHALLENGED:
            self._fall_back_on_pin(now_s, pictured, _UNCHALLENGED[seen.reason])
        elif seen.reason in (Reason.STRANGER, Reason.AMBIGUOUS, Refusal.NOT_LIVE):
            self._throttle.fail(PALMS, now_s)
            self._deny(Reason(seen.reason), pictured if seen.reason == Refusal.NOT_LIVE else None)
        elif seen.reason == Reason.OVERRUN:
            self._effects.decided(Happening(Event.RETRY, Reason.OVERRUN))
        elif seen.decision is not Outcome.MATCH:
            self._effects.decided(Happening(Event.RETRY, Reason.POOR_VIEW, detail=seen.reason))
        elif holder is None:
            self._deny(Reason.REVOKED)
        else:
            self._conclude(now_s, holder, Reason.PALM)

    def key(self, now_s: float, key: str) -> None:
        if self._claim and self._claim.check:
            return
        self._give_up_at_s = now_s + TYPING_PAUSE_S
        digits, self._digits = self._digits, ""
        if key.isdigit():
            # One digit past the limit is kept, so that an overlong entry is wrong rather than cut to fit.
            self._digits = (digits + key)[: MAX_KEYPAD_DIGITS + 1]
        elif key == CLEAR and not digits:
            self._abandon()
        elif key == ENTER and digits and self._claim:
            self._take_pin(now_s, self._claim, digits)
        elif key == ENTER and digits:
            self._take_number(now_s, digits)

    def pin_checked(self, now_s: float, check: PinCheck, correct: bool) -> None:
        self.step(now_s)
        claim = self._claim
        if claim is None or claim.check is not check:
            return
        self._claim = None
        if claim.holder is None:
            self._deny(Reason.UNKNOWN_NUMBER)
            return
        # A bundle may have arrived during the check.
        holder = self.roster.by_person.get(claim.holder.person)
        if holder is None or holder.token != claim.holder.token:
            self._deny(Reason.REVOKED, claim.holder)
        elif holder.pin_hash is None:
            self._deny(Reason.NO_PIN, holder)
        elif not correct or holder.pin_hash != check.pin_hash:
            self._deny(Reason.WRONG_PIN, holder)
        else:
            self._throttle.forgive(_pin_counter(claim.shown, holder))
            self._conclude(now_s, holder, claim.shown)

    def _conclude(self, now_s: float, holder: Pass, shown: Reason) -> None:
        decision = decide(self.roster.rules, holder, self._effects.moment(), shown)
        if decision.granted:
            self._throttle.forgive(KEYPAD if shown is Reason.NUMBER_AND_PIN else PALMS)
            self._effects.decided(Happening(Event.GRANTED, decision.reason, holder))
        elif decision.reason is not Reason.PIN_NEEDED:
            self._deny(decision.reason, holder)
        elif self._has_keypad:
            self._await_pin(now_s, _Claim(holder, Reason.PALM_AND_PIN))
        else:
            self._deny(Reason.NO_KEYPAD, holder)

    def _fall_back_on_pin(self, now_s: float, matched: Pass | None, reason: Reason) -> None:
        if matched and matched.pin_hash and self._has_keypad:
            self._await_pin(now_s, _Claim(matched, Reason.PALM_AND_PIN))
        else:
            self._effects.decided(Happening(Event.RETRY, reason))

    def _take_number(self, now_s: float, number: str) -> None:
        if self._throttle.wait_s(KEYPAD, now_s):
            self._deny(Reason.THROTTLED)
        elif not self._effects.take_code(number):
            # Counted now and forgiven on entry, so that giving up half-way is no free try.
            self._throttle.fail(KEYPAD, now_s)
            self._await_pin(now_s, _Claim(self.roster.by_number.get(number), Reason.NUMBER_AND_PIN))

    def _take_pin(self, now_s: float, claim: _Claim, pin: str) -> None:
        if claim.holder:
            counter = _pin_counter(claim.shown, claim.holder)
            if self._throttle.wait_s(counter, now_s):
                self._claim = None
                self._deny(Reason.THROTTLED, claim.holder)
                return
            self._throttle.fail(counter, now_s)
        # An unknown number takes as long as a known one, by checking a hash whose answer is ignored.
        owner = claim.holder or next(iter(self.roster.by_number.values()), None)
        claim.check = PinCheck(pin, owner.pin_hash if owner else None)
        self._effects.check_pin(claim.check)

    def _await_pin(self, now_s: float, claim: _Claim) -> None:
        self._give_up_at_s = now_s + TYPING_PAUSE_S
        waiting = self._claim
        # A hand that passes the camera again while its owner types must not wipe their digits.
        if waiting is None or (waiting.holder, waiting.shown) != (claim.holder, claim.shown):
            self._abandon()
            self._claim = claim

    def _abandon(self) -> None:
        claim, self._claim, self._digits = self._claim, None, ""
        if claim:
            self._deny(Reason.PIN_TIMEOUT if claim.holder else Reason.UNKNOWN_NUMBER, claim.holder)

    def _deny(self, reason: Reason, holder: Pass | None = None) -> None:
        self._effects.decided(Happening(Event.DENIED, reason, holder))


def _pin_counter(shown: Reason, holder: Pass) -> str:
    return personal(PIN_AFTER_PALM if shown is Reason.PALM_AND_PIN else PIN_AFTER_NUMBER, holder.token)
