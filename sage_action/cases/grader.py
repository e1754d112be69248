"""What every grader is."""

from typing import Protocol

from msgspec import Struct

from sage_action.cases.case import Case
from sage_action.runners.calls import Meter, Recipe, Transcript


class Grade(Struct, omit_defaults=True):
    """The result of one check."""

    score: float
    reason: str | None = None


class Grader(Protocol):
    """A grader that runs a command or makes a call, so that its grades are stored. See also `checks.py`."""

    recipe: Recipe
    """What its grades depend on, apart from the case and the transcript."""

    def subject(self, case: Case) -> object:
        """Gives the part of the case that its grades depend on."""

    def prepare(self) -> None:
        """Gets ready before any answer is paid for, or raises a SageError."""

    def grade(self, case: Case, transcript: Transcript, meter: Meter) -> list[Grade]: ...
