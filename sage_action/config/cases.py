"""Defines the keys that say how cases are asked and graded."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Text = Annotated[str, Meta(min_length=1)]
Amount = Annotated[float, Meta(ge=0, le=1e300)]

GraderName = Literal["equals", "contains", "regex", "label", "number", "json"]


def about(description: str, **limits: Any) -> Meta:
    """Describes a key for the schema, and sets its limits."""
    return Meta(description=description, **limits)


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """For a million tokens."""

    input: Amount
    output: Amount


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    """An OpenAI-compatible chat endpoint."""

    name: Text
    url: Annotated[Text | None, about("The API's base URL. Default: $OPENAI_BASE_URL.")] = None
    key_env: Annotated[Text | None, about("The variable that holds the API key.")] = None
    params: Annotated[dict[str, Any], about("Added to each request, such as temperature.")] = {}
    price: Annotated[Price | None, about("For a million tokens, to report the cost.")] = None

    def __post_init__(self) -> None:
        if taken := {"model", "messages", "stream", "n"} & self.params.keys():
            raise ValueError(f"params cannot set '{taken.pop()}'")
        if self.key_env and not self.key_env.isidentifier():
            raise ValueError("key_env is the name of a variable, not the key itself")


RunnerName = Literal["claude-code", "codex", "copilot"]


class RunnerKeys(Struct, frozen=True, forbid_unknown_fields=True):
    """An agent's own program, which loads the skill as it does for users."""

    name: RunnerName
    model: Annotated[Text | None, Meta(description="The model. Default: the program's own.")] = None
    url: Annotated[Text | None, Meta(description="The API's address, as the program itself takes it.")] = None
    key_env: Annotated[Text | None, Meta(description="The variable that holds the key or token.")] = None
    max_turns: Annotated[Annotated[int, Meta(ge=1)] | None, Meta(description="The most turns in a call.")] = (
        None
    )
    force: Annotated[bool, Meta(description="Load the skill, whatever the agent would decide.")] = False
    args: Annotated[tuple[str, ...], Meta(description="Further arguments for the program.")] = ()
    env: Annotated[tuple[Text, ...], Meta(description="Further variables to pass on.")] = ()


class GraderKeys(Struct, frozen=True, forbid_unknown_fields=True):
    """A grader that takes a value. Set one key."""

    command: Annotated[Text | None, about("Grades the reply that it gets on standard input.")] = None
    label: Annotated[tuple[Text | int, ...], about("The labels to choose from.")] = ()
    number: Annotated[Amount | None, about("How far the reply's number may be off.")] = None

    def __post_init__(self) -> None:
        if bool(self.command) + bool(self.label) + (self.number is not None) != 1:
            raise ValueError("a grader takes exactly one of command, label and number")
