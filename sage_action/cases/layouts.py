"""Finds the rows in a JSON or YAML document, wherever its dialect keeps them."""

from typing import Any

from sage_action.cases.fields import Fields, spelled
from sage_action.cases.rows import INPUTS

LISTS = ("evals", "cases", "tests")
_OTHER_LISTS = ("output_evals", "scenarios", "test_cases", "eval_cases", "queries")
"""A document with an input is one case, whatever else it has of these."""
_TRIGGER_SETS = ("trigger_evals", "trigger_tests", "triggers", "trigger")
_GROUPS = {
    **dict.fromkeys(("should_trigger", "positive"), True),
    **dict.fromkeys(("should_not_trigger", "negative"), False),
}

Rows = list[tuple[str, Any]]
"""Each row, after its place in the file."""


def rows_in(document: Any) -> tuple[Rows, list[str]]:
    """Also names the fields around the rows that are not used."""
    if not isinstance(document, dict):
        return _numbered("case", document), []
    fields = Fields(document)
    has_list = any(name in fields or name in fields.nulls for name in LISTS)
    if not has_list and any(name in fields for name in (*INPUTS, "turns")):
        return [("case 1", document)], []
    listed = fields.take(*LISTS, *_OTHER_LISTS)
    rows, ignored = _numbered("case", listed) + _grouped(fields), []
    for name, value in fields.take_each(_TRIGGER_SETS):
        if isinstance(value, dict):
            rows += _grouped(groups := Fields(value))
            ignored += [f"{name}.{unused}" for unused in groups.unused()]
        elif isinstance(value, list) and all(_says_whether(row) for row in value):
            rows += _numbered(f"'{name}', case", value)
        else:
            ignored.append(name)
    if not (rows or has_list or listed is not None):
        return [("case 1", document)], []
    return rows, ignored + fields.unused()


def _numbered(word: str, rows: Any) -> Rows:
    return [(f"{word} {n}", row) for n, row in enumerate(rows if isinstance(rows, list) else [], 1)]


def _grouped(fields: Fields) -> Rows:
    """Reads lists of requests that should load the skill, and of those that should not."""
    rows: Rows = []
    for name, wanted in _GROUPS.items():
        if isinstance(fields.peek(name), list):
            for place, row in _numbered(f"'{name}', case", fields.take(name)):
                given = row if isinstance(row, dict) else {"input": row}
                rows.append((place, given if _says_whether(given) else given | {"should_trigger": wanted}))
    return rows


def _says_whether(row: Any) -> bool:
    return isinstance(row, dict) and any(spelled(str(key)) == "should_trigger" for key in row)
