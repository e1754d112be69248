"""An item of a report, with its two sides."""

from statistics import fmean
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from sage_action.gate.betting import Fate
from sage_action.gate.ledger import Outcome, State
from sage_action.results import Activity, Role, Unasked

Purpose = Literal["harm_screen", "harm", "fix_screen", "fix", "recurrence", "edited"]
RoundResult = Literal["recurred", "cleared", "unknown"]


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
    alive: bool | None = None
    """Whether it shows life, where that differs from whether it passed. Read `shows_life`."""
    doubted: bool = False
    """A later run that shows no life, and that no earlier run bears out. It may be an outage's."""

    @property
    def shows_life(self) -> bool:
        """Whether it met a check that the canned reply of an outage would fail."""
        return self.state == "pass" if self.alive is None else self.alive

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


class Rerun(Struct, frozen=True, omit_defaults=True):
    """One more run of a case, after the first pass. A side is None where it was not needed."""

    purpose: Purpose
    base: Side | None = None
    head: Side | None = None

    def on(self, role: Role) -> Side | None:
        return self.base if role == "base" else self.head


class Claim(Struct, omit_defaults=True):
    """The claim that the edit broke or fixed an item, with the fresh rounds that tested it."""

    assertion: str | None = None
    """None for the whole item."""
    fix: bool = False
    rounds: tuple[tuple[State, State], ...] = ()
    """The states on base and on head. Base is unknown in a round where it could not have mattered."""
    fate: Fate = "pending"
    bar: float | None = None
    """For a claim about a score that fell, the score that a run must exceed."""


class Item(Struct, omit_defaults=True, gc=False):
    id: str
    outcome: Outcome
    base: Side
    head: Side
    input: str | None = None
    expected: str | None = None
    tags: tuple[str, ...] = ()
    rounds: tuple[RoundResult, ...] = ()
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
    reruns: tuple[Rerun, ...] = ()
    """Every later run, in order. With `base` and `head`, it is all that the other fields follow from."""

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


def mean_spent(items: list[Item]) -> tuple[Spent, Spent]:
    """Gives base's means and head's. Each figure is over the items that have it on both sides."""
    measured = [item for item in items if item.base.tokens or item.base.cost or item.base.seconds]

    def mean(name: str, role: Role) -> float | None:
        pairs = ((getattr(item.base, name), getattr(item.head, name)) for item in measured)
        known = [pair[role == "head"] for pair in pairs if None not in pair]
        return fmean(known) if known else None

    def spent(role: Role) -> Spent:
        tokens = mean("tokens", role)
        return Spent(None if tokens is None else round(tokens), mean("cost", role), mean("seconds", role))

    return spent("base"), spent("head")
