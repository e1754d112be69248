"""What goes into a paid call, and what comes out."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from msgspec import Struct

from sage_action.repo.snapshot import Files

Charge = Callable[[], None]
"""Pays for one attempt at a call, or raises OverBudget."""


class Prompt(NamedTuple):
    """A case as a runner sees it, without what is expected of the answer."""

    id: str
    text: str
    files: Files
    repeat: int
    later_turns: tuple[str, ...] = ()
    """The user's further messages, in the same conversation."""
    trigger: bool = False
    """The case checks whether the skill loads, so the repository's other skills compete with it."""
    only_trigger: bool = False
    """Nothing else is checked, so the call may stop as soon as that is known."""


class ToolCall(Struct, frozen=True):
    name: str
    input: str
    """JSON or plain text, as the agent gave it."""


class File(Struct, frozen=True, omit_defaults=True):
    """A file that a call made or changed."""

    path: str
    size: int
    digest: str = ""
    text: str | None = None
    """None unless it is a text file."""
    data: bytes = b""
    """The content of any other file. It cannot be masked, so it is never stored."""
    link: str | None = None
    """Where it leads, if it is a link. Nothing is read from there."""
    executable: bool = False
    cut: bool = False
    """Some or all of its content is left out."""


class Transcript(Struct, omit_defaults=True):
    """What one call gave, and what it cost."""

    text: str
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    loaded: bool | None = None
    """Whether the skill was loaded. This, `tools` and `files` are None where the runner cannot observe them."""
    tools: tuple[ToolCall, ...] | None = None
    files: tuple[File, ...] | None = None
    deleted: tuple[str, ...] = ()
    more_files: bool = False
    """The call made more files than are listed."""
    more_tools: bool = False
    """Some tool calls, or parts of their input, are left out."""
    abridged: str = ""
    """Where the store keeps less than the call gave, a digest of the whole."""
    denied: tuple[str, ...] = ()
    """The tools that the agent was not allowed to use."""
    acted: bool = False
    """Whether the call changed any file."""
    made: float = 0
    """When it ended, in seconds since the epoch."""


class Recipe(tuple[object, ...]):
    """The things that a result depends on, in a fixed order. The store hashes them into a key."""

    def __new__(cls, *parts: object) -> "Recipe":
        return super().__new__(cls, parts)


class Meter(Protocol):
    """Pays for calls, and keeps count of what they cost."""

    def call(self, make: Callable[[Charge], Transcript], *, judge: bool = False) -> Transcript: ...


class Runner(Protocol):
    """Answers cases under one variant of a skill. Making one runs nothing, and threads may share it."""

    recipe: Recipe
    """What its answers depend on, apart from the skill and the case."""

    def prepare(self) -> None:
        """Gets ready for calls, or raises a SageError if none could work."""

    def run(self, prompt: Prompt, charge: Charge) -> Transcript: ...


class CallFailed(Exception):
    """The case's outcome is unknown. `spent` is what the failed call cost all the same."""

    def __init__(self, message: str, spent: Transcript | None = None) -> None:
        super().__init__(message)
        self.spent = spent


class OverBudget(Exception):
    """The budget has no call left."""
