"""Runs the ticket-routing cases on the skill at $SAGE_SKILL, and writes one row for each to $SAGE_RESULTS.

A stand-in answers, unless MODEL_URL names an OpenAI-compatible endpoint such as http://127.0.0.1:8080/v1.
Set MODEL_NAME with it, and MODEL_API_KEY if it needs one. The cases are model-written and model-labelled.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

LABELS = ("Bug", "Delivery", "Login", "Payment")


def read_skill(path: Path) -> str:
    """A skill that does not exist yet is empty."""
    file = path / "SKILL.md" if path.is_dir() else path
    return file.read_text(encoding="utf-8-sig") if file.exists() else ""


def grade(output: str, expected: str) -> tuple[bool, str]:
    """A reply passes if it names exactly one label, the expected one."""
    named = [label for label in LABELS if re.search(rf"\b{label}\b", output, re.IGNORECASE)]
    return named == [expected], f"Expected {expected}, got {' and '.join(named) or 'no label'}."


def run_case(ask: Callable[[str, str], str], skill: str, case: dict[str, Any]) -> dict[str, Any]:
    try:
        output = ask(skill, case["input"])
    except ConnectionError as error:
        return {**case, "error": str(error)}
    passed, reason = grade(output, case["expected"])
    return {**case, "passed": passed, "output": output, "reason": reason}


def main() -> None:
    live = bool(os.environ.get("MODEL_URL"))
    needed = ["SAGE_SKILL", "SAGE_RESULTS", *(["MODEL_NAME"] if live else [])]
    if missing := [name for name in needed if not os.environ.get(name)]:
        sys.exit(f"Set {' and '.join(missing)}.")
    skill = read_skill(Path(os.environ["SAGE_SKILL"]))
    lines = Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines if line.strip()]
    if wanted := os.environ.get("SAGE_SUSPECTS", "").splitlines():
        cases = [case for case in cases if case["id"] in wanted]
    ask = import_module("model" if live else "stand_in").answer
    passes = errors = 0
    with Path(os.environ["SAGE_RESULTS"], "results.jsonl").open("w", encoding="utf-8") as results:
        for case in cases:
            row = run_case(ask, skill, case)
            print(json.dumps(row), file=results, flush=True)  # Row by row, so that a crash loses no answer.
            passes += row.get("passed", False)
            errors += "error" in row
    agent = os.environ["MODEL_NAME"] if live else "A stand-in (word overlap, not a model)"
    print(f"{agent} passed {passes} of {len(cases)} cases" + (f", with {errors} errors." if errors else "."))


if __name__ == "__main__":
    main()
