"""What strategies and the scheduler say to each other."""

from collections import Counter, deque
from collections.abc import Generator, Iterable
from typing import NamedTuple, Protocol, TypeVar

from sage_action.results import Role, Run

T = TypeVar("T")


class Suspect(NamedTuple):
    """An item to run again."""

    provider: str
    id: str
    input: str | None


class Turn(NamedTuple):
    """Some repeats on one side."""

    role: Role
    repeats: range
    series: str = ""
    """Keeps runs apart from the ordinary ones. They are stored with the head that they served."""
    variant: str = ""
    """Names another variant to run in head's place."""


class Ask(NamedTuple):
    """A request for one repeat of a case, for one run of a command, or for its `runs` on some `suspects`."""

    role: Role
    repeat: int
    case: str = ""
    series: str = ""
    suspects: tuple[Suspect, ...] = ()
    runs: int = 1
    variant: str = ""

    @property
    def side(self) -> str:
        """Names the variant that answers."""
        return self.variant or self.role


class Strategy(Protocol):
    wanted: Counter[Role]
    """The most asks that it may make of each side."""

    def next(self) -> Ask | None:
        """Gives what it wants next. It is over once it wants nothing and nothing is in flight."""

    def record(self, ask: Ask, run: Run) -> None: ...


class Recall:
    """Asks the store alone, which costs nothing. The scheduler fills `found`."""

    def __init__(self, asks: Iterable[Ask]) -> None:
        self.asks = asks
        self.found: dict[Ask, Run] = {}


class Forget(NamedTuple):
    """Takes results out of the store, because they may be an outage's."""

    asks: list[Ask]


Script = Generator[Strategy | Recall | Forget, None, T]
"""Strategies in sequence. It resumes when the last one is over, or with the SageError that stopped it."""


class InOrder:
    """Makes every one of a list of asks."""

    def __init__(self, asks: list[Ask]) -> None:
        self._waiting = deque(asks)
        self.wanted = Counter(ask.role for ask in asks)
        self.found: dict[Ask, Run] = {}

    def next(self) -> Ask | None:
        return self._waiting.popleft() if self._waiting else None

    def record(self, ask: Ask, run: Run) -> None:
        self.found[ask] = run


def recall(asks: Iterable[Ask]) -> Script[dict[Ask, Run]]:
    yield (step := Recall(asks))
    return step.found


def pay_for(asks: list[Ask]) -> Script[dict[Ask, Run]]:
    yield (step := InOrder(asks))
    return step.found
