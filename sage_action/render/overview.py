"""Lists several skills or candidates as the rows of one table, with the best or the blocked first."""

from collections.abc import Iterator
from typing import NamedTuple

from sage_action.render import background, wording
from sage_action.render.items import gravest_first
from sage_action.render.reasons import brief_reason
from sage_action.report import Comparison, Report


class Row(NamedTuple):
    name: str
    tone: str
    result: str
    wins: str = ""
    regressions: str = ""
    warnings: int = 0
    is_best: bool = False
    number: int | None = None
    """The comparison's place among those `in_order`, from 1."""


def in_order(report: Report) -> list[Comparison]:
    """A reader of a batch looks for the one to keep, and any other reader for what blocks."""
    if not report.batch:
        return gravest_first(report.comparisons)
    return sorted(
        report.comparisons,
        key=lambda each: (not is_best(each, report), bool(each.check.exit_code), -each.delta),
    )


def is_best(comparison: Comparison, report: Report) -> bool:
    return bool(report.batch and report.batch.best and comparison.candidate == report.batch.best)


def columns(report: Report) -> tuple[str, ...]:
    return "Candidate" if report.batch else "Skill", "Result", "Wins", "Regressions"


def rows(report: Report) -> Iterator[Row]:
    stopped = (
        Row(each.skill, wording.tone(each), wording.fate(each).lower())
        for each in report.problems
        if each.skill
    )
    judged = (_row(each, number, report) for number, each in enumerate(in_order(report), 1))
    for group in (judged, stopped) if report.batch else (stopped, judged):
        yield from group
    yield from (Row(skill, "none", why) for skill, why in report.unjudged.items())


def _row(comparison: Comparison, number: int, report: Report) -> Row:
    return Row(
        name=comparison.name,
        tone=wording.tone(comparison),
        result=brief_reason(comparison) + (", waived" if comparison.waived else ""),
        wins=f"{comparison.ledger.wins:,}",
        regressions=f"{comparison.ledger.regressions:,}",
        warnings=len(background.warnings(comparison)),
        is_best=is_best(comparison, report),
        number=number,
    )
