"""What the status LEDs and the buzzer say."""

from enum import Enum

from palmgate.model.events import Event, EventKind
from palmgate.model.hands import Retry
from palmgate.model.parts import Lamps
from palmgate.model.reasons import Coaching, Denial, Reason

BEAT_S = 0.2
"""Nothing blinks faster than once in two beats, which is under three flashes a second."""
CLICK_S = 0.05


class Signal(Enum):
    """A letter for each beat: the colour, in capitals when the buzzer sounds too. A dot is dark and silent."""

    READY = "."
    UNLOCKED = "g"
    GRANTED = "Gg"
    DENIED = "RRRrrr"
    NOT_LIVE = "RaRaRa"
    THROTTLED = "R..R..R"
    TRY_AGAIN = "A.A."
    SHADE_READER = "AAA.A.A."
    ENTER_PIN = "g."
    CLOSER = "aaa..."
    FURTHER = "a."
    HOLD_STILL = "a"
    CENTRE = "a.a....."
    OPEN_HAND = "aagg"
    TURN_OVER = "aarr"
    SQUARE_UP = "a.g....."
    SHOW_FINGERS = "a.g.g..."
    BACKLIT = "a.a.r..."
    TOO_DARK = "a.r....."
    TOO_BRIGHT = "a.r.r..."
    ALARM = "R."
    FAULT = "r........."
    SYNCING = "gar"
    SYNC_DONE = "G.G.G.gggggggggg"
    SYNC_IN_PART = "A.A.A.aaaaaaaaaa"
    SYNC_REFUSED = "R.R.R.rrrrrrrrrr"
    CAPTURING = "g.g....."
    SAMPLE_TAKEN = "Aa"
    CAPTURE_DONE = "A.G.Gggg"
    LAMP_TEST = "ggggaaaarrrr.R."

    @property
    def duration_s(self) -> float:
        return len(self.value) * BEAT_S


COACHING = {
    Retry.CLOSER: Signal.CLOSER,
    Retry.FURTHER: Signal.FURTHER,
    Retry.CENTRE: Signal.CENTRE,
    Retry.OPEN_HAND: Signal.OPEN_HAND,
    Retry.TURN_OVER: Signal.TURN_OVER,
    Retry.FLATTEN: Signal.OPEN_HAND,
    Retry.TILTED: Signal.SQUARE_UP,
    Retry.UPRIGHT: Signal.SQUARE_UP,
    Retry.SHOW_FINGERS: Signal.SHOW_FINGERS,
    Retry.BACKLIT: Signal.BACKLIT,
    Retry.TOO_DARK: Signal.TOO_DARK,
    Retry.TOO_BRIGHT: Signal.TOO_BRIGHT,
}
_OWN_SIGNALS: dict[Reason | None, Signal] = {
    Denial.NOT_LIVE: Signal.NOT_LIVE,
    Denial.THROTTLED: Signal.THROTTLED,
    Coaching.SHADE_READER: Signal.SHADE_READER,
}
_DECISIONS = {EventKind.GRANTED: Signal.GRANTED, EventKind.DENIED: Signal.DENIED, EventKind.RETRY: Signal.TRY_AGAIN}


def signal_for(decision: Event) -> Signal:
    return _OWN_SIGNALS.get(decision.reason) or _DECISIONS[decision.kind]


class Indicator:
    """Plays a signal once when told to, and otherwise repeats the resting signal, which shows the door's state."""

    def __init__(self) -> None:
        self._playing = Signal.READY
        self._since_s = self._until_s = self._click_until_s = 0.0

    def play(self, now_s: float, signal: Signal) -> None:
        self._playing, self._since_s, self._until_s = signal, now_s, now_s + signal.duration_s

    @property
    def showing(self) -> Signal:
        return self._playing

    @property
    def is_dark(self) -> bool:
        """And silent, with no signal or click left to finish."""
        return self._playing is Signal.READY and not self._click_until_s

    def click(self, now_s: float) -> None:
        self._click_until_s = now_s + CLICK_S

    def lamps(self, now_s: float, resting: Signal) -> Lamps:
        # Resting signals keep to one shared beat, so advice that changes with each frame cannot flicker.
        beat = int((now_s - self._since_s) / BEAT_S)
        if now_s >= self._until_s:
            self._playing, self._until_s = resting, self._since_s + (beat + 1) * BEAT_S
        if now_s >= self._click_until_s:
            self._click_until_s = 0.0
        letter = self._playing.value[beat % len(self._playing.value)]
        colour = letter.lower()
        return Lamps(colour == "g", colour == "a", colour == "r", letter.isupper() or now_s < self._click_until_s)
