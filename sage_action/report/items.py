"""An item of a report, with its two sides."""

from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from sage_action.gate.betting import Rounds
from sage_action.gate.ledger import Outcome, State
from sage_action.gate.recurrence import Fate, Round
from sage_action.results import Activity, Unasked


class Side(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item on one side, with its repeats folded. The evidence is from a repeat that agrees with `state`."""

    state: State
    passes: Annotated[int, Meta(ge=0)] = 0
    runs: Annotated[int, Meta(ge=0)] = 0
    """0 where this side skipped or lacks the item."""
    score: Annotated[float, Meta(ge=0, le=1)] | None = None
    """The mean over the repeats, if all are known. None too for a single pass or fail."""
    output: str | None = None
    reason: str | None = None
    unasked: Unasked | None = None
    activity: Activity | None = None
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    """`tokens`, `cost` and `seconds` are of one answer, as a mean over the repeats, also where it was stored."""
    assertions: dict[str, State] | None = None
    """Each assertion's state, with its repeats folded."""

    def state_of(self, assertion: str | None) -> State:
        """Gives the state of one assertion, or for None that of the whole item."""
        if assertion is None:
            return self.state
        return (self.assertions or {}).get(assertion, "pass" if self.state == "pass" else "unknown")

    @property
    def loaded(self) -> bool | None:
        return self.activity.loaded if self.activity else None

    @property
    def has_own_score(self) -> bool:
        """Whether the score is more than the share of the repeats that passed."""
        return self.score is not None and self.score != self.passes / (self.runs or 1)

    @property
    def mean(self) -> float | None:
        """The score, where a single pass counts as 1 and a single fail as 0."""
        if self.score is None and self.runs == 1 and self.state != "unknown":
            return float(self.passes)
        return self.score


class Claim(Struct, omit_defaults=True):
    """The claim that the edit broke or fixed an item, with the fresh rounds that tested it."""

    assertion: str | None = None
    """None for the whole item."""
    fix: bool = False
    rounds: Rounds = ()
    """The states on base and on head. Base is unknown in a round where it could not have mattered."""
    control: bool | None = None
    """Whether something that passed before passed again, where an outage had to be ruled out."""
    fate: Fate = "pending"


class Item(Struct, omit_defaults=True, gc=False):
    id: str
    outcome: Outcome
    base: Side
    head: Side
    input: str | None = None
    expected: str | None = None
    tags: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    """What a regression did in each fresh round."""
    fate: Fate | None = None
    """What those rounds amount to. Only a suspect under a policy with rounds has one."""
    must_pass: bool = False
    base_again: Side | None = None
    """Base's second run, where it failed the first."""
    claims: tuple[Claim, ...] = ()
    confirmed: bool | None = msgspec.field(default_factory=lambda: None)  # A plain default would be omitted.
    """True if fresh rounds confirmed one of its claims, false if they gave up all of them, and otherwise null."""
    edited: Side | None = None
    """Head's result on the pull request's own form of a case that regressed."""
    deleted: bool = False
    """The pull request deletes the case, which counts all the same."""

    @property
    def broken(self) -> bool:
        """Whether the edit harms it. Under graded scoring, a pass can turn into a fail within the dead band."""
        return self.outcome == "regression" or (self.base.state, self.head.state) == ("pass", "fail")

    @property
    def stopped_loading(self) -> bool:
        return self.base.loaded is True and self.head.loaded is False

    @property
    def started_loading(self) -> bool:
        return self.base.loaded is False and self.head.loaded is True

    @property
    def harmed(self) -> bool:
        """Whether it is broken, and no fresh round has cleared it."""
        return self.broken and self.fate != "cleared"

    @property
    def mildness(self) -> tuple[bool, bool, bool, float]:
        """Sorts the worst first: what must pass, what is confirmed, and 3/3 to 0/3 before 2/3 to 1/3."""
        change = (self.head.mean or 0) - (self.base.mean or 0)
        return not self.must_pass, self.fate == "cleared", not self.confirmed, change


class Spent(NamedTuple):
    """What one answer takes."""

    tokens: int | None
    cost: float | None
    seconds: float | None
