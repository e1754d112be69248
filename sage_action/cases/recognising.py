"""Tells a file of cases from the other files that lie among evals, even where it is broken."""

import re

from sage_action.cases import rows
from sage_action.cases.fields import spelled
from sage_action.cases.layouts import DEFAULTS

ENDINGS = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv")
_LOOKED_AT = 256 * 1024
_USUAL_NAME = re.compile(r"(evals|eval[-_]set|trigger[-_]evals?|evals?[-_]triggers?)\.json")
_KEY = re.compile(
    r"""(?:^[ \t]*(?:-[ \t]+)*|[{,]\s*)["'“”]?([A-Za-z][A-Za-z_ -]{0,40})["'“”]?[ \t]*:""", re.MULTILINE
)
_TOP_YAML_KEY = re.compile(r"^([A-Za-z_]+)[ \t]*:", re.MULTILINE)
_SCHEMA = re.compile(
    r"""(\A\s*\{[^{\[]*|^)["']?(\$schema["']?: *["']?https?://json-schema\.org|type["']?: *["']?(object|array)\b)""",
    re.MULTILINE,
)
"""How a JSON Schema declares itself at its top. One that a check holds lies deeper."""

_INPUTS = {*rows.INPUTS, "turns", "trigger_evals"}
_NO_SIGN = {*_INPUTS, *DEFAULTS, "id", "tags", "files", "grader", "must", "should", "checks", "criteria"}
_CHECKS = rows.FIELDS - _NO_SIGN
_TRIGGER_PROMPTS = {"should_trigger_prompts", "should_not_trigger_prompts"}
_RESULTS = {"passed", "pass_rate", "trigger_rate", "run_summary"}
_ONE_RUN = {"eval_id", "eval_name"}
"""Outside a list of cases, these mark the copy of one case that a workspace of results keeps."""
_HARNESSES = {
    "Vally": {"stimuli"},
    "promptfoo": {"vars", "assert"},
    "agent-eval-harness": {"dataset", "judges"},
    "waza or skillgrade": {"tasks", "graders"},
}
"""The keys by which a harness's own suite is known."""
_NOT_AT_THE_TOP = {"graders", "providers", "prompts", "default_test", "judges", "tasks", "inputs", "jobs"}
_LISTS = {"evals", "cases", "test_cases", "scenarios", "output_evals", "trigger_evals"}


def holds_cases(content: bytes, name: str) -> bool:
    """Says whether the file is meant as a file of cases. It looks at the keys alone, and parses nothing."""
    name = name.rpartition("/")[2].lower()
    if not name.endswith(ENDINGS):
        return False
    text = _start(content)
    if name.endswith((".csv", ".tsv")):
        rows = ({_spelled(cell) for cell in re.split("[,;\t|]", line)} for line in text.split("\n", 20)[:20])
        return any(row & _INPUTS and row & _CHECKS and not row & {*_RESULTS, "output"} for row in rows)
    keys = _keys(text)
    if name.endswith((".yaml", ".yml")):
        top = set(map(_spelled, _TOP_YAML_KEY.findall(text)))
        if top & _NOT_AT_THE_TOP or ("graders" in keys and not top & _LISTS):
            return False
    if any(marks <= keys for marks in _HARNESSES.values()) and not keys & {"evals", "scenarios"}:
        return False
    if _USUAL_NAME.fullmatch(name):
        return not keys & _RESULTS or bool(keys & _LISTS)
    is_trigger_set = {"should_trigger", "should_not_trigger"} <= keys or keys & _TRIGGER_PROMPTS
    has_cases = is_trigger_set or (keys & _INPUTS and keys & _CHECKS)
    return bool(has_cases) and not _is_schema_or_result(name, text, keys)


def resembles_evals(content: bytes, name: str) -> bool:
    """Says whether a file may hold evals, in whatever format."""
    text = _start(content)
    keys = _keys(text)
    if name.lower().endswith((".csv", ".tsv")):
        keys = set(map(_spelled, re.split("[,;\t|]", text.partition("\n")[0])))
    has_evals = keys & {*_INPUTS, *_CHECKS, *_LISTS} or any("trigger" in key for key in keys)
    return bool(has_evals) and not _is_schema_or_result(name.lower(), text, keys)


def _is_schema_or_result(name: str, text: str, keys: set[str]) -> bool:
    if "properties" in keys and (".schema." in name or _SCHEMA.search(text)):
        return True
    if keys & _ONE_RUN and not (keys & _LISTS or text.lstrip().startswith("[")):
        return True
    return bool(keys & _RESULTS)


def own_harness(content: bytes, name: str) -> str | None:
    """Names the harness whose suite this is, where the keys show it."""
    keys = set() if holds_cases(content, name) else _keys(_start(content))
    return next((harness for harness, marks in _HARNESSES.items() if marks <= keys), None)


def _start(content: bytes) -> str:
    start = content[:_LOOKED_AT].replace(b"\0", b"")  # What is left of UTF-16 still shows the keys.
    return start.decode(errors="ignore").removeprefix("\ufeff").replace("\r", "\n")


def _keys(text: str) -> set[str]:
    return set(map(_spelled, set(_KEY.findall(text))))


def _spelled(key: str) -> str:
    return spelled(key.strip("\"' "))
