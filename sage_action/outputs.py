"""Holds the findings that are no verdict. `--json` prints these, so their fields are a promise."""

from decimal import Decimal

from msgspec import Struct

from sage_action.config.policy import Mode, Scoring
from sage_action.gate.noise import Noise
from sage_action.report import Problem
from sage_action.results import Activity, Status


class Attempt(Struct):
    skill: str
    side: str
    id: str
    input: str
    expected: str | None
    status: Status
    output: str | None
    reason: str | None
    activity: Activity | None = None
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None


class Estimate(Struct, kw_only=True):
    skill: str
    calls: int | None
    """At most, without retries or fresh rounds. None for a command that has not run yet."""
    cached: int
    judge_calls: int = 0
    command_runs: int = 0
    reachable: bool | None
    """Whether any edit could commit. None until base's results show it."""
    mode: Mode = "strict"
    shards: int = 1


class Forecast(Struct, kw_only=True):
    skills: list[Estimate]
    problems: list[Problem]
    notes: list[str]
    matrix: dict[str, list[dict[str, str]]]
    """For a workflow's `strategy.matrix`."""


class Flaky(Struct):
    id: str
    passes: int
    runs: int


class Calibration(Struct, kw_only=True):
    name: str
    runs: int
    scoring: Scoring
    noise: Noise
    floor: float
    """The ρ that an unchanged skill stays within 19 times in 20."""
    flaky: list[Flaky]
    policy: dict[str, Decimal | bool | str]
    """The keys to set. The others stay as they are."""
    advice: str
    items_needed: dict[str, int | None]
    """By the gain in points. None where no suite like this one would show it."""
