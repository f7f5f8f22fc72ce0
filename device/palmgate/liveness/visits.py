"""Visits in which only a light challenge's own frames are searched, and a match is released only if it passes."""

import math
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from palmgate.liveness.capture import Capture
from palmgate.liveness.challenge import Equipment, LightChallenge
from palmgate.liveness.evidence import Evidence
from palmgate.liveness.judgement import CLEAR_SIGNAL, FAULTS, MISFITS, SPOOFS, Finding, judge, objection
from palmgate.liveness.margins import Margins
from palmgate.liveness.readiness import advice_when_unclear, overflows, placing_advice
from palmgate.matching.gallery import TRIES_PER_VISIT, Gallery
from palmgate.model.frame import Frame
from palmgate.model.hands import Retry
from palmgate.model.palm import Palm
from palmgate.model.reasons import Coaching, Denial, Fault
from palmgate.model.recognition import Identification, Outcome, Search
from palmgate.recognition.visit import Observation, Visits
from palmgate.vision import quality

_MOST_TRIES = 6
_HEEDING_S = 1.1  # Any sooner after advice, and the next challenge would catch the hand as it follows it.
_CLEAR_SEARCHES = 2  # Before a live hand is called a stranger's.
_TRIES_AFTER: dict[Finding | Retry, int] = {
    **dict.fromkeys([*SPOOFS, *FAULTS, Finding.TOO_SUNNY], 2),
    Finding.OUT_OF_STEP: 3,
    Finding.MISTIMED: 3,
}
_UNLIT_BEFORE_FAULT = 4  # Two dead LEDs look like a screen, so only a run of such challenges tells them apart.
_MAY_IMPROVE = (Finding.UNCLEAR, Finding.OUT_OF_STEP, Finding.TOO_SUNNY)
_FINAL = (Search.AMBIGUOUS, Retry.OVERRUN)
_MISREAD = (Retry.CENTRE, Retry.OPEN_HAND, Retry.TURN_OVER, Retry.NO_HAND, Retry.SHOW_FINGERS)
_MISPLACED = (Retry.CLOSER, Retry.FURTHER, Retry.CENTRE)


@dataclass(frozen=True)
class Try:
    """One challenge, and the search of one of its frames."""

    finding: Finding | Retry
    evidence: Evidence | None = None
    palm: Palm | None = None
    found: Identification | None = None
    picture_advice: Retry | None = None
    """Why a search that failed may have been the picture's fault."""

    @property
    def person(self) -> str | None:
        return self.found.person if self.found else None

    @property
    def counts(self) -> bool:
        """Towards a pass, or against one."""
        return self.evidence is not None and objection(self.evidence) is None

    @property
    def failed_search(self) -> Identification | None:
        return None if self.person else self.found


@dataclass
class _Visit:
    number: int | None = None
    tries: list[Try] = field(default_factory=list)
    palm: Palm | None = None
    """In the running challenge's best lit frame."""
    search: Future[Identification] | None = None
    misses: int = 0
    """Searches in which the palm matched nobody. Each was a chance for a stranger."""
    began_s: float | None = None
    """When the latest challenge began. Each has the whole budget."""
    advice: Retry | None = None
    """From the latest challenge."""
    heeded_at_s: float = -math.inf
    overflows: bool = False
    is_well_held: bool = False
    """Nothing is wrong with the hand so far, so all that matters is when it will stop."""
    is_decided: bool = False


class ChallengedVisits:
    def __init__(self, visits: Visits, equipment: Equipment, margins: Margins, budget_s: float = 1.0) -> None:
        self.fault: str | None = None
        """What is wrong with the LEDs or the camera, until a challenge shows them working."""
        self.challenge = LightChallenge(equipment, margins)
        self._visits, self._equipment, self._margins, self._budget_s = visits, equipment, margins, budget_s
        self._unlit_in_a_row = 0
        self._visit = _Visit()

    @property
    def gallery(self) -> Gallery:
        return self._visits.gallery

    @gallery.setter
    def gallery(self, gallery: Gallery) -> None:
        self.challenge.stop()  # Its search was of the old one.
        self._visits.gallery = gallery

    @property
    def tries(self) -> list[Try]:
        """Of the present visit."""
        return self._visit.tries

    def see(self, frame: Frame) -> Observation:
        """As `Visits.see`. With a verdict comes a palm only if it passed the challenge."""
        seen = self._see(frame)
        # The hand models misread a hand that overflows the frame, in all sorts of ways. Only distance cures that.
        return replace(seen, advice=Retry.FURTHER) if self._visit.overflows and seen.advice in _MISREAD else seen

    def _see(self, frame: Frame) -> Observation:
        visit = self._visit
        if capture := self.challenge.capture:
            if result := self.challenge.see(frame, self._catch_up, self._find_and_search, self._sum_if_unmatched):
                return self._after(visit, self._noted(self._judged(visit, result, capture)))
            return Observation(visit.number, usable_at_s=visit.began_s)

        seen = self._look(visit, frame)
        if seen.visit != visit.number:
            self._visit, self.challenge.rested_at_s = _Visit(seen.visit), None
            # A hand that leaves between tries is still turned away, or its tries would go unlogged.
            if visit.tries and not visit.is_decided:
                return Observation(visit.number, verdict=self._refusal(visit), usable_at_s=visit.began_s)
            visit = self._visit
        if visit.number is None:
            self.challenge.await_hand()
        palm = self._visits.pipeline.last_found
        if visit.number is None or visit.is_decided or palm is None:
            return seen
        visit.overflows = overflows(palm)
        # By the ambient light alone a palm may look dark or blank, so only its place can hold the flashes back.
        advice = seen.advice if seen.advice in _MISPLACED else None
        if advice is None and self._equipment.clock() > visit.heeded_at_s:
            advice = self.challenge.offer(frame, palm, bool(visit.tries))
        visit.is_well_held = advice in (None, Retry.HOLD_STILL) and not visit.tries and not self.challenge.running
        if self.challenge.running:
            visit.began_s, visit.palm, visit.search, visit.advice = self.challenge.began_s, None, None, None
        if advice in (None, Retry.HOLD_STILL):
            advice = visit.advice or advice
        return Observation(visit.number, seen.palm, advice, None, visit.began_s)

    def _look(self, visit: _Visit, frame: Frame) -> Observation:
        if visit.is_well_held and self.challenge.is_hand_arriving(frame.at_s) and self._visits.glance(frame):
            return Observation(visit.number, advice=Retry.HOLD_STILL)
        return self._visits.see(frame, keep_hand=bool(visit.tries) and not visit.is_decided, search=False)

    def _catch_up(self, frame: Frame) -> Palm | Retry:
        return self._visits.glance(frame) or self._follow(frame)

    def _follow(self, frame: Frame) -> Palm | Retry:
        seen = self._visits.see(frame, keep_hand=True, search=False)
        palm = self._visits.pipeline.last_found
        if seen.visit != self._visit.number or palm is None:
            return seen.advice or Retry.HOLD_STILL
        return palm if seen.advice is None else quality.checked(palm)

    def _find_and_search(self, lit: Frame) -> Palm | Retry:
        visit, palm = self._visit, self._follow(lit)
        if isinstance(palm, Retry):
            return palm
        visit.palm = palm
        # One frame can be searched while the rest arrive. Once that has failed, only their sum is worth a try.
        if not any(one.failed_search for one in visit.tries):
            visit.search = self._equipment.workers.submit(self._search, visit, palm)
        return palm

    def _sum_if_unmatched(self, capture: Capture) -> None:
        """The workers can add up the frames while this thread judges them."""
        search = self._visit.search
        if search is None or (search.done() and not _is_settled(search.result())):
            capture.summed()

    def _search(self, visit: _Visit, palm: Palm) -> Identification:
        found = self._visits.identify(palm, self._is_late)
        visit.misses += found.reason is Search.STRANGER
        return found

    def _is_late(self) -> bool:
        return self._equipment.clock() > (self._visit.began_s or 0) + self._budget_s

    def _after(self, visit: _Visit, latest: Try) -> Observation:
        # A whole frame is several megabytes, and no later step needs this one.
        visit.tries, visit.palm = [*visit.tries, replace(latest, palm=None)], None
        verdict: Identification | None = None
        if latest.finding is Finding.LIVE and latest.person and latest.evidence:
            self.challenge.passed(latest.evidence)
            verdict = Identification.retry(Retry.OVERRUN) if self._is_late() else latest.found
        elif self._is_spent(visit):
            verdict = self._refusal(visit)
        if verdict is None:
            visit.advice = self._advice(latest)
            if visit.advice not in (None, Retry.HOLD_STILL, Retry.TOO_BRIGHT):
                visit.heeded_at_s = self._equipment.clock() + _HEEDING_S
            return Observation(visit.number, None, visit.advice, None, visit.began_s)
        visit.is_decided = True
        self._visits.decide(is_matched=verdict.decision is Outcome.MATCH)
        palm = latest.palm if latest.finding is Finding.LIVE else None
        return Observation(visit.number, palm, None, verdict, visit.began_s, self.challenge.rested_at_s)

    def _judged(self, visit: _Visit, result: Evidence | Finding | Retry, capture: Capture) -> Try:
        palm, found = visit.palm, visit.search.result() if visit.search else None
        is_settled = found is not None and _is_settled(found)
        may_count = isinstance(result, Evidence) and not objection(result)
        if may_count and not is_settled and visit.misses < TRIES_PER_VISIT and (summed := capture.summed()):
            found = self._search(visit, summed.result())
        advice = None
        if palm and found and found.person is None:
            advice = self._visits.advice(palm)
            found = Identification.coached(advice) if advice and found.reason is Search.STRANGER else found
            advice = placing_advice(palm) or advice or (found.reason if isinstance(found.reason, Retry) else None)
        if not isinstance(result, Evidence):
            return Try(result, None, palm, found, advice)
        if finding := objection(result):
            return Try(finding, result, palm, found, advice)
        # Challenges add up only while they show one person, or an accomplice's hand could vouch for a print.
        person = found.person if found else None
        earlier = [one.evidence for one in visit.tries if one.evidence and one.counts and one.person == person]
        misfits = sum(one.finding in MISFITS for one in visit.tries)
        return Try(judge([*earlier, result], self._margins, misfits), result, palm, found, advice)

    def _noted(self, latest: Try) -> Try:
        if latest.finding is Finding.NO_RESPONSE:
            self._unlit_in_a_row += 1
            if self._unlit_in_a_row >= _UNLIT_BEFORE_FAULT:
                return replace(latest, finding=Finding.UNLIT)
        elif latest.counts:
            self._unlit_in_a_row, self.fault = 0, None
        return latest

    def _is_spent(self, visit: _Visit) -> bool:
        latest = visit.tries[-1]
        live = [one for one in visit.tries if one.finding is Finding.LIVE]
        clear = sum(one.failed_search is not None and one.picture_advice is None for one in live)
        if latest.finding is Finding.LIVE and clear >= _CLEAR_SEARCHES:
            return True
        if visit.misses >= TRIES_PER_VISIT or (latest.found and latest.found.reason in _FINAL):
            return True
        # A try that showed nothing either way does not use up a real hand's second chance.
        telling = sum(one.finding in _TRIES_AFTER for one in visit.tries)
        return len(visit.tries) >= _MOST_TRIES or telling >= _TRIES_AFTER.get(latest.finding, _MOST_TRIES)

    def _advice(self, latest: Try) -> Retry | None:
        if isinstance(latest.finding, Retry):
            return latest.finding
        if latest.picture_advice is Retry.FURTHER and latest.evidence and latest.evidence.is_sideways:
            return Retry.UPRIGHT
        if latest.picture_advice:
            return latest.picture_advice
        if latest.finding is Finding.MOVED:
            return Retry.HOLD_STILL
        # On a tilted hand the gloss lies at the fingers' edges, and cancels the roundness that shows there.
        if latest.finding is Finding.FLAT:
            return Retry.TILTED
        if latest.finding in _MAY_IMPROVE and latest.evidence and latest.palm:
            return advice_when_unclear(latest.evidence, latest.palm, self._margins)
        return None

    def _refusal(self, visit: _Visit) -> Identification:
        latest = visit.tries[-1]
        finding = latest.finding
        matched = next((one.person for one in reversed(visit.tries) if one.person), None)
        if finding in FAULTS and self._is_spent(visit):
            self.fault = FAULTS[Finding(finding)]
            return Identification(Outcome.RETRY, Fault.LIGHTS, candidate=matched)
        if finding is not Finding.LIVE and any(one.finding in SPOOFS for one in visit.tries):
            return Identification(Outcome.RETRY, Denial.NOT_LIVE, candidate=matched)
        # Shade would not help a stranger, whose visit must count as a failed one.
        failed = [one.failed_search for one in visit.tries if one.failed_search]
        if failed and (matched is None or finding is Finding.LIVE):
            return max(reversed(failed), key=lambda one: one.decision is Outcome.NO_MATCH)
        if finding in (Finding.UNCLEAR, Finding.MOVED, Finding.TOO_SUNNY) and latest.evidence:
            is_dim = latest.evidence.signal > CLEAR_SIGNAL
            return Identification(
                Outcome.RETRY, Denial.NOT_LIVE if is_dim else Coaching.SHADE_READER, candidate=matched
            )
        return Identification.retry(finding if isinstance(finding, Retry) else Retry.HOLD_STILL)


def _is_settled(found: Identification) -> bool:
    return found.person is not None or found.reason in _FINAL
