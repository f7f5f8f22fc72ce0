"""The control loop's work: inputs and verdicts in, lock and signals out. It never waits for anything."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from palmgate.access.decision import is_in_open_hours
from palmgate.access.door import Door, DoorSettings
from palmgate.access.entry import Entry, PinCheck, Roster
from palmgate.access.lockdown import Lockdowns
from palmgate.access.panel_rules import KeypadSharing, card_problem
from palmgate.access.pin_rule import rules_applied
from palmgate.access.signals import COACHING, Indicator, Signal, signal_for
from palmgate.access.throttle import Throttle
from palmgate.config.sections import Config
from palmgate.control.camera_messages import Heartbeat, Verdict, Wanted
from palmgate.door.enrolment import Capturing, DoorEnrolment
from palmgate.exchange.bundle import Bundle
from palmgate.model.errors import PalmgateError
from palmgate.model.events import PANEL_DECIDES, Event, EventKind
from palmgate.model.hands import Retry
from palmgate.model.parts import Inputs, Lamps, Panel, Wiring
from palmgate.model.reasons import Alarm, Coaching, Denial, Fault, LockCause, Proof, UnlockRefusal
from palmgate.model.recognition import Identification, Outcome, Sample
from palmgate.model.rules import Moment, Rules

STALE_AFTER_S = 1.0
_CAMERA_FAULTS = (Fault.CAMERA_PROCESS, Fault.CAMERA, Fault.GALLERY, Fault.LIGHTS)
_SIREN_ALARMS = {Alarm.FORCED, Alarm.HELD_OPEN, Alarm.TAMPER}
_GIVE_WAY_TO_PANEL = (Signal.READY, Signal.FAULT, Signal.ALARM)
_SYNC_SIGNAL_LIMIT_S = 300.0


@dataclass(frozen=True)
class ControllerSettings:
    door: DoorSettings
    budget_s: float
    protection: str = ""
    """What stops a photo, as in `Config.protection`."""
    card_bits: int | None = None
    """The length of a card read, at a door with a panel."""

    @classmethod
    def from_config(cls, config: Config) -> "ControllerSettings":
        unlock_s, extra_s = (config.lock.unlock_s, config.lock.extra_unlock_s) if config.lock else (0, 0)
        door = DoorSettings(unlock_s, config.alarms.held_open_s, config.forced_alarm, not config.panel, extra_s)
        return cls(door, config.recognition.budget_s, config.protection, config.card_bits)


class Workers(Protocol):
    """Whatever is too slow for the control loop. Every call returns at once."""

    def moment(self) -> Moment: ...

    def record(self, event: Event) -> None: ...

    def store_lockouts(self, lockouts: dict[str, int]) -> None: ...

    def check_pin(self, check: PinCheck) -> None: ...

    def store_capture(self, capture: Capturing) -> None: ...


class Controller:
    def __init__(
        self,
        settings: ControllerSettings,
        wiring: Wiring,
        workers: Workers,
        clock: Callable[[], float],
        lockouts: Mapping[str, int],
    ) -> None:
        self.settings, self._wiring, self._workers, self._clock = settings, wiring, workers, clock
        self.moment, self.check_pin = workers.moment, workers.check_pin
        self.door = Door(settings.door, workers.record)
        self._throttle = Throttle(clock(), lockouts, workers.store_lockouts)
        self.entry = Entry(Roster(Rules()), self._throttle, self, has_keypad=wiring.keypad is not None)
        self.panel, self._keypad_sharing = wiring.panel, KeypadSharing(self.entry)
        self.enrolment = DoorEnrolment()
        self.lockdowns = Lockdowns(workers.record)
        self.bundle_number = 0
        self.inputs = Inputs(enrol_pressed=True)
        self.camera = Heartbeat(loading=True)
        self.faults: dict[Fault, str] = {}
        self.decided_hands: set[str | None] = set()
        """Whose hands have had a verdict since the view was last empty. None stands for anyone not matched."""
        self.overruns = self.keys_pressed = 0
        self.latencies_s: deque[float] = deque(maxlen=100)
        self._indicator = Indicator()
        self._syncing_until_s = 0.0

    @property
    def wanted_of_camera(self) -> Wanted:
        return Wanted(gallery=self.bundle_number, samples=self.enrolment.capturing is not None)

    @property
    def is_at_rest(self) -> bool:
        """Locked, shut and dark, so that no deadline is running. A panel may command the lamps at any moment."""
        is_quiet = self._indicator.is_dark and self._resting_signal(self._clock()) is Signal.READY
        is_untouched = self.entry.is_idle and not (self.inputs.door_open or self.inputs.exit_pressed)
        return is_quiet and is_untouched and not self.panel

    def adopt(self, bundle: Bundle, used_invitations: frozenset[str] = frozenset()) -> None:
        self.entry.roster = Roster(rules_applied(bundle.rules, self.settings.protection), bundle.passes)
        self._apply_lockdown(self.lockdowns.adopt(bundle.rules))
        self.bundle_number = bundle.number
        self.enrolment.adopt(bundle.session, used_invitations)

    def step(self) -> None:
        now_s = self._clock()
        before, self.inputs = self.inputs, self._wiring.inputs(now_s)
        if self.inputs.lockdown != before.lockdown:
            self._apply_lockdown(self.lockdowns.set_switch(self.inputs.lockdown))
        self.door.step(now_s, self.inputs, stay_open=self.door.in_open_hours and self._is_in_open_hours())
        self.entry.step(now_s)
        self.enrolment.step(now_s)
        if self.inputs.enrol_pressed and not before.enrol_pressed:
            self.start_capture_or_refuse(None)
        if keypad := self._wiring.keypad:
            for key in keypad.keys(now_s):
                self.keys_pressed += 1
                self._indicator.click(now_s)
                self._take_key(now_s, key)
            self.set_fault(Fault.KEYPAD, keypad.fault)
        stuck = "The exit button is stuck, or exit_pressed_when is wrong." if self.door.exit_stuck else None
        self.set_fault(Fault.EXIT_BUTTON_STUCK, stuck)
        lamps = self._indicator.lamps(now_s, self._resting_signal(now_s))
        if self.panel:
            lamps = self._step_panel(self.panel, now_s, lamps)
        self._wiring.output.set_unlocked(self.door.unlocked)
        self._wiring.show(lamps, siren=bool(self.door.alarms & _SIREN_ALARMS))

    def stop(self) -> None:
        self._wiring.output.set_unlocked(False)
        self._wiring.show(Lamps(), siren=False)
        self.door.stop(self._clock())
        if self.panel:
            self.panel.close()

    def hear(self, message: Heartbeat | Verdict) -> None:
        if isinstance(message, Verdict):
            self.hear_verdict(message)
            return
        self.camera = message
        if message.view_is_empty:
            self.decided_hands.clear()
        if not message.loading:
            for fault in _CAMERA_FAULTS:
                self.set_fault(fault, message.faults.get(fault))

    def lose_camera(self, why: str) -> None:
        self.camera = Heartbeat()
        self.set_fault(Fault.CAMERA_PROCESS, why)

    def hear_verdict(self, verdict: Verdict) -> None:
        now_s, person = self._clock(), verdict.seen.person
        # The camera process forgets its visits when it restarts or its settings change, so the door remembers.
        is_repeat = verdict.resumed and (person in self.decided_hands if person else bool(self.decided_hands))
        if verdict.gallery == self.bundle_number:
            self.decided_hands.add(person)
        if is_repeat or verdict.gallery != self.bundle_number:
            self.play(Signal.TRY_AGAIN)
        elif verdict.sample:
            self._add_sample(now_s, Sample(*verdict.sample, is_crop=False))
        elif self.enrolment.capturing and verdict.seen.decision is not Outcome.RETRY:
            self.play(Signal.TRY_AGAIN)
        elif self._is_late(now_s, verdict):
            self.entry.palm(now_s, Identification.retry(Retry.OVERRUN))
        else:
            self.entry.palm(now_s, verdict.seen, verdict.margin)
            if verdict.seen.person:
                self.latencies_s.append(self._clock() - (verdict.rested_at_s or verdict.usable_at_s))

    def hear_pin_check(self, check: PinCheck, correct: bool) -> None:
        self.entry.pin_checked(self._clock(), check, correct)

    def decided(self, event: Event, announce: bool = True) -> None:
        """The one place where a decision reaches both the log and the output."""
        is_grant = event.kind is EventKind.GRANTED
        if is_grant and event.credential and (problem := card_problem(event.credential, self.settings.card_bits)):
            event = replace(event, kind=EventKind.DENIED, reason=problem)
        elif is_grant and self.settings.card_bits:
            event = replace(event, detail="; ".join(filter(None, (event.detail, PANEL_DECIDES))))
        self._workers.record(event)
        if event.kind is EventKind.GRANTED and isinstance(event.reason, Proof) and event.credential:
            self.door.unlock(self._clock(), event.reason, event.credential, stay_open=self._is_in_open_hours())
            self._wiring.output.admit(event.credential)
        self.overruns += event.reason is Coaching.OVERRUN
        if self.panel and event.kind is EventKind.GRANTED:
            self._indicator.click(self._clock())  # Green is for the panel to give.
        elif announce:
            self.play(signal_for(event))

    def invitation_for(self, code: str) -> str | None:
        return next((each.id for each in self.enrolment.invitations(self.moment()) if each.code == code), None)

    def start_capture_or_refuse(self, invitation: str | None) -> None:
        try:
            self.start_capture(invitation)
            self._indicator.click(self._clock())
        except PalmgateError:
            self.play(Signal.DENIED)

    def start_capture(self, who: str | None) -> str:
        return self.enrolment.start(self._clock(), self.moment(), who).person

    def wait_s(self, counter: str) -> float:
        return self._throttle.wait_s(counter, self._clock())

    def test_output(self) -> None:
        self.door.unlock(self._clock(), LockCause.RELAY_TEST)

    def unlock_remotely(self, cause: LockCause, by: str = "", obstacle: UnlockRefusal | None = None) -> None:
        """One ordinary unlock, which never begins open hours. A refusal is logged, and raised."""
        rules = self.entry.roster.rules
        is_allowed = rules.remote_unlock and (cause is LockCause.REMOTE or rules.home_assistant_unlock)
        refusals: dict[UnlockRefusal | Denial, bool] = {
            UnlockRefusal.PANEL_DOOR: not self.settings.door.moves_lock,
            UnlockRefusal.TURNED_OFF: not is_allowed,
            Denial.LOCKDOWN: rules.lockdown is not None,
        }
        if why := next((each for each, applies in refusals.items() if applies), obstacle):
            self._workers.record(Event(EventKind.UNLOCK_REFUSED, why, detail=by or cause.meaning))
            raise PalmgateError(f"It did not unlock: {why.meaning}.")
        self._workers.record(Event(EventKind.REMOTE_UNLOCK, cause, detail=by))
        self.door.unlock(self._clock(), cause)
        self._wiring.output.set_unlocked(self.door.unlocked)
        self.play(Signal.GRANTED)

    def play(self, signal: Signal) -> None:
        """`SYNCING` goes on until a signal tells how the sync ended."""
        if signal in (Signal.SYNCING, Signal.SYNC_DONE, Signal.SYNC_IN_PART, Signal.SYNC_REFUSED):
            self._syncing_until_s = self._clock() + _SYNC_SIGNAL_LIMIT_S * (signal is Signal.SYNCING)
        self._indicator.play(self._clock(), signal)

    def set_fault(self, fault: Fault, detail: str | None) -> None:
        if bool(detail) != (fault in self.faults):
            self._workers.record(
                Event(EventKind.FAULT if detail else EventKind.FAULT_CLEARED, fault, detail=detail or "")
            )
        if detail:
            self.faults[fault] = detail
        else:
            self.faults.pop(fault, None)

    def _is_in_open_hours(self) -> bool:
        return is_in_open_hours(self.entry.roster.rules, self.moment())

    def _apply_lockdown(self, has_begun: bool) -> None:
        roster = self.entry.roster
        roster.rules = replace(roster.rules, lockdown=self.lockdowns.in_force)
        if has_begun:
            self.door.lock_down(self._clock())

    def _take_key(self, now_s: float, key: str) -> None:
        if self.panel:
            has_own_secrets = self.entry.roster.has_pins or bool(self.enrolment.invitations(self.moment()))
            key, for_panel = self._keypad_sharing.split(now_s, key, has_own_secrets)
            if for_panel:
                self.panel.send_keys(for_panel)
        for each in key:
            self.entry.key(now_s, each)

    def _step_panel(self, panel: Panel, now_s: float, own: Lamps) -> Lamps:
        for event in panel.exchange(self.inputs):
            self._workers.record(event)
            if event.kind is EventKind.CARD_DROPPED:
                self.play(Signal.TRY_AGAIN)
        self.set_fault(Fault.PANEL, panel.fault)
        is_dark = not (own.green or own.amber or own.red)
        return panel.lamps(now_s, own, own_gives_way=is_dark and self._indicator.showing in _GIVE_WAY_TO_PANEL)

    def _is_late(self, now_s: float, verdict: Verdict) -> bool:
        seen = verdict.seen
        # A late refusal opens nothing, and must still count against the throttle.
        if seen.is_failed_guess:
            return False
        over_budget = seen.decision is Outcome.MATCH and now_s - verdict.usable_at_s > self.settings.budget_s
        return over_budget or now_s - verdict.decided_at_s > STALE_AFTER_S

    def _add_sample(self, now_s: float, sample: Sample) -> None:
        if finished := self.enrolment.add(now_s, sample):
            self._workers.store_capture(finished)
        else:
            self.play(Signal.SAMPLE_TAKEN if self.enrolment.capturing else Signal.TRY_AGAIN)

    def _resting_signal(self, now_s: float) -> Signal:
        if self.door.unlocked:
            return Signal.UNLOCKED
        if self.entry.awaits_pin:
            return Signal.ENTER_PIN
        if self.camera.undecided_hand:
            return COACHING.get(self.camera.advice or Retry.HOLD_STILL, Signal.HOLD_STILL)
        if self.door.alarms:
            return Signal.ALARM
        if now_s < self._syncing_until_s:
            return Signal.SYNCING
        if self.enrolment.capturing:
            return Signal.CAPTURING
        return Signal.FAULT if self.faults else Signal.READY
