"""Tells a file of cases from the other files that lie among evals, even where it is broken."""

import re

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv")
_LOOKED_AT = 256 * 1024
_USUAL_NAME = re.compile(r"(evals|eval[-_]set|trigger[-_]evals?|evals?[-_]triggers?)\.json")
_KEY = re.compile(
    r"""(?:^[ \t]*(?:-[ \t]+)*|[{,]\s*)["'“”]?([a-z][a-z_ -]{0,40})["'“”]?[ \t]*:""", re.MULTILINE
)
_TOP_YAML_KEY = re.compile(r"^([a-z_]+)[ \t]*:", re.MULTILINE)

_INPUTS = {"input", "prompt", "question", "query", "task", "turns", "user_prompt", "trigger_evals"}
_CHECKS = {
    *("expected", "expected_output", "ground_truth", "expectations", "assertions", "rubric"),
    *("expected_behavior", "expected_behaviors", "should_trigger", "expected_skill", "must_not"),
}
_RESULTS = {"passed", "pass_rate", "trigger_rate", "run_summary", "eval_id", "eval_name", "$defs"}
_HARNESSES = {"stimuli", "graders", "providers", "prompts", "defaulttest", "judges", "tasks", "jobs"}
"""Keys at the top of a YAML file that a harness of its own runs."""
_LISTS = {"evals", "cases", "test_cases", "scenarios", "output_evals", "trigger_evals"}


def holds_cases(content: bytes, name: str) -> bool:
    """Says whether the file is meant as a file of cases. It looks at the keys alone, and parses nothing."""
    name = name.rpartition("/")[2].lower()
    if not name.endswith(_SUFFIXES):
        return False
    start = content[:_LOOKED_AT].replace(b"\0", b"")  # What is left of UTF-16 still shows the keys.
    text = start.decode(errors="ignore").removeprefix("\ufeff").replace("\r", "\n").lower()
    if name.endswith((".csv", ".tsv")):
        rows = ({_spelled(cell) for cell in re.split("[,;\t|]", line)} for line in text.split("\n", 20)[:20])
        return any(row & _INPUTS and row & _CHECKS and not row & {*_RESULTS, "output"} for row in rows)
    keys = set(map(_spelled, set(_KEY.findall(text))))
    if name.endswith((".yaml", ".yml")):
        top = set(_TOP_YAML_KEY.findall(text))
        if top & _HARNESSES or ("graders" in keys and not top & _LISTS):
            return False
    if "stimuli" in keys or {"vars", "assert"} <= keys:
        return False
    if _USUAL_NAME.fullmatch(name):
        return not keys & _RESULTS or bool(keys & _LISTS)
    is_trigger_set = {"should_trigger", "should_not_trigger"} <= keys
    return (is_trigger_set or bool(keys & _INPUTS and keys & _CHECKS)) and not keys & _RESULTS


def _spelled(key: str) -> str:
    return re.sub("[ -]+", "_", key.strip("\"' "))
