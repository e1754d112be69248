"""Reads cases: native rows as JSON Lines, JSON, YAML or CSV, and the usual shapes of `evals.json`."""

from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any, get_args

import msgspec

from sage_action.cases.case import Case
from sage_action.config.cases import GraderName
from sage_action.config.document import parse_yaml
from sage_action.errors import ConfigError, DamagedFile, ResultsError
from sage_action.readers import limits, values
from sage_action.readers.source import Source
from sage_action.readers.table import find_table

_INPUTS = ("input", "prompt", "question", "query")
_REFERENCES = ("expected_output", "ground_truth")
_STATEMENTS = ("expectations", "assertions", "expected_behavior")
_FIELDS = {"id", "expected", "tags", "files", "grader", *_INPUTS, *_REFERENCES, *_STATEMENTS}
_LISTS = ("evals", "cases", "tests")
_encode = msgspec.json.Encoder(decimal_format="number").encode


def read_cases(path: Path, name: str) -> list[Case]:
    """Reads one file of cases, or raises ConfigError. `name` is its path in the repository."""
    source = Source(path)
    source.name = name
    cases: dict[str, Case] = {}
    try:
        for place, row in _rows(source):
            try:
                case = _case(row)
                if case.id in cases:
                    raise values.BadValue(
                        f"the case {values.show(case.id)} appears twice", "Give each case its own id."
                    )
            except values.BadValue as bad:
                raise bad.at(f"{name}, {place}") from None
            cases[case.id] = case
            limits.check(len(cases), limits.ROWS, name, "cases")
    except DamagedFile as error:
        raise ConfigError(error.cause, "Correct the file.") from None
    except ResultsError as error:
        raise ConfigError(error.cause, error.remedy) from None
    except RecursionError:
        raise ConfigError(f"{name} is nested too deeply.", "Correct the file.") from None
    if not cases:
        raise ConfigError(
            f"{name} holds no cases.",
            "Write rows with 'id', 'input' and 'expected', or a list under 'evals'.",
        )
    return list(cases.values())


def _rows(source: Source) -> Iterable[tuple[str, Any]]:
    if source.name.lower().endswith((".yml", ".yaml")):
        try:
            document = parse_yaml(source.path.read_bytes())
        except ValueError as error:
            raise ConfigError(f"{source.name} is not valid YAML: {error}.", "Correct the file.") from None
    elif source.is_json_lines:
        return ((f"line {number}", row) for number, row in source.rows())
    elif table := find_table(source, _is_header):
        _require_distinct(table.header, source.name)
        return (
            (f"row {number}", dict(zip(table.header, cells, strict=True))) for number, cells in table.rows()
        )
    else:
        if source.syntax != "json" and source.name.lower().endswith((".json", ".jsonl")):
            raise ConfigError(
                f"{source.name} does not start with JSON.", "Remove any comment or code fence above it."
            )
        document = source.document
    if isinstance(document, dict):
        named = {values.field_name(str(key)): value for key, value in document.items()}
        document = next((named[key] for key in _LISTS if key in named), [document])
    return ((f"case {n}", row) for n, row in enumerate(document if isinstance(document, list) else [], 1))


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and any(values.field_name(cell) in _INPUTS for cell in cells)


def _require_distinct(header: list[str], name: str) -> None:
    known = [field for field in map(values.field_name, header) if field in _FIELDS]
    if doubled := [field for field in known if known.count(field) > 1]:
        raise ConfigError(f"{name} has two columns named '{doubled[0]}'.", "Remove or rename one of them.")


def _case(raw: Any) -> Case:
    if not isinstance(raw, dict):
        raise values.BadValue(
            f"{values.show(_text(raw))} is not a case", "Give it an input and what to expect."
        )
    row = {
        values.field_name(str(key)): value for key, value in raw.items() if value is not None and value != ""
    }
    question = next((_text(row[key]) for key in _INPUTS if key in row), None)
    if question is None:
        raise values.BadValue("the case has no input", "Give it 'input', 'prompt' or 'question'.")
    statements, checks = _assertions(part for key in _STATEMENTS for part in _parts(row.get(key), "\n"))
    id = row.get("id", row.get("name", values.short_name(" ".join(question.split()))))
    if "\0" in str(id):
        raise values.BadValue(f"the id {values.show(id)} holds a NUL character", "Give the case a plain id.")
    return Case(
        id=values.item_id(str(id) if isinstance(id, Decimal) else id),
        input=question,
        expected=_text(row["expected"]) if "expected" in row else None,
        reference=next((_text(row[key]) for key in _REFERENCES if key in row), None),
        statements=statements,
        checks=checks,
        grader=_grader(row["grader"]) if "grader" in row else None,
        files=tuple(map(_text, _parts(row.get("files"), ";"))),
        tags=values.tags(msgspec.json.decode(_encode(row.get("tags")))),
    )


def _assertions(parts: Iterable[Any]) -> tuple[tuple[str, ...], tuple[tuple[GraderName, str], ...]]:
    """Sentences go to the judge. `{type: contains, value: ...}` and its kin need none."""
    statements, checks = [], []
    for part in parts:
        if not isinstance(part, dict):
            statements.append(_text(part))
        elif part.get("type") in get_args(GraderName) and "value" in part:
            checks.append((part["type"], _text(part["value"])))
        else:
            statements.append(_text(part.get("text") or part.get("description") or part))
    return tuple(statements), tuple(checks)


def _parts(value: Any, separator: str) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(separator) if part.strip()]
    return [] if value is None else value if isinstance(value, list) else [value]


def _grader(value: Any) -> GraderName:
    names: tuple[GraderName, ...] = get_args(GraderName)
    for name in names:
        if name == str(value).strip().lower():
            return name
    raise values.BadValue(
        f"there is no grader {values.show(_text(value))}", f"Use one of: {', '.join(names)}."
    )


def _text(value: Any) -> str:
    try:
        return values.encodable(value) if isinstance(value, str) else _encode(value).decode()
    except (TypeError, UnicodeEncodeError):
        raise values.BadValue("a value is not plain text or JSON", "Put it in quotes.") from None
