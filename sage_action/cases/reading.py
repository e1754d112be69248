"""Reads cases: native rows as JSON Lines, JSON, YAML or CSV, and the usual shapes of `evals.json`."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args

import msgspec

from sage_action.cases.actions import ACTION_CHECKS
from sage_action.cases.case import Case
from sage_action.cases.checks import CHECKS
from sage_action.config.cases import GraderName
from sage_action.config.document import parse_yaml
from sage_action.errors import ConfigError, DamagedFile, ResultsError
from sage_action.readers import limits, values
from sage_action.readers.source import Source
from sage_action.readers.table import find_table
from sage_action.runners.reported import truth

_INPUTS = ("input", "prompt", "question", "query")
_REFERENCES = ("expected_output", "ground_truth")
_STATEMENTS = ("expectations", "assertions", "expected_behavior")
_TRIGGERS = ("should_trigger", "expected_skill")
_FIELDS = {
    "id",
    "expected",
    "tags",
    "files",
    "grader",
    "turns",
    *_TRIGGERS,
    *_INPUTS,
    *_REFERENCES,
    *_STATEMENTS,
}
_LISTS = ("evals", "cases", "tests")
_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=attrgetter("value")).encode
"""Inside a list or a mapping, a `Spelled` stands for its value."""

MOST_CASES = 1_000_000


class _Unread(msgspec.Struct, gc=False):
    """Stands for a JSON object that is only counted."""


def read_cases(path: Path, name: str, held: int = 0) -> list[Case]:
    """Reads one file of cases, or raises ConfigError.

    `name` is its path in the repository, and `held` counts the cases of the suite's earlier files.
    """
    source = Source(path)
    source.name = name
    cases: dict[str, Case] = {}
    try:
        limits.check(held + _count(source), MOST_CASES, f"With {name}, the suite", "cases")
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
            limits.check(held + len(cases), MOST_CASES, f"With {name}, the suite", "cases")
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


def _is_yaml(source: Source) -> bool:
    return source.name.lower().endswith((".yml", ".yaml"))


def _count(source: Source) -> int:
    """Counts the rows without holding them. YAML's parser has a limit of its own, and `_rows` names any damage."""
    if _is_yaml(source):
        return 0
    if source.is_json_lines or source.syntax == "text":
        return sum(1 for _ in islice(_rows(source), MOST_CASES + 1))
    content = source.path.read_bytes().removeprefix(BOM_UTF8)
    with suppress(ValueError, msgspec.DecodeError):
        document = msgspec.json.decode(content, type=list[_Unread] | dict[str, msgspec.Raw])
        if isinstance(document, dict):
            document = msgspec.json.decode(_listed(document, b"[]"), type=list[_Unread])
        return len(document)
    return 0


def _listed(document: dict[Any, Any], default: Any) -> Any:
    named = {values.field_name(str(key)): value for key, value in document.items()}
    return next((named[key] for key in _LISTS if key in named), default)


def _rows(source: Source) -> Iterable[tuple[str, Any]]:
    if _is_yaml(source):
        try:
            document = parse_yaml(source.path.read_bytes(), keep_spelling=True)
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
        document = _listed(document, [document])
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
    question, *later_turns = _messages(row)
    statements, checks = _assertions(part for key in _STATEMENTS for part in _parts(row.get(key), "\n"))
    id = row.get("id", row.get("name", values.short_name(" ".join(question.split()))))
    return Case(
        id=_id(id),
        input=question,
        expected=_text(row["expected"]) if "expected" in row else None,
        reference=next((_text(row[key]) for key in _REFERENCES if key in row), None),
        statements=statements,
        checks=checks,
        grader=_grader(row["grader"]) if "grader" in row else None,
        files=tuple(map(_text, _parts(row.get("files"), ";"))),
        tags=values.tags(_plain(row.get("tags"))),
        later_turns=tuple(later_turns),
        should_trigger=_should_trigger(raw, row),
        expected_skill=_text(row["expected_skill"]).strip() if "expected_skill" in row else None,
    )


def _messages(row: dict[str, Any]) -> list[str]:
    """Gives the user's messages. `turns` follow the input, which they may repeat as their first."""
    first = [_text(row[key]) for key in _INPUTS if key in row][:1]
    turns = [_turn(turn) for turn in _parts(row.get("turns"), "\n")]
    if not (first or turns):
        raise values.BadValue("the case has no input", "Give it 'input', 'prompt' or 'question'.")
    return turns if turns[:1] == first else first + turns


def _turn(turn: Any) -> str:
    if isinstance(turn, dict) and turn.get("role", "user") == "user":
        turn = next((turn[key] for key in ("content", *_INPUTS) if key in turn), None)
    if turn is None or isinstance(turn, dict | list) or not _text(turn).strip():
        raise values.BadValue(
            "one of its 'turns' is not a user's message", "List the user's messages as texts."
        )
    return _text(turn)


def _should_trigger(raw: dict[Any, Any], row: dict[str, Any]) -> bool | None:
    """An `expected_skill` of null says that no skill should load."""
    if "should_trigger" not in row:
        nulls = (values.field_name(str(key)) for key, value in raw.items() if value is None)
        return False if "expected_skill" in nulls else None
    if (wanted := truth(_plain(row["should_trigger"]))) is None:
        shown = values.show(_text(row["should_trigger"]))
        raise values.BadValue(f"'should_trigger' is {shown}", "Write true or false.")
    return wanted


def _id(value: Any) -> str:
    id = values.item_id(_text(value) if isinstance(value, str) else _plain(value))
    if "\0" in id:
        raise values.BadValue(f"the id {values.show(id)} holds a NUL character", "Give the case a plain id.")
    return id


def _plain(value: Any) -> Any:
    """Gives a value in JSON's own types."""
    return _text(value) if isinstance(value, str) else json.loads(_text(value))


def _assertions(parts: Iterable[Any]) -> tuple[tuple[str, ...], tuple[tuple[str, ...], ...]]:
    """Sentences go to the judge. `{type: contains, value: ...}` and its kin need none."""
    statements, checks = [], []
    for part in parts:
        if not isinstance(part, dict):
            statements.append("" if part is None else _text(part))
        elif part.get("type") in (*CHECKS, *ACTION_CHECKS) and "value" in part:
            path = [_text(part["path"])] if part["type"] == "file_contains" and part.get("path") else []
            checks.append((_text(part["type"]), _text(part["value"]), *path))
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
        return values.encodable(str(value)) if isinstance(value, str) else _encode(value).decode()
    except (TypeError, UnicodeEncodeError):
        raise values.BadValue("a value is not plain text or JSON", "Put it in quotes.") from None
