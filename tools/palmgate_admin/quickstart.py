"""A site and its reader on the same Pi: pairing them, and enrolling through the reader's camera."""

import time
from collections.abc import Callable
from typing import Any

from palmgate.access.pin_rule import relies_on_pin
from palmgate.model.errors import PalmgateError
from palmgate.model.recognition import Sample
from palmgate.model.rules import EVERYONE
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors import door_enrolment, reader_changes, readers
from palmgate_admin.site.doors.policy import Admit, Policy
from palmgate_admin.site.palms.recogniser import Enrolled, Recogniser
from palmgate_admin.site.people import directory, pins
from palmgate_admin.sync.local import LocalReader

_READY_WITHIN_S = 120.0
_POLL_S = 0.5


class LocalDoor:
    """`say` is given progress and warnings."""

    def __init__(self, site: Site, reader: LocalReader, new_name: str, say: Callable[[str], None]) -> None:
        """Pairs the reader, to admit everyone, unless the site already has it."""
        self._site, self._reader, self._say = site, reader, say
        identity = reader.identity() or reader.trust(site)
        known = next((each for each in readers.list_readers(site) if each.identity == identity), None)
        self.is_new = known is None
        everyone = Policy([Admit(EVERYONE)])
        self.name = (known or reader_changes.add_reader(site, new_name, identity, everyone)).name

    def sync(self) -> None:
        result = self._reader.sync(self._site, self.name)
        for warning in (*result.warnings, *(each for door in result.doors for each in door.warnings)):
            self._say(f"Warning: {warning}")
        if not result.ok:
            raise PalmgateError("\n".join(str(error) for door in result.doors for error in door.errors))

    def enrol(self, person: str, consent: str, check: Callable[[list[Sample]], None]) -> tuple[Enrolled, str | None]:
        """`check` shows the admin the pictures, and raises to refuse them. Also returns any PIN that was made up.

        The caller then syncs, whether or not this raised.
        """
        needs_pin = relies_on_pin(self._await_ready()["protection"])
        invited = door_enrolment.open_session(self._site, self.name, [person])[0]
        try:
            self.sync()
            self._capture(invited.person)
            self.sync()
            door_enrolment.review(self._site, invited.id, check)
            enrolled = door_enrolment.approve(self._site, Recogniser(self._site), invited.id, consent)
            return enrolled, self._require_pin(invited.person) if needs_pin else None
        finally:
            # Whatever went wrong, no invitation stays open at the door and no picture waits in the site.
            for left in door_enrolment.list_invitations(self._site):
                if left.id == invited.id and left.captured:
                    door_enrolment.reject(self._site, left.id)
                elif left.id == invited.id:
                    door_enrolment.close_session(self._site, self.name)

    def _await_ready(self) -> dict[str, Any]:
        give_up_at_s = time.monotonic() + _READY_WITHIN_S
        while not (status := self._reader.status())["ready"]:
            if fault := status.get("faults", {}).get("camera"):
                raise PalmgateError(fault)
            if time.monotonic() >= give_up_at_s:
                raise PalmgateError("The reader is not ready for palms. Run `palmgate selftest`.")
            time.sleep(_POLL_S)
        return status

    def _capture(self, person: str) -> None:
        self._await_ready()
        self._say(self._reader.start_capture(person))
        taken = 0
        while (status := self._reader.status()).get("capturing"):
            if status["samples_taken"] > taken:
                taken = status["samples_taken"]
                self._say(f"Sample {taken} is taken. Take the hand away, and show it again.")
            time.sleep(_POLL_S)
        if not status["running"] or person in status["invited"]:
            raise PalmgateError("The reader got too few usable samples. Check the camera with `palmgate aim`.")

    def _require_pin(self, person: str) -> str | None:
        """A reader without white LEDs opens only for a palm with its PIN."""
        policy = readers.get_reader(self._site, self.name).policy
        reader_changes.set_policy(self._site, self.name, policy.with_pin("always"))
        return None if directory.get_person(self._site, person).has_pin else pins.set_pin(self._site, person)
