"""Offers the gate to optimizer loops: outcomes in, decision out, with no git and no GitHub.

The names in `__all__` are the package's whole public Python interface.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from sage_action.config.load import Config
from sage_action.errors import ConfigError, ResultsError, SageError
from sage_action.gate.ledger import Outcome as _Kind
from sage_action.readers import values
from sage_action.render.reasons import reason
from sage_action.report import Comparison
from sage_action.results import Run, Trial
from sage_action.verdict import batch
from sage_action.verdict.comparing import compare_runs
from sage_action.verdict.criteria import Criteria
from sage_action.verdict.judging import judge

__all__ = ["Choice", "Decision", "Gate", "Outcome", "SageError"]

Outcome = bool | float | None | Sequence[bool | float | None]
"""A pass, a score from 0 to 1, None or NaN for an error, or a list of those for repeats."""

Id = TypeVar("Id", bound=Hashable)


@dataclass(frozen=True)
class Decision:
    """A decision is true if the candidate should be kept. Ids are given as text."""

    passed: bool
    verdict: Literal["commit", "abstain", "undecided"]
    wins: tuple[str, ...]
    regressions: tuple[str, ...]
    unknown: tuple[str, ...]
    delta: float
    p_value: float
    rho: float
    reason: str
    """A sentence for a log. Its wording may change."""

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class Choice:
    """A choice is true if some candidate should be kept."""

    best: int | None
    """Its place among the candidates."""
    decisions: tuple[Decision, ...]

    def __bool__(self) -> bool:
        return self.best is not None


class Gate:
    """Judges edits. The arguments are the keys of `sage.yml`, with `lam` for `lambda`. Bad input raises SageError."""

    def __init__(
        self,
        *,
        lam: float = 1,
        alpha: float = 0.05,
        tau: float = 0.1,
        mode: Literal["strict", "fix", "no-harm"] = "strict",
        scoring: Literal["binary", "graded"] = "binary",
        dead_band: float = 0,
        test: Literal["binomial", "anytime"] = "binomial",
        must_pass: Iterable[Hashable] = (),
        spend_alpha: bool = False,
        threshold: float = 1,
    ) -> None:
        numbers = {"lambda": lam, "alpha": alpha, "tau": tau, "dead_band": dead_band}
        names = list(map(str, _each(must_pass)))
        keys = {
            "mode": mode,
            "scoring": scoring,
            "test": test,
            "must_pass": names,
            "spend_alpha": spend_alpha,
        }
        policy = keys | {name: str(number) for name, number in numbers.items()}
        self._settings = Config().settings({"policy": policy, "threshold": str(threshold)})

    def decide(self, base: Mapping[Id, Outcome], head: Mapping[Id, Outcome], *, attempt: int = 1) -> Decision:
        """Judges two maps of the same ids to outcomes. With `spend_alpha`, `attempt` counts the loop's tries from 1."""
        return self.choose(base, [head], attempt=attempt).decisions[0]

    def choose(
        self, base: Mapping[Id, Outcome], candidates: Iterable[Mapping[Id, Outcome]], *, attempt: int = 1
    ) -> Choice:
        """Judges a batch against one base, under Holm's correction."""
        if attempt < 1:
            raise ConfigError(f"There is no attempt {attempt}.", "Count from 1.")
        criteria, before = Criteria(self._settings.policy, attempt), self._run(base)
        found = [list(map(judge, compare_runs("", before, self._run(head), criteria))) for head in candidates]
        found = batch.corrected(found) if len(found) > 1 else found
        return Choice(batch.best(found), tuple(_decision(only) for (only,) in found))

    def _run(self, outcomes: Mapping[Id, Outcome]) -> Run:
        if len(set(map(str, outcomes))) < len(outcomes):
            raise ResultsError("Two ids are the same as text.", "Give each item its own id.")
        return Run(
            [
                self._trial(str(id), repeat, value)
                for id, outcome in outcomes.items()
                for repeat, value in enumerate(_each(outcome) or [None])
            ]
        )

    def _trial(self, id: str, repeat: int, value: Any) -> Trial:
        if value is None:
            return Trial(id, "error", repeat)
        try:
            plain = float(value) if hasattr(value, "__float__") else str(value)
            status, score = values.graded(plain, self._settings.threshold, "the outcome")
        except values.BadValue as bad:
            raise bad.at(f"The item {values.show(id)}") from None
        return Trial(id, status, repeat, score)


def _each(value: Any) -> list[Any]:
    """Lists one value or several, numpy's included."""
    plain = value.tolist() if hasattr(value, "tolist") else value
    if plain is None:
        return []
    return list(plain) if isinstance(plain, Iterable) and not isinstance(plain, str) else [plain]


def _decision(found: Comparison) -> Decision:
    def ids(kind: _Kind) -> tuple[str, ...]:
        return tuple(item.id for item in found.items if item.outcome == kind)

    why = reason(found)
    measures = found.delta, found.p_value, found.rho
    return Decision(
        found.passed,
        found.verdict,
        ids("win"),
        ids("regression"),
        ids("unknown"),
        *measures,
        why[0].upper() + why[1:],
    )
