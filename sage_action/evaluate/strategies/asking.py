"""What case suites and command suites have in common when they are asked."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from sage_action.errors import OutOfBudget, ResultsError
from sage_action.evaluate.strategies.asks import Ask, Script, Suspect, Turn
from sage_action.report import Evidence, Side
from sage_action.results import Role, Run, Unasked
from sage_action.verdict.criteria import Criteria

RECHECKS = 3
"""How many of a commit's wins are asked again: the first, in the order of their ids' hashes."""


@dataclass(kw_only=True)
class Asking(ABC):
    name: str
    criteria: Criteria
    repeats: int = 1
    stop_early: bool = False
    overlap: bool = True
    """Whether the two sides may run at once."""
    renewed: set[Role] = field(default_factory=set)
    """The sides whose first results proved stale, and are set aside."""

    def turn(self, role: Role, round: int = 0, purpose: str = "", *, once: bool = False) -> Turn:
        """Round 0 is the first pass. The repeats of later rounds count on from it."""
        first = round * self.repeats
        series = f"renewed {purpose}" if role in self.renewed else purpose
        return Turn(role, range(first, first + (1 if once else self.repeats)), series)

    def again(self, turn: Turn, suspects: Sequence[Suspect]) -> Script[dict[Suspect, Side]]:
        """Gets each suspect's result. What keeps the turn from running leaves them unknown."""
        try:
            return (yield from self.results(turn, suspects)) if suspects else {}
        except ResultsError as error:
            why: Unasked | None = "over_budget" if isinstance(error, OutOfBudget) else None
            return dict.fromkeys(suspects, Side("unknown", reason=error.cause, unasked=why))

    def is_unfinished(self, id: str) -> bool:
        """Whether an early stop left some of the item's repeats on head unasked."""
        return False

    def ask_edited(self, found: list[Evidence]) -> Script[None]:
        """Asks head for the pull request's own form of each case that regressed."""
        yield from ()

    @abstractmethod
    def base_runs(self, runs: int) -> Script[list[Run]]:
        """Runs base alone, so many times over."""

    @abstractmethod
    def first_pass(self, share: slice | None) -> Script[list[Evidence]]:
        """Asks both sides, and pairs each provider's items. A shard gives its `share` of the cases."""

    @abstractmethod
    def results(self, turn: Turn, suspects: Sequence[Suspect]) -> Script[dict[Suspect, Side]]:
        """Gives the suspects' results, from the store where it has them."""

    @abstractmethod
    def asks_for(self, turn: Turn, suspect: Suspect) -> list[Ask]: ...

    @abstractmethod
    def forget(self, asks: list[Ask]) -> Script[None]:
        """Drops results that may be an outage's, from this run as well as from the store."""

    @abstractmethod
    def doubtful_sides(self, wins: Sequence[Suspect]) -> list[Role]:
        """Lists the sides whose results on the wins may come from another time than the other side's.

        Head comes first. Its passing shows that any outage is over, and only then does base's failing mean much.
        """

    @abstractmethod
    def saved_by_stopping(self, role: Role) -> int: ...
