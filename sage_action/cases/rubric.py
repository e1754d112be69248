"""Decides which checks a case has. The case passes when all of them do."""

from collections.abc import Iterable
from typing import NamedTuple

from sage_action.cases.case import Case
from sage_action.cases.checks import CHECKS, Options, Test
from sage_action.config.cases import GraderKeys, GraderName
from sage_action.config.settings import Settings
from sage_action.errors import ConfigError


class Rubric(NamedTuple):
    tests: tuple[Test, ...]
    command: bool
    judge: bool


def rubrics(cases: list[Case], settings: Settings, beside: Iterable[Case] = ()) -> dict[str, Rubric]:
    """Gives each case's rubric by its id. The labels of the cases `beside` these count too."""
    labels = labels_of([*beside, *cases], settings)
    return {case.id: rubric(case, settings, labels) for case in cases}


def labels_of(cases: Iterable[Case], settings: Settings) -> tuple[str, ...]:
    """Unless they are listed, the labels are the expected values of the cases graded by label."""
    if isinstance(settings.grader, GraderKeys) and settings.grader.label:
        return tuple(map(str, settings.grader.label))
    labelled = (case for case in cases if _grader_name(case, settings) == "label")
    return tuple(dict.fromkeys(filter(None, (case.expected or case.reference for case in labelled))))


def rubric(case: Case, settings: Settings, labels: tuple[str, ...]) -> Rubric:
    """Raises ConfigError if the case cannot be graded."""
    name = _grader_name(case, settings)
    command = bool(settings.grader_command) and case.grader is None
    expected = case.reference if name and case.expected is None else case.expected
    checks = list(case.checks)
    if expected is not None and not command:
        checks.append((name or "equals", expected))
    judged = bool(case.statements or (case.reference and not checks and not command))
    where = f"In {settings.cases}, the case '{case.id}'"
    if not (checks or command or judged):
        raise ConfigError(f"{where} has nothing to check.", "Give it 'expected' or 'expectations'.")
    if judged and not all(text.strip() for text in case.statements or [case.reference or ""]):
        raise ConfigError(f"{where} gives the judge a blank text to check.", "Fill it in, or remove it.")
    if judged and not (settings.judge or settings.model):
        instead = (
            "" if case.statements else ", or name a 'grader' to compare the reply with the expected text"
        )
        raise ConfigError(f"{where} needs a judge.", f"Set 'judge' to a model or a command{instead}.")
    tolerance = settings.grader.number if isinstance(settings.grader, GraderKeys) else None
    try:
        tests = tuple(CHECKS[grader](value, Options(labels, tolerance or 0)) for grader, value in checks)
    except ValueError as error:
        raise ConfigError(f"{where} cannot be graded: {error}.", "Correct the case or the grader.") from None
    return Rubric(tests, command, judged)


def _grader_name(case: Case, settings: Settings) -> GraderName | None:
    grader = case.grader or settings.grader
    if isinstance(grader, GraderKeys):
        if grader.command:
            return None
        return "label" if grader.label else "number"
    return grader
