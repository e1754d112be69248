"""Opens a saved report. It may come from a stranger's workflow run, so nothing in it is taken on trust."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from sage_action.errors import ResultsError
from sage_action.report import SCHEMA_VERSION, Comparison, Report
from sage_action.results import UNASKED
from sage_action.verdict.judging import judge

_SIZE_LIMIT = 1024**3
_REMEDY = "Use the report.json that the gate saved, unedited."


class _Versioned(msgspec.Struct):
    schema_version: int


class _Ruled(msgspec.Struct):
    rules: Literal[1, 2] = 1


class _Rules(msgspec.Struct):
    """Reads a comparison that names no rules as one of the first."""

    comparisons: list[_Ruled] = []


def open_report(path: Path) -> Report:
    """`path` is report.json or its folder. Every verdict must follow from the report's own items."""
    path = path / "report.json" if path.is_dir() else path
    try:
        if path.stat().st_size > _SIZE_LIMIT:
            raise ResultsError(f"The report '{path}' is larger than 1 GiB.", _REMEDY)
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Versioned).schema_version) != SCHEMA_VERSION:
            raise ResultsError(
                f"The report '{path}' has format version {version}, and this release reads {SCHEMA_VERSION}.",
                "Use the same release of sage-action for every step.",
            )
        report = msgspec.json.decode(content, type=Report)
        ruled = msgspec.json.decode(content, type=_Rules).comparisons
    except OSError as error:
        raise ResultsError(f"The report '{path}' cannot be read: {error.strerror}.", _REMEDY) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ResultsError(f"'{path}' is not a valid report: {error}.", _REMEDY) from None
    if report.batch and report.batch.best not in (None, *(each.candidate for each in report.comparisons)):
        raise ResultsError(f"The best candidate in '{path}' is not among its comparisons.", _REMEDY)
    claimed = _claims(report)
    for place, comparison in enumerate(report.comparisons):
        _mark_unasked(comparison)
        report.comparisons[place] = judge(replace(comparison, rules=ruled[place].rules))
    unexplained = any(part.waived for part in report.parts) and report.waiver is None
    if unexplained or claimed != _claims(report.concluded()):
        raise ResultsError(f"The verdict in '{path}' does not follow from its own items.", _REMEDY)
    return report


def _claims(report: Report) -> list[object]:
    """Lists the conclusions that a report draws from its items."""
    claims: list[object] = [report.verdict, report.passed, report.exit_code]
    for each in report.comparisons:
        claims += [
            each.verdict,
            each.passed,
            each.exit_code,
            each.ledger,
            [item.outcome for item in each.items],
        ]
    return claims


def _mark_unasked(comparison: Comparison) -> None:
    """Fills in `unasked` for a report that has only the sentence."""
    kinds = {sentence: kind for kind, sentence in UNASKED.items()}
    for item in comparison.items + comparison.new_cases:
        if item.base.reason in kinds:
            item.base = replace(item.base, unasked=kinds[item.base.reason])
        if item.head.reason in kinds:
            item.head = replace(item.head, unasked=kinds[item.head.reason])
