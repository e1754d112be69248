"""Makes a case of one row, whichever dialect its fields are in."""

import posixpath
from typing import Any, get_args

from sage_action.cases import assertions
from sage_action.cases.assertions import Assertions
from sage_action.cases.case import Case, Placed
from sage_action.cases.fields import Fields, parts, plain, text
from sage_action.cases.world import world_of
from sage_action.config.cases import GraderName
from sage_action.readers import values

INPUTS = ("input", "prompt", "question", "query", "task", "user_prompt")
_REFERENCES = ("expected_output", "ground_truth", "expected_answer", "expected_result", "reference_answer")
_TRIGGERS = ("should_trigger", "expect_activation", "should_activate")
FIELDS = {
    *("id", "expected", "tags", "files", "grader", "turns", "expected_skill"),
    *("workspace", "command_mocks", "responder"),
    *(*_TRIGGERS, *INPUTS, *_REFERENCES, *assertions.FIELDS),
}


def case_of(row: Any) -> tuple[Case, set[str]]:
    """Also names the row's fields that are not used. Raises BadValue."""
    if not isinstance(row, dict):
        raise values.BadValue(
            f"{values.show(text(row))} is not a case", "Give it an input and what to expect."
        )
    fields = Fields(row)
    question, *later_turns = _messages(fields)
    id = fields.take("id", "name")
    expected, reference = fields.take_text("expected"), fields.take_text(*_REFERENCES)
    should_trigger, expected_skill = _should_trigger(fields), fields.take_text("expected_skill")
    needs_judge = "expectations" in fields or "assertions" in fields
    found = Assertions(fields)
    files, placed = _files(fields.take("files"))
    setup = Fields(fields.take("setup") if isinstance(fields.peek("setup"), dict) else {})
    world = world_of(fields, setup)
    placed += _set_up(setup, found)
    if found.wants_a_reply and not (found.statements or found.checks or expected or reference):
        found.checks.append(("regex", r"\S"))
    case = Case(
        id=_id(values.short_name(" ".join(question.split())) if id is None else id),
        input=question,
        expected=expected,
        reference=reference,
        statements=tuple(found.statements),
        checks=tuple(found.checks),
        grader=_grader(fields.take("grader")) if "grader" in fields else None,
        files=tuple(files),
        tags=values.tags(plain(fields.take("tags"))) if "tags" in fields else (),
        later_turns=tuple(later_turns),
        should_trigger=should_trigger,
        expected_skill=expected_skill and expected_skill.strip(),
        placed=tuple(placed),
        judges_reference=bool(reference and not found.listed and (found.statements or found.checks)),
        judge_is_optional=bool(found.statements) and not needs_judge,
        world=world,
    )
    return case, found.ignored.union(fields.unused())


def _messages(fields: Fields) -> list[str]:
    """Gives the user's messages. `turns` follow the input, which they may repeat as their first."""
    question = fields.take_text(*INPUTS)
    first = [] if question is None else [question]
    turns = [_turn(turn) for turn in parts(fields.take("turns"), "\n")]
    if not (first or turns):
        raise values.BadValue("the case has no input", "Give it 'input', 'prompt' or 'question'.")
    return turns if turns[:1] == first else first + turns


def _turn(turn: Any) -> str:
    if isinstance(turn, dict):
        fields = Fields(turn)
        is_users = fields.take("role") in (None, "user")
        turn = fields.take("content", *INPUTS) if is_users else None
        if turn is not None and (unused := fields.unused()):
            raise values.BadValue(
                f"one of its 'turns' has {values.show(unused[0])}, and only the last reply is graded",
                "List the user's messages as texts, and give the checks to the case.",
            )
    if turn is None or isinstance(turn, dict | list) or not text(turn).strip():
        raise values.BadValue(
            "one of its 'turns' is not a user's message", "List the user's messages as texts."
        )
    return text(turn)


def _should_trigger(fields: Fields) -> bool | None:
    """An `expected_skill` of null says that no skill should load."""
    name = next((name for name in _TRIGGERS if name in fields), None)
    if name is None:
        return False if "expected_skill" in fields.nulls else None
    given = fields.take(name)
    if (wanted := values.truth(plain(given))) is None:
        raise values.BadValue(f"'{name}' is {values.show(text(given))}", "Write true or false.")
    return wanted


def _files(value: Any) -> tuple[list[str], list[Placed]]:
    """Tells the files that are only named from those that come with a content or a source."""
    if isinstance(value, dict) and "path" not in value:
        value = [{"path": path, "content": content} for path, content in value.items()]
    entries = parts(value, ";")
    named = [text(entry) for entry in entries if not isinstance(entry, dict)]
    return named, [_placed(entry) for entry in entries if isinstance(entry, dict)]


def _placed(entry: dict[Any, Any]) -> Placed:
    fields = Fields(entry)
    given, source = fields.take_text("path", "name") or "", fields.take_text("source")
    content = fields.take_text("content")
    if content is None and entry.get("content") == "":
        content = ""
    if unused := fields.unused():
        raise values.BadValue(
            f"one of its files has {values.show(unused[0])}", "Give a 'path', and a 'content' or a 'source'."
        )
    path = posixpath.normpath(given.replace("\\", "/"))
    if "\0" in path or {"", ".", "..", ".git"}.intersection(path.lower().split("/")):
        raise values.BadValue(
            f"the file {values.show(given)} is not within the workspace", "Give it a relative 'path'."
        )
    return Placed(path, content=content) if content is not None else Placed(path, source or path)


def _set_up(setup: Fields, found: Assertions) -> list[Placed]:
    """A case whose workspace cannot be built as it asks is another case, so it must not pass."""
    copies = values.truth(plain(setup.take("copy_test_files")))
    named, placed = _files(setup.take("files"))
    for name in setup.unused():
        found.unread(f"setup.{name}")
    return [*([Placed(".")] if copies else []), *(_placed({"path": name}) for name in named), *placed]


def _id(value: Any) -> str:
    id = values.item_id(plain(value))
    if "\0" in id:
        raise values.BadValue(f"the id {values.show(id)} holds a NUL character", "Give the case a plain id.")
    return id


def _grader(value: Any) -> GraderName:
    names: tuple[GraderName, ...] = get_args(GraderName)
    for name in names:
        if name == str(value).strip().lower():
            return name
    raise values.BadValue(
        f"there is no grader {values.show(text(value))}", f"Use one of: {', '.join(names)}."
    )
