"""The rules and passes in force, arranged for looking people up."""

from collections.abc import Iterable

from palmgate.model.rules import Pass, Rules


class Roster:
    def __init__(self, rules: Rules, passes: Iterable[Pass] = ()) -> None:
        self.rules = rules
        self.by_person = {holder.person: holder for holder in passes}
        self.by_number = {holder.keypad_number: holder for holder in self.by_person.values() if holder.keypad_number}
