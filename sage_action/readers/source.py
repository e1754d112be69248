"""What a reader is given: a file, and the user's choices about how to read it."""

import codecs
import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO, TypeVar

import msgspec

from sage_action.config.settings import Settings
from sage_action.errors import DamagedFile, ResultsError
from sage_action.readers import limits, values

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

T = TypeVar("T")
Row = dict[str, Any]
Syntax = Literal["json", "xml", "zip", "text"]

SAMPLE_ROWS = 100
SELECT_FLAGS = "--base-select and --head-select"
LET_FINISH = "Give all the results of a run that finished. If this one was stopped, its output says why."
HAS_NO_CASES = "Check that the suite has cases, and that no filter leaves them all out."
_GIVE_WHOLE = "Give the whole file, as it was written, and keep other output out of it."
_OTHER_SHAPE = (
    "Give the file as it was written. If it is, update sage-action, "
    "or convert it to rows of JSON with the fields id and passed."
)

_JSON_START = re.compile(rb"\{|\[\s*(?:[\[\]{]|$)")
# Test runners copy terminal colours into their XML, which forbids control characters.
_TERMINAL_CODES = re.compile(rb"\x1b\[[0-9;]*m|[\x01-\x08\x0b\x0c\x0e-\x1f]")
_decode = msgspec.json.Decoder().decode


class ReadOptions(msgspec.Struct, frozen=True):
    format: str | None = None
    """A format's name, to override recognition."""
    metric: str | None = None
    """The scorer, key or filter that decides, where the results hold several."""
    threshold: float | None = None
    """The lowest score that passes. When set, a score decides even where the harness has a verdict."""
    select: str | None = None
    """Which side to take from results that hold both."""
    id_field: str | None = None
    outcome_field: str | None = None
    can_ask_again: bool = False
    """The gate ran the suite itself, so it can test a doubtful failure by running it again."""

    @classmethod
    def of(cls, settings: Settings, side: str) -> "ReadOptions":
        select = settings.base_select if side == "base" else settings.head_select
        return cls(
            settings.format,
            settings.metric,
            settings.threshold,
            None if select is None else str(select),
            settings.id_field,
            settings.outcome_field,
        )


class Source:
    """One file, with views of its content that are parsed on first use and then kept.

    A view that does not fit the file's syntax is empty; one that fits a damaged file raises.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = values.encodable(str(path))

    @cached_property
    def syntax(self) -> Syntax:
        limits.check(self.path.stat().st_size, limits.FILE_BYTES, self.name, "bytes")
        with self.path.open("rb") as file:
            start = file.read(65536).removeprefix(codecs.BOM_UTF8).lstrip()
        if not start:
            raise DamagedFile(f"{self.name} is empty.", "Check that the suite writes its results there.")
        if start.startswith(b"PK\x03\x04"):
            return "zip"
        if start.startswith(b"<"):
            return "xml"
        return "json" if _JSON_START.match(start) else "text"

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding="utf-8-sig") as file:
                yield file
        except UnicodeDecodeError:
            raise self.refusal(
                "is not UTF-8 text.", 'Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").'
            ) from None

    @cached_property
    def is_json_lines(self) -> bool:
        """It takes two lines or more. A single line is a `document`, and also the one row of `rows`."""
        if self.syntax != "json":
            return False
        with self.open() as file:
            lines = filter(None, map(str.strip, file))
            first = next(lines, "")
            return first[:1] + first[-1:] == "{}" and next(lines, "}")[0] not in ",]}"

    @cached_property
    def document(self) -> Any:
        """The file's one JSON value, or None."""
        if self.syntax != "json" or self.is_json_lines:
            return None
        with self.open() as file:
            text = file.read()
        if text.count("{") > limits.ROWS:
            self.limit_results(limits.longest_list(text))
        return self.parse_json(text)

    @cached_property
    def lines_if_many(self) -> int:
        """The number of lines that are not blank, or 0 where there cannot be more of them than the limit of rows."""
        if self.path.stat().st_size <= limits.ROWS:
            return 0
        with self.path.open("rb") as file:
            if sum(block.count(b"\n") for block in iter(partial(file.read, 2**20), b"")) < limits.ROWS:
                return 0
            file.seek(0)
            return sum(not line.isspace() for line in file)

    def has_keys(self, *keys: str) -> bool:
        return isinstance(self.document, dict) and all(key in self.document for key in keys)

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Streams JSON Lines, with their line numbers."""
        if not self.is_json_lines:
            if isinstance(self.document, dict):
                yield 1, self.document
            return
        self.limit_results(self.lines_if_many)
        with self.open() as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                row = self.parse_json(line, number)
                if type(row) is not dict:
                    raise ResultsError(
                        f"{self.name}, line {number}: {values.show(row)} is not a JSON object.",
                        "Write one object on each line.",
                    )
                yield number, row

    @cached_property
    def sample(self) -> list[Row]:
        """The first of `rows`, to recognise a format by."""
        return [row for _, row in islice(self.rows(), SAMPLE_ROWS)]

    def parse_json(self, text: str, line: int | None = None) -> Any:
        try:
            return _decode(text)
        except msgspec.DecodeError:
            pass  # The slower parser below also takes NaN, which Python harnesses write.
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            detail = f"{error.msg.removesuffix(' at')}, column {error.colno}"
            raise self.damaged(f"line {line or error.lineno}", "JSON", detail) from None
        except ValueError:
            raise self.damaged(f"line {line or 1}", "JSON", "a number is too long") from None

    @cached_property
    def xml(self) -> "Element | None":
        """The root element, or None."""
        if self.syntax != "xml":
            return None
        from defusedxml import DefusedXmlException, ElementTree

        data = _TERMINAL_CODES.sub(b"", self.path.read_bytes()).removeprefix(codecs.BOM_UTF8).lstrip()
        self.limit_results(data.count(b"<testcase"))
        try:
            root: Element = ElementTree.fromstring(data)
        except DefusedXmlException:
            raise self.refusal(
                "declares XML entities, which are not expanded.", "Remove its DOCTYPE."
            ) from None
        except ElementTree.ParseError as error:
            raise self.damaged(f"line {error.position[0]}", "XML", str(error).partition(":")[0]) from None
        except (LookupError, ValueError):
            raise self.damaged("line 1", "XML", "its encoding is not supported") from None
        return root

    def convert(self, value: object, kind: type[T], what: str, place: str = "") -> T:
        """Checks part of the document against the shape that its harness writes."""
        try:
            return msgspec.convert(value, kind)
        except (msgspec.ValidationError, UnicodeError) as error:
            where = f"{self.name}, {place}" if place else self.name
            raise DamagedFile(
                f"{where}: this is not {what} ({values.encodable(str(error))}).", _OTHER_SHAPE
            ) from None

    def damaged(self, place: str, syntax: str, detail: str) -> ResultsError:
        return DamagedFile(
            f"{self.name}, {place}: the {syntax} is cut off or damaged ({detail}).", _GIVE_WHOLE
        )

    def refusal(self, problem: str, remedy: str = LET_FINISH) -> ResultsError:
        """Makes the error whose sentence starts with the file's name and goes on with `problem`."""
        return ResultsError(f"{self.name} {problem}", remedy)

    def limit_results(self, count: int) -> None:
        if count > limits.ROWS:
            limits.check(count, limits.ROWS, self.name, "results")

    def choose(self, choices: Collection[str], wanted: str | None, flag: str = "--metric") -> str:
        """Returns the choice that the user named with `flag`, or the only one."""
        if wanted is None and len(choices) == 1:
            return next(iter(choices))
        if wanted is not None and wanted in choices:
            return wanted
        problem = "holds several sets of results" if wanted is None else f"has no {values.show(wanted)}"
        listed = ", ".join(map(values.show, choices))
        raise self.refusal(f"{problem}.", f"Use {flag} to pick one of: {listed}.")

    def refuse_choice(self, wanted: str | None, flag: str = SELECT_FLAGS) -> None:
        """Refuses a choice that the file does not offer: ignoring it would judge something other than was asked."""
        if wanted is not None:
            raise self.refusal(f"offers no choice such as {values.show(wanted)}.", f"Leave out {flag}.")
