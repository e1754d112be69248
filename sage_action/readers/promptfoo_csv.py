"""promptfoo's CSV: a test's description and vars, then a group of columns per prompt and provider."""

import json
from typing import Any

from sage_action.readers import outage, promptfoo_grades, promptfoo_grid, values
from sage_action.readers.promptfoo_grid import HEADING, Cell, Column, Test
from sage_action.readers.source import ReadOptions, Source
from sage_action.readers.table import find_table
from sage_action.results import Run, Trial

NAME = "promptfoo-csv"


def recognises(source: Source, options: ReadOptions) -> bool:
    return find_table(source, _is_header) is not None


def read(source: Source, options: ReadOptions) -> Run:
    return to_run(source, cells(source), options)


def to_run(source: Source, found: list[Cell], options: ReadOptions) -> Run:
    promptfoo_grid.require_even_repeats(source, found)
    return promptfoo_grid.to_run(source, found, options, NAME)


def cells(source: Source) -> list[Cell]:
    table = find_table(source, _is_header)
    assert table is not None
    names = [values.field_name(name) for name in table.header]
    columns = _columns(table.header)
    starts = list(columns)
    described = names[0] == "description"
    found = []
    for number, row in table.rows():
        given = tuple((table.header[at].strip(), row[at]) for at in range(described, starts[0]))
        test = Test(row[0].strip() if described else "", given)
        try:
            for start, end in zip(starts, [*starts[1:], len(row)], strict=True):
                fields = dict(zip(names[start + 1 : end], row[start + 1 : end], strict=True))
                found.append(_cell(columns[start], test, row[start], fields))
        except values.BadValue as error:
            raise error.at(f"{source.name}, row {number}") from None
        source.limit_results(len(found))
    return found


def _is_header(header: list[str]) -> bool:
    return "grader_reason" in map(values.field_name, header) and bool(_columns(header))


def _columns(header: list[str]) -> dict[int, Column]:
    """Finds the groups, by the place of each one's first column, which holds the output."""
    columns: dict[int, Column] = {}
    for at, name in enumerate(header[1:]):
        if values.field_name(name) == "status" and (heading := HEADING.fullmatch(header[at].strip())):
            columns[at] = promptfoo_grid.column(len(columns), heading[1], heading[2] or "")
    return columns


def _cell(column: Column, test: Test, output: str, fields: dict[str, str]) -> Cell:
    if values.is_blank(fields["status"]):
        return Cell(column, test, Trial("", "error", reason="promptfoo recorded no result."))
    status, reason = values.verdict(fields["status"], "Status"), fields.get("grader_reason", "")
    trial = Trial("", status, output=values.output(output), reason=values.text(reason))
    cell = Cell(column, test, trial, fields.get("score"), _named_scores(fields.get("named_scores", "")))
    if status == "fail" and promptfoo_grades.is_error(reason):
        cell.ungraded = reason
    elif outage.is_empty(output):
        cell.ungraded = outage.EMPTY_REPLY
    return cell


def _named_scores(text: str) -> dict[str, Any]:
    try:
        scores = json.loads(text.strip() or "{}")
    except ValueError:
        scores = None
    if not isinstance(scores, dict):
        raise values.BadValue(f"Named Scores is {values.show(text)}", promptfoo_grid.USE_JSON)
    return scores
