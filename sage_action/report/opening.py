"""Opens a saved report of any release, as it was judged."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from sage_action.errors import ResultsError
from sage_action.report.comparison import Comparison, Finding
from sage_action.report.whole import SCHEMA_VERSION, Report
from sage_action.results import UNASKED

REMEDY = "Use the report.json that the gate saved, unedited."
_SIZE_LIMIT = 1024**3


class _Versioned(msgspec.Struct):
    schema_version: int


def report_file(path: Path) -> Path:
    return path / "report.json" if path.is_dir() else path


def open_report(path: Path) -> Report:
    """`path` is report.json or its folder."""
    path = report_file(path)
    try:
        if path.stat().st_size > _SIZE_LIMIT:
            raise ResultsError(f"The report '{path}' is larger than 1 GiB.", REMEDY)
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Versioned).schema_version) != SCHEMA_VERSION:
            raise ResultsError(
                f"The report '{path}' has format version {version}, and this release reads {SCHEMA_VERSION}.",
                "Use the same release of sage-action for every step.",
            )
        report = msgspec.json.decode(content, type=Report)
    except OSError as error:
        raise ResultsError(f"The report '{path}' cannot be read: {error.strerror}.", REMEDY) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ResultsError(f"'{path}' is not a valid report: {error}.", REMEDY) from None
    if report.batch and report.batch.best not in (None, *(each.candidate for each in report.comparisons)):
        raise ResultsError(f"The best candidate in '{path}' is not among its comparisons.", REMEDY)
    for comparison in report.comparisons:
        _migrate(comparison)
    return report


def _migrate(comparison: Comparison) -> None:
    """Fills in what the first release kept only in sentences, or only in the items."""
    kinds = {sentence: kind for kind, sentence in UNASKED.items()}
    for item in comparison.every_item:
        if item.base.reason in kinds:
            item.base = replace(item.base, unasked=kinds[item.base.reason])
        if item.head.reason in kinds:
            item.head = replace(item.head, unasked=kinds[item.head.reason])
        if comparison.harm and item.fate and not item.claims and not comparison.findings.others:
            recurred = item.rounds.count("recurred")
            comparison.findings.suspects.append(
                Finding(item.id, item.fate, True, [], recurred, len(item.rounds))
            )
