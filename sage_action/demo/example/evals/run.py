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
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import stand_in  # type: ignore[import-not-found]

LABELS = ("Bug", "Delivery", "Login", "Payment")
MAX_TOKENS = 256
TIMEOUT_SECONDS = 120


class NoAnswer(Exception):
    """The model gave nothing to grade, which is neither a pass nor a fail."""


def read_skill(path: Path) -> str:
    """A skill that does not exist yet is empty."""
    file = path / "SKILL.md" if path.is_dir() else path
    return file.read_text(encoding="utf-8-sig") if file.exists() else ""


def ask_model(skill: str, message: str) -> str:
    body = {
        "model": os.environ["MODEL_NAME"],
        "messages": [{"role": "system", "content": skill}, {"role": "user", "content": message}],
        "temperature": 0,
        "max_tokens": MAX_TOKENS,
    }
    url = os.environ["MODEL_URL"].rstrip("/") + "/chat/completions"
    try:
        request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if key := os.environ.get("MODEL_API_KEY", "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            reply = response.read()
    except HTTPError as error:
        # Not the body: some providers quote the key in it, and reasons end up in a public comment.
        raise NoAnswer(f"The model answered HTTP {error.code} {error.reason}.") from error
    except (OSError, HTTPException, ValueError) as error:
        raise NoAnswer(f"The request to MODEL_URL failed: {error}") from error
    return reply_text(reply)


def reply_text(reply: bytes) -> str:
    try:
        choice = json.loads(reply)["choices"][0]
        text = choice["message"]["content"]
    except (ValueError, LookupError, TypeError) as error:
        raise NoAnswer("The reply from MODEL_URL is not a chat completion.") from error
    if choice.get("finish_reason") in ("length", "content_filter"):
        raise NoAnswer(f"The reply was cut off ({choice['finish_reason']}).")
    if not isinstance(text, str):
        raise NoAnswer("The reply holds no text.")
    return text


def grade(output: str, expected: str) -> tuple[bool, str]:
    """A reply passes if it names exactly one label, the expected one."""
    named = [label for label in LABELS if re.search(rf"\b{label}\b", output, re.IGNORECASE)]
    return named == [expected], f"Expected {expected}, got {' and '.join(named) or 'no label'}."


def run_case(ask: Callable[[str, str], str], skill: str, case: dict[str, Any]) -> dict[str, Any]:
    try:
        output = ask(skill, case["input"])
    except NoAnswer as error:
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
    passes = errors = 0
    with Path(os.environ["SAGE_RESULTS"], "results.jsonl").open("w", encoding="utf-8") as results:
        for case in cases:
            row = run_case(ask_model if live else stand_in.answer, skill, case)
            print(json.dumps(row), file=results, flush=True)  # Row by row, so that a crash loses no answer.
            passes += row.get("passed", False)
            errors += "error" in row
    agent = os.environ["MODEL_NAME"] if live else "A stand-in (word overlap, not a model)"
    print(f"{agent} passed {passes} of {len(cases)} cases" + (f", with {errors} errors." if errors else "."))


if __name__ == "__main__":
    main()
