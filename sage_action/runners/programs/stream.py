"""What a program's events say of one turn, in terms that are the same for every program."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from sage_action.runners.calls import ToolCall

Event = dict[str, Any]


class Sought(NamedTuple):
    """The skill whose load is watched for."""

    folder: str
    """The name of the folder that it is installed in."""
    name: str
    """The name in its front matter."""
    body: str = ""
    user_invocable: bool = True
    is_manual: bool = False
    """Only a user may invoke it."""
    waits_for_paths: bool = False
    """It is listed only once a matching file is touched."""
    plugin: str = ""
    """The name of the plugin, where the program loads it as one."""

    @property
    def command(self) -> str:
        return f"{self.plugin}:{self.folder}" if self.plugin else self.folder


class Stream(ABC):
    """Reads events as they come. Lines that are no events, and events that it does not know, are skipped."""

    def __init__(self, skill: Sought | None) -> None:
        self.skill = skill
        self.session = ""
        self.on_question: Callable[[Event], None] = lambda _: None
        """It is given the input of a tool that waits for the user."""
        self.answer: str | None = None
        """It is set only by the program's final event, and only if that reports a success."""
        self.failure: str | None = None
        """The program's reason for giving up."""
        self.trouble: str | None = None
        """The last error that the program tried to get over."""
        self.refused = False
        """The API did not accept the key."""
        self.found: bool | None = None
        """Whether the program listed the skill. It is None if the program gave no list."""
        self.loaded = False
        self.tools: list[ToolCall] = []
        self.denied: list[str] = []
        self.failed_hooks: list[str] = []
        self.outputs: list[str] = []
        """What its tools gave back, until that has been searched for refusals."""
        self.refused_paths: list[str] = []
        """What the sandbox kept from its tools."""
        self.turns = 0
        """The turns that the model has begun, where the program has no limit of its own."""
        self.tokens: int | None = None
        self.cost: float | None = None
        """This and `tokens` cover the conversation's earlier turns too."""

    def feed(self, line: bytes) -> None:
        try:
            event = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            return
        if not isinstance(event, dict):
            return
        try:
            self.read(event)
        except (KeyError, TypeError, AttributeError):
            self.failure = f"Its event '{event.get('type')}' has a form that this runner does not know."

    @abstractmethod
    def read(self, event: Event) -> None: ...

    def is_skill(self, name: object) -> bool:
        if self.skill is None:
            return False
        return str(name).removeprefix(f"{self.skill.plugin}:") in (self.skill.folder, self.skill.name)

    def add_output(self, given: object) -> None:
        """Takes a text, or the texts within a list or a mapping."""
        if isinstance(given, str):
            self.outputs.append(given)
        elif isinstance(given, list | dict):
            for each in given.values() if isinstance(given, dict) else given:
                self.add_output(each)

    def add_tool(self, name: str, given: object) -> None:
        self.tools.append(
            ToolCall(name, given if isinstance(given, str) else json.dumps(given, ensure_ascii=False))
        )
